"""A batch's candidate headlines, and the order in which they are offered."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.decoding.config import MOST_SUGGESTIONS
from shaped_tf.text import stems
from shaped_tf.text.phrases import Words

MOST_SHARED = 0.7
"""Two suggestions share less than this of the longer one's distinct words."""

ABSENT, INCOMPLETE, LAST_RESORT, SOUND = range(4)
"""The grades of a candidate. An `INCOMPLETE` one lacks a required phrase."""


class Verdicts(NamedTuple):
    """What the model and the judge make of some headlines.

    Attributes:
        confidence: The probability that each is publishable.
        risk: The probability that it is false or broken.
        unsupported: What its text does not support, each on a line.
    """

    log_prob: tf.Tensor
    confidence: tf.Tensor
    risk: tf.Tensor
    unsupported: tf.Tensor


class Candidates(NamedTuple):
    """`[batch, count]` headlines, with their tokens on a last axis of `ids`."""

    ids: tf.Tensor
    written: tf.Tensor
    grade: tf.Tensor
    verdicts: Verdicts

    @classmethod
    def none(cls, batch: tf.Tensor, count: tf.Tensor, length: tf.Tensor) -> "Candidates":
        """Makes places that hold no headline."""
        zeros, blank = tf.zeros([batch, count]), tf.fill([batch, count], "")
        ids, grade = tf.zeros([batch, count, length], tf.int32), tf.fill([batch, count], ABSENT)
        return cls(ids, blank, grade, Verdicts(zeros, zeros, zeros, blank))

    def joined(self, other: "Candidates") -> "Candidates":
        """Adds more to each row."""
        return tf.nest.map_structure(lambda *pair: tf.concat(pair, axis=1), self, other)

    def take(self, places: tf.Tensor) -> "Candidates":
        """Picks `[batch, any]` of each row's."""
        return tf.nest.map_structure(lambda x: tf.gather(x, places, batch_dims=1), self)

    def order(self, by_confidence: tf.Tensor, stays_first: tf.Tensor | None = None) -> tf.Tensor:
        """Lists the places by grade, and then by confidence or as they are. Flags are `[batch]`."""
        confidence = tf.where(by_confidence[:, None], self.verdicts.confidence, 0.0)
        count = tf.shape(self.grade)[1]
        grade = self.grade
        if stays_first is not None:
            grade = tf.where(stays_first[:, None] & (tf.range(count) == 0), SOUND + 1, grade)
        return tf.math.top_k(2 * tf.cast(grade, tf.float32) + confidence, count).indices

    def offered(self, n_best: tf.Tensor, suggestions: tf.Tensor) -> "Candidates":
        """Keeps each row's first `n_best`, or its `[batch]` suggestions, of sorted candidates.

        Only the first may be less than `SOUND`. The places that are left over are `ABSENT`.
        """
        place = tf.range(tf.shape(self.grade)[1])
        is_listed = (self.grade == SOUND) | ((place == 0) & (self.grade > ABSENT))
        suggests = suggestions[:, None] > 1
        is_listed = tf.cond(
            tf.reduce_any(suggests),
            lambda: tf.where(suggests, _distinct(self.written, is_listed), is_listed),
            lambda: is_listed,
        )
        wanted = tf.where(suggests, suggestions[:, None], n_best)
        is_listed &= tf.cumsum(tf.cast(is_listed, tf.int32), axis=1) <= wanted
        count = tf.maximum(tf.reduce_max(wanted), n_best)
        is_listed, places = tf.math.top_k(tf.cast(is_listed, tf.int32), count)
        blank = Candidates.none(tf.size(suggestions), 1, tf.shape(self.ids)[2])
        return self.joined(blank).take(tf.where(is_listed > 0, places, tf.size(place)))


def are_repeats(strings: tf.Tensor) -> tf.Tensor:
    """Tells which of `[batch, count]` strings equal an earlier one in their row."""
    place = tf.range(tf.shape(strings)[1])
    is_same = strings[:, :, None] == strings[:, None, :]
    return tf.reduce_any(is_same & (place[:, None] > place), axis=2)


def _distinct(headlines: tf.Tensor, is_listed: tf.Tensor) -> tf.Tensor:
    """Takes listed headlines in turn, passing over any that resembles one already taken."""
    words = Words.of(stems.bare_words(tf.reshape(headlines, [-1])), tf.shape(headlines)).hashes
    place = tf.range(tf.shape(words)[2])
    is_repeat = tf.reduce_any((words[..., None] == words[:, :, None]) & (place[:, None] > place), 3)
    is_counted = (words > 0) & ~is_repeat
    sizes = tf.math.count_nonzero(is_counted, 2, dtype=tf.float32)

    is_taken, is_open = tf.zeros_like(is_listed), is_listed
    for _ in range(MOST_SUGGESTIONS):
        is_next = is_open & (tf.cumsum(tf.cast(is_open, tf.int32), axis=1) == 1)
        theirs = tf.reduce_sum(tf.where(is_next[..., None], words, 0), axis=1)
        size = tf.reduce_sum(tf.where(is_next, sizes, 0.0), axis=1, keepdims=True)
        is_shared = tf.reduce_any(words[..., None] == theirs[:, None, None], axis=3) & is_counted
        shared = tf.math.count_nonzero(is_shared, 2, dtype=tf.float32)
        is_taken |= is_next
        is_open &= shared + 1e-3 < MOST_SHARED * tf.maximum(sizes, size)
        is_open &= ~is_next
    return is_taken
