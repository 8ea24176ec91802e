"""A pretrained T5 as the shared branch."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from shaped_tf.layers.base import dropout
from shaped_tf.layers.branches import Branches, BranchStep

Cache = list[tuple[tf.Tensor, tf.Tensor]]
"""Each decoder layer's keys and values, `[..., heads, positions, head_width]`."""
_ACTIVATIONS = {"relu": "relu", "gelu": lambda x: tf.nn.gelu(x, approximate=True)}


class Source(NamedTuple):
    """What the decoder reads of the encoder, by row."""

    memory: tf.Tensor
    mask: tf.Tensor
    cache: Cache
    """Only `stepper` uses it, so a training graph never computes it."""


@keras.saving.register_keras_serializable("shaped_tf")
class T5Branch(Branches):
    """`Branches` of one branch: the two stacks of keras-nlp's `T5Backbone`.

    Each weight is named as in a Hugging Face checkpoint, after this layer's name.

    Args:
        architecture: `T5Backbone`'s arguments, apart from the vocabulary and the dropout.
        dropout_rate: Applies to what each layer adds to its input.
    """

    stacked = True
    pretrained = True
    exemplars_per_style = 128  # Its encoder is some thirty times as slow as the GRU's.

    def __init__(
        self, architecture: Mapping[str, Any], dropout_rate: float = 0.0, **kwargs: Any
    ) -> None:
        import keras_nlp  # It takes seconds to import, and only this branch needs it.

        super().__init__(**kwargs)
        self.architecture, self.dropout_rate = dict(architecture), dropout_rate
        self.memory_width = self.output_width = architecture["hidden_dim"]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*passed an input with a mask")
            backbone = keras_nlp.models.T5Backbone(
                **{**architecture, "activation": _ACTIVATIONS[architecture["activation"]]},
                vocabulary_size=1,  # Its embeddings are left out: every branch shares the model's.
                dropout=0.0,
                dtype=self.dtype_policy,
            )
        self.encoder, self.encoder_norm = (
            backbone.encoder_transformer_layers,
            backbone.encoder_layer_norm,
        )
        self.decoder, self.decoder_norm = (
            backbone.decoder_transformer_layers,
            backbone.decoder_layer_norm,
        )
        # Or Keras warns that the attention's own `mask` argument is not passed on.
        for layer in (*self.encoder, *self.decoder):
            layer.self_attention.supports_masking = True
        for layer in self.decoder:
            layer.cross_attention.supports_masking = True
        for name, variable in self._named_weights():
            variable._path = f"{self.name}/{name}"  # Keras's own have counters that vary.
        self._finish()

    def _named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        for side, layers, norm in (
            ("encoder", self.encoder, self.encoder_norm),
            ("decoder", self.decoder, self.decoder_norm),
        ):
            yield f"{side}.final_layer_norm.weight", norm.weight
            bias = layers[0].self_attention.relative_attention_bias
            yield f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight", bias
            for i, layer in enumerate(layers):
                for j, (kind, norm, denses) in enumerate(_sublayers(layer)):
                    prefix = f"{side}.block.{i}.layer.{j}"
                    yield f"{prefix}.layer_norm.weight", norm.weight
                    for name, dense in denses.items():
                        yield f"{prefix}.{kind}.{name}.weight", dense.kernel

    def call(self, inputs: tf.Tensor, lengths: tf.Tensor, seed: tf.Tensor | None = None) -> Any:
        mask = tf.sequence_mask(lengths, tf.shape(inputs)[1], tf.int32)[:, None]
        memory = self.encoder_norm(self._stack(self.encoder, inputs, seed, 0, attention_mask=mask))
        cache = [
            tuple(self._heads(project(memory)) for project in (a.key_projector, a.value_projector))
            for a in (layer.cross_attention for layer in self.decoder)
        ]
        return tf.nest.map_structure(lambda x: x[None], (memory, Source(memory, mask, cache)))

    def decode(
        self, inputs: tf.Tensor, state: Source, branch: tf.Tensor | None, seed: tf.Tensor | None
    ) -> tf.Tensor:
        reading = {"encoder_hidden_states": state.memory, "encoder_attention_mask": state.mask}
        first_site = len(self.encoder)
        hidden = self._stack(
            self.decoder, inputs, seed, first_site, use_causal_mask=True, **reading
        )
        return self.decoder_norm(hidden)

    def _stack(
        self, layers: list[Any], hidden: tf.Tensor, seed: tf.Tensor | None, site: int, **given: Any
    ) -> tf.Tensor:
        bias = None
        for i, layer in enumerate(layers):
            output, bias = layer(hidden, position_bias=bias, **given)
            if seed is not None and self.dropout_rate:
                output = hidden + dropout(output - hidden, self.dropout_rate, seed, site + i)
            hidden = output
        return hidden

    def _heads(self, values: tf.Tensor) -> tf.Tensor:
        """Makes `[rows, count, any]` into `[rows, heads, count, head_width]`."""
        heads, width = self.architecture["num_heads"], self.architecture["key_value_dim"]
        shape = [tf.shape(values)[0], tf.shape(values)[1], heads, width]
        return tf.transpose(tf.reshape(values, shape), [0, 2, 1, 3])

    def start(self, state: Source, beams: tf.Tensor) -> Cache:
        heads, width = self.architecture["num_heads"], self.architecture["key_value_dim"]
        # A length that is unknown in advance lets the cache grow within a loop.
        empty = tf.zeros([tf.shape(state.mask)[0], beams, heads, 0 * beams, width])
        return [(empty, empty) for _ in self.decoder]

    def stepper(self, state: Source, branch: tf.Tensor | None, beams: tf.Tensor) -> BranchStep:
        """Differs from the backbone's cached call, which needs XLA, in two more ways.

        The cache holds only the tokens written, and a row's beams share the source's.
        """
        heads, width = self.architecture["num_heads"], self.architecture["key_value_dim"]
        padding = tf.where(state.mask[:, None] > 0, 0.0, -1e9)
        positions = self.decoder[0].self_attention

        def attend(query: tf.Tensor, cached: tuple[tf.Tensor, ...], bias: tf.Tensor) -> tf.Tensor:
            scores = tf.matmul(query, cached[0], transpose_b=True) + bias
            return tf.matmul(tf.nn.softmax(scores), cached[1])

        def own(layer: Any, x: tf.Tensor, cached: Any, bias: tf.Tensor) -> tuple[tf.Tensor, Any]:
            query, *new = (
                tf.reshape(_linear(dense, x), [-1, beams, heads, 1, width])
                for dense in (layer.query_projector, layer.key_projector, layer.value_projector)
            )
            cached = tuple(tf.concat(pair, axis=3) for pair in zip(cached, new, strict=True))
            return _linear(layer.output_projector, attend(query, cached, bias)), cached

        def cross(layer: Any, x: tf.Tensor, cached: Any) -> tf.Tensor:
            query = tf.reshape(_linear(layer.query_projector, x), [-1, beams, heads, width])
            found = attend(tf.transpose(query, [0, 2, 1, 3]), cached, padding)
            return _linear(layer.output_projector, tf.transpose(found, [0, 2, 1, 3]))

        def step(inputs: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
            written = tf.shape(cache[0][0])[3]
            bias = positions.compute_bias(1, written + 1, written)
            x, grown = tf.reshape(inputs, [-1, self.output_width]), []
            for layer, cached, source in zip(self.decoder, cache, state.cache, strict=True):
                normal = layer.self_attention_layer_norm(x)
                found, cached = own(layer.self_attention, normal, cached, bias)
                x += found
                x += cross(layer.cross_attention, layer.cross_attention_layer_norm(x), source)
                inner = layer.input_projector(normal := layer.layer_norm(x))
                if layer.use_gated_activation:
                    inner *= layer.gate_projector(normal)
                x += layer.output_projector(inner)
                grown.append(cached)
            return tf.reshape(self.decoder_norm(x), [-1, beams, self.output_width]), grown

        return step


def _linear(dense: keras.layers.Dense, inputs: tf.Tensor) -> tf.Tensor:
    """Multiplies inputs of any shape whose last axes make up the kernel's rows."""
    return tf.matmul(tf.reshape(inputs, [-1, dense.kernel.shape[0]]), dense.kernel.value)


def _sublayers(layer: Any) -> Iterator[tuple[str, Any, dict[str, Any]]]:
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
