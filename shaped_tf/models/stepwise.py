"""`Shaped.decode` a token at a time, as search needs it.

Each layer prepares its own step, working out first whatever does not change from token to token.
This module only connects them. A hypothesis is one beam of one route.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from shaped_tf.layers import rounding, tied_softmax, wide_softmax
from shaped_tf.layers.base import weighted_sums
from shaped_tf.layers.copy_mechanism import CUES, CopyStep
from shaped_tf.layers.style_input import joined
from shaped_tf.models.next_token import Contenders, NextToken
from shaped_tf.models.prediction import Pointer, Prediction, Routes
from shaped_tf.models.shaped import Encoded, Shaped


class State(NamedTuple):
    """What changes with each token: `[routes, beams, ...]` in `private`, and by row in the rest."""

    shared: Any
    private: Any
    cues: tf.Tensor | tuple[()]
    room: tf.Tensor | tuple[()] = ()
    """The characters that are left before the latest token, with a `length_input`."""


DecoderStep = Callable[[tf.Tensor, State], tuple[NextToken, State]]
"""Reads `[rows, beams]` tokens, and predicts what follows each."""


class Stepwise:
    """Decodes an encoded batch through some routes."""

    def __init__(self, model: Shaped, encoded: Encoded, routes: Routes) -> None:
        self._model = model
        self._context = context = model.route(encoded, routes)
        self.routes = context.routes
        self._values = model.output_network.values(context.memory)
        self._readable = model.copier.readable(context.shared_memory) if model.copier else None
        self._softmax = _softmax(model)

    def start(self, beams: tf.Tensor, max_chars: tf.Tensor | None = None) -> State:
        """Gives the state before the first token, with `[rows]` limits to plan for."""
        model, context = self._model, self._context
        rows, length = tf.unstack(tf.shape(context.pieces), 2)
        limits = tf.zeros([rows, beams], tf.int32) + (
            0 if max_chars is None else max_chars[:, None]
        )
        return State(
            model.shared.start(context.shared_state, beams),
            model.private.start(context.private_state, beams) if model.private else (),
            tf.zeros([rows, beams, CUES, length]) if model.copier else (),
            model.length_input.first_room(limits) if model.length_input else (),
        )

    def step_for(self, rows: tf.Tensor, beams: tf.Tensor) -> tuple[DecoderStep, Routes]:
        """Gives the step function of some rows, in order, and their routes."""
        model, context = self._model, self._context
        routes, kept = self.routes.take(rows)
        source = tf.gather(context.pieces, rows)
        copy = model.copier and model.copier.stepper(source, tf.gather(self._readable, rows))
        decode = self._decoders(rows, kept, routes, beams, copy)
        predict = self._predictor(source, kept, routes, beams, copy)
        contenders = Contenders.of(source if copy else None, routes, beams, model.config)
        form_bias = context.form_bias.take(kept)

        def step(previous: tf.Tensor, state: State) -> tuple[NextToken, State]:
            outputs, state = decode(previous, state)
            hidden, prediction = predict(outputs, state.cues)
            softmax = self._softmax(hidden)  # Eq. 14
            return NextToken(prediction, routes, contenders, *softmax, form_bias), state

        return step, routes

    def _decoders(
        self,
        rows: tf.Tensor,
        kept: tf.Tensor,
        routes: Routes,
        beams: tf.Tensor,
        copy: CopyStep | None,
    ) -> Callable[[tf.Tensor, State], tuple[tf.Tensor, State]]:
        """Prepares the way from `[rows, beams]` tokens to `[routes, beams, width]` outputs."""
        model, context = self._model, self._context
        first = tf.nest.map_structure(lambda x: tf.gather(x, rows), context.shared_state)
        shared_step = model.shared.stepper(first, None, beams)
        style = None if context.style_vector is None else tf.gather(context.style_vector, rows)
        if model.private:
            first = tf.gather(context.private_state, kept)
            private_step = model.private.stepper(first, routes.style, beams)

        def decode(previous: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
            shared, private, cues, room = state
            inputs = model.embedding(previous)
            if copy:
                read, cues = copy.read(previous // model.config.forms, cues)
                inputs += read
            if model.length_input:
                room -= model.length_input.spent(previous)
                to_inputs, to_states = model.length_input(room)
                inputs += to_inputs
            outputs, shared = shared_step(joined(inputs, style), shared)
            if model.private:
                inputs = model.shared.private_inputs(inputs, outputs)
                own, private = private_step(routes.spread(inputs), private)
                outputs = tf.concat([own, routes.spread(outputs)], axis=2)  # Eq. 5
            if model.length_input:
                outputs += routes.spread(to_states)
            return outputs, State(shared, private, cues, room)

        return decode

    def _predictor(
        self,
        source: tf.Tensor,
        kept: tf.Tensor,
        routes: Routes,
        beams: tf.Tensor,
        copy: CopyStep | None,
    ) -> Callable[[tf.Tensor, Any], tuple[tf.Tensor, Prediction]]:
        """Prepares the way from outputs and cues to `[hypotheses, width]` and a `Prediction`."""
        model, context = self._model, self._context
        width, state_width = model.config.embedding_width, model.attention.state_width
        keys, padding_bias = tf.gather(context.keys, kept), tf.gather(context.padding_bias, kept)
        attend = model.attention.stepper(keys, padding_bias, beams)
        network = model.output_network.stepper(tf.gather(self._values, kept), state_width)
        form_logits = model.output_network.form_stepper()
        correct = model.corrector(routes.style, lambda x, kernel: weighted_sums(x, kernel[:, None]))
        if copy:
            source_forms, source = tf.gather(context.source_forms, kept), routes.spread(source)

        length = tf.shape(keys)[1]
        cue_shape, gate_shape = tf.stack([-1, CUES, length]), tf.stack([-1, beams])
        attention_shape, hidden_shape, form_shape = (
            tf.stack([-1, beams, size]) for size in (length, width, model.config.forms)
        )

        def predict(outputs: tf.Tensor, cues: Any) -> tuple[tf.Tensor, Prediction]:
            states, bias, pointer = tf.reshape(outputs, [-1, state_width]), None, None
            if copy:
                cues = tf.reshape(routes.spread(cues), cue_shape)
                bias = copy.bias(states, cues)
            flat_attention = attend(states, bias)
            attention = tf.reshape(flat_attention, attention_shape)
            hidden = correct(tf.reshape(network(attention, states), hidden_shape), outputs)
            flat_hidden = tf.reshape(hidden, [-1, width])
            if copy:
                gate, state_forms = copy.decide(flat_hidden, flat_attention, cues)
                state_forms = tf.reshape(tf.nn.softmax(state_forms), form_shape)
                pointer = Pointer(tf.reshape(gate, gate_shape), state_forms, source_forms, source)
            forms = tf.reshape(form_logits(flat_hidden), form_shape)
            return flat_hidden, Prediction(hidden, forms, attention, pointer)

        return predict


def _softmax(model: Shaped) -> Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]:
    """Prepares the way from `[hypotheses, width]` to the softmax's numerators and their totals."""
    bias = tf.convert_to_tensor(model.output_network.piece_bias)
    if not model.shared.pretrained:
        table = model.embedding.projection()
        projection = Contenders.in_blocks(tied_softmax.projection(table, bias))
        return lambda hidden: tied_softmax.exponentials(hidden, projection)
    kernel = rounding.if_active(model.embedding.kernel())
    return lambda hidden: (
        Contenders.values_in_blocks(wide_softmax.probabilities(hidden, kernel, bias)),
        tf.ones_like(hidden[:, :1]),
    )
