"""The softmax of Eq. 14 over a pretrained model's table, in float32 or in bfloat16.

The arguments are as in `tied_softmax`, whose copy of so large a table costs more than it saves.
"""

from collections.abc import Callable

import tensorflow as tf

from shaped_tf.layers import tied_softmax
from shaped_tf.layers.t5.packing import TOKENS


def probabilities(hidden: tf.Tensor, table: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Gives the softmax in float32, `[rows, pieces]`."""
    logits = tf.matmul(tf.cast(hidden, table.dtype), table, transpose_b=True)
    return tf.nn.softmax(tf.cast(logits, tf.float32) + bias)


def log_softmax_at(
    hidden: tf.Tensor, table: tf.Tensor, bias: tf.Tensor, pieces: tf.Tensor, training: bool = True
) -> tf.Tensor:
    """Gives the float32 log-probability of one piece for each row, `[rows]`.

    The gradient multiplies by the probabilities as they stand, and corrects for the chosen pieces
    afterwards. A graph leaves out that of a frozen table.
    """
    if not training:
        return tied_softmax.log_softmax_at(hidden, table, bias, pieces, training=False)
    rows = tf.size(pieces)
    filler = -rows % TOKENS
    hidden, pieces = tf.pad(hidden, [[0, filler], [0, 0]]), tf.pad(pieces, [[0, filler]])

    @tf.custom_gradient
    def run(*inputs: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, ...]]]:
        hidden, table, bias = map(tf.stop_gradient, inputs)
        probs, size = probabilities(hidden, table, bias), table.shape[0]

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            scale, weights = tf.cast(upstream, table.dtype)[:, None], tf.cast(probs, table.dtype)
            d_hidden = scale * (tf.gather(table, pieces) - tf.matmul(weights, table))
            d_table = tf.math.unsorted_segment_sum(scale * hidden, pieces, size)
            d_table -= tf.matmul(weights, scale * hidden, transpose_a=True)
            d_bias = tf.math.unsorted_segment_sum(upstream, pieces, size)
            return d_hidden, d_table, d_bias - tf.matmul(upstream[None], probs)[0]

        return tf.math.log(tf.gather(probs, pieces, batch_dims=1) + 1e-30), gradient

    return run(hidden, table, bias)[:rows]
