"""Making a lane start otherwise than the model would, so that it finds another headline."""

import tensorflow as tf

from shaped_tf.decoding.rules.base import Choices, Review, Rule, barred_where


class OtherOpening(Rule):
    """Bars the likeliest first tokens.

    Args:
        skipped: `[lanes]`, how many.
        step: `[lanes]`, the step at which the prefix, if any, is over.
    """

    def __init__(self, skipped: tf.Tensor, step: tf.Tensor) -> None:
        self._skipped, self._step = skipped[:, None, None], step[:, None, None]

    def costs(self, state: object, choices: Choices) -> Review:
        is_ahead = tf.expand_dims(choices.log_probs, 2) > tf.expand_dims(choices.log_probs, 3)
        place = tf.reduce_sum(tf.cast(is_ahead, tf.int32), axis=3)
        is_now = choices.own(self._step) == choices.step
        return Review(barred_where(is_now & (place < choices.own(self._skipped))))
