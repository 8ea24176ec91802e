"""A pretrained T5 as the shared branch."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from shaped_tf.layers import rounding
from shaped_tf.layers.base import dropout
from shaped_tf.layers.branches import Branches, BranchStep
from shaped_tf.layers.low_rank import LowRank
from shaped_tf.layers.t5 import backbone, stack
from shaped_tf.layers.t5.packing import MASKED, POSITIONS, Packing
from shaped_tf.layers.t5.parts import Block, Linear, Norm, styled
from shaped_tf.layers.t5.step import Cached, Step

Cache = list[Cached]
"""Each decoder layer's keys and values."""


class Source(NamedTuple):
    """What the decoder reads of the encoder, by row."""

    padding: tf.Tensor
    """`[rows, 1, 1, length]`, the bias that keeps attention off the padding."""
    cache: Cache
    style_bias: tf.Tensor | tuple[()] = ()
    """`[rows, layers, width]`, if the styles have biases."""


@keras.saving.register_keras_serializable("shaped_tf")
class T5Branch(Branches):
    """`Branches` of one branch: the two stacks of keras-nlp's `T5Backbone`.

    Each weight is named as in a Hugging Face checkpoint, after this layer's name.

    Args:
        architecture: `T5Backbone`'s arguments, apart from the vocabulary and the dropout.
        dropout_rate: Applies to what each layer adds to its input.
        rank: Above 0, the backbone is frozen, and changes of this rank are trained in its decoder
            and the upper half of its encoder.
        frozen_dtype: The type that a frozen backbone is held and multiplied in.
    """

    stacked = True
    pretrained = True
    exemplars_per_style = 128  # Its encoder is some thirty times as slow as the GRU's.
    length_multiple = POSITIONS

    def __init__(
        self,
        architecture: Mapping[str, Any],
        dropout_rate: float = 0.0,
        rank: int = 0,
        frozen_dtype: str = "float32",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.architecture, self.dropout_rate = dict(architecture), dropout_rate
        self.rank, self.frozen_dtype = rank, frozen_dtype
        self.decoder_layers = architecture["num_layers"]
        self.memory_width = self.output_width = architecture["hidden_dim"]
        # Only frozen weights are padded, because the others are stored as they are held.
        held = backbone.padded(architecture) if rank else architecture
        encoder, decoder = backbone.make(held, frozen_dtype if rank else self.dtype_policy)
        self.encoder, self.encoder_norm = encoder
        self.decoder, self.decoder_norm = decoder
        for name, variable in self._named_weights():
            variable._path = f"{self.name}/{name}"  # Keras's own have counters that vary.
        self.changes: list[LowRank] = []
        if rank:
            self._add_changes({held["intermediate_dim"]: architecture["intermediate_dim"]})
        self._finish()

    def _add_changes(self, unpadded: Mapping[int, int]) -> None:
        for _, variable in self._named_weights():
            variable.trainable = False
        with keras.name_scope(self.name):
            for name, kernels in self._changed_kernels().items():
                rows, columns = (unpadded.get(size, size) for size in kernels[0].shape)
                sizes = len(kernels), rows, columns, self.rank
                self.changes.append(LowRank(*sizes, name=name, dtype=self.dtype_policy))

    def _changed_kernels(self) -> dict[str, list[keras.Variable]]:
        """Groups the kernels that have a low-rank change: each group has one from every layer."""
        groups: dict[str, list[keras.Variable]] = {}
        upper = self.encoder[len(self.encoder) // 2 :]
        for side, layers in (("encoder", upper), ("decoder", self.decoder)):
            for layer in layers:
                for kind, _, denses in backbone.sublayers(layer):
                    for name, dense in denses.items():
                        groups.setdefault(f"{side}.{kind}.{name}", []).append(dense.kernel)
        return groups

    def _with_changes(self) -> Iterator[tuple[LowRank, list[keras.Variable]]]:
        groups = self._changed_kernels()
        return ((change, groups[change.name]) for change in self.changes)

    def frozen_weights(self) -> list[keras.Variable]:
        return [variable for _, variable in self._named_weights() if self.rank]

    def scale_changes(self) -> None:
        for change, kernels in self._with_changes():
            change.scale_to(kernels)

    def merge_changes(self) -> None:
        for change, kernels in self._with_changes():
            change.merge_into(kernels)

    def _named_weights(self) -> Iterator[tuple[str, keras.Variable]]:
        for side, layers, norm in (
            ("encoder", self.encoder, self.encoder_norm),
            ("decoder", self.decoder, self.decoder_norm),
        ):
            yield f"{side}.final_layer_norm.weight", norm.weight
            bias = layers[0].self_attention.relative_attention_bias
            yield f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight", bias
            for i, layer in enumerate(layers):
                for j, (kind, norm, denses) in enumerate(backbone.sublayers(layer)):
                    prefix = f"{side}.block.{i}.layer.{j}"
                    yield f"{prefix}.layer_norm.weight", norm.weight
                    for name, dense in denses.items():
                        yield f"{prefix}.{kind}.{name}.weight", dense.kernel

    def encoder_paths(self) -> list[str]:
        return [f"{self.name}/encoder.block.{i}." for i in range(len(self.encoder))]

    def call(self, inputs: tf.Tensor, lengths: tf.Tensor, seed: tf.Tensor | None = None) -> Any:
        packing = self._packing(lengths, inputs)
        bias = _position_bias(self.encoder, packing.length, packing.length) + packing.bias
        hidden = self._stack(self.encoder, inputs, packing, bias, None, seed)
        memory = Norm.of(self.encoder_norm)(hidden)
        crosses = (block.cross for block in self._blocks(self.decoder) if block.cross)
        cache = [stack.keys_and_values(cross, memory, packing) for cross in crosses]
        outputs = self._cast(packing.unpack(memory)), Source(packing.bias, cache)
        return tf.nest.map_structure(lambda x: x[None], outputs)

    def decode(
        self, inputs: tf.Tensor, state: Source, branch: tf.Tensor | None, seed: tf.Tensor | None
    ) -> tf.Tensor:
        rows, length, _ = tf.unstack(tf.shape(inputs), 3)
        return self.decode_within(inputs, tf.fill([rows], length), state, seed)

    def decode_within(
        self, inputs: tf.Tensor, lengths: tf.Tensor, state: Source, seed: tf.Tensor | None
    ) -> tf.Tensor:
        packing = self._packing(lengths, inputs)
        position = tf.range(packing.length)
        bias = _position_bias(self.decoder, packing.length, packing.length)
        bias += tf.where(position <= position[:, None], 0.0, MASKED)
        hidden = self._stack(self.decoder, inputs, packing, bias, state, seed)
        return self._cast(packing.unpack(Norm.of(self.decoder_norm)(hidden)))

    def with_style(self, state: Source, bias: tf.Tensor) -> Source:
        return state._replace(style_bias=bias)

    def _packing(self, lengths: tf.Tensor, padded: tf.Tensor) -> Packing:
        return Packing(lengths, tf.shape(padded)[1], self.architecture["num_heads"])

    def _blocks(self, layers: list[Any]) -> list[Block]:
        dtype = self.frozen_dtype if self.rank else self.compute_dtype
        factors = {
            id(kernel): pair
            for change, kernels in self._with_changes()
            if not change.is_merged
            for kernel, pair in zip(kernels, change.factors(kernels), strict=True)
        }

        def read(variable: keras.Variable) -> Linear:
            kernel = rounding.read(variable, dtype)
            return Linear(
                kernel, *(tf.cast(f, kernel.dtype) for f in factors.get(id(variable), ()))
            )

        return [Block.of(layer, read) for layer in layers]

    def _stack(
        self,
        layers: list[Any],
        inputs: tf.Tensor,
        packing: Packing,
        bias: tf.Tensor,
        source: Source | None,
        seed: tf.Tensor | None,
    ) -> tf.Tensor:
        biases = [packing.spread(each) for each in _by_layer(source.style_bias if source else ())]
        hidden = tf.cast(packing.pack(inputs), tf.float32)
        first_site = len(self.encoder) if source else 0
        for i, block in enumerate(self._blocks(layers)):
            if biases:
                hidden = styled(hidden, biases[i])
            memory = stack.Memory(*source.cache[i], source.padding) if source else None
            output = stack.run(block, hidden, packing, bias, memory)
            if seed is not None and self.dropout_rate:
                output = hidden + dropout(output - hidden, self.dropout_rate, seed, first_site + i)
            hidden = output
        return hidden

    def start(self, state: Source, beams: tf.Tensor) -> Cache:
        heads, width = self.architecture["num_heads"], self.architecture["key_value_dim"]
        # A length that is unknown in advance lets the cache grow within a loop.
        empty = tf.zeros([tf.shape(state.padding)[0], beams, heads, 0 * beams, width])
        return [(empty, empty) for _ in self.decoder]

    def stepper(self, state: Source, branch: tf.Tensor | None, beams: tf.Tensor) -> BranchStep:
        sources = zip(self._blocks(self.decoder), state.cache, strict=True)
        layers = [Step(block, source, state.padding, beams) for block, source in sources]
        norm = Norm.of(self.decoder_norm)
        biases = [tf.repeat(each, beams, axis=0) for each in _by_layer(state.style_bias)]

        def step(inputs: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
            written = tf.shape(cache[0][0])[3]
            bias = _position_bias(self.decoder, 1, written + 1, first_query=written)
            hidden, grown = tf.reshape(inputs, [-1, self.output_width]), []
            for i, (layer, cached) in enumerate(zip(layers, cache, strict=True)):
                if biases:
                    hidden = styled(hidden, biases[i])
                hidden, cached = layer(hidden, cached, bias)
                grown.append(cached)
            return tf.reshape(norm(hidden), [-1, beams, self.output_width]), grown

        return step


def _by_layer(style_bias: tf.Tensor | tuple[()]) -> list[tf.Tensor]:
    return [] if isinstance(style_bias, tuple) else tf.unstack(style_bias, axis=1)


def _position_bias(
    layers: list[Any], queries: tf.Tensor | int, keys: tf.Tensor, first_query: tf.Tensor | int = 0
) -> tf.Tensor:
    """Gives what every layer of a stack adds to its scores, `[1, heads, queries, keys]`."""
    return tf.cast(layers[0].self_attention.compute_bias(queries, keys, first_query), tf.float32)
