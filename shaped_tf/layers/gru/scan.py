"""The GRU recurrence for many branches at once, with a hand-written gradient.

The equations are those of `keras.layers.GRU` with `reset_after=True`:

    z = sigmoid(x_z + h U_z)    r = sigmoid(x_r + h U_r)    u = h U_c + b
    c = tanh(x_c + r * u)       h' = z * h + (1 - z) * c

Only `h U` has to run inside the loop. The caller projects all inputs beforehand, and the gradient
of `U` is one product over all steps afterwards. Those products and the loop want different
layouts, and gathering rows converts between them in one pass, reversal in time included.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from shaped_tf.layers.base import Multiply


def gru_cell(
    inputs: list[tf.Tensor],
    state: tf.Tensor,
    kernel: tf.Tensor,
    bias: tf.Tensor,
    multiply: Multiply = tf.matmul,
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """Takes one step of `n` GRUs, and gives the new state and what its gradient needs.

    Args:
        inputs: The projected inputs of gates z, r and c, each `[n, batch, units]`.
        state: `[n, batch, units]`.
        kernel: `[n, units, 3 * units]`.
        bias: `[n, batch, units]`, the `b` above. Broadcasting it in every step would be slower.
    """
    x_z, x_r, x_c = inputs
    h_z, h_r, h_c = tf.split(multiply(state, kernel), 3, axis=2)
    z = tf.sigmoid(x_z + h_z)
    r = tf.sigmoid(x_r + h_r)
    reset = r * (h_c + bias)
    c = tf.tanh(x_c + reset)
    gap = z * (state - c)
    return c + gap, [z, r, c, reset, gap]


def gru_scan(
    projected: tf.Tensor,
    reads: tf.Tensor,
    writes: tf.Tensor,
    state: tf.Tensor,
    kernel: tf.Tensor,
    bias: tf.Tensor,
    training: bool,
) -> tf.Tensor:
    """Runs `gru_cell` through time.

    Args:
        projected: `[rows, units]`, every gate's projected input, in any order.
        reads: `[time, 3, n, batch]`, the row that each step reads. Each row is read once.
        writes: `[time, n, batch]`, the row of the result that each step writes.
        bias: `[n, 1, units]`.
        training: Whether to keep what the hand-written gradient needs. Without it, TensorFlow's
            own gradient still works, more slowly.

    Returns:
        The state after each step, `[time * n * batch, units]`.
    """
    steps, units = tf.shape(reads)[0], state.shape[-1]

    def forward(
        keep: int, projected: tf.Tensor, first: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
    ) -> Any:
        weights = kernel, tf.broadcast_to(bias, tf.shape(first))

        def step(t: tf.Tensor, state: tf.Tensor, arrays: list[tf.TensorArray]) -> Any:
            gates = tf.unstack(tf.gather(projected, tf.gather(reads, t)), 3)
            new, parts = gru_cell(gates, state, *weights)
            arrays = [array.write(t, x) for array, x in zip(arrays, [new, *parts], strict=False)]
            return t + 1, tf.ensure_shape(new, first.shape), arrays

        start = (0, first, [_array(first, steps) for _ in range(1 + keep)])
        states, *kept = tf.while_loop(lambda t, *_: t < steps, step, start)[2]
        return tf.reshape(states.stack(), [-1, units]), kept

    if not training:
        return tf.gather(forward(0, projected, state, kernel, bias)[0], _inverse(writes))

    @tf.custom_gradient
    def run(*inputs: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], Any]]:
        projected, first, kernel, bias = map(tf.stop_gradient, inputs)
        states, kept = forward(5, projected, first, kernel, bias)

        def gradient(d_outputs: tf.Tensor) -> tuple[tf.Tensor, ...]:
            d_outputs = tf.convert_to_tensor(d_outputs)
            d_first, d_inputs, d_products = _backward(d_outputs, writes, first, kernel, kept)
            n, batch = tf.shape(first)[0], tf.shape(first)[1]
            order = tf.reshape(tf.range(steps * n * batch), [steps, n, batch])
            order = tf.reshape(tf.transpose(order, [1, 0, 2]), [n, -1])
            previous = tf.gather(tf.concat([tf.reshape(first, [-1, units]), states], 0), order)
            # The bias is one more row of the kernel, whose input is always 1.
            previous = tf.concat([previous, tf.ones([n, steps * batch, 1], first.dtype)], axis=2)
            d_weights = tf.matmul(previous, tf.gather(d_products, order), transpose_a=True)
            d_kernel, d_bias = tf.split(d_weights, [units, 1], axis=1)
            return tf.gather(d_inputs, _inverse(reads)), d_first, d_kernel, d_bias[..., 2 * units :]

        return tf.gather(states, _inverse(writes)), gradient

    return run(projected, state, kernel, bias)


def _backward(
    d_outputs: tf.Tensor,
    writes: tf.Tensor,
    first: tf.Tensor,
    kernel: tf.Tensor,
    kept: list[tf.TensorArray],
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Gives the gradients of the first state, and of each step's inputs and `h U` as rows."""
    steps, units = tf.shape(writes)[0], first.shape[-1]
    transposed = tf.linalg.matrix_transpose(kernel)

    def step(
        t: tf.Tensor, d_state: tf.Tensor, d_inputs: tf.TensorArray, d_products: tf.TensorArray
    ) -> Any:
        z, r, c, reset, gap = (array.read(t) for array in kept)
        d_state += tf.gather(d_outputs, tf.gather(writes, t))
        carried = d_state * z
        d_candidate = d_state - carried
        d_z = d_candidate * gap
        d_c = tf.raw_ops.TanhGrad(y=c, dy=d_candidate)
        d_u = d_c * r
        d_r = (d_c - d_u) * reset
        d_product = tf.concat([d_z, d_r, d_u], axis=2)
        d_state = tf.ensure_shape(carried + tf.matmul(d_product, transposed), first.shape)
        d_inputs = d_inputs.write(t, tf.stack([d_z, d_r, d_c]))
        return t - 1, d_state, d_inputs, d_products.write(t, d_product)

    end = (steps - 1, tf.zeros_like(first), _array(first, steps), _array(first, steps))
    _, d_first, d_inputs, d_products = tf.while_loop(lambda t, *_: t >= 0, step, end)
    rows = tf.reshape(d_inputs.stack(), [-1, units])
    return d_first, rows, tf.reshape(d_products.stack(), [-1, 3 * units])


def _array(like: tf.Tensor, steps: tf.Tensor) -> tf.TensorArray:
    return tf.TensorArray(like.dtype, steps, infer_shape=False, clear_after_read=False)


def _inverse(permutation: tf.Tensor) -> tf.Tensor:
    return tf.math.invert_permutation(tf.reshape(permutation, [-1]))
