"""Telling a text on another subject than the training texts', by how rare its words are."""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shaped_tf.text import english, stems, values
from shaped_tf.text.reading.lookup import Table
from shaped_tf.text.values import Units

_READ_BYTES = 1024
_MOST_WORDS = 6000
_LEAST_TEXTS = 100
_HELD_OUT = 5  # One text in this many sets the threshold.
_BENEFIT_OF_DOUBT = 2.0  # Each text counts as having this many more words, of the usual kind.
_LOW_SHARE, _LEAST_SPREAD, _MARGIN = 0.02, 0.35, 1.3
"""The threshold lies `_MARGIN` times as far below the usual as that share of the texts do, which is
taken to be at least `_LEAST_SPREAD` of the usual."""


class Subject(NamedTuple):
    """What the training texts are about.

    Attributes:
        words: For words, the logarithm of the number of texts that have them.
        usual: The mean of that over a usual text.
        least: The mean below which a text is on another subject.
    """

    words: Mapping[str, float]
    usual: float
    least: float


class Detector:
    """Compares texts with a `Subject`."""

    def __init__(self, subject: Subject) -> None:
        self._words, self._subject = Table(subject.words, 0.0), subject

    def is_other(self, texts: tf.Tensor) -> tf.Tensor:
        """Tells which clean `[batch]` texts are on another subject."""
        return self.commonness(texts) < self._subject.least

    def commonness(self, texts: tf.Tensor) -> tf.Tensor:
        """Gives the mean that `is_other` goes by."""
        words, batch = _words(texts), tf.size(texts)
        total = words.tally(self._words(words.strings), batch)
        total += _BENEFIT_OF_DOUBT * self._subject.usual
        return total / (words.count(batch) + _BENEFIT_OF_DOUBT)


def _words(texts: tf.Tensor) -> Units:
    """Lists the roots of the telling words in lower case. Names say little of a subject."""
    words = Units.split(values.first_bytes(texts, _READ_BYTES)).replaced(values.EDGES, "")
    words = words.matching(r"\p{Ll}{3,}")
    words = words.where(~words.matches(english.any_of((*english.FUNCTION, *english.UNFINISHED))))
    return Units(stems.roots(words.strings), words.rows)


def learn(texts: Sequence[str]) -> Subject | None:
    """Describes clean texts, unless they are too few to go by."""
    if len(texts) < _LEAST_TEXTS:
        return None
    counted = _words(tf.constant([text for number, text in enumerate(texts) if number % _HELD_OUT]))
    distinct = sorted(set(zip(counted.strings.numpy(), counted.rows.numpy(), strict=True)))
    counts = collections.Counter(word.decode() for word, _ in distinct).most_common(_MOST_WORDS)
    words = {word: round(math.log(1 + count), 2) for word, count in counts}
    held_out = tf.constant(texts[::_HELD_OUT])
    known = Table(words, 0.0)(_words(held_out).strings).numpy()
    if not known.any():
        return None
    usual = float(known.mean())
    low = float(np.quantile(Detector(Subject(words, usual, 0.0)).commonness(held_out), _LOW_SHARE))
    least = usual - _MARGIN * max(usual - low, _LEAST_SPREAD * usual)
    return Subject(words, round(usual, 3), round(least, 3))


def covers(subject: Subject, texts: Sequence[str]) -> bool:
    """Tells whether more texts to learn from are on the same subject, nine in ten of them."""
    some = tf.constant([text.encode(errors="ignore") for text in texts[:1000]], tf.string)
    return int(np.sum(Detector(subject).is_other(some))) <= len(some) / 10
