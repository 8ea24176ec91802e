"""Copying from the source: a pointer, and the cues that let it follow a span."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer, frozen, small_products, weighted_sums

CUES = 7


@keras.saving.register_keras_serializable("shaped_tf")
class CopyMechanism(ConfiguredLayer):
    """Lets the model write a source piece in place of one from the vocabulary.

    `p(token) = gate * p_vocabulary(token) + (1 - gate) * sum_j attention_j * p_j(token)`, where
    `p_j` writes source piece `j` in a form that the model chooses.

    SHAPED's decoders never see their own attention, so by themselves they lose their place in a
    name. Two things tell them, and both depend on tokens alone, so that teacher forcing still
    computes attention for all steps at once. The decoders read the shared memory wherever the
    last piece occurs in the source (`read`), and attention scores gain learned multiples of a few
    yes-or-no cues (`follow`).

    Args:
        width: The width of the embeddings.
        shared_width: The width of the shared encoder's outputs.
        memory_width: The same with a private encoder's.
        state_width: The width of the decoders' outputs.
        forms: The number of ways to write a piece.

    Call arguments:
        states: `[rows, queries, state_width]`.
        cues: `[rows, queries, CUES, length]`.

    Returns:
        The float32 bias on the attention scores, `[rows, queries, length]`.
    """

    def __init__(
        self,
        width: int,
        shared_width: int,
        memory_width: int,
        state_width: int,
        forms: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(autocast=False, **kwargs)
        self.width, self.shared_width, self.memory_width = width, shared_width, memory_width
        self.state_width, self.forms = state_width, forms
        zeros = {"kernel_initializer": "zeros"}
        self.reader = self._dense("reader", shared_width, width, use_bias=False)
        cue_bias = keras.initializers.Constant([2.0, 1.0, 0.5, 0.5, -0.5, -1.0, 0.0])
        self.cue_weights = self._dense(
            "cue_weights", state_width, CUES, bias_initializer=cue_bias, **zeros
        )
        self.gate = self._dense("gate", width + CUES, 1, **zeros)
        self.state_forms = self._dense("state_forms", width + CUES, forms, **zeros)
        self.memory_forms = self._dense("memory_forms", memory_width, forms, **zeros)
        self.kept_form = self.add_weight(
            (forms, forms), keras.initializers.Identity(4.0), name="kept_form", autocast=False
        )
        self._finish()

    def call(self, states: tf.Tensor, cues: tf.Tensor) -> tf.Tensor:
        weights = tf.cast(self.cue_weights(states), tf.float32)
        return tf.squeeze(small_products(weights[:, :, None], cues), 2)

    @staticmethod
    def follow(source: tf.Tensor, written: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Traces `[batch, time]` pieces through `[batch, length]` ones.

        Returns:
            Each source position's share in a piece, `[batch, time, length]`, and the cues after
            it, `[batch, time, CUES, length]`.
        """

        def earlier(values: tf.Tensor) -> tf.Tensor:
            return tf.pad(values, [[0, 0], [1, 0], [1, 0]])[:, :-1, :-1]

        match = tf.cast(tf.equal(written[:, :, None], source[:, None]), tf.float32)
        pair = match * earlier(match)
        triple = match * earlier(pair)
        so_far = _triangle(tf.shape(written)[1])
        used, passed = (tf.minimum(small_products(so_far, run), 1.0) for run in (match, pair))
        return _tracer(source)(match, pair, triple, used, passed)

    @staticmethod
    def follower(source: tf.Tensor) -> Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, ...]]:
        """Prepares `follow` for one `[batch, beams]` piece at a time, from the cues before it."""
        trace, source = _tracer(source), source[:, None]

        def follow(piece: tf.Tensor, cues: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            after_one, after_two, _, _, used, passed, _ = tf.unstack(cues, CUES, axis=2)
            match = tf.cast(tf.equal(tf.expand_dims(piece, 2), source), tf.float32)
            pair, triple = match * after_one, match * after_two
            return trace(match, pair, triple, tf.maximum(used, match), tf.maximum(passed, pair))

        return follow

    def read(self, shares: tf.Tensor, memory: tf.Tensor) -> tf.Tensor:
        """Makes a decoder input from shared memory, given `[batch, queries, length]` shares."""
        return self.reader(small_products(self._cast(shares), memory))

    def source_form_logits(self, memory: tf.Tensor, forms: tf.Tensor) -> tf.Tensor:
        """Gives each source position's say in the form of its copy, `[rows, length, forms]`."""
        return tf.cast(self.memory_forms(memory), tf.float32) + tf.gather(self.kept_form, forms)

    def decide(self, hidden: tf.Tensor, attended_cues: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives the gate's logit, `[...]`, and the state's say in the form, `[..., forms]`."""
        inputs = tf.concat([hidden, self._cast(attended_cues)], axis=-1)
        gate, forms = self.gate(inputs), self.state_forms(inputs)
        return tf.cast(gate[..., 0], tf.float32), tf.cast(forms, tf.float32)

    def readable(self, memory: tf.Tensor) -> tf.Tensor:
        """Gives what `read` makes of each position of shared memory, `[rows, length, width]`."""
        return self.reader(memory)

    def stepper(self, source: tf.Tensor, readable: tf.Tensor) -> "CopyStep":
        """Prepares to copy a token at a time, from `[rows, length]` pieces and their `readable`."""
        return CopyStep(self, source, readable)


class CopyStep:
    """A `CopyMechanism`'s part in each decoding step. A hypothesis is one beam of one route."""

    def __init__(self, layer: CopyMechanism, source: tf.Tensor, readable: tf.Tensor) -> None:
        self._follow, self._readable = layer.follower(source), readable[:, None]
        self._cue_weights = frozen(layer.cue_weights)
        self._gate, self._state_forms = frozen(layer.gate), frozen(layer.state_forms)

    def read(self, piece: tf.Tensor, cues: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives the decoder's input for a `[rows, beams]` piece, and the cues after that piece."""
        shares, cues = self._follow(piece, cues)
        return weighted_sums(shares, self._readable), cues

    def bias(self, states: tf.Tensor, cues: tf.Tensor) -> tf.Tensor:
        """Gives the bias on attention, `[hypotheses, 1, length]`.

        Args:
            states: `[hypotheses, state_width]`.
            cues: `[hypotheses, CUES, length]`.
        """
        return small_products(tf.expand_dims(self._cue_weights(states), 1), cues)

    def decide(
        self, hidden: tf.Tensor, attention: tf.Tensor, cues: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives the gate's logit, `[hypotheses, 1]`, and the state's say in the form.

        Args:
            hidden: `[hypotheses, width]`.
            attention: `[hypotheses, 1, length]`.
            cues: `[hypotheses, CUES, length]`.
        """
        attended_cues = tf.reshape(small_products(attention, cues, transpose_b=True), [-1, CUES])
        inputs = tf.concat([hidden, attended_cues], axis=1)
        return self._gate(inputs), self._state_forms(inputs)


def _triangle(size: tf.Tensor) -> tf.Tensor:
    """Gives ones on and below the diagonal. Multiplying by it is quicker than `tf.cumsum`."""
    return tf.cast(tf.range(size)[:, None] >= tf.range(size), tf.float32)


def _tracer(source: tf.Tensor) -> Callable[..., tuple[tf.Tensor, tf.Tensor]]:
    """Makes the function from `[batch, queries, length]` marks to shares and cues."""
    place = tf.cast(tf.range(1, tf.shape(source)[1] + 1), tf.float32)
    inside = tf.minimum(place - 1, 1.0)

    def shifted(values: tf.Tensor) -> tf.Tensor:
        return tf.roll(values, 1, axis=2) * inside

    def trace(
        match: tf.Tensor, pair: tf.Tensor, triple: tf.Tensor, used: tf.Tensor, passed: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        furthest = tf.reduce_max(passed * place, axis=2, keepdims=True)
        cues = [
            after := shifted(match),  # The last piece written stands just before this one,
            shifted(pair),  # so do the last two,
            shifted(triple),  # and the last three.
            shifted(after),  # Writing this one would skip one piece.
            used,  # This piece has been written,
            passed,  # and after the piece that it follows here.
            tf.cast(place <= furthest, tf.float32),  # Copying has gone past it.
        ]
        # Of several occurrences, the one that continues the longest run is the one being copied.
        weights = match + 8 * pair + 64 * triple
        shares = tf.math.divide_no_nan(weights, tf.reduce_sum(weights, axis=2, keepdims=True))
        return shares, tf.stack(cues, axis=2)

    return trace
