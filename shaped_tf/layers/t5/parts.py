"""The parts of a T5 layer. They take and give float32, and multiply in their kernels' type."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from shaped_tf.layers.base import Multiply


class Linear(NamedTuple):
    """A kernel in the type that it is multiplied in, and the factors of any low-rank change."""

    kernel: tf.Tensor
    down: tf.Tensor | None = None
    up: tf.Tensor | None = None

    def __call__(self, values: tf.Tensor) -> tf.Tensor:
        result = tf.matmul(values, self.kernel)
        if self.down is None:
            return result
        return result + tf.matmul(tf.matmul(values, self.down), self.up)


Read = Callable[[keras.Variable], Linear]


class Norm(NamedTuple):
    """Scales `[tokens, width]` to a root mean square of 1, and then by its weight."""

    weight: tf.Tensor
    epsilon: float

    @classmethod
    def of(cls, layer: Any) -> "Norm":
        return cls(tf.cast(layer.weight.value, tf.float32), layer.epsilon)

    def __call__(self, values: tf.Tensor) -> tf.Tensor:
        mean_square = tf.reduce_mean(tf.square(values), axis=1, keepdims=True)
        return values * tf.math.rsqrt(mean_square + self.epsilon) * self.weight


class Attention(NamedTuple):
    """The norm before an attention, and its kernels."""

    norm: Norm
    query: Linear
    key: Linear
    value: Linear
    output: Linear

    @classmethod
    def of(cls, norm: Any, layer: Any, read: Read) -> "Attention":
        denses = (getattr(layer, f"{role}_projector") for role in cls._fields[1:])
        return cls(Norm.of(norm), *(read(dense.kernel) for dense in denses))


class FeedForward(NamedTuple):
    """Gives what the last part of a layer adds to `[tokens, width]`."""

    norm: Norm
    inner: Linear
    gate: Linear | None
    output: Linear
    activation: Callable[[tf.Tensor], tf.Tensor]

    @classmethod
    def of(cls, layer: Any, read: Read) -> "FeedForward":
        return cls(
            norm=Norm.of(layer.layer_norm),
            inner=read(layer.input_projector.kernel),
            gate=read(layer.gate_projector.kernel) if layer.use_gated_activation else None,
            output=read(layer.output_projector.kernel),
            activation=layer.input_projector.activation,
        )

    def __call__(self, values: tf.Tensor) -> tf.Tensor:
        normal = tf.cast(self.norm(values), self.inner.kernel.dtype)
        inner = self.activation(self.inner(normal))
        if self.gate is not None:
            inner *= self.gate(normal)
        return tf.cast(self.output(inner), tf.float32)


class Block(NamedTuple):
    """One layer. Only a decoder's has `cross`."""

    own: Attention
    cross: Attention | None
    feed_forward: FeedForward

    @classmethod
    def of(cls, layer: Any, read: Read) -> "Block":
        own = Attention.of(layer.self_attention_layer_norm, layer.self_attention, read)
        cross = None
        if layer.is_decoder:
            cross = Attention.of(layer.cross_attention_layer_norm, layer.cross_attention, read)
        return cls(own, cross, FeedForward.of(layer, read))


def products(values: tf.Tensor, *kernels: Linear) -> list[tf.Tensor]:
    """Multiplies `[tokens, width]` by each of some kernels."""
    values = tf.cast(values, kernels[0].kernel.dtype)
    return [tf.cast(kernel(values), tf.float32) for kernel in kernels]


def styled(hidden: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Adds a style's bias in proportion to each state's size, which grows from layer to layer."""
    size = tf.sqrt(tf.reduce_mean(tf.square(hidden), axis=1, keepdims=True))
    return hidden + tf.stop_gradient(size) * bias


def attend(
    query: tf.Tensor,
    key: tf.Tensor,
    value: tf.Tensor,
    bias: tf.Tensor,
    multiply: Multiply = tf.matmul,
) -> tf.Tensor:
    """Attends over the last two axes, `[positions, head_width]`. T5 does not scale its scores."""
    scores = multiply(query, key, transpose_b=True) + bias
    return multiply(tf.nn.softmax(scores), value)
