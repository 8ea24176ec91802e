"""Looking up words, whole or begun, among those of each text and those that any may use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shaped_tf.text import abbreviations, english, inflection, values
from shaped_tf.text.values import Units
from shaped_tf.text.wording import Wording

WHOLE, FRAGMENT, INFLECTED, BEGUN, ABSENT = range(5)
"""How a string stands in a `WordSet`. If it stands in several ways, the first counts."""

_KINDS = 5
_BUCKETS = 2**59
_ROW_STEP = 2**35 + 53
_EXACT = 2**59  # Added to the hash of a word whose case counts.
_SYMBOLS = ("-", "--", "\u2013", "\u2014", "&", "|", "+", "\u2264", "\u2265")
"""They may stand alone between spaces."""


class WordSet(NamedTuple):
    """Strings by row, as sorted `[1, any]` keys that end in a sentinel."""

    keys: tf.Tensor

    @classmethod
    def of(cls, *groups: tuple[tf.Tensor, tf.Tensor, int]) -> "WordSet":
        """Makes a set from `hashes`, their rows, and how they stand."""
        keys = tf.concat([_key(hashed, rows) + kind for hashed, rows, kind in groups], axis=0)
        keys = tf.concat([tf.unique(keys).y, [tf.int64.max]], axis=0)
        return cls(tf.reverse(tf.math.top_k(keys, tf.size(keys)).values, [0])[None])

    def find(self, hashed: tf.Tensor, rows: tf.Tensor | int = 0) -> tf.Tensor:
        """Tells how each of some `hashes` stands in its row."""
        wanted = _key(hashed, rows)
        place = tf.raw_ops.LowerBound(sorted_inputs=self.keys, values=tf.reshape(wanted, [1, -1]))
        found = tf.gather(self.keys, tf.reshape(place, tf.shape(wanted)), axis=1)[0]
        return tf.minimum(found - wanted, ABSENT)


class FixedWording:
    """Each style's fixed wording, which counts as part of any text that is headlined in it."""

    def __init__(self, wording: Wording, styles: Sequence[str]) -> None:
        by_style = [wording.fixed.get(style, ()) for style in styles]
        self._words = [word.lower() for words in by_style for word in words]
        self._styles = [style for style, words in enumerate(by_style) for _ in words]

    def of_rows(self, weights: tf.Tensor) -> Units:
        """Lists the wording of the styles that have a weight in `[batch, styles]`."""
        places = tf.where(tf.gather(weights, tf.constant(self._styles, tf.int32), axis=1) > 0)
        return Units(tf.gather(tf.constant(self._words, tf.string), places[:, 1]), places[:, 0])


class Initials:
    """Each style's abbreviations, which count as part of a text that spells them out."""

    def __init__(self, wording: Wording, styles: Sequence[str]) -> None:
        self._entries = [
            (number, phrase, short.lower())
            for number, style in enumerate(styles)
            for phrase, short in wording.initials.get(style, {}).items()
        ]

    def of_rows(self, texts: tf.Tensor, weights: tf.Tensor) -> list[Units]:
        """Lists those of `[batch]` texts, in the styles with a weight in `[batch, styles]`."""
        if not self._entries:
            return []
        styles, phrases, shorts = zip(*self._entries, strict=True)
        has = {
            phrase: tf.strings.regex_full_match(texts, abbreviations.pattern(phrase))
            for phrase in sorted(set(phrases))
        }
        is_spelled_out = tf.stack([has[phrase] for phrase in phrases], axis=1)
        places = tf.where(is_spelled_out & (tf.gather(weights, styles, axis=1) > 0))
        return [Units(tf.gather(shorts, places[:, 1]), places[:, 0])]


class Swaps:
    """Gives words the other endings that `Wording.swaps` allows."""

    def __init__(self, swaps: Sequence[tuple[str, str]]) -> None:
        self._old, self._new = [old for old, _ in swaps], [new for _, new in swaps]

    def __call__(self, units: Units) -> list[Units]:
        """Lists the other forms of folded units, in groups."""
        forms = []
        for size in sorted(set(map(len, self._old))):
            words = units.matching(rf"\pL{{{inflection.SHORTEST_STEM + size},}}")
            parted = rf"^(.*)(.{{{size}}})$"
            stems, endings = (words.replaced(parted, part).strings for part in (r"\1", r"\2"))
            own = [place for place, old in enumerate(self._old) if len(old) == size]
            word, swap = tf.unstack(tf.where(endings[:, None] == [self._old[i] for i in own]), 2, 1)
            written = tf.gather(stems, word) + tf.gather([self._new[i] for i in own], swap)
            forms.append(Units(written, tf.gather(words.rows, word)))
        return forms


def is_offered(standing: tf.Tensor) -> tf.Tensor:
    """Tells which results of `WordSet.find` let a word end."""
    return (standing == WHOLE) | (standing == INFLECTED)


def _key(hashed: tf.Tensor, rows: tf.Tensor | int) -> tf.Tensor:
    return (hashed + tf.cast(rows, tf.int64) * _ROW_STEP) * _KINDS


def hashes(strings: tf.Tensor, exact: bool = False) -> tf.Tensor:
    """Hashes strings that are folded, or else `exact`."""
    return tf.strings.to_hash_bucket_fast(strings, _BUCKETS) + _EXACT * exact


def of_words(words: Sequence[str]) -> WordSet:
    """Makes the set of some folded words, in row 0."""
    begun = {word[:size] for word in words for size in range(len(word))}
    whole, started = (hashes(tf.constant(list(s), tf.string)) for s in (["", *words], begun))
    keys = np.concatenate([_key(whole, 0) + WHOLE, _key(started, 0) + BEGUN, [tf.int64.max]])
    return WordSet(tf.constant(np.unique(keys)[None]))


def of_fillers() -> WordSet:
    """Makes the set of the words that claim nothing."""
    return of_words([w for w in (*english.FUNCTION, *_SYMBOLS) if w not in english.SAYING])


def _saying(texts: tf.Tensor) -> Units:
    """Offers "says" in the rows of `tied` texts that report someone's words."""
    reports = tf.strings.regex_full_match(texts, english.REPORTS_SPEECH)
    places = tf.where(tf.tile(reports[:, None], [1, len(english.SAYING)]))
    return Units(tf.gather(english.SAYING, places[:, 1]), places[:, 0])


def of_texts(texts: tf.Tensor, fixed: Units, swaps: Swaps | None = None) -> WordSet:
    """Makes the set of what clean `[batch]` texts offer, and of each row's fixed wording."""

    def group(units: Units, kind: int, exact: bool = False) -> tuple[tf.Tensor, tf.Tensor, int]:
        return hashes(units.strings, exact), units.rows, kind

    def folded(units: Units) -> Units:
        return Units(values.fold(units.strings), units.rows)

    tied = values.tied(texts)
    offer = values.offer(tied)
    units, endings = Units.joined(folded(offer.units), fixed, _saying(tied)), folded(offer.endings)
    if swaps:
        endings = Units.joined(endings, *swaps(folded(offer.units)))
    starts, excerpts = values.excerpts(folded(values.quotations(tied)))
    return WordSet.of(
        group(Units.joined(units, excerpts), WHOLE),
        group(endings, INFLECTED),
        group(offer.addresses, WHOLE, exact=True),
        group(folded(offer.fragments), FRAGMENT),
        group(values.beginnings(Units.joined(units, starts)), BEGUN),
        group(values.beginnings(endings, depth=4), BEGUN),
        group(values.beginnings(offer.addresses), BEGUN, exact=True),
    )
