"""Searching with a pretrained model's matrices in bfloat16, which some CPUs multiply twice as fast.

Only the large products are rounded. Sums, norms and attention stay in float32.
"""

import contextlib
import contextvars
from collections.abc import Iterator, Mapping

import keras
import tensorflow as tf

_ROUNDED = contextvars.ContextVar[Mapping[int, tf.Tensor]]("rounded")


@contextlib.contextmanager
def to_bfloat16(layer: keras.Layer, wanted: bool = True) -> Iterator[None]:
    """Rounds a layer's kernels for every `read` within, so that a loop does not do it again."""
    kernels = [variable for variable in layer.weights if wanted and variable.name == "kernel"]
    token = _ROUNDED.set({id(kernel): tf.cast(kernel.value, tf.bfloat16) for kernel in kernels})
    try:
        yield
    finally:
        _ROUNDED.reset(token)


def read(variable: keras.Variable, dtype: str) -> tf.Tensor:
    """Gives a matrix as `dtype`, unless it has been rounded."""
    rounded = _ROUNDED.get({}).get(id(variable))
    return tf.cast(variable.value, dtype) if rounded is None else rounded


def if_active(matrix: tf.Tensor) -> tf.Tensor:
    """Rounds another matrix, if any have been."""
    return tf.cast(matrix, tf.bfloat16) if _ROUNDED.get({}) else matrix
