"""The words that a headline may use: those that its text offers, and those that it may add."""

from collections.abc import Sequence

import tensorflow as tf

from shaped_tf.text import abbreviations, english, inflection, keys, scripts, values
from shaped_tf.text.keys import Keys, KeySet
from shaped_tf.text.values import Units
from shaped_tf.text.vocabulary import Vocabulary
from shaped_tf.text.wording import Wording, can_be_ordinary

CHARACTER, WHOLE, FRAGMENT, INFLECTED, RENAMED, TYPED, BEGUN = range(7)
"""How a string stands among a text's words. If it stands in several ways, the first counts.

A `CHARACTER` is a whole word that needs no space after it, as in Chinese. A `FRAGMENT` is a part of
a value. `RENAMED` is a surname with the ending of the other sex. `TYPED` is a word that only the
user's prefix or required phrases have.
"""
FILLER, ORDINARY, NUMBER = range(3)
"""How it stands among the words of no text, unless it is `BEGUN`. A `FILLER` claims nothing."""

EXACT = keys.KINDS * 0x02468ACE13579BDF
"""Added to the key of a word whose case counts."""

_SYMBOLS = ("-", "--", "\u2013", "\u2014", "&", "|", "+", ":", "?", "!")
"""They may stand alone between spaces."""
_QUOTATION_ENDS = {mark + values.QUOTE: WHOLE for mark in ("", *",.!?")} | dict.fromkeys(
    ",.!?", BEGUN
)
_WOMANS_NAME = r".*(?:[scz]k(?:a|iej|\x{105})|[oe]v(?:a|oy|u))"
_SURNAME = r"\p{Lu}.*(?:[scz]k(?:i|a|\x{105})|[oe]v).{0,3}"


def is_offered(kind: tf.Tensor) -> tf.Tensor:
    """Tells which kinds are words that the text supports."""
    return (kind <= WHOLE) | (kind == INFLECTED)


def ordinary_words(vocabulary: Vocabulary, wording: Wording) -> list[str]:
    """Lists the words that a capital does not make a name."""
    words = set(wording.ordinary)
    if vocabulary.cased:
        words.update(filter(can_be_ordinary, vocabulary.lower_case_words))
    return sorted(words)


def of_any_text(ordinary: Sequence[str]) -> KeySet:
    """Makes the set of fillers, numbers and some `ordinary` words."""
    fillers = [word for word in ("", *english.FUNCTION, *_SYMBOLS) if word not in english.SAYING]
    fillers_keys, ordinary_keys = (Keys.of(tf.constant(w, tf.string)) for w in (fillers, ordinary))
    return KeySet.of(
        fillers_keys.whole + FILLER,
        ordinary_keys.whole + ORDINARY,
        keys.of(list(english.NUMBERS)) + NUMBER,
        fillers_keys.beginnings + BEGUN,
        ordinary_keys.beginnings + BEGUN,
    )


def of_texts(
    texts: tf.Tensor, added: Units, typed: tf.Tensor, swaps: Sequence[tuple[str, str]] = ()
) -> KeySet:
    """Makes the set of what clean `[batch]` texts offer, each in its own row.

    Args:
        added: Folded words that count as part of a text.
        typed: `[batch]`, the user's own words.
        swaps: As in `Wording`.
    """
    tied = values.tied(texts)
    offer, bounds = values.offer(tied), values.bounds(texts)
    units = Units.joined(_folded(offer.units), _folded(bounds), added, _saying(tied))
    units = Units.joined(units, units.matching(r"[<>]=? .*").replaced(" ", ""))
    inflected, renamed = _swapped(offer.units, swaps)
    starts, excerpts = values.excerpts(_folded(values.quotations(tied)))
    own = values.words(values.tied(typed))
    is_character = units.matches(f".*[{scripts.UNSPACED}]")
    return KeySet.of(
        *_entries(
            (units, tf.where(is_character, tf.constant(CHARACTER, tf.int64), WHOLE)),
            (Units.joined(_folded(offer.endings), inflected), INFLECTED),
            (renamed, RENAMED),
            (_folded(values.untied(Units.joined(own, values.parts(own)))), TYPED),
            (_folded(offer.fragments), FRAGMENT),
            (starts, BEGUN),
            (offer.addresses, EXACT + WHOLE),
        ),
        _closed(excerpts),
    )


