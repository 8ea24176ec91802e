"""The network between the decoder and the tied output projection."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer, frozen, weighted_sums


@keras.saving.register_keras_serializable("shaped_tf")
class OutputNetwork(ConfiguredLayer):
    """`g` of Eq. 14 up to its last layer, which is the embedding table, and that layer's biases.

    A token's probability is its piece's times that of its form given the piece. The latter is
    `softmax(form_logits(hidden) + form_bias[piece])`.

    Args:
        input_width: The widths of the context and of the decoder state, together.
        width: The width of the hidden layer and of the embeddings.
        pieces: The size of the vocabulary.
        forms: The number of ways to write a piece.

    Call arguments:
        inputs: `[..., input_width]`, the context and the decoder state.

    Returns:
        `[..., width]`.
    """

    def __init__(
        self, input_width: int, width: int, pieces: int, forms: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.input_width, self.width, self.pieces, self.forms = input_width, width, pieces, forms
        self.hidden = self._dense("hidden", input_width, width, activation="relu")
        self.projection = self._dense("projection", width, width)
        self.form_logits = self._dense("form_logits", width, forms, kernel_initializer="zeros")
        self.piece_bias = self.add_weight((pieces,), "zeros", name="piece_bias", autocast=False)
        self.form_bias = self.add_weight((pieces, forms), "zeros", name="form_bias", autocast=False)
        self._finish()

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return self.projection(self.hidden(inputs))

    def values(self, memory: tf.Tensor) -> tf.Tensor:
        """Gives each position's part in the hidden layer, `[rows, length, width]`.

        The context is a weighted sum of the memory (Eq. 13), so decoding applies the context's
        rows of the kernel to the memory, once, and sums the results.
        """
        return tf.tensordot(memory, self.hidden.kernel.value[: memory.shape[-1]], 1)

    def stepper(
        self, values: tf.Tensor, state_width: int
    ) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
        """Prepares `call` for one token at a time, given some rows' `values`.

        Returns:
            A function from `[rows, beams, length]` attention weights and
            `[rows * beams, state_width]` states to `[rows * beams, width]`.
        """
        values = values[:, None]
        state_kernel = self.hidden.kernel.value[-state_width:]
        bias, projection = tf.convert_to_tensor(self.hidden.bias.value), frozen(self.projection)

        def step(attention: tf.Tensor, states: tf.Tensor) -> tf.Tensor:
            of_context = tf.reshape(weighted_sums(attention, values), [-1, self.width])  # Eq. 13
            of_state = tf.nn.bias_add(tf.matmul(states, state_kernel), bias)
            return projection(self.hidden.activation(of_state + of_context))

        return step

    def form_stepper(self) -> Callable[[tf.Tensor], tf.Tensor]:
        """Prepares `form_logits` for one token at a time."""
        return frozen(self.form_logits)
