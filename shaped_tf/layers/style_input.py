"""The style as one more input of the shared branch: the baselines of section 5.1.3."""

from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer


@keras.saving.register_keras_serializable("shaped_tf")
class StyleInput(ConfiguredLayer):
    """Makes the vector that is joined to the word embedding at each time step.

    Args:
        styles: How many styles there are.
        trained_width: The width of a trained embedding, or 0 for the one-hot vector itself.

    Call arguments:
        weights: `[batch, styles]`. A row of zeros, for an unknown style, gets the styles' mean.

    Returns:
        `[batch, width]`.
    """

    def __init__(self, styles: int, trained_width: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.styles, self.trained_width = styles, trained_width
        self.width = trained_width or styles
        if trained_width:
            start = keras.initializers.RandomNormal(stddev=0.5)
            self.table = self.add_weight((styles, trained_width), start, name="table")
        self._finish()

    def call(self, weights: tf.Tensor) -> tf.Tensor:
        weights = tf.ensure_shape(weights, [None, self.styles])
        weights += (1 - tf.reduce_sum(weights, axis=1, keepdims=True)) / self.styles
        return tf.matmul(weights, self._cast(self.table)) if self.trained_width else weights


def joined(inputs: tf.Tensor, style: tf.Tensor | None) -> tf.Tensor:
    """Appends each row's `[batch, width]` style vector, if any, to `[batch, steps, any]` inputs."""
    if style is None:
        return inputs
    return tf.concat([inputs, tf.tile(style[:, None], [1, tf.shape(inputs)[1], 1])], axis=2)
