"""Never writing the same run of pieces twice."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.decoding.rules.base import Choices, Review, Rule, barred_where
from shaped_tf.text import tokens


class State(NamedTuple):
    """Both are `[lanes, beams, step]`.

    Attributes:
        pieces: What has been written.
        echo: How many of the latest pieces also stand just before each of them.
    """

    pieces: tf.Tensor
    echo: tf.Tensor


class NoRepeats(Rule):
    """Bars a run of `size` pieces that has been written before. A size of 0 bars nothing."""

    def __init__(self, size: tf.Tensor) -> None:
        self._needed = tf.where(size > 0, size - 1, tf.int32.max)

    def start(self, shape: tf.Tensor) -> State:
        nothing = tf.zeros(shape * [1, 1, 0], tf.int32)
        return State(nothing, nothing)

    def costs(self, state: State, choices: Choices) -> Review:
        barred = tf.expand_dims(tf.where(state.echo >= self._needed, state.pieces, -1), 2)
        repeats = tf.reduce_any(tf.expand_dims(choices.ids // tokens.FORMS, 3) == barred, axis=3)
        return Review(barred_where(repeats & ~choices.is_wanted))

    def advance(self, state: State, chosen: Choices, notes: object) -> State:
        piece = chosen.ids // tokens.FORMS
        echo = tf.where(state.pieces == piece, state.echo + 1, 0)
        return State(tf.concat([state.pieces, piece], 2), tf.pad(echo, [[0, 0], [0, 0], [1, 0]]))
