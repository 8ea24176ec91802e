"""Telling a text that is not in the training texts' script or language, by its runs of letters.

Training texts on one subject make the runs of any other subject look rare. So if they are English,
a text that has English's function words is familiar whatever its runs.
"""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shaped_tf.text import english, values
from shaped_tf.text.reading.lookup import Table
from shaped_tf.text.values import Units

_READ_BYTES = 1024
_RUN = 3
_NAME_WEIGHT = 0.2  # Any language's texts have foreign names.
_BENEFIT_OF_DOUBT = 15.0  # Each text counts as having this many more runs, of the usual kind.
_MOST_RUNS = 8000
_LEAST_TEXTS = 100
_HELD_OUT = 5  # One text in this many sets the threshold.
_LOW_SHARE, _MARGIN = 0.02, 0.08  # It lies this much of `usual` below that quantile of them.
_ENGLISH_RUNS = (" th", "the", "he ")
_ENGLISH_WORDS = {
    word: 1.0 if len(word) > 2 else 0.3  # Other languages have many of the shortest too.
    for word in english.FUNCTION + english.UNFINISHED
    if len(word) > 1
}
_ENGLISH_SHARE = 0.08


class Language(NamedTuple):
    """What the training texts look like.

    Attributes:
        runs: For runs of letters, the logarithm of their count.
        usual: The mean of that over a usual text.
        least: The mean below which a text is unfamiliar.
    """

    runs: Mapping[str, float]
    usual: float
    least: float

    @property
    def is_english(self) -> bool:
        """Whether the word "the" is among the commonest things in the texts."""
        return all(self.runs.get(run, 0.0) > self.usual for run in _ENGLISH_RUNS)


class Recognizer:
    """Compares texts with a `Language`."""

    def __init__(self, language: Language) -> None:
        self._runs, self._language = Table(language.runs, 0.0), language
        self._english = Table(_ENGLISH_WORDS, 0.0) if language.is_english else None

    def unfamiliar(self, texts: tf.Tensor) -> tf.Tensor:
        """Tells which clean `[batch]` texts are in another script or language."""
        is_rare = self.familiarity(texts) < self._language.least
        if self._english is None:
            return is_rare
        words = _words(texts)
        count = words.count(tf.size(texts))
        function_words = words.tally(self._english(values.fold(words.strings)), tf.size(texts))
        return is_rare & (function_words < tf.maximum(_ENGLISH_SHARE * count, 1.0))

    def familiarity(self, texts: tf.Tensor) -> tf.Tensor:
        """Gives the mean that `unfamiliar` goes by."""
        runs, weights = _runs(texts)
        total, weight = (
            runs.tally(x, tf.size(texts)) for x in (weights * self._runs(runs.strings), weights)
        )
        return (total + _BENEFIT_OF_DOUBT * self._language.usual) / (weight + _BENEFIT_OF_DOUBT)


def _words(texts: tf.Tensor) -> Units:
    """Lists the words of letters alone at the start of each text."""
    start = values.first_bytes(texts, _READ_BYTES)
    prose = tf.strings.regex_replace(start, r"[!-~]*[_/=@#\d][!-~]*", " ")
    return Units.split(tf.strings.regex_replace(prose, r"[^\pL\pM]+", " "))


def _runs(texts: tf.Tensor) -> tuple[Units, tf.Tensor]:
    """Lists the runs in the words, which have a space at each end, and their weights."""
    words = _words(texts)
    owner, place = values.counting(values.length(words.strings))
    padded = tf.gather(" " + values.fold(words.strings) + " ", owner)
    runs = tf.strings.substr(padded, place, tf.fill(tf.shape(place), _RUN), "UTF8_CHAR")
    weights = tf.where(words.matches(r"\p{Lu}.*"), _NAME_WEIGHT, 1.0)
    return Units(runs, tf.gather(words.rows, owner)), tf.gather(weights, owner)


def learn(texts: Sequence[str]) -> Language | None:
    """Describes clean texts, unless they are too few to go by."""
    if len(texts) < _LEAST_TEXTS:
        return None
    counted = [text for number, text in enumerate(texts) if number % _HELD_OUT]
    counts = collections.Counter(_runs(tf.constant(counted))[0].strings.numpy())
    common = counts.most_common(_MOST_RUNS)
    rarest = common[-1][1] if common else 1
    runs = {run.decode(): round(math.log(2 * count / rarest), 2) for run, count in common}
    held_out = tf.constant(texts[::_HELD_OUT])
    found, weights = _runs(held_out)
    usual = float(np.sum(Table(runs, 0.0)(found.strings) * weights) / max(np.sum(weights), 1))
    scores = Recognizer(Language(runs, usual, 0.0)).familiarity(held_out).numpy()
    least = float(np.quantile(scores, _LOW_SHARE)) - _MARGIN * usual
    return Language(runs, round(usual, 3), round(least, 3))
