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
        self._skipped, self._step = skipped[:, None], step[:, None, None]
        self._most = tf.reduce_max(skipped)

    def costs(self, state: object, choices: Choices) -> Review:
        best = tf.math.top_k(choices.log_probs, self._most + 1).values
        first_allowed = tf.gather(best, choices.own(self._skipped), axis=2, batch_dims=1)
        is_now = choices.own(self._step) == choices.step
        return Review(barred_where(is_now & (choices.log_probs > first_allowed)))
