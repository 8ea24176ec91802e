"""Teacher forcing: what a model makes of headlines that it is given."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.data import pipeline
from shaped_tf.decoding.rulebook import Rulebook
from shaped_tf.judging import signals
from shaped_tf.judging.signals import Signals
from shaped_tf.models.prediction import Routes
from shaped_tf.models.shaped import Encoded, Shaped
from shaped_tf.text import tokens


class Forced(NamedTuple):
    """What the model makes of some headlines that it is given.

    Attributes:
        log_prob: `[headlines]`, of the tokens and END.
        attention: `[headlines, length, source length]`.
    """

    log_prob: tf.Tensor
    attention: tf.Tensor
    signals: Signals


def force(
    model: Shaped,
    rulebook: Rulebook,
    encoded: Encoded,
    mixture: tf.Tensor,
    ids: tf.Tensor,
    typed: tf.Tensor,
) -> Forced:
    """Scores `[headlines, length]` tokens, each with its own row of the other arguments.

    Args:
        typed: `[headlines, any]`, the tokens of the user's own words.
    """
    ids = ids[:, : tf.reduce_max(pipeline.lengths(ids))]
    target = pipeline.pack_target(ids, tf.shape(ids)[1])
    forced = model.force(encoded, Routes.weighted(mixture), target)
    log_probs = forced["token_log_probs"]

    # Once a word is begun, grounding finishes it, however badly the model would spell it.
    ours, theirs, asked = (
        tf.gather(rulebook.table.pieces, x) for x in (target, encoded.source, typed)
    )
    is_same = ours[:, :, None] == theirs[:, None]
    goes_on = tf.pad(tf.reduce_any(is_same[:, 1:, 1:] & is_same[:, :-1, :-1], 2), [[0, 0], [1, 0]])
    is_inside = ~tf.gather(rulebook.table.starts_word, target) & (
        target // tokens.FORMS > tokens.END
    )
    is_given = (goes_on & is_inside) | tf.reduce_any(ours[:, :, None] == asked[:, None], axis=2)
    return Forced(
        log_prob=tf.reduce_sum(log_probs, axis=1),
        attention=tf.where(ids[..., None] == tokens.PAD, 0.0, forced["attention"][:, :-1]),
        signals=signals.of_writer(log_probs, target, is_given),
    )
