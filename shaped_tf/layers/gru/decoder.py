"""The decoders of several branches."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer, dropout
from shaped_tf.layers.gru import cudnn
from shaped_tf.layers.gru.bank import GRUBank


@keras.saving.register_keras_serializable("shaped_tf")
class GRUDecoder(ConfiguredLayer):
    """`f_dec` of Eq. 3 and 4. Each row runs through the one branch that it names.

    Args:
        branches: How many decoders there are.
        input_width: The width of each input.
        units: The width of each layer's state.
        depth: The layers in each decoder.
        dropout_rate: Applies between layers.

    Call arguments:
        inputs: `[rows, time, input_width]`.
        state: `[rows, depth, units]`.
        branch: `[rows]`, each row's branch. None if there is only one.
        seed: In training, seeds the dropout between layers.

    Returns:
        The top layer's outputs, `[rows, time, units]`.
    """

    def __init__(
        self,
        branches: int,
        input_width: int,
        units: int,
        depth: int = 1,
        dropout_rate: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.branches, self.input_width, self.units = branches, input_width, units
        self.depth, self.dropout_rate = depth, dropout_rate
        with keras.name_scope(self.name):
            self.grus = [
                GRUBank(branches, 1, width, units, name=f"gru_{i}", dtype=self.dtype_policy)
                for i, width in enumerate([input_width] + [units] * (depth - 1))
            ]
        self._finish()

    def call(
        self,
        inputs: tf.Tensor,
        state: tf.Tensor,
        branch: tf.Tensor | None = None,
        seed: tf.Tensor | None = None,
    ) -> tf.Tensor:
        training = seed is not None
        which, groups, places = None, 1, None
        if branch is not None and training and cudnn.preferred():
            # cuDNN takes one call for each branch, so their number must be known in advance.
            groups, rows = self.branches, tf.size(branch)
            members, places = tf.tile(tf.range(rows), [groups]), branch * rows + tf.range(rows)
        elif branch is not None:
            which, members, places = _group(branch)
            groups = tf.size(which)
        if places is not None:
            inputs, state = tf.gather(inputs, members), tf.gather(state, members)
        steps = tf.shape(inputs)[1]
        hidden = tf.reshape(inputs, [groups, -1, steps, self.input_width])
        states = tf.reshape(state, [groups, 1, -1, self.depth, self.units])
        for i, gru in enumerate(self.grus):
            if i:
                hidden = dropout(hidden, self.dropout_rate, seed, i)
            hidden = gru(hidden, states[:, :, :, i], which=which, training=training)
        outputs = tf.reshape(hidden, [-1, steps, self.units])
        return outputs if places is None else tf.gather(outputs, places)

    def stepper(
        self, branch: tf.Tensor | None, rows: tf.Tensor, beams: tf.Tensor
    ) -> Callable[[tf.Tensor, list[tf.Tensor]], list[tf.Tensor]]:
        """Prepares to decode a step at a time.

        The function that it returns maps `[rows, beams, input_width]` inputs and each layer's
        `[rows, beams, units]` state to the next states.
        """
        which, groups, size = None, 1, rows
        if branch is not None:
            which, members, places = _group(branch)
            groups, size = tf.size(which), tf.size(members) // tf.size(which)
        cells = [gru.stepper(which, size * beams) for gru in self.grus]
        grouped = {w: tf.stack([groups, -1, w]) for w in (self.input_width, self.units)}
        by_row = tf.stack([-1, beams, self.units])

        def group(values: tf.Tensor) -> tf.Tensor:
            values = values if branch is None else tf.gather(values, members)
            return tf.reshape(values, grouped[values.shape[-1]])

        def step(inputs: tf.Tensor, states: list[tf.Tensor]) -> list[tf.Tensor]:
            hidden, new = group(inputs), []
            for cell, state in zip(cells, states, strict=True):
                hidden = cell(hidden, group(state))
                state = tf.reshape(hidden, by_row)
                new.append(state if branch is None else tf.gather(state, places))
            return new

        return step


def _group(branch: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Lays rows out as one equally long group for each branch that has any.

    Returns:
        The branches present, the row at each place of the layout (row 0 fills short groups), and
        each row's place.
    """
    which, group = tf.unique(branch)
    member = tf.one_hot(group, tf.size(which), dtype=tf.int32)
    rank = tf.reduce_sum(tf.cumsum(member, exclusive=True) * member, axis=1)
    size = tf.reduce_max(rank) + 1
    places = group * size + rank
    members = tf.scatter_nd(places[:, None], tf.range(tf.size(branch)), [tf.size(which) * size])
    return which, members, places
