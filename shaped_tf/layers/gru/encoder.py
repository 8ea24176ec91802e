"""The bidirectional encoders of several branches."""

from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer, dropout
from shaped_tf.layers.gru.bank import GRUBank


@keras.saving.register_keras_serializable("shaped_tf")
class GRUEncoder(ConfiguredLayer):
    """`f_enc` of Eq. 3 and 4, for `branches` branches that read the same text.

    Args:
        branches: How many encoders there are.
        input_width: The width of each input.
        units: The width of each direction.
        depth: The layers in each encoder.
        dropout_rate: Applies between layers.

    Call arguments:
        inputs: `[batch, length, input_width]`, padded at the end.
        lengths: `[batch]`, each at least 1.
        seed: In training, seeds the dropout between layers.

    Returns:
        The memory, `[branches, batch, length, 2 * units]`, arbitrary on padding, and the final
        states, `[branches, batch, depth, 2, units]`, forward then backward.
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
                GRUBank(branches, 2, width, units, name=f"gru_{i}", dtype=self.dtype_policy)
                for i, width in enumerate([input_width] + [2 * units] * (depth - 1))
            ]
        self._finish()

    def call(
        self, inputs: tf.Tensor, lengths: tf.Tensor, seed: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        memory, finals = self._run(inputs[None], lengths, None, seed)
        return tf.ensure_shape(memory, [self.branches, None, None, 2 * self.units]), finals

    def each_in_its_own(
        self, inputs: tf.Tensor, lengths: tf.Tensor, branch: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Runs each row through the one encoder that it names. The results have no first axis.

        A row is a batch of one with a copy of its branch's weights, so the cost depends neither on
        how many branches there are nor on how the rows are spread over them.
        """
        memory, finals = self._run(inputs[:, None], lengths[:, None], branch, seed)
        return tf.ensure_shape(memory[:, 0], [None, None, 2 * self.units]), finals[:, 0]

    def _run(
        self, hidden: tf.Tensor, lengths: tf.Tensor, which: tf.Tensor | None, seed: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        branches = self.branches if which is None else tf.size(which)
        batch, length = tf.shape(hidden)[1], tf.shape(hidden)[2]
        zeros = tf.zeros([branches, 2, batch, self.units], self.compute_dtype)
        first = tf.reshape(tf.range(branches * batch), [branches, batch]) * length
        ends = tf.stack([2 * (first + lengths - 1), 2 * first + 1], axis=2)
        finals = []
        for i, gru in enumerate(self.grus):
            if i:
                hidden = dropout(hidden, self.dropout_rate, seed, i)
            hidden = gru(hidden, zeros, lengths, which=which, training=seed is not None)
            finals.append(tf.gather(tf.reshape(hidden, [-1, self.units]), ends))
        return hidden, tf.stack(finals, axis=2)
