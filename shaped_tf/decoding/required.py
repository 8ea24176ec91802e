"""The phrases that a headline must have."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.data.pipeline import lengths
from shaped_tf.decoding.grounding import BARRED
from shaped_tf.text import tokens
from shaped_tf.text.phrases import Words


class Required(NamedTuple):
    """The phrases of a batch, `[batch, phrases]`. A row with fewer has empty ones.

    Attributes:
        keys: Their `Words.key`.
        sizes: How many words each has.
        ids: Their tokens, on a last axis that is padded with at least one 0.
    """

    keys: tf.Tensor
    sizes: tf.Tensor
    ids: tf.Tensor

    @classmethod
    def of(cls, phrases: tf.Tensor, tokenize: Callable[[tf.Tensor], tf.Tensor]) -> "Required":
        """Reads `[batch, phrases]` clean strings."""
        ids = tf.pad(tokenize(tf.reshape(phrases, [-1])), [[0, 0], [0, 1]])
        ids = tf.reshape(ids, tf.concat([tf.shape(phrases), tf.shape(ids)[1:]], axis=0))
        words = Words.with_marks(phrases)
        return cls(words.key(), words.sizes(), ids)

    def take(self, rows: tf.Tensor) -> "Required":
        """Keeps some rows of the batch."""
        return Required(*(tf.gather(values, rows) for values in self))

    def first(self, count: tf.Tensor) -> "Required":
        """Keeps each row's first phrases."""
        return Required(*(values[:, :count] for values in self))

    def lacking(self, words: Words) -> tf.Tensor:
        """Tells which phrases each of `[batch, any]` texts lacks, on a last axis."""
        return words.lack(self.keys, self.sizes)

    def next_tokens(self, drafts: tf.Tensor, lacking: tf.Tensor) -> tf.Tensor:
        """Gives the token that starts or goes on with each `lacking` phrase, and else 0."""
        places = tf.transpose(self._begun(drafts), [0, 2, 1])
        following = tf.transpose(tf.gather(self.ids, places, batch_dims=2), [0, 2, 1])
        return tf.where(lacking, following, tokens.PAD)

    def progress(self, drafts: tf.Tensor, lacking: tf.Tensor) -> tf.Tensor:
        """Counts the phrases' tokens that `[batch, any, step]` drafts have written."""
        whole = tf.reduce_sum(tf.where(lacking, 0, lengths(self.ids)[:, None]), axis=2)
        begun = tf.reduce_max(tf.where(lacking, self._begun(drafts), 0), axis=2)
        return whole + tf.maximum(begun, 0)

    def _begun(self, drafts: tf.Tensor) -> tf.Tensor:
        """Counts the first pieces of each phrase that drafts end in, `[batch, any, phrases]`."""
        longest = tf.shape(self.ids)[2]
        latest = tf.pad(drafts // tokens.FORMS, [[0, 0], [0, 0], [longest, 0]], constant_values=-1)
        count, place = tf.range(longest)[:, None], tf.range(longest)
        # For each count, the latest pieces lined up with a phrase's first.
        lined_up = tf.gather(latest[:, :, -longest:], (longest - count + place) % longest, axis=2)
        same = lined_up[:, :, None] == (self.ids // tokens.FORMS)[:, None, :, None]
        fits = tf.reduce_all(same | (place >= count), axis=4)
        fits &= place < lengths(self.ids)[:, None, :, None]
        return tf.reduce_max(tf.where(fits, place, 0), axis=3)


def share_out(
    totals: tf.Tensor, ids: tf.Tensor, progress: tf.Tensor, beams: tf.Tensor
) -> tf.Tensor:
    """Picks `[batch, beams]` continuations, the best of each `progress` in turn.

    So a phrase is tried at every place, though it is never the likeliest thing to write there.
    This is the dynamic beam allocation of Post and Vilar (2018).

    Args:
        totals: `[batch, beams * count]`, their ranks.
        ids: `[batch, beams, count]`, their tokens. A phrase's may be listed twice.
        progress: `[batch, beams, count]`.
    """
    place = tf.range(tf.shape(ids)[2])
    progress, by_beam = tf.reshape(progress, tf.shape(totals)), tf.reshape(totals, tf.shape(ids))
    own, other = by_beam[..., None], by_beam[:, :, None]
    is_beaten = (own < other) | ((own == other) & (place < place[:, None]))
    is_double = tf.reduce_any((ids[..., None] == ids[:, :, None]) & is_beaten, axis=3)
    totals = tf.where(tf.reshape(is_double, tf.shape(totals)), 4 * BARRED, totals)

    is_ahead = (progress[:, :, None] == progress[:, None]) & (totals[:, :, None] < totals[:, None])
    ahead = tf.math.count_nonzero(is_ahead, 2, dtype=tf.float32)
    turn = ahead + 1 / tf.cast(progress + 2, tf.float32)
    return tf.math.top_k(tf.where(totals > BARRED / 2, -turn, totals), beams).indices
