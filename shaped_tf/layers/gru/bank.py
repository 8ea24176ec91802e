"""One GRU layer for each of several branches."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer, small_products
from shaped_tf.layers.gru import cudnn
from shaped_tf.layers.gru.scan import gru_cell, gru_scan


@keras.saving.register_keras_serializable("shaped_tf")
class GRUBank(ConfiguredLayer):
    """`branches * directions` independent GRUs of one size, run together.

    Slice `[branch, direction]` of each weight is laid out as in `keras.layers.GRU`. A second
    direction reads each text from its last token to its first, so padding comes last in both and
    needs no mask.

    Args:
        branches: How many branches there are.
        directions: 1, or 2 for an encoder.
        input_width: The width of each input.
        units: The width of each GRU's state.

    Call arguments:
        inputs: `[branches or 1, batch, length, input_width]`, padded at the end.
        state: `[branches, directions, batch, units]`.
        lengths: `[batch]` or `[branches, batch]`, which a second direction needs.
        which: The branches to run, if not all. They may repeat. The other arguments then cover
            only those.
        training: Whether to use the hand-written gradient or, on a GPU, cuDNN.

    Returns:
        `[branches, batch, length, directions * units]`, arbitrary on padding.
    """

    def __init__(
        self, branches: int, directions: int, input_width: int, units: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.branches, self.directions = branches, directions
        self.input_width, self.units = input_width, units
        lead = (branches, directions)
        self.kernel = self.add_weight(
            (*lead, input_width, 3 * units), _uniform(input_width), name="kernel"
        )
        self.recurrent_kernel = self.add_weight(
            (*lead, units, 3 * units), _uniform(3 * units), name="recurrent_kernel"
        )
        self.bias = self.add_weight((*lead, 2, 3 * units), "zeros", name="bias")
        self._finish()

    def call(
        self,
        inputs: tf.Tensor,
        state: tf.Tensor,
        lengths: tf.Tensor | None = None,
        which: tf.Tensor | None = None,
        training: bool = False,
    ) -> tf.Tensor:
        # cuDNN takes one call for each branch, so their number must be known in advance.
        if training and which is None and cudnn.preferred():
            return cudnn.run(inputs, state, lengths, self._weights_of(which))
        units, directions, width = self.units, self.directions, self.input_width + 1
        kernel, input_bias, recurrent, candidate_bias = self._arranged(which)
        groups, batch, length = tf.unstack(tf.shape(inputs)[:3])
        branches, positions = tf.shape(kernel)[0], batch * length

        # The bias rides in the projection as one more input, which saves passes over its output.
        inputs = tf.concat([inputs, tf.ones([groups, batch, length, 1], inputs.dtype)], axis=-1)
        kernel = tf.concat([kernel, input_bias], axis=2)
        kernel = tf.reshape(kernel, [groups, -1, width, 3 * units])
        kernel = tf.reshape(tf.transpose(kernel, [0, 2, 1, 3]), [groups, width, -1])
        projected = tf.matmul(tf.reshape(inputs, [groups, positions, width]), kernel)

        # Both the projection and the result are rows of [group, position, GRU in the group].
        def rows(per_group: tf.Tensor | int) -> tf.Tensor:
            gru = tf.range(branches * directions)[:, None]  # [GRUs, 1]
            group, place_in_group = gru // per_group, gru % per_group
            first_row = group * positions * per_group + place_in_group  # [GRUs, 1]
            position = self._positions(branches, batch, length, lengths)
            return first_row + position * per_group  # [time, GRUs, batch]

        outputs = gru_scan(
            tf.reshape(projected, [-1, units]),
            3 * rows(branches * directions // groups)[:, None] + tf.range(3)[:, None, None],
            rows(directions),
            tf.reshape(state, [branches * directions, batch, units]),
            recurrent,
            candidate_bias,
            training,
        )
        return tf.reshape(outputs, [branches, batch, length, directions * units])

    def stepper(
        self, which: tf.Tensor | None, batch: tf.Tensor
    ) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
        """Prepares a one-way bank to take `[branches, batch, width]` inputs a step at a time.

        The function that it returns maps inputs and a state to the next state.
        """
        kernel, input_bias, recurrent, candidate_bias = self._arranged(which)
        input_bias = tf.tile(input_bias[:, 0], [1, batch, 1])
        kernel, candidate_bias = kernel[:, 0], tf.tile(candidate_bias, [1, batch, 1])

        def step(inputs: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
            gates = tf.split(small_products(inputs, kernel) + input_bias, 3, axis=2)
            return gru_cell(gates, state, recurrent, candidate_bias, small_products)[0]

        return step

    def _weights_of(self, which: tf.Tensor | None) -> list[tf.Tensor]:
        weights = [self._cast(w) for w in (self.kernel, self.recurrent_kernel, self.bias)]
        return weights if which is None else [tf.gather(w, which) for w in weights]

    def _arranged(self, which: tf.Tensor | None) -> tuple[tf.Tensor, ...]:
        """Gives the kernel and its bias, then the recurrent weights as `gru_scan` takes them."""
        units = self.units
        kernel, recurrent, bias = self._weights_of(which)
        input_bias, recurrent_bias = tf.split(bias, 2, axis=2)
        # Only the candidate's recurrent bias lies inside the reset gate.
        input_bias += recurrent_bias * ([1] * 2 * units + [0] * units)
        candidate_bias = tf.reshape(recurrent_bias[..., 2 * units :], [-1, 1, units])
        return kernel, input_bias, tf.reshape(recurrent, [-1, units, 3 * units]), candidate_bias

    def _positions(
        self, branches: tf.Tensor, batch: tf.Tensor, length: tf.Tensor, lengths: tf.Tensor | None
    ) -> tf.Tensor:
        """Gives the position in the flattened batch of each step, `[time, GRUs, batch]`."""
        time = tf.broadcast_to(tf.range(length)[:, None, None], [length, branches, batch])
        orders = [time]
        if self.directions == 2:
            assert lengths is not None
            orders.append(tf.where(time < lengths, lengths - 1 - time, time))
        by_gru = tf.reshape(tf.stack(orders, axis=2), [length, branches * self.directions, batch])
        return by_gru + tf.range(batch) * length


def _uniform(fan_in: int) -> keras.initializers.Initializer:
    limit = (3 / fan_in) ** 0.5
    return keras.initializers.RandomUniform(-limit, limit)
