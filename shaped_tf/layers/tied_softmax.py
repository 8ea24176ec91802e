"""The softmax of Eq. 14, whose projection is the embedding table.

`hidden` is `[rows, width]`, `table` is `[pieces, width]`, and `bias` is float32 `[pieces]`. The
logits are the largest tensor in the model, so the fast paths make as few passes over them as they
can: one product that includes the bias, one exponential, and no normalizing.
"""

from collections.abc import Callable

import tensorflow as tf

_SAFE_TOTAL = 1e20
_LEAST_SHARE = 1e-37  # Near the least float32, so that it keeps a logarithm finite and no more.


def projection(table: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Gives the table with the bias as one more feature, `[width + 1, pieces]`."""
    return tf.concat([tf.transpose(table), bias[None]], axis=0)


def exponentials(hidden: tf.Tensor, weights: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Gives the softmax as its numerators, `[..., pieces]`, and their totals, `[..., 1]`.

    Args:
        hidden: `[..., width]`.
        weights: A `projection`.
    """
    inputs = tf.pad(hidden, [[0, 0]] * (hidden.shape.rank - 1) + [[0, 1]], constant_values=1)
    values = tf.exp(tf.matmul(inputs, weights))
    totals = tf.reduce_sum(values, axis=-1, keepdims=True)
    # Logits far from 0 overflow or vanish. That is rare, so it is cheaper to cure than to prevent.
    return tf.cond(
        tf.reduce_all(tf.equal(tf.clip_by_value(totals, 1 / _SAFE_TOTAL, _SAFE_TOTAL), totals)),
        lambda: (values, totals),
        lambda: (tf.nn.softmax(tf.matmul(inputs, weights)), tf.ones_like(totals)),
    )


def log_softmax_at(
    hidden: tf.Tensor, table: tf.Tensor, bias: tf.Tensor, pieces: tf.Tensor, training: bool = True
) -> tf.Tensor:
    """Gives the float32 log-probability of one piece for each row, `[rows]`.

    In float32 training, the gradient multiplies by the numerators as they stand and corrects for
    the chosen pieces afterwards, so it makes no second tensor as wide as the vocabulary.
    """
    if hidden.dtype != tf.float32:
        logits = tf.cast(tf.matmul(hidden, table, transpose_b=True), tf.float32)
        return -tf.nn.sparse_softmax_cross_entropy_with_logits(pieces, tf.nn.bias_add(logits, bias))
    if not training:
        return _log_share(*exponentials(hidden, projection(table, bias)), pieces)

    @tf.custom_gradient
    def run(*inputs: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, ...]]]:
        hidden, table, bias = map(tf.stop_gradient, inputs)
        values, totals = exponentials(hidden, projection(table, bias))

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            scale = upstream[:, None]
            d_hidden = scale * (tf.gather(table, pieces) - tf.matmul(values, table) / totals)
            inputs = tf.concat([scale * hidden, scale], axis=1)
            chosen = tf.math.unsorted_segment_sum(inputs, pieces, table.shape[0])
            d_table = chosen - tf.transpose(tf.matmul(inputs / totals, values, transpose_a=True))
            return d_hidden, d_table[:, :-1], d_table[:, -1]

        return _log_share(values, totals, pieces), gradient

    return run(hidden, table, bias)


def _log_share(values: tf.Tensor, totals: tf.Tensor, pieces: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.gather(values, pieces, batch_dims=1) / totals[:, 0] + _LEAST_SHARE)


def mean_logit_gap(
    hidden: tf.Tensor, table: tf.Tensor, bias: tf.Tensor, pieces: tf.Tensor
) -> tf.Tensor:
    """Gives the mean log-probability less that of `pieces`, `[rows]`, with no softmax."""
    gap = tf.reduce_sum(hidden * (tf.reduce_mean(table, axis=0) - tf.gather(table, pieces)), axis=1)
    return tf.cast(gap, tf.float32) + tf.reduce_mean(bias) - tf.gather(bias, pieces)
