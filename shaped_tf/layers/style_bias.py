"""Each style's say inside a frozen shared decoder."""

from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer

_SCALE = 0.25
"""A few of T5's units make up most of a state's size, so a small bias moves the others far."""


@keras.saving.register_keras_serializable("shaped_tf")
class StyleBias(ConfiguredLayer):
    """A vector for each style and each layer of the shared decoder. They start at zero.

    A private branch sees the shared decoder's states only once they have chosen what to say. With
    these, the choice itself depends on the style. A mixture takes its styles' weighted mean, so the
    shared decoder still runs once.

    Args:
        styles: How many styles there are.
        layers: The layers of the decoder.
        width: The width of its states.

    Call arguments:
        style: `[routes]`.

    Returns:
        `[routes, layers, width]`.
    """

    def __init__(self, styles: int, layers: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.styles, self.layers, self.width = styles, layers, width
        self.table = self.add_weight((styles, layers, width), "zeros", name="table")
        self._finish()

    def call(self, style: tf.Tensor) -> tf.Tensor:
        return _SCALE * tf.gather(self._cast(self.table), style)
