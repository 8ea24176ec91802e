"""What it costs a headline to leave one place in its text and go on at another.

Most false or broken headlines are made of true words, joined across a jump.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shaped_tf.decoding.rules.base import Choices, Review, Rule
from shaped_tf.decoding.token_table import TokenTable
from shaped_tf.text import english
from shaped_tf.text.structure import NEAR

# Costs, in log-probability.
_SKIP = 0.5  # Over a few words, within a clause.
_LEAP = 3.0
_REVERSAL = 4.0
_REPEAT = 8.0
_SURE = 0.5
"""A jump that the model finds this likely, as in a style's template, costs nothing."""
_NO_MATCH = 1e4


class Landmarks:
    """Which tokens start a telling word, and which a clause. Make it outside any graph."""

    def __init__(self, table: TokenTable) -> None:
        self.pieces = table.pieces
        self.starts_word = table.starts_word
        is_filler = table.matching(f" (?i:{english.any_of(english.FUNCTION)})")
        self.starts_telling = table.starts_word & ~is_filler
        self.starts_clause = table.matching(
            rf"[,.;:!?]| (?i:{english.any_of(english.CLAUSE_STARTS)})"
        )


class State(NamedTuple):
    """Where each hypothesis stands in its text. All are `[lanes, beams, length]`.

    Attributes:
        fit: How well each token of the text fits as the one just written: 0 if it is another piece.
        used: Whether the hypothesis has stood there.
        landing: What it would cost to go on there.
    """

    fit: tf.Tensor
    used: tf.Tensor
    landing: tf.Tensor


class KeepOrder(Rule):
    """The rule for some lanes.

    Args:
        source: `[lanes, length]`, the texts' tokens.
        caution: Scales the costs.
    """

    def __init__(self, landmarks: Landmarks, source: tf.Tensor, caution: tf.Tensor) -> None:
        self._landmarks, self._caution = landmarks, caution
        self._pieces = tf.gather(landmarks.pieces, source)[:, None]
        words, clauses = (
            tf.cumsum(tf.cast(tf.gather(starts, source), tf.int32), axis=1)
            for starts in (landmarks.starts_telling, landmarks.starts_clause)
        )
        # `[lanes, length, length]`: the cost of going from each place to each other.
        gap = words[:, None] - words[:, :, None]
        is_near = (gap <= NEAR) & (clauses[:, None] == clauses[:, :, None])
        forwards = tf.where(gap == 1, 0.0, tf.where(is_near, _SKIP, _LEAP))
        self._costs = tf.where(gap > 0, forwards, _REVERSAL)

    def start(self, shape: tf.Tensor) -> State:
        zeros = tf.zeros(shape, tf.int32) * self._pieces
        return State(tf.cast(zeros, tf.float32), zeros > 0, tf.cast(zeros, tf.float32))

    def costs(self, state: State, choices: Choices) -> Review:
        is_same = (
            tf.gather(self._landmarks.pieces, choices.ids)[..., None]
            == choices.own(self._pieces)[:, None]
        )
        least = tf.reduce_min(tf.where(is_same, state.landing[:, :, None], _NO_MATCH), axis=3)
        jumps = tf.gather(self._landmarks.starts_telling, choices.ids) & (least < _NO_MATCH)
        doubt = tf.nn.relu(1 - tf.exp(choices.log_probs - np.log(_SURE)))
        return Review(tf.where(jumps, -self._caution * doubt * least, 0.0))

    def advance(self, state: State, chosen: Choices, notes: object) -> State:
        """A word's first piece moves it to the cheapest match, and its later ones narrow that."""
        marks = self._landmarks
        is_same = tf.gather(marks.pieces, chosen.ids) == chosen.own(self._pieces)
        begun = tf.where(
            tf.gather(marks.starts_telling, chosen.ids), _NO_MATCH - state.landing, 0.0
        )
        fit = tf.where(
            tf.gather(marks.starts_word, chosen.ids), begun, tf.roll(state.fit, 1, axis=2)
        )
        fit = tf.where(is_same, fit, 0.0)
        best, place = tf.math.top_k(fit)
        lanes = tf.broadcast_to(chosen.lanes[:, None, None], tf.shape(place))
        onwards = tf.gather_nd(self._costs, tf.concat([lanes, place], axis=2))
        used = state.used | ((fit == best) & (best > 0))
        return State(fit, used, tf.where(best > 0, tf.where(used, _REPEAT, onwards), state.landing))
