"""Keeping search to words that are in the lead or in the training headlines.

Left to itself, a subword model drops the end of a name, or fuses it with another word.
"""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import spelling, tokens

FREE = 0
"""The key of a word that is not being checked."""


class Speller(NamedTuple):
    """Follows each hypothesis's current word by its key, as `data.spelling` defines it.

    A word is not checked if it has a piece of a script without spaces, or is part of a prefix.
    """

    starts_segment: tf.Tensor
    """`[pieces]`."""
    unchecked: tf.Tensor
    """`[pieces]`."""
    known: tf.Tensor
    """`[any]`, the keys of the training headlines' words, sorted and ending in a sentinel."""
    since: tf.Tensor
    """`[any]`, the first style that may write each of them."""
    source: tf.Tensor
    """`[batch, any]`, the keys of each lead's words, laid out as `known` and with `FREE`."""
    style: tf.Tensor
    """`[batch, 1, 1]`, the last style in each row's mixture."""

    @classmethod
    def of(
        cls,
        source: tf.Tensor,
        style: tf.Tensor,
        known: tf.Tensor,
        since: tf.Tensor,
        starts_segment: tf.Tensor,
        unspaced: tf.Tensor,
        enabled: tf.Tensor,
    ) -> "Speller":
        """Makes the speller of leads given as `[batch, length]` pieces."""
        keys = tf.pad(spelling.keys_of(source, starts_segment), [[0, 0], [0, 1]], "CONSTANT", FREE)
        ascending = tf.reverse(tf.math.top_k(keys, tf.shape(keys)[1]).values, [1])
        special = tf.range(tf.size(unspaced)) <= tokens.END
        known, ascending = (
            tf.pad(keys, [[0, 0], [0, 1]], constant_values=tf.int64.max)
            for keys in (known[None], ascending)
        )
        unchecked, since = unspaced | special | ~enabled, tf.pad(since, [[0, 1]])
        return cls(starts_segment, unchecked, known[0], since, ascending, style[:, None, None])

    def take(self, rows: tf.Tensor) -> "Speller":
        """Keeps some rows of the batch."""
        return self._replace(source=tf.gather(self.source, rows), style=tf.gather(self.style, rows))

    def follow(self, key: tf.Tensor, pieces: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Tries `[batch, beams, count]` pieces after `[batch, beams]` words.

        Returns:
            Whether each piece may follow, the key after it, and whether each word may end here.
        """
        key, nothing = tf.expand_dims(key, 2), tf.constant(FREE, tf.int64)
        starts = tf.gather(self.starts_segment, pieces)
        goes_on = ~starts
        free = tf.gather(self.unchecked, pieces) | (tf.equal(key, nothing) & goes_on)
        keys = tf.where(free, nothing, spelling.extend(tf.where(starts, nothing, key), pieces))
        known, whole = tf.split(self._has(tf.concat([keys, -key], axis=2)), [-1, 1], axis=2)
        return known & (goes_on | whole), keys, tf.squeeze(whole, 2)

    def _has(self, keys: tf.Tensor) -> tf.Tensor:
        shape = tf.shape(keys)
        place = tf.raw_ops.LowerBound(
            sorted_inputs=self.known[None], values=tf.reshape(keys, [1, -1])
        )
        place = tf.reshape(place, shape)
        known = tf.equal(tf.gather(self.known, place), keys)
        known &= tf.gather(self.since, place) <= self.style
        by_row = tf.reshape(keys, [shape[0], -1])
        place = tf.raw_ops.LowerBound(sorted_inputs=self.source, values=by_row)
        return known | tf.equal(
            tf.reshape(tf.gather(self.source, place, batch_dims=1), shape), keys
        )
