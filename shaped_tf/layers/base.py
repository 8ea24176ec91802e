"""What the layers share: configuration, stateless dropout, and the parts of a decoding step."""

import inspect
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

Multiply = Callable[..., tf.Tensor]
"""`tf.matmul`, or a quicker way to do it in a decoding step."""


class ConfiguredLayer(keras.layers.Layer):
    """A layer that keeps each constructor argument as an attribute of the same name.

    Its sizes are all constructor arguments, so it makes its weights there, and then calls
    `_finish`.
    """

    def _finish(self) -> None:
        self.built = True

    def _cast(self, value: Any) -> tf.Tensor:
        return tf.cast(tf.convert_to_tensor(value), self.compute_dtype)

    def _dense(self, name: str, inputs: int, units: int, **kwargs: Any) -> keras.layers.Dense:
        layer = keras.layers.Dense(units, name=name, dtype=self.dtype_policy, **kwargs)
        with keras.name_scope(self.name):
            layer.build((None, inputs))
        return layer

    def get_config(self) -> dict[str, Any]:
        names = inspect.signature(type(self).__init__).parameters.keys() - {"self", "kwargs"}
        return {**super().get_config(), **{name: getattr(self, name) for name in sorted(names)}}


def dropout(inputs: tf.Tensor, rate: float, seed: tf.Tensor | None, site: int) -> tf.Tensor:
    """Drops units with a mask that depends only on `seed` and `site`. No seed means no dropout.

    Keras's own dropout draws the same mask on every worker and keeps a state that a checkpoint
    would have to hold.
    """
    if seed is None or rate == 0:
        return inputs
    noise = tf.random.stateless_uniform(tf.shape(inputs), fold(seed, site))
    return inputs * tf.where(noise < rate, *tf.unstack(tf.cast([0, 1 / (1 - rate)], inputs.dtype)))


def fold(seed: tf.Tensor | None, site: int | tf.Tensor) -> tf.Tensor | None:
    """Derives the `[2]` int64 seed of one part of the model from the seed of the whole."""
    if seed is None:
        return None
    return seed * [1, 1_000_003] + tf.cast(site + 1, tf.int64) * [0, 1]


def frozen(dense: keras.layers.Dense) -> Callable[[tf.Tensor], tf.Tensor]:
    """Gives a dense layer as a function of `[rows, width]` inputs that reads its weights once.

    A decoding step's tensors are small, so its cost lies mostly in the number of operations.
    """
    kernel = tf.convert_to_tensor(dense.kernel.value)
    bias = tf.convert_to_tensor(dense.bias.value) if dense.use_bias else None

    def apply(inputs: tf.Tensor) -> tf.Tensor:
        outputs = tf.matmul(inputs, kernel)
        return dense.activation(outputs if bias is None else tf.nn.bias_add(outputs, bias))

    return apply


def small_products(a: tf.Tensor, b: tf.Tensor, transpose_b: bool = False) -> tf.Tensor:
    """Does `tf.matmul` for batches of small matrices, such as a decoding step has.

    oneDNN would compile a kernel for each new shape, which takes ten times as long as the product,
    and rows and lengths seldom recur. It does not take over this version of the operation.
    """
    if a.dtype == tf.float16:  # A CPU has no such version for it.
        return tf.matmul(a, b, transpose_b=transpose_b)
    return tf.raw_ops.BatchMatMulV3(x=a, y=b, Tout=a.dtype, adj_y=transpose_b)


def weighted_sums(weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """Multiplies `[rows, beams, length]` weights by `[rows, 1, length, width]` values.

    For so few beams, a product for each is several times quicker than one for each row.
    """
    return tf.squeeze(small_products(tf.expand_dims(weights, 2), values), 2)
