"""The softmax of Eq. 14 over a pretrained model's table, in float32 or in bfloat16.

The arguments are as in `tied_softmax`, whose copy of so large a table costs more than it saves.
For the same reason the table is a `kernel`, `[width, pieces]`, as an untied model stores it.
"""

from collections.abc import Callable

import tensorflow as tf

from shaped_tf.layers.t5.packing import TOKENS


def probabilities(hidden: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Gives the softmax in float32, `[rows, pieces]`."""
    return tf.nn.softmax(_logits(hidden, kernel, bias))


def log_softmax_at(
    hidden: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, pieces: tf.Tensor, training: bool = True
) -> tf.Tensor:
    """Gives the float32 log-probability of one piece for each row, `[rows]`.

    The gradient multiplies by the probabilities as they stand, and corrects for the chosen pieces
    afterwards. A graph leaves out that of a frozen table.
    """
    if not training:
        logits = _logits(hidden, kernel, bias)
        return -tf.nn.sparse_softmax_cross_entropy_with_logits(pieces, logits)
    rows = tf.size(pieces)
    filler = -rows % TOKENS
    hidden, pieces = tf.pad(hidden, [[0, filler], [0, 0]]), tf.pad(pieces, [[0, filler]])

    @tf.custom_gradient
    def run(*inputs: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, ...]]]:
        hidden, kernel, bias = map(tf.stop_gradient, inputs)
        probs, size = probabilities(hidden, kernel, bias), kernel.shape[1]

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            scale, weights = tf.cast(upstream, kernel.dtype)[:, None], tf.cast(probs, kernel.dtype)
            chosen = tf.transpose(tf.gather(kernel, pieces, axis=1))
            d_hidden = scale * (chosen - tf.matmul(weights, kernel, transpose_b=True))
            d_kernel = tf.transpose(tf.math.unsorted_segment_sum(scale * hidden, pieces, size))
            d_kernel -= tf.matmul(scale * hidden, weights, transpose_a=True)
            d_bias = tf.math.unsorted_segment_sum(upstream, pieces, size)
            return d_hidden, d_kernel, d_bias - tf.matmul(upstream[None], probs)[0]

        return tf.math.log(tf.gather(probs, pieces, batch_dims=1) + 1e-30), gradient

    return run(hidden, kernel, bias)[:rows]


def _logits(hidden: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.matmul(tf.cast(hidden, kernel.dtype), kernel), tf.float32) + bias
