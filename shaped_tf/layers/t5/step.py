"""A T5 decoder's layer, one token at a time.

It differs from the backbone's cached call, which needs XLA, in two more ways. The cache holds only
the tokens written, and a row's beams share the source's.
"""

import tensorflow as tf

from shaped_tf.layers.base import small_products
from shaped_tf.layers.t5.parts import Block, attend, products

Cached = tuple[tf.Tensor, tf.Tensor]
"""Keys and values, `[..., heads, positions, head_width]`."""


class Step:
    """Takes `[rows * beams, width]` through a layer.

    Args:
        source: The layer's keys and values of the source, by row.
        padding: `[rows, 1, 1, length]`, the bias that keeps attention off the source's padding.
    """

    def __init__(self, block: Block, source: Cached, padding: tf.Tensor, beams: tf.Tensor) -> None:
        self._block, self._source, self._padding = block, source, padding
        heads, width = source[0].shape[1], source[0].shape[3]
        self._by_beam = tf.stack([-1, beams, heads, width])
        self._one_position = tf.stack([-1, beams, heads, 1, width])
        self._flat = [-1, heads * width]

    def __call__(
        self, hidden: tf.Tensor, cached: Cached, bias: tf.Tensor
    ) -> tuple[tf.Tensor, Cached]:
        """Also adds the token to the cache, by row and beam. `bias` is that of its position."""
        own, cross, feed_forward = self._block
        assert cross
        projected = products(own.norm(hidden), own.query, own.key, own.value)
        query, key, value = (tf.reshape(values, self._one_position) for values in projected)
        cached = tf.concat([cached[0], key], axis=3), tf.concat([cached[1], value], axis=3)
        found = attend(query, *cached, bias, small_products)
        hidden += products(tf.reshape(found, self._flat), own.output)[0]

        query = tf.reshape(products(cross.norm(hidden), cross.query)[0], self._by_beam)
        found = attend(_swapped(query), *self._source, self._padding, small_products)
        hidden += products(tf.reshape(_swapped(found), self._flat), cross.output)[0]
        return hidden + feed_forward(hidden), cached


def _swapped(values: tf.Tensor) -> tf.Tensor:
    """Swaps the axes of the beams and the heads."""
    return tf.transpose(values, [0, 2, 1, 3])
