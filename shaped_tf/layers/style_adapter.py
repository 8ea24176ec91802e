"""The say in the output of a style that was added to a trained model."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer, Multiply

_UNITS = 96


@keras.saving.register_keras_serializable("shaped_tf")
class StyleAdapter(ConfiguredLayer):
    """Corrections to the output network, one set for each of the last `added` styles.

    A new private branch alone cannot make a frozen output network write what it never has, such as
    Title Case. The corrections start at zero, and are exactly zero for the other styles.

    Args:
        styles: How many styles the model has.
        added: How many of the last of them were added.
        state_width: The width of the decoders' outputs.
        width: The width of the output network's result.
        pieces: The size of the vocabulary.
        forms: The number of ways to write a piece.

    Call arguments:
        hidden: `[routes, queries, width]`, the output network's result.
        states: `[routes, queries, state_width]`.
        style: `[routes]`.

    Returns:
        `hidden`, corrected.
    """

    def __init__(
        self,
        styles: int,
        added: int,
        state_width: int,
        width: int,
        pieces: int,
        forms: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.styles, self.added, self.state_width = styles, added, state_width
        self.width, self.pieces, self.forms = width, pieces, forms
        inputs = width + state_width
        start = keras.initializers.RandomNormal(stddev=inputs**-0.5)
        self.down = self.add_weight((added, inputs, _UNITS), start, name="down_kernel")
        self.up = self.add_weight((added, _UNITS, width), "zeros", name="up_kernel")
        self.bias = self.add_weight((added, 1, _UNITS), "zeros", name="bias")
        exact = {"initializer": "zeros", "autocast": False}
        self.form_shift = self.add_weight((added, 1, forms), name="form_shift", **exact)
        self.form_map = self.add_weight((added, width, forms), name="form_map", **exact)
        self.form_bias = self.add_weight((added, pieces, forms), name="form_bias", **exact)
        self._finish()

    def place(self, style: tf.Tensor) -> tf.Tensor:
        """Numbers the added styles from 1, and gives the others 0."""
        return tf.maximum(style - (self.styles - self.added) + 1, 0)

    def call(self, hidden: tf.Tensor, states: tf.Tensor, style: tf.Tensor) -> tf.Tensor:
        return self.corrector(style)(hidden, states)

    def corrector(
        self, style: tf.Tensor, multiply: Multiply = tf.matmul
    ) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
        """Prepares `call` for some routes."""
        down, up, bias = (
            tf.gather(_after_zeros(self._cast(weight)), self.place(style))
            for weight in (self.down, self.up, self.bias)
        )

        def correct(hidden: tf.Tensor, states: tf.Tensor) -> tf.Tensor:
            inner = tf.nn.relu(multiply(tf.concat([hidden, states], axis=2), down) + bias)
            return hidden + multiply(inner, up)

        return correct

    def form_biases(self, shared: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
        """Gives the `[pieces, forms]` bias of each `place`, as `[places * pieces, forms]`.

        Part of a correction is read off the embedding `table`, so that it reaches the words that
        the style's few pairs do not have.
        """
        table = tf.math.l2_normalize(tf.cast(tf.stop_gradient(table), tf.float32), axis=1)
        own = 4 * (tf.matmul(table[None], self.form_map) + self.form_shift + self.form_bias)
        return tf.reshape(shared + _after_zeros(own), [-1, self.forms])


def _after_zeros(values: tf.Tensor) -> tf.Tensor:
    return tf.pad(values, [[1, 0], [0, 0], [0, 0]])
