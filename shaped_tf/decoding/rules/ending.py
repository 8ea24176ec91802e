"""Not ending on a comma, an open bracket or a word such as "of"."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shaped_tf.decoding.rules.base import LAST_RESORT, Choices, Rule
from shaped_tf.decoding.token_table import TokenTable
from shaped_tf.text import english

LOOSE_END = rf".*[,;:(\[<=>&|/\-\u2013\u2014]| (?i:{english.any_of(english.LINKS)})"
"""The pattern of a token that leads on to more."""
_SURE = 0.5
"""An end that the model finds this likely, as in a style's template, is not questioned. Under a
limit it is, because the model may only have run out of room."""


class Endings:
    """How each token leaves a headline. Make it outside any graph."""

    def __init__(self, table: TokenTable) -> None:
        self.is_loose = table.matching(LOOSE_END)
        self.brackets = table.each(lambda text: text.count("(") - text.count(")"))


class State(NamedTuple):
    """Whether the last token leads on, and how many brackets are open."""

    is_loose: tf.Tensor
    brackets: tf.Tensor


class CleanEnding(Rule):
    """The rule, if the scalar `enforced` is true. `limit` is `[lanes]`, and 0 for none."""

    def __init__(self, endings: Endings, enforced: tf.Tensor, limit: tf.Tensor) -> None:
        self._is_limited = limit[:, None, None] > 0
        self._endings, self._cost = endings, tf.where(enforced, LAST_RESORT, 0.0)

    def start(self, shape: tf.Tensor) -> State:
        return State(tf.zeros(shape, tf.bool), tf.zeros(shape, tf.int64))

    def advance(self, state: State, chosen: Choices, notes: object) -> State:
        opened = tf.gather(self._endings.brackets, chosen.ids)
        return State(tf.gather(self._endings.is_loose, chosen.ids), state.brackets + opened)

    def ending_cost(self, state: State, choices: Choices) -> tf.Tensor:
        is_limited = choices.own(self._is_limited)
        dangles = state.is_loose & (is_limited | (choices.end_log_prob < np.log(_SURE)))
        return tf.where(dangles | (state.brackets != 0), self._cost, 0.0)
