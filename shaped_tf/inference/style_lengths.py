"""How long each style's headlines are, and whose branch best writes under a tight limit."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.models.directory import Trained

_CHARACTERS_PER_WORD, _USUAL_WORDS = 6.2, 10.0
_NEARER = 0.15
"""Another style takes over if its length is this much nearer to a limit, as a log of the ratio."""


class StyleLengths(NamedTuple):
    """Both have a value for each style.

    Attributes:
        characters: The mean length of its headlines.
        is_prose: Whether its branch can stand in for another's. A template's cannot, and a GRU's
            branches have not learned one language in common.
    """

    characters: Sequence[float]
    is_prose: Sequence[bool]

    @classmethod
    def of(cls, trained: Trained) -> "StyleLengths":
        config, words = trained.card.config, trained.card.data.target_words
        fixed = trained.wording.fixed if trained.wording else {}
        return cls(
            [_CHARACTERS_PER_WORD * words.get(style, _USUAL_WORDS) for style in config.styles],
            [
                bool(config.backbone) and not fixed.get(style) and style not in config.borrowing
                for style in config.styles
            ],
        )

    def usual(self, mixture: tf.Tensor) -> tf.Tensor:
        """Gives the mean length for each row of `[rows, styles]` weights."""
        return tf.linalg.matvec(mixture, tf.constant(self.characters, tf.float32))

    def within(self, mixture: tf.Tensor, limit: tf.Tensor) -> tf.Tensor:
        """Hands a row to a shorter style that suits its `[rows]` limit. 0 is no limit.

        A branch that is asked for a length that it has never written only cuts its usual one off.
        """
        if sum(self.is_prose) < 2:
            return mixture
        characters, usual = tf.constant(self.characters), self.usual(mixture)[:, None]
        room = tf.cast(tf.maximum(limit, 1), tf.float32)[:, None]
        gain = tf.math.log(usual / room) - tf.abs(tf.math.log(characters / room))
        gain = tf.where(self.is_prose, gain, 0.0)
        is_prose = tf.reduce_all((mixture == 0) | self.is_prose, axis=1)
        hands_over = (limit > 0) & is_prose & (tf.reduce_max(gain, axis=1) > _NEARER)
        nearest = tf.one_hot(tf.argmax(gain, axis=1), len(self.characters))
        return tf.where(hands_over[:, None], nearest, mixture)
