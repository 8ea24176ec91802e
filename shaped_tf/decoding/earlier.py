"""The suggestions that a row has already, which the next one must differ from."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import stems
from shaped_tf.text.phrases import Words

MOST_SHARED = 0.7
"""Two suggestions share less than this of the longer one's distinct words."""
_REUSE_COST = 0.3


class Earlier(NamedTuple):
    """`[batch, suggestions, any]` words, as `distinct_words` gives them, and pieces."""

    words: tf.Tensor
    pieces: tf.Tensor

    def take(self, rows: tf.Tensor) -> "Earlier":
        """Keeps some rows of the batch."""
        return Earlier(tf.gather(self.words, rows), tf.gather(self.pieces, rows))

    def exist(self) -> tf.Tensor:
        """Tells which rows have any, `[batch]`."""
        return tf.reduce_any(self.words > 0, axis=[1, 2])

    def resemble(self, texts: tf.Tensor) -> tf.Tensor:
        """Tells which of `[batch, any]` texts share too much with one of them."""
        own, theirs = distinct_words(texts)[:, :, None], self.words[:, None]
        same = (own[..., None] == theirs[:, :, :, None]) & (own > 0)[..., None]
        shared = tf.math.count_nonzero(same, [3, 4], dtype=tf.float32)
        sizes = [tf.math.count_nonzero(words, 3, dtype=tf.float32) for words in (own, theirs)]
        size = tf.maximum(*sizes)
        return tf.reduce_any((shared + 1e-3 > MOST_SHARED * size) & (sizes[1] > 0), axis=2)

    def costs(self, pieces: tf.Tensor) -> tf.Tensor:
        """Gives what each of `[batch, any]` pieces costs, by how many of them have it."""
        has = tf.reduce_any(pieces[..., None, None] == self.pieces[:, None], axis=3)
        return _REUSE_COST * tf.math.count_nonzero(has, 2, dtype=tf.float32)


def distinct_words(texts: tf.Tensor) -> tf.Tensor:
    """Hashes the words of `[batch, any]` texts, on a last axis. A repeat is 0, as padding is."""
    hashes = Words.of(stems.bare_words(tf.reshape(texts, [-1])), tf.shape(texts)).hashes
    place = tf.range(tf.shape(hashes)[2])
    is_repeat = (hashes[..., None] == hashes[:, :, None]) & (place < place[:, None])
    return tf.where(tf.reduce_any(is_repeat, axis=3), tf.zeros_like(hashes), hashes)
