"""What an editor asks of a headline's words, as one search step sees it.

It reads each hypothesis as a string, which is slow, so a batch that asks nothing skips it.
"""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.decoding.banned import Banned
from shaped_tf.decoding.earlier import Earlier
from shaped_tf.decoding.grounding import BARRED
from shaped_tf.decoding.required import Required
from shaped_tf.decoding.tables import Tables
from shaped_tf.text import segments
from shaped_tf.text.phrases import Words


class Wishes(NamedTuple):
    """Phrases to have and to avoid, and suggestions to differ from.

    Attributes:
        is_optional: `[batch]`, where no headline is better than one that is cut short.
        apply: Whether any row has any.
    """

    tables: Tables
    required: Required
    banned: Banned
    earlier: Earlier
    is_optional: tf.Tensor
    apply: tf.Tensor

    @classmethod
    def of(cls, tables: Tables, required: Required, banned: Banned, earlier: Earlier) -> "Wishes":
        is_optional = tf.reduce_any(required.keys > 0, axis=1) | earlier.exist()
        apply = tf.reduce_any(is_optional | banned.applies)
        return cls(tables, required, banned, earlier, is_optional, apply)

    def take(self, rows: tf.Tensor) -> "Wishes":
        """Keeps some rows of the batch."""
        return self._replace(
            required=self.required.take(rows),
            banned=self.banned.take(rows),
            earlier=self.earlier.take(rows),
            is_optional=tf.gather(self.is_optional, rows),
        )

    def written(self, drafts: tf.Tensor) -> tf.Tensor:
        """Gives tokens on a last axis as text."""
        surfaces = tf.gather(self.tables.surfaces, drafts)
        return segments.valid_utf8(tf.strings.reduce_join(surfaces, axis=-1))

    def status(self, drafts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Tells which `[batch, beams, step]` drafts may end, and gives `Required.next_tokens`."""

        def read() -> tuple[tf.Tensor, tf.Tensor]:
            words = Words.with_marks(texts := self.written(drafts))
            lacking = self.required.lacking(words)
            refused = self.banned.occurs(words) | self.earlier.resemble(texts)
            may_end = ~refused & ~tf.reduce_any(lacking, axis=2)
            return may_end, self.required.next_tokens(drafts, lacking)

        def skip() -> tuple[tf.Tensor, tf.Tensor]:
            batch, beams, _ = tf.unstack(tf.shape(drafts), 3)
            phrases = tf.shape(self.required.keys)[1]  # One that does not fit leaves an empty one.
            return tf.ones([batch, beams], tf.bool), tf.zeros([batch, beams, phrases], tf.int32)

        return tf.cond(self.apply, read, skip)

    def ends_banned(self, drafts: tf.Tensor) -> tf.Tensor:
        """Tells which `[batch, beams, step]` drafts would have a banned phrase if they ended."""
        return tf.cond(
            self.apply,
            lambda: self.banned.occurs(Words.with_marks(self.written(drafts))),
            lambda: tf.zeros(tf.shape(drafts)[:2], tf.bool),
        )

    def review(self, drafts: tf.Tensor, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives what `[batch, beams, count]` tokens cost, and `Required.progress` after each."""

        def read() -> tuple[tf.Tensor, tf.Tensor]:
            flat = tf.reshape(ids, [tf.shape(ids)[0], -1])
            longer = extended(drafts, ids)
            words = Words.with_marks(texts := self.written(longer))
            reuse = self.earlier.costs(tf.gather(self.tables.pieces, flat))
            costs = tf.where(tf.gather(self.tables.starts_claim, flat), -reuse, 0.0)
            costs = tf.where(self.banned.bars(texts, words), BARRED, costs)
            progress = self.required.progress(longer, self.required.lacking(words))
            return tf.reshape(costs, tf.shape(ids)), tf.reshape(progress, tf.shape(ids))

        return tf.cond(self.apply, read, lambda: (tf.zeros(tf.shape(ids)), tf.zeros_like(ids)))


def extended(drafts: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
    """Adds each of `[batch, beams, count]` tokens to its draft: `[batch, beams * count, any]`."""
    flat = tf.reshape(ids, [tf.shape(ids)[0], -1, 1])
    return tf.concat([tf.repeat(drafts, tf.shape(ids)[2], 1), flat], axis=2)
