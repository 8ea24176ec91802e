"""Leaving a prefix's last word as it is: "Wyden" may go on as "Wyden's", but not as "Wydens"."""

import numpy as np
import regex
import tensorflow as tf

from shaped_tf.decoding.rules.base import Choices, Review, Rule, barred_where
from shaped_tf.decoding.token_table import TokenTable
from shaped_tf.text import scripts

_PARTED, _AFTER_MARK, _IN_WORD, _AT_PAUSE = range(4)
"""What stands between the prefix and the next token: a space, only a mark, or nothing. A prefix
that ends on a pause, as "Report:" does, takes no other mark either."""
_LETTER = rf"(?![{scripts.UNSPACED}])[\pL\pM\pN\udc80-\udcff]"


class Joints:
    """How each token joins what stands before it. Make it outside any graph.

    Attributes:
        alters: The least closeness at which the token would change the word. A digit changes "3.".
        keeps: The most closeness that is left after the token.
        leaves: The closeness after a prefix that ends with it.
    """

    def __init__(self, table: TokenTable) -> None:
        starts_with_letter = regex.compile(_LETTER).match

        def alters(text: str) -> int:
            if text[:1].isdigit():
                return _AFTER_MARK
            if starts_with_letter(text):
                return _IN_WORD
            return _AT_PAUSE if text.startswith(tuple(",;:.!?")) else _AT_PAUSE + 1

        def keeps(text: str) -> int:
            return {"": _IN_WORD, ".": _AFTER_MARK, ",": _AFTER_MARK}.get(text, _PARTED)

        self.alters, self.keeps = table.each(alters), table.each(keeps)
        endings = [table.matching(f".*{_LETTER}").numpy(), table.matching(".*[,;:]").numpy()]
        self.leaves = tf.constant(np.select(endings, [_IN_WORD, _AT_PAUSE], _PARTED))


class WholePrefix(Rule):
    """The rule. Its state is the closeness to the prefix."""

    def __init__(self, joints: Joints) -> None:
        self._joints = joints

    def start(self, shape: tf.Tensor) -> tf.Tensor:
        return tf.zeros(shape, tf.int64) + _PARTED

    def costs(self, state: tf.Tensor, choices: Choices) -> Review:
        return Review(barred_where(state >= tf.gather(self._joints.alters, choices.ids)))

    def advance(self, state: tf.Tensor, chosen: Choices, notes: object) -> tf.Tensor:
        kept = tf.minimum(state, tf.gather(self._joints.keeps, chosen.ids))
        return tf.where(chosen.is_typed, tf.gather(self._joints.leaves, chosen.ids), kept)
