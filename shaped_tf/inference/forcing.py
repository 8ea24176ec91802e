"""Teacher forcing: what a model makes of headlines that it is given."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.data import pipeline
from shaped_tf.decoding.token_table import TokenTable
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
    table: TokenTable,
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

    is_given = _finishes_a_copy(target, encoded.source, table)
    ours, asked = (tf.gather(table.pieces, each) for each in (target, typed))
    is_given |= tf.reduce_any(ours[:, :, None] == asked[:, None], axis=2)
    return Forced(
        log_prob=tf.reduce_sum(log_probs, axis=1),
        attention=tf.where(ids[..., None] == tokens.PAD, 0.0, forced["attention"][:, :-1]),
        signals=signals.of_writer(log_probs, target, is_given),
    )


def _finishes_a_copy(target: tf.Tensor, source: tf.Tensor, table: TokenTable) -> tf.Tensor:
    """Marks the tokens that go on with a word of the text, which grounding would write anyway.

    Where two of the text's words begin alike, the token that tells them apart is a real choice.
    """
    ours, theirs = (tf.gather(table.pieces, ids[:, :-1]) for ids in (target, source))
    starts_word = tf.gather(table.starts_word, target)
    is_same = ours[:, :, None] == theirs[:, None]  # [headlines, length - 1, source length - 1]
    goes_on_alike = target[:, 1:, None] == source[:, None, 1:]
    was_same = tf.pad(is_same, [[0, 0], [1, 0], [1, 0]])[:, :-1, :-1]
    begins_alike = is_same & (starts_word[:, :-1, None] | was_same)
    has_rival = tf.reduce_any(begins_alike & ~goes_on_alike, axis=2)
    is_copied = tf.reduce_any(is_same & goes_on_alike, axis=2) & ~has_rival
    is_inside = ~starts_word & (target // tokens.FORMS > tokens.END)
    return tf.pad(is_copied, [[0, 0], [1, 0]]) & is_inside
