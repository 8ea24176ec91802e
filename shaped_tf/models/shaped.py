"""The SHAPED model: shared and private encoder-decoders, and a classifier that mixes them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from shaped_tf.common.errors import ShapedError
from shaped_tf.data import pipeline
from shaped_tf.decoding.stepper import TINY
from shaped_tf.layers import tied_softmax, wide_softmax
from shaped_tf.layers.additive_attention import AdditiveAttention
from shaped_tf.layers.base import Multiply, dropout, fold, small_products
from shaped_tf.layers.branches import Branches
from shaped_tf.layers.copy_mechanism import CopyMechanism
from shaped_tf.layers.gru.branches import GRUBranches
from shaped_tf.layers.length_input import LengthInput
from shaped_tf.layers.output_network import OutputNetwork
from shaped_tf.layers.style_adapter import StyleAdapter
from shaped_tf.layers.style_bias import StyleBias
from shaped_tf.layers.style_classifier import StyleClassifier
from shaped_tf.layers.style_input import StyleInput, joined
from shaped_tf.layers.t5_branch import T5Branch
from shaped_tf.layers.token_embedding import TokenEmbedding
from shaped_tf.models import objective
from shaped_tf.models.config import ModelConfig
from shaped_tf.models.prediction import FormBias, Pointer, Prediction, Routes
from shaped_tf.text import tokens


class Encoded(NamedTuple):
    """What the encoders make of a batch. A shared-only model has None for the private parts.

    So has one whose classifier reads the shared encoder. It keeps `private_inputs` instead, from
    which `Shaped.route` runs only the private encoders that it needs.
    """

    source: tf.Tensor
    shared_memory: tf.Tensor
    shared_state: Any
    style_vector: tf.Tensor | None
    private_memory: tf.Tensor | None
    private_state: tf.Tensor | None
    style_logits: tf.Tensor
    private_inputs: tf.Tensor | None = None

    @property
    def classified(self) -> tf.Tensor:
        """The memory that the classifier reads, `[encoders, batch, length, width]`."""
        return self.shared_memory[None] if self.private_memory is None else self.private_memory

    def take(self, rows: tf.Tensor) -> "Encoded":
        """Gives some rows of the batch, which may repeat."""

        def gather(values: Any, axis: int) -> Any:
            if values is None:
                return None
            return tf.nest.map_structure(lambda x: tf.gather(x, rows, axis=axis), values)

        by_style = ("private_memory", "private_state")
        return Encoded(**{k: gather(v, int(k in by_style)) for k, v in self._asdict().items()})


class Context(NamedTuple):
    """What a headline starts from. `private_state` and the fields after it are by route."""

    routes: Routes
    pieces: tf.Tensor
    shared_memory: tf.Tensor
    shared_state: Any
    style_vector: tf.Tensor | None
    private_state: tf.Tensor | None
    memory: tf.Tensor
    keys: tf.Tensor
    padding_bias: tf.Tensor
    form_bias: FormBias
    source_forms: tf.Tensor | None


@keras.saving.register_keras_serializable("shaped_tf")
class Shaped(keras.Model):
    """The model of section 4 of the paper, with a copy mechanism.

    Args:
        config: A `ModelConfig`, or its `to_dict()`.
        seed: Seeds dropout.
        frozen_dtype: The type of the frozen weights, if the configuration has a `rank`.

    Call arguments:
        inputs: A batch as `shaped_tf.data.pipeline` makes it: `source`, `target` and `style`.
        seed: In training, a `[2]` int64 tensor that seeds dropout.

    Returns:
        `token_log_probs`, `[batch, time]`, of each target token under the pair's own style and 0
        on padding; `smoothing`, what label smoothing puts in their place; and `style_logits`,
        `[batch, styles]`.

    `compile` needs only an optimizer: the loss is Eq. 10, averaged over pairs.
    """

    def __init__(
        self,
        config: ModelConfig | Mapping[str, Any],
        seed: int = 0,
        frozen_dtype: str = "float32",
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"name": "shaped", **kwargs})
        self.config = c = config if isinstance(config, ModelConfig) else ModelConfig(**config)
        self.seed = seed
        width, dtype = c.embedding_width, self.dtype_policy

        def branches(name: str, count: int, units: int, inputs: int = width) -> GRUBranches:
            return GRUBranches(
                count, inputs, units, c.depth, c.bridge, c.dropout, name=name, dtype=dtype
            )

        self.embedding = TokenEmbedding(
            c.vocab_size, c.forms, width, c.tied, name="embedding", dtype=dtype
        )
        self.style_input, style_width = None, 0
        if c.style_input != "none":
            trained = c.style_width * (c.style_input == "embedding")
            self.style_input = StyleInput(len(c.styles), trained, name="style", dtype=dtype)
            style_width = self.style_input.width
        low_rank = {"rank": c.rank, "frozen_dtype": frozen_dtype} if c.rank else {}
        self.shared: Branches = (
            _backbone(c.backbone, c.dropout, **low_rank, name="shared", dtype=dtype)
            if c.backbone
            else branches("shared", 1, c.shared_units, width + style_width)
        )
        memory_width, state_width = self.shared.memory_width, self.shared.output_width
        self.private = self.classifier = self.copier = self.adapter = self.length_input = None
        if c.private_units:
            self.private = branches("private", len(c.styles), c.private_units)
            memory_width += self.private.memory_width
            state_width += self.private.output_width
        if self.private is not None and len(c.styles) > c.added_styles:
            reads_shared = c.classifier_input == "shared"
            self.classifier = StyleClassifier(
                len(c.styles),
                (self.shared if reads_shared else self.private).memory_width,
                c.classifier_units,
                c.dropout,
                c.added_styles,
                encoders=1 if reads_shared else None,
                name="classifier",
                dtype=dtype,
            )
        self.attention = AdditiveAttention(
            memory_width, state_width, c.attention_units, name="attention", dtype=dtype
        )
        self.output_network = OutputNetwork(
            memory_width + state_width, width, c.vocab_size, c.forms, name="output", dtype=dtype
        )
        if c.copy:
            self.copier = CopyMechanism(
                width,
                self.shared.memory_width,
                memory_width,
                state_width,
                c.forms,
                name="copy",
                dtype=dtype,
            )
        if c.adapted_styles:
            sizes = len(c.styles), c.adapted_styles, state_width, width, c.vocab_size, c.forms
            self.adapter = StyleAdapter(*sizes, name="adapter", dtype=dtype)
        if c.length_input:
            self.length_input = LengthInput(
                c.vocab_size * c.forms, width, state_width, name="length", dtype=dtype
            )
        self.style_bias = None
        if c.rank and c.private_units:
            layers = self.shared.decoder_layers
            self.style_bias = StyleBias(len(c.styles), layers, width, name="style_bias")
        if c.rank:
            self._freeze("embedding/")  # So no gradient passes through the encoder's lower half.
        self.trackers = [keras.metrics.Mean(name=name) for name in objective.METRICS]
        self.built = True

    @property
    def stacked(self) -> bool:
        """Whether the rest of the model builds on the shared branch. See `Branches`."""
        return self.shared.stacked

    def get_config(self) -> dict[str, Any]:
        return {
            "config": self.config.to_dict(),
            "seed": self.seed,
            "name": self.name,
            "dtype": self.dtype_policy.name,
        }

    def frozen_weights(self) -> list[keras.Variable]:
        """Lists the weights that come from `config.checkpoint`, and so are never stored."""
        shared = self.shared.frozen_weights()
        return [*self.embedding.table.weights, *shared] if shared else []

    def freeze_shared(self) -> None:
        """Leaves only each style's own weights to be trained."""
        for layer in self.layers:
            layer.trainable = layer in (self.private, self.adapter, self.style_bias)

    def freeze_encoder(self) -> None:
        """Leaves the embeddings and the shared encoder as they are, which saves their gradients."""
        self._freeze("embedding/", "shared/encoder")

    def freeze_lower(self) -> None:
        """Does so for the embeddings and the lower half of the shared encoder's layers."""
        layers = self.shared.encoder_paths()
        self._freeze("embedding/", *layers[: len(layers) // 2])

    def _freeze(self, *starts: str) -> None:
        for variable in self.weights:
            if variable.path.startswith(starts):
                variable.trainable = False

    def start_from_counts(self, counts: np.ndarray, writable: np.ndarray) -> None:
        """Sets the output biases to the training headlines' frequencies.

        Args:
            counts: `[pieces, forms]`.
            writable: `[pieces, forms]`, false for a form that only repeats another.
        """
        pieces = np.log(counts.sum(axis=1) + 1.0)
        forms = (counts + 0.5) * writable
        forms = np.log(forms / forms.sum(axis=1, keepdims=True) + 1e-12)
        self.output_network.piece_bias.assign(pieces - pieces.mean())
        self.output_network.form_bias.assign(forms)

    def encode(
        self, source: tf.Tensor, style: tf.Tensor | None = None, seed: tf.Tensor | None = None
    ) -> Encoded:
        """Runs the encoders (Eq. 3-4) and the classifier on `[batch, length]` tokens.

        Args:
            style: `[batch, styles]` weights that sum to 1, or to 0 where the style is unknown.
                Only a `style_input` and `classifier_gradient="own"` need them.
        """
        lengths = tf.maximum(pipeline.lengths(source), 1)
        embedded = dropout(self.embedding(source), self.config.dropout, seed, 0)
        uniform, vector = tf.zeros([tf.shape(source)[0], len(self.config.styles)]), None
        if self.style_input is not None:
            vector = self.style_input(uniform if style is None else style)
        memory, state = self.shared.encode(joined(embedded, vector), lengths, fold(seed, 1))
        shared = source, memory[0], tf.nest.map_structure(lambda x: x[0], state), vector
        if self.private is None:
            return Encoded(*shared, None, None, uniform)
        inputs = self.shared.private_inputs(embedded, memory[0])
        if self.config.classifier_input == "shared":
            encoded = Encoded(*shared, None, None, uniform, private_inputs=inputs)
        else:
            private = self.private.encode(inputs, lengths, fold(seed, 2))
            encoded = Encoded(*shared, *private, uniform)
        if self.classifier is None:  # A style that is being added, by itself.
            return encoded
        gradient_mask = None
        if style is not None and self.config.classifier_gradient == "own":
            # The shared encoder is no style's own.
            reads_private = encoded.private_memory is not None
            gradient_mask = tf.transpose(style) > 0 if reads_private else tf.constant([[False]])
        logits = self.classifier(encoded.classified, lengths, gradient_mask, fold(seed, 3))
        return encoded._replace(style_logits=logits)

    def _private_by_route(
        self, encoded: Encoded, routes: Routes, seed: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives each route's private memory, and its private decoder's first state."""
        assert self.private is not None
        if encoded.private_inputs is None:
            place = routes.style * routes.rows + routes.row
            memory, state = _merged(encoded.private_memory), _merged(encoded.private_state)
            return tf.gather(memory, place), tf.gather(state, place)
        inputs = routes.spread(encoded.private_inputs)
        lengths = routes.spread(tf.maximum(pipeline.lengths(encoded.source), 1))
        return self.private.encode_each(inputs, lengths, routes.style, fold(seed, 2))

    def route(self, encoded: Encoded, routes: Routes, seed: tf.Tensor | None = None) -> Context:
        """Joins each route's private branch to the shared one, ready for the first token."""
        private_state = None
        if self.private is None:  # All styles are the same model.
            routes = Routes.known(tf.zeros([routes.rows], tf.int32))
            memory = encoded.shared_memory
        else:
            private_memory, private_state = self._private_by_route(encoded, routes, seed)
            memory = tf.concat([private_memory, routes.spread(encoded.shared_memory)], -1)
        source = routes.spread(encoded.source)
        form_bias, source_forms = FormBias(self.output_network.form_bias.value), None
        if self.adapter is not None and not self.shared.pretrained:  # Its pieces have one form.
            table = self.adapter.form_biases(form_bias.table, self.embedding.projection())
            form_bias = FormBias(table, self.adapter.place(routes.style) * self.config.vocab_size)
        if self.copier is not None:
            source_forms = tf.nn.softmax(
                self.copier.source_form_logits(memory, source % self.config.forms)
                + form_bias.at(source // self.config.forms)
            )
        shared_state = encoded.shared_state
        if self.style_bias is not None:
            bias = routes.mix(self.style_bias(routes.style))
            shared_state = self.shared.with_style(shared_state, bias)
        return Context(
            routes=routes,
            pieces=encoded.source // self.config.forms,
            shared_memory=encoded.shared_memory,
            shared_state=shared_state,
            style_vector=encoded.style_vector,
            private_state=private_state,
            memory=memory,
            keys=self.attention.keys(memory),
            padding_bias=tf.where(source == tokens.PAD, -1e9, 0.0)[:, None],
            form_bias=form_bias,
            source_forms=source_forms,
        )

    def corrector(
        self, style: tf.Tensor, multiply: Multiply = tf.matmul
    ) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
        """Prepares the last step from the output network to the projection, for `[routes]`.

        The function maps that network's result and the decoders' states, `[routes, queries, any]`.
        """
        adapt = (
            self.adapter.corrector(style, multiply) if self.adapter else lambda hidden, _: hidden
        )
        return lambda hidden, states: adapt(self.shared.add_prediction(hidden, states), states)

    def decode(
        self,
        context: Context,
        previous: tf.Tensor,
        seed: tf.Tensor | None = None,
        max_chars: tf.Tensor | None = None,
    ) -> Prediction:
        """Reads `[batch, time]` tokens, and predicts what follows each.

        Args:
            max_chars: `[batch]`, the limit that a `length_input` plans for, or 0.
        """
        routes, rate = context.routes, self.config.dropout
        inputs = dropout(self.embedding(previous), rate, seed, 4)
        bias = context.padding_bias
        if self.copier is not None:
            shares, cues = self.copier.follow(context.pieces, previous // self.config.forms)
            inputs += self.copier.read(shares, context.shared_memory)
            cues = routes.spread(cues)
        plan = None
        if self.length_input is not None and max_chars is not None:
            spent = tf.cumsum(self.length_input.spent(previous), axis=1)
            room, plan = self.length_input(self.length_input.first_room(max_chars)[:, None] - spent)
            inputs += room

        with_style = joined(inputs, context.style_vector)
        lengths = tf.maximum(pipeline.lengths(previous), 1)
        states = self.shared.decode_within(with_style, lengths, context.shared_state, fold(seed, 5))
        if self.private is not None:
            inputs = self.shared.private_inputs(inputs, states)
            own = self.private.decode(
                routes.spread(inputs), context.private_state, routes.style, fold(seed, 6)
            )
            states = tf.concat([own, routes.spread(states)], axis=-1)  # Eq. 5
        if plan is not None:
            states += routes.spread(plan)

        if self.copier is not None:
            bias += self.copier(states, cues)
        attended, attention = self.attention(states, context.memory, context.keys, bias)
        hidden = self.output_network(dropout(tf.concat([attended, states], -1), rate, seed, 7))
        hidden, pointer = self.corrector(routes.style)(hidden, states), None
        if self.copier is not None:
            attended_cues = tf.squeeze(
                small_products(attention[:, :, None], cues, transpose_b=True), 2
            )
            gate, forms = self.copier.decide(hidden, attended_cues)
            pieces = routes.spread(context.pieces)
            pointer = Pointer(gate, tf.nn.softmax(forms), context.source_forms, pieces)
        form_logits = tf.cast(self.output_network.form_logits(hidden), tf.float32)
        return Prediction(hidden, form_logits, attention, pointer)

    def force(
        self,
        encoded: Encoded,
        routes: Routes,
        target: tf.Tensor,
        seed: tf.Tensor | None = None,
        max_chars: tf.Tensor | None = None,
    ) -> dict[str, tf.Tensor]:
        """Scores `[batch, time]` target tokens, all steps at once.

        Returns:
            `token_log_probs` and `smoothing`, `[batch, time]` and 0 on padding, and `attention`,
            `[batch, time, length]`.
        """
        forms = self.config.forms
        context = self.route(encoded, routes, seed)
        routes = context.routes
        previous = tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=tokens.START * forms)
        previous = tf.where(target == tokens.PAD, tokens.PAD, previous)  # Nothing follows END.
        prediction = self.decode(context, previous, seed, max_chars)

        wanted = routes.spread(target)
        real = tf.cast(tf.where(tf.reshape(wanted, [-1]) != tokens.PAD), tf.int32)
        pieces = tf.gather(tf.reshape(wanted // forms, [-1]), real[:, 0])
        hidden = tf.gather(_merged(prediction.hidden), real[:, 0])
        bias, training = tf.convert_to_tensor(self.output_network.piece_bias), seed is not None
        if self.shared.pretrained:  # Eq. 14, either way.
            kernel = self.embedding.kernel()
            log_softmax = wide_softmax.log_softmax_at(hidden, kernel, bias, pieces, training)
        else:
            table = self.embedding.projection()
            log_softmax = tied_softmax.log_softmax_at(hidden, table, bias, pieces, training)

        def padded(values: tf.Tensor) -> tf.Tensor:
            return tf.reshape(tf.scatter_nd(real, values, [tf.size(wanted)]), tf.shape(wanted))

        chosen = prediction.vocabulary_share() * padded(tf.exp(log_softmax))
        by_form = prediction.token_probs(
            (wanted // forms)[..., None], chosen[..., None], context.form_bias
        )
        probs = tf.reduce_sum(by_form[:, :, 0] * tf.one_hot(wanted % forms, forms), axis=-1)
        log_probs = tf.where(target == tokens.PAD, 0.0, tf.math.log(routes.mix(probs) + TINY))
        smoothing = tf.zeros_like(log_probs)
        if self.config.label_smoothing:
            gap = tied_softmax.mean_logit_gap(hidden, self.embedding.projection(), bias, pieces)
            smoothing = routes.mix(padded(log_softmax + gap))
        return {
            "token_log_probs": log_probs,
            "smoothing": smoothing,
            "attention": routes.mix(prediction.attention),
        }

    @tf.autograph.experimental.do_not_convert
    def call(
        self, inputs: Mapping[str, tf.Tensor], seed: tf.Tensor | None = None
    ) -> dict[str, tf.Tensor]:
        source, target, style = (
            tf.cast(inputs[k], tf.int32) for k in ("source", "target", "style")
        )
        encoded = self.encode(source, tf.one_hot(style, len(self.config.styles)), seed)
        max_chars = None
        if self.length_input is not None and seed is not None:
            max_chars = self.length_input.training_budget(source, target)
        scored = self.force(encoded, Routes.known(style), target, seed, max_chars)
        del scored["attention"]
        return {**scored, "style_logits": encoded.style_logits}

    def compile(
        self, optimizer: Any = "adam", *, accumulation: int = 1, threads: int = 1, **kwargs: Any
    ) -> None:
        """Configures training.

        Args:
            accumulation: Runs a batch as this many parts in turn, to save memory.
            threads: Runs each part as this many slices at once. A GRU's operations are too small
                to share among CPU cores, but whole slices are not.
        """
        self.accumulation, self.threads = accumulation, threads
        super().compile(optimizer=optimizer, **{"jit_compile": False, **kwargs})

    def get_compile_config(self) -> dict[str, Any] | None:
        config = super().get_compile_config()
        return config and {**config, "accumulation": self.accumulation, "threads": self.threads}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_variables)

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        return list(self.trackers)

    @tf.autograph.experimental.do_not_convert
    def train_step(self, data: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Takes one step on Eq. 10, under `fit` or under any `tf.distribute` strategy.

        Returns:
            This replica's share of the global batch's `objective.METRICS`.
        """
        replica = tf.distribute.get_replica_context()
        pairs = replica.all_reduce("SUM", objective.count_pairs(data))
        seed = tf.stack([self.seed, tf.cast(self.optimizer.iterations, tf.int64)])
        seed = fold(seed, replica.replica_id_in_sync_group)
        gradients, means = objective.gradients(self, data, pairs, seed)
        self.optimizer.apply(gradients, self.trainable_variables)
        return self._track_means(means, pairs)

    @tf.autograph.experimental.do_not_convert
    def test_step(self, data: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        pairs = objective.count_pairs(data)
        figures = objective.pair_figures(self, data)
        return self._track_means({k: tf.reduce_sum(v) / pairs for k, v in figures.items()}, pairs)

    def _track_means(self, means: dict[str, tf.Tensor], pairs: tf.Tensor) -> dict[str, tf.Tensor]:
        # Keras's metrics serve `fit` and `evaluate`. On a cluster they would lose updates.
        if not tf.distribute.has_strategy():
            for tracker in self.trackers:
                tracker.update_state(means[tracker.name], pairs)
        return means


def _backbone(backbone: Mapping[str, Any], dropout_rate: float, **kwargs: Any) -> Branches:
    """Makes the shared branch that `ModelConfig.backbone` describes."""
    architecture = dict(backbone)
    name = architecture.pop("kind", keras.saving.get_registered_name(T5Branch))
    kind = keras.saving.get_registered_object(name)
    if not (isinstance(kind, type) and issubclass(kind, Branches)):
        raise ShapedError(f"No kind of branch is registered as {name!r}. Import its module first.")
    return kind(architecture, dropout_rate, **kwargs)


def _merged(values: tf.Tensor) -> tf.Tensor:
    """Merges the first two axes, keeping the sizes that are known."""
    dynamic = tf.unstack(tf.shape(values))
    shape = [known or size for known, size in zip(values.shape, dynamic, strict=True)]
    return tf.reshape(values, [shape[0] * shape[1], *shape[2:]])
