"""Giving a text in capitals the case that the training texts would have given it."""

import collections
from collections.abc import Mapping, Sequence

import tensorflow as tf

from shaped_tf.text import values
from shaped_tf.text.reading import sentences
from shaped_tf.text.reading.lookup import Table
from shaped_tf.text.structure import following, previous
from shaped_tf.text.values import Units

_AS_TYPED = r"[^\s]*(?:[@#_]|://)[^\s]*|(?:\pL\.){2,}|\pL+-?\pN[\pL\pN-]*"
"""Addresses, initials and codes. Unless they are listed, they keep their capitals."""
_WORD = rf"{_AS_TYPED}|\pN*[\pL\pM]+|\pN+"
_ACRONYM = r"[B-DF-HJ-NP-TV-XZ]+"
_PARTS = r"[^\pL\pN]*"
_LEAST_CAPITALS = 12
_MOST_LOWER_CASE = 0.1
_ENDING = 3  # Letters.
_MOST_WORDS, _MOST_PAIRS = 30_000, 10_000


def are_capitals(texts: tf.Tensor) -> tf.Tensor:
    """Tells which `[batch]` texts are written in capitals."""
    upper, other = (
        tf.cast(values.length(tf.strings.regex_replace(texts, dropped, "")), tf.float32)
        for dropped in (r"\P{Lu}+", r"[^\p{Ll}\p{Lo}]+")
    )
    return (upper >= _LEAST_CAPITALS) & (other <= _MOST_LOWER_CASE * upper)


def _words(texts: tf.Tensor) -> tuple[Units, tf.Tensor, tf.Tensor]:
    """Gives the words of texts, what stands before each, and whether each starts a sentence.

    The last word of every text is empty.
    """
    marked = tf.strings.regex_replace(texts, _WORD, b"\x01\\0\xff") + "\x01"
    parts = Units.split(marked, b"\xff")
    words = parts.replaced("(?s).*\x01", "")
    gaps = tf.strings.regex_replace(parts.strings, "(?s)\x01.*", "")
    before = previous(words.strings)
    is_short = tf.strings.regex_full_match(before, f"(?i){sentences.ABBREVIATION}")
    is_short &= tf.strings.regex_full_match(gaps, r"\. ") & (previous(gaps) != "'")
    has_ended = tf.strings.regex_full_match(gaps, rf"(?s){_PARTS}(?:{sentences.END} |\n){_PARTS}")
    return words, gaps, (before == "") | (has_ended & ~is_short)


class Recaser:
    """Rewrites the texts that are in capitals.

    Args:
        forms: How folded words are usually written. "a b>" says it of b after a, and "<a b" of a.
            "*ing" says that a word with that ending is in lower case, if it is not listed itself.
    """

    def __init__(self, forms: Mapping[str, str]) -> None:
        self._forms = Table(forms, "")

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """Maps `[batch]` texts, whose only control character is a line end."""
        places = tf.where(are_capitals(texts))
        recased = self._recase(tf.gather_nd(texts, places))
        return tf.tensor_scatter_nd_update(texts, places, recased)

    def _recase(self, texts: tf.Tensor) -> tf.Tensor:
        words, gaps, starts = _words(texts)
        folded = values.fold(words.strings)
        initial = tf.strings.substr(words.strings, 0, 1, "UTF8_CHAR")

        def capitalized(strings: tf.Tensor) -> tf.Tensor:
            return initial + tf.strings.regex_replace(strings, "^.", "", replace_global=False)

        ending = tf.strings.regex_replace(folded, f"^.*(.{{{_ENDING}}})$", r"*\1")
        is_ordinary = (self._forms(ending) != "") | words.matches(r"\pN.*")
        written = tf.where(is_ordinary, folded, capitalized(folded))
        written = tf.where(words.matches(f"{_AS_TYPED}|{_ACRONYM}"), words.strings, written)
        after, before = previous(folded) + " " + folded, folded + " " + following(folded)
        for key in (folded, after + ">", "<" + before):
            form = self._forms(key)
            written = tf.where(form == "", written, form)
        is_clitic = words.matches("S|T|D|M|RE|VE|LL") & tf.strings.regex_full_match(
            gaps, "['\u2019]"
        )
        written = tf.where(is_clitic, folded, written)
        written = tf.where(starts, capitalized(written), written)
        return tf.strings.unsorted_segment_join(gaps + written, words.rows, tf.size(texts))


def learn(texts: Sequence[str]) -> dict[str, str]:
    """Finds a `Recaser`'s forms in clean texts. There are none if most are in capitals."""
    strings = tf.constant(texts, tf.string)
    ordinary = tf.boolean_mask(strings, ~are_capitals(strings))
    if 2 * len(ordinary) <= len(texts):
        return {}
    found, _, starts = _words(ordinary)
    words = [word.decode() for word in found.strings.numpy()]
    inner = [
        place for place, is_first in enumerate(starts.numpy()) if words[place] and not is_first
    ]
    counts = collections.Counter(words[place] for place in inner if not words[place].isdigit())
    forms = _commonest({(word.lower(), word): count for word, count in counts.items()})
    forms = dict(list(forms.items())[:_MOST_WORDS])
    votes: collections.Counter[str] = collections.Counter()
    for folded, form in forms.items():
        votes[f"*{folded[-_ENDING:]}"] += 1 if form == folded else -1
    endings = {ending: "*" for ending, margin in votes.items() if margin > 1}
    return forms | endings | _exceptions(words, inner, forms)


def _exceptions(words: list[str], inner: list[int], forms: dict[str, str]) -> dict[str, str]:
    """Finds the neighbours beside which a word has another form, as "New" has before "York"."""
    variable = {
        words[i].lower() for i in inner if forms.get(words[i].lower(), words[i]) != words[i]
    }
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for place in inner:
        if words[place].lower() in variable:
            before, word, after = words[place - 1 : place + 2]
            counts[f"{before} {word}>".lower(), word] += 1
            counts[f"<{word} {after}".lower(), word] += 1
    repeated = _commonest({pair: count for pair, count in counts.items() if count > 1})
    unusual = [(key, form) for key, form in repeated.items() if form != forms[form.lower()]]
    return dict(unusual[:_MOST_PAIRS])


def _commonest(counts: Mapping[tuple[str, str], int]) -> dict[str, str]:
    """Gives each key its commonest form. The commonest of those come first."""
    forms: dict[str, str] = {}
    for key, form in sorted(counts, key=lambda pair: (-counts[pair], pair)):
        forms.setdefault(key, form)
    return forms
