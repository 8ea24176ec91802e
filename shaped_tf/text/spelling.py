"""Recognising words piece by piece, so that search writes only words that it has seen.

A word's *key* is a running hash of its pieces, whatever their case. A set of words is a sorted
int64 array that holds the key of every prefix, and the negated key of every whole word. Keys are
stored with models, so they must not change.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shaped_tf.text import tokens

MAX_WORDS = 50_000
_MIN_COUNT = 2
_PRIME = 2**31 - 1
_PLACE = 2**45  # A key is the word's length in pieces times this, plus the sum of their hashes.


class KnownWords(NamedTuple):
    """The words of a model's training headlines.

    A style does not get the words of those added after it, so adding one changes no other.
    """

    keys: np.ndarray
    since: np.ndarray
    """The number of the first style that may write each."""

    @classmethod
    def of(cls, keys: np.ndarray, style: int = 0) -> "KnownWords":
        """Gives a set of words to one style and all later ones."""
        return cls(keys, np.full(len(keys), style, np.int32))

    def joined(self, other: "KnownWords") -> "KnownWords":
        """Adds the words of `other` that are not here."""
        keys, first = np.unique(np.concatenate([self.keys, other.keys]), return_index=True)
        return KnownWords(keys, np.concatenate([self.since, other.since])[first])


def _term(pieces: tf.Tensor, place: tf.Tensor) -> tf.Tensor:
    x = (tf.cast(pieces, tf.int64) * 1_000_003 + place * 7_368_787 + 1) % _PRIME
    return _PLACE + x * x % _PRIME * x % _PRIME


def extend(key: tf.Tensor, pieces: tf.Tensor) -> tf.Tensor:
    """Gives the key of a word with one more piece. The empty word's key is 0."""
    return key + _term(pieces, key // _PLACE)


def keys_of(pieces: tf.Tensor, starts_segment: tf.Tensor) -> tf.Tensor:
    """Lists the words of `[batch, length]` pieces as `[batch, 2 * length]` keys, unsorted.

    Args:
        starts_segment: `[pieces in the vocabulary]`, as `Vocabulary` defines it.
    """
    batch, length = tf.unstack(tf.shape(pieces, tf.int64), 2)
    starts = tf.reshape(tf.gather(starts_segment, pieces) | (tf.range(length) == 0), [-1])
    word = tf.cumsum(tf.cast(starts, tf.int64)) - 1
    first = tf.gather(tf.where(starts)[:, 0], word)
    terms = _term(tf.reshape(pieces, [-1]), tf.range(batch * length) - first)
    # Sums may wrap around, and their differences are still right.
    keys = tf.cumsum(terms) - tf.gather(tf.cumsum(terms, exclusive=True), first)
    whole = tf.where(tf.concat([starts, [True]], axis=0)[1:], -keys, keys)
    return tf.concat([tf.reshape(k, [batch, length]) for k in (keys, whole)], axis=1)


def learn(counts: dict[tuple[int, ...], int], starts_segment: np.ndarray) -> np.ndarray:
    """Makes the set of the commonest words, given the count of each word's pieces."""
    common = sorted(counts, key=lambda word: (-counts[word], word))[:MAX_WORDS]
    pieces = [piece for word in common if counts[word] >= _MIN_COUNT for piece in word]
    return np.unique(keys_of(tf.constant([[*pieces, tokens.END]]), tf.constant(starts_segment)))