def added_by_styles(
    wording: Wording, styles: Sequence[str], texts: tf.Tensor, weights: tf.Tensor
) -> Units:
    """Lists the styles' fixed wording, and their abbreviations of what the texts spell out.

    Args:
        weights: `[batch, styles]`. A style counts in the rows where it has a weight.
    """
    entries = [
        (number, phrase, word.lower())
        for number, style in enumerate(styles)
        for phrase, word in [
            *(("", word) for word in wording.fixed.get(style, ())),
            *wording.initials.get(style, {}).items(),
        ]
    ]
    if not entries:
        return Units.of(texts[:0])
    numbers, phrases, words = zip(*entries, strict=True)
    has = {"": tf.ones_like(texts, tf.bool)} | {
        phrase: tf.strings.regex_full_match(texts, abbreviations.pattern(phrase))
        for phrase in sorted(set(phrases) - {""})
    }
    applies = tf.stack([has[phrase] for phrase in phrases], axis=1)
    places = tf.where(applies & (tf.gather(weights, numbers, axis=1) > 0))
    return Units(tf.gather(words, places[:, 1]), places[:, 0])


def _entries(*groups: tuple[Units, tf.Tensor | int]) -> tuple[tf.Tensor, tf.Tensor]:
    """Gives the entries of some units, each group with its kind, and those of their beginnings."""
    units = Units.joined(*(units for units, _ in groups))
    kinds = tf.concat([tf.zeros_like(units.rows) + kind for units, kind in groups], axis=0)
    found, tags = Keys.of(units.strings), keys.offset(units.rows) + kinds
    begun = found.beginnings + tf.gather(tags - kinds % keys.KINDS + BEGUN, found.owners)
    leads_somewhere = tf.where(tf.gather(kinds, found.owners) != FRAGMENT)[:, 0]
    return found.whole + tags, tf.gather(begun, leads_somewhere)


def _closed(excerpts: Units) -> tf.Tensor:
    """Gives the entries of quotations with each of their possible ends."""
    opened = keys.of(excerpts.strings)[:, None]
    ends, kinds = list(_QUOTATION_ENDS), list(_QUOTATION_ENDS.values())
    scales, terms = keys.scale(ends), keys.of(ends) + kinds
    return tf.reshape(opened * scales + terms + keys.offset(excerpts.rows)[:, None], [-1])


def _folded(units: Units) -> Units:
    """Takes the case off units. A token that is part of a capital cannot lose its case, so a unit
    that has one outside ASCII is also listed with that capital."""
    foreign = units.matching(r".*[^\P{Lu}A-Z].*")
    in_bytes = Units(tf.strings.lower(foreign.strings), foreign.rows)
    return Units.joined(Units(values.fold(units.strings), units.rows), in_bytes)


def _saying(texts: tf.Tensor) -> Units:
    """Offers "says" in the rows of `tied` texts that report someone's words."""
    reports = tf.strings.regex_full_match(texts, english.REPORTS_SPEECH)
    places = tf.where(tf.tile(reports[:, None], [1, len(english.SAYING)]))
    return Units(tf.gather(english.SAYING, places[:, 1]), places[:, 0])


def _swapped(units: Units, swaps: Sequence[tuple[str, str]]) -> tuple[Units, Units]:
    """Lists the other forms of words, folded: those that mean the same, and the `RENAMED`."""
    same, renamed = [Units.of(units.strings[:0])], [Units.of(units.strings[:0])]
    for size in sorted({len(old) for old, _ in swaps}):
        olds, news = zip(*(swap for swap in swaps if len(swap[0]) == size), strict=True)
        written = units.matching(rf"\pL{{{inflection.SHORTEST_STEM + size},}}")
        words, parted = Units(values.fold(written.strings), written.rows), rf"^(.*)(.{{{size}}})$"
        stems, endings = (words.replaced(parted, part).strings for part in (r"\1", r"\2"))
        word, swap = tf.unstack(tf.where(endings[:, None] == list(olds)), 2, axis=1)
        forms = Units(tf.gather(stems, word) + tf.gather(news, swap), tf.gather(words.rows, word))
        changes_sex = tf.gather(words.matches(_WOMANS_NAME), word) != forms.matches(_WOMANS_NAME)
        is_renamed = changes_sex & tf.gather(written.matches(_SURNAME), word)
        same.append(forms.where(~is_renamed))
        renamed.append(forms.where(is_renamed))
    return Units.joined(*same), Units.joined(*renamed)
