"""Low-rank changes to frozen kernels, as in LoRA (Hu et al., 2021)."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer

_GAIN = 24.0
"""With it, the rate that suits the model's other weights suits these."""


@keras.saving.register_keras_serializable("shaped_tf")
class LowRank(ConfiguredLayer):
    """The changes to the same kernel in each of several layers. They start at zero.

    A kernel W becomes `W + scale * down @ up`. Pretrained kernels differ in size a hundredfold, so
    each `scale` follows its kernel's root mean square.

    Args:
        kernels: How many there are.
        inputs: The rows of each, without any padding.
        outputs: Its columns, likewise.
        rank: The rank of each change.

    Call arguments:
        values: `[kernels, tokens, inputs]`.

    Returns:
        What the changes add to the kernels' products, `[kernels, tokens, outputs]`.
    """

    def __init__(self, kernels: int, inputs: int, outputs: int, rank: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernels, self.inputs, self.outputs, self.rank = kernels, inputs, outputs, rank
        start = keras.initializers.RandomNormal(stddev=inputs**-0.5)
        self.down = self.add_weight((kernels, inputs, rank), start, name="down", autocast=False)
        self.up = self.add_weight((kernels, rank, outputs), "zeros", name="up", autocast=False)
        self.scale = self.add_weight(
            (kernels, 1, 1), "ones", name="scale", trainable=False, autocast=False
        )
        self.is_merged = False
        self._finish()

    def call(self, values: tf.Tensor) -> tf.Tensor:
        return values @ self._cast(self.down) @ self._cast(self.up * self.scale)

    def factors(self, kernels: Sequence[keras.Variable]) -> list[tuple[tf.Tensor, tf.Tensor]]:
        """Gives the two float32 factors of each kernel's change, which leaves any padding at 0."""
        rows, columns = kernels[0].shape
        down = tf.pad(self.down.value, [[0, 0], [0, rows - self.inputs], [0, 0]])
        up = tf.pad(self.up.value * self.scale.value, [[0, 0], [0, 0], [0, columns - self.outputs]])
        return list(zip(tf.unstack(down), tf.unstack(up), strict=True))

    def scale_to(self, kernels: Sequence[keras.Variable]) -> None:
        """Sets each scale from the size of its kernel."""
        unpadded = (kernel.value[: self.inputs, : self.outputs] for kernel in kernels)
        squares = [tf.reduce_mean(tf.square(tf.cast(each, tf.float32))) for each in unpadded]
        self.scale.assign(_GAIN * tf.sqrt(tf.stack(squares) / self.rank)[:, None, None])

    def merge_into(self, kernels: Sequence[keras.Variable]) -> None:
        """Adds the changes into float32 kernels, after which they must not be applied again."""
        if not self.is_merged:
            for kernel, (down, up) in zip(kernels, self.factors(kernels), strict=True):
                kernel.assign_add(tf.matmul(down, up))
            self.is_merged = True
