"""Graph loops over tensors whose batch and length change."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def loop(condition: Callable[[Any], tf.Tensor], body: Callable[[Any], Any], start: Any) -> Any:
    """Runs `tf.while_loop` over one structure of tensors.

    Floats keep any known sizes from the third on, which are a model's widths.
    """
    if tf.executing_eagerly():
        carried = start
        while condition(carried):
            carried = body(carried)
        return carried

    def invariant(tensor: tf.Tensor) -> tf.TensorShape:
        kept = tensor.shape[2:].as_list() if tensor.dtype.is_floating else []
        return tf.TensorShape([None] * (tensor.shape.rank - len(kept)) + kept)

    shapes = tf.nest.map_structure(invariant, start)

    def shaped_body(carried: Any) -> tuple[Any]:
        result = body(carried)
        tf.nest.map_structure(lambda value, shape: value.set_shape(shape), result, shapes)
        return (result,)

    return tf.while_loop(condition, shaped_body, (start,), (shapes,))[0]


def pad_to(ids: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    """Pads the last axis with zeros."""
    return tf.pad(ids, [[0, 0]] * (ids.shape.rank - 1) + [[0, length - tf.shape(ids)[-1]]])
