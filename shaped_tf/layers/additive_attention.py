"""Attention over the source, with one set of weights for all styles."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer, frozen, small_products


@keras.saving.register_keras_serializable("shaped_tf")
class AdditiveAttention(ConfiguredLayer):
    """Eq. 11-13, for any number of decoder states at once.

    Args:
        memory_width: The width of the encoders' outputs.
        state_width: The width of the decoders' outputs.
        units: The width of the hidden layer.

    Call arguments:
        states: `[rows, queries, state_width]`.
        memory: `[rows, length, memory_width]`.
        keys: `self.keys(memory)`, which decoding computes once.
        bias: Float32, added to the scores, and so -1e9 on padding. Broadcasts to
            `[rows, queries, length]`.

    Returns:
        The contexts, `[rows, queries, memory_width]`, and the float32 weights,
        `[rows, queries, length]`.
    """

    def __init__(self, memory_width: int, state_width: int, units: int, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.memory_width, self.state_width, self.units = memory_width, state_width, units
        self.w_a = self._dense("w_a", memory_width, units, use_bias=False)
        self.u_a = self._dense("u_a", state_width, units, use_bias=False)
        self.v_a = self.add_weight((units, 1), "glorot_uniform", name="v_a")
        self._finish()

    def keys(self, memory: tf.Tensor) -> tf.Tensor:
        """Gives `W_a h` of Eq. 11, `[rows, length, units]`."""
        return self.w_a(memory)

    def call(
        self, states: tf.Tensor, memory: tf.Tensor, keys: tf.Tensor, bias: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        scores = _scores(self.u_a(states), keys, self._cast(self.v_a))  # Eq. 11
        weights = tf.nn.softmax(tf.cast(scores, tf.float32) + bias)  # Eq. 12
        return small_products(self._cast(weights), memory), weights  # Eq. 13

    def stepper(
        self, keys: tf.Tensor, padding_bias: tf.Tensor, beams: tf.Tensor
    ) -> Callable[[tf.Tensor, tf.Tensor | None], tf.Tensor]:
        """Prepares Eq. 11-12 for one token at a time, skipping the padding.

        Args:
            keys: `[rows, length, units]`.
            padding_bias: `[rows, 1, length]`, 0 at real positions.

        Returns:
            A function from `[rows * beams, state_width]` states, and any further bias, to weights.
            Both of those are `[rows * beams, 1, length]`.
        """
        length = tf.shape(keys)[1]
        padding_bias = tf.repeat(padding_bias, beams, axis=0)
        is_real = tf.equal(tf.reshape(padding_bias, [-1]), 0)  # [rows * beams * length]
        places = tf.cast(tf.where(is_real)[:, 0], tf.int32)  # [real]
        hypotheses, positions = places // length, places % length
        rows = hypotheses // beams
        real_keys = tf.gather(tf.reshape(keys, [-1, self.units]), rows * length + positions)
        # Padding borrows the score of the last real position, and its bias then removes it.
        score_places = tf.reshape(tf.cumsum(tf.cast(is_real, tf.int32)) - 1, [-1, 1, length])
        u_a, v_a = frozen(self.u_a), tf.convert_to_tensor(self.v_a)

        def step(states: tf.Tensor, bias: tf.Tensor | None) -> tf.Tensor:
            queries = tf.gather(u_a(states), hypotheses)  # [real, units]
            real_scores = tf.matmul(tf.tanh(queries + real_keys), v_a)  # Eq. 11
            scores = tf.gather(tf.reshape(real_scores, [-1]), score_places) + padding_bias
            return tf.nn.softmax(scores if bias is None else scores + bias)  # Eq. 12

        return step


def _scores(queries: tf.Tensor, keys: tf.Tensor, v_a: tf.Tensor) -> tf.Tensor:
    hidden = tf.tanh(queries[:, :, None] + keys[:, None])
    scores = tf.matmul(tf.reshape(hidden, [-1, v_a.shape[0]]), v_a)
    return tf.reshape(scores, tf.shape(hidden)[:3])
