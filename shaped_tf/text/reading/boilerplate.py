"""A corpus's own boilerplate: sentences and opening labels that recur and say nothing of titles."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import english, stems
from shaped_tf.text.reading import markup, sentences
from shaped_tf.text.reading.lookup import Table
from shaped_tf.text.values import Units

_LABEL = r"^((?:\S+ ){0,3}\S+(?: [-|\x{2013}\x{2014}]|:)) "
_LEAST_TEXTS, _LEAST_SHARE = 8, 0.05
"""Of one style's texts."""
_STOCK_PHRASE_WORDS = 6
"""One style's own sentence of up to this many is left to show the classifier that style."""
_MOST_SUPPLIED = 0.1
"""In a greater share of its texts, it must not be the only source of a title's word."""
_MOST_GAIN = 0.3
"""No word may be in the titles of its texts by this share more than in the style's others."""
_MOST_PHRASES = 2000


class _Phrases(NamedTuple):
    """Texts in `lines`, and these in `parts`, whose rows are lines. A part keeps its space."""

    lines: Units
    parts: Units

    @classmethod
    def of(cls, texts: tf.Tensor) -> "_Phrases":
        lines = Units.split(tf.strings.regex_replace(texts, _LABEL, "\\1\x03 "), markup.BREAK)
        pieces = Units.split(lines.strings, "\x03")
        found = sentences.split(pieces.strings)
        return cls(lines, Units(found.strings, tf.gather(pieces.rows, found.rows)))


class Remover:
    """Takes listed phrases out of texts. Make it outside any graph."""

    def __init__(self, phrases: Sequence[str]) -> None:
        self._listed = Table(dict.fromkeys(phrases, 1.0), 0.0)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """Maps `[batch]` texts that are clean but for `markup.BREAK`."""
        lines, parts = _Phrases.of(texts)
        kept = parts.where(self._listed(tf.strings.strip(parts.strings)) == 0)
        joined = tf.strings.unsorted_segment_join(*kept, tf.size(lines.rows))
        left = Units(tf.strings.strip(joined), lines.rows).matching(".+")
        return tf.strings.unsorted_segment_join(*left, tf.size(texts), separator=markup.BREAK)


class _Example(NamedTuple):
    """A text's phrases, each with its stems, and the stems of its title."""

    phrases: dict[str, set[int]]
    title: set[int]


def learn(texts: Sequence[str], titles: Sequence[str], styles: Sequence[int]) -> list[str]:
    """Lists the boilerplate of texts as a `Remover` takes them, the commonest first."""
    lines, parts = _Phrases.of(tf.constant(texts, tf.string))
    phrases: list[dict[str, set[int]]] = [{} for _ in texts]
    rows = tf.gather(lines.rows, parts.rows).numpy()
    written = [part.decode().strip() for part in parts.strings.numpy()]
    for phrase, own_stems, row in zip(written, _stems(written), rows, strict=True):
        phrases[row][phrase] = own_stems
    by_style: dict[int, dict[str, _Example]] = collections.defaultdict(dict)
    for text, own, title, style in zip(texts, phrases, _stems(titles), styles, strict=True):
        by_style[style][text] = _Example(own, title)

    recurring, telling = collections.defaultdict(list), set()
    for distinct in by_style.values():
        examples = list(distinct.values())
        counts = collections.Counter(phrase for each in examples for phrase in each.phrases)
        for phrase, count in counts.items():
            if count >= max(_LEAST_TEXTS, _LEAST_SHARE * len(examples)):
                recurring[phrase].append(count)
                if _bears_on_titles(phrase, examples):
                    telling.add(phrase)

    def is_stock_phrase(phrase: str) -> bool:
        is_short = len(phrase.split()) <= _STOCK_PHRASE_WORDS and phrase.endswith(".")
        return is_short and len(recurring[phrase]) == 1 < len(by_style)

    found = [phrase for phrase in recurring if not (phrase in telling or is_stock_phrase(phrase))]
    return sorted(found, key=lambda phrase: (-sum(recurring[phrase]), phrase))[:_MOST_PHRASES]


def _bears_on_titles(phrase: str, examples: Sequence[_Example]) -> bool:
    """Tells whether titles take words from a phrase, or are worded differently when it is there."""
    having = [each for each in examples if phrase in each.phrases]
    lacking = [each for each in examples if phrase not in each.phrases]
    if sum(_needs(each, phrase) for each in having) > _MOST_SUPPLIED * len(having):
        return True
    usual = _title_shares(lacking)
    gains = (share - usual.get(stem, 0.0) for stem, share in _title_shares(having).items())
    return len(lacking) >= _LEAST_TEXTS and max(gains, default=0.0) > _MOST_GAIN


def _needs(example: _Example, phrase: str) -> bool:
    """Tells whether a phrase is all of a text, or its only source for a word of the title."""
    others = [own for other, own in example.phrases.items() if other != phrase]
    return not others or bool((example.phrases[phrase] & example.title).difference(*others))


def _title_shares(examples: Sequence[_Example]) -> dict[int, float]:
    counts = collections.Counter(stem for each in examples for stem in each.title)
    return {stem: count / len(examples) for stem, count in counts.items()}


def _stems(texts: Sequence[str]) -> list[set[int]]:
    """Gives the stems of each text's words, apart from fillers."""
    fillers, *found = map(set, stems.listed([" ".join(english.FUNCTION), *texts]))
    return [own - fillers for own in found]
