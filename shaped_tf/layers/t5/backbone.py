"""Making keras-nlp's T5 layers, which hold the weights."""

import math
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import tensorflow as tf

_PAGE_FLOATS, _IDLE_UNITS = 1024, 64
_GELU_SLOPE = math.sqrt(8 / math.pi)


def _gelu(x: tf.Tensor) -> tf.Tensor:
    """Gives `tf.nn.gelu`'s approximation without its cube, which a CPU takes through logarithms."""
    return x * tf.sigmoid(x * (_GELU_SLOPE + 0.044715 * _GELU_SLOPE * tf.square(x)))


_ACTIVATIONS = {"relu": "relu", "gelu": _gelu}


class Stack(NamedTuple):
    """The encoder or the decoder."""

    layers: list[Any]
    final_norm: Any


def padded(architecture: Mapping[str, Any]) -> dict[str, Any]:
    """Widens the feed-forward layers by units whose weights are to be 0, where that is quicker.

    If a matrix's rows are whole pages of memory, each column falls into one set of the CPU's cache,
    and a product can take twice as long.
    """
    units = architecture["intermediate_dim"]
    idle = _IDLE_UNITS if units % _PAGE_FLOATS == 0 else 0
    return {**architecture, "intermediate_dim": units + idle}


def make(architecture: Mapping[str, Any], dtype: Any) -> tuple[Stack, Stack]:
    """Makes the encoder and the decoder that `T5Backbone` would.

    A backbone traces each of its layers, which takes a quarter of a minute for a base model. So it
    makes only the first of each stack, and the others are built from their sizes.
    """
    import keras_nlp  # It is slow to import, and only a pretrained model needs it.

    shared = {**architecture, "activation": _ACTIVATIONS[architecture["activation"]]}
    shared |= {"dropout": 0.0, "dtype": dtype}
    count = shared.pop("num_layers")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*passed an input with a mask")
        # Its embeddings are left out: every branch shares the model's.
        backbone = keras_nlp.models.T5Backbone(vocabulary_size=1, num_layers=1, **shared)

    def stack(first: Any, final_norm: Any) -> Stack:
        later = [type(first)(is_decoder=first.is_decoder, **shared) for _ in range(count - 1)]
        for layer in later:
            _build_like(layer, first)
        return Stack([first, *later], final_norm)

    return (
        stack(backbone.encoder_transformer_layers[0], backbone.encoder_layer_norm),
        stack(backbone.decoder_transformer_layers[0], backbone.decoder_layer_norm),
    )


def sublayers(layer: Any) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """Yields the name, the normalization and the dense layers of each part of a layer."""
    parts = [("SelfAttention", layer.self_attention_layer_norm, layer.self_attention)]
    if layer.is_decoder:
        parts.append(("EncDecAttention", layer.cross_attention_layer_norm, layer.cross_attention))
    for name, norm, part in parts:
        roles = ("query", "key", "value", "output")
        yield name, norm, {role[0]: getattr(part, f"{role}_projector") for role in roles}
    inputs = {"wi": layer.input_projector}
    if layer.use_gated_activation:
        inputs = {"wi_0": layer.input_projector, "wi_1": layer.gate_projector}
    yield "DenseReluDense", layer.layer_norm, {**inputs, "wo": layer.output_projector}


def _build_like(layer: Any, built: Any) -> None:
    pairs = zip(sublayers(layer), sublayers(built), strict=True)
    for (_, norm, denses), (_, built_norm, built_denses) in pairs:
        norm.build(built_norm.weight.shape)
        for name, dense in denses.items():
            dense.build((None, built_denses[name].kernel.shape[0]))
