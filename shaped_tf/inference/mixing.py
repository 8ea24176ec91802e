"""From the styles that a request names to the weights that the model runs with.

All weights are `[batch, styles]`.
"""

import tensorflow as tf

from shaped_tf.models.config import ModelConfig
from shaped_tf.models.shaped import Encoded
from shaped_tf.text.casing import SENTENCE, TITLE

_RIVALS = 4  # Each runs a private decoder.


def normalized(weights: tf.Tensor) -> tf.Tensor:
    """Scales rows to sum to 1, or makes them 0 if they have no usable weight."""
    weights = tf.where(tf.math.is_finite(weights) & (weights > 0), weights, 0.0)
    weights = tf.math.divide_no_nan(weights, tf.reduce_max(weights, axis=1, keepdims=True))
    return tf.math.divide_no_nan(weights, tf.reduce_sum(weights, axis=1, keepdims=True))


def mixture(
    given: tf.Tensor, inferred: tf.Tensor, least: tf.Tensor, config: ModelConfig
) -> tf.Tensor:
    """Puts the classifier's weights in place of none, and of a borrowing style's."""
    least = tf.minimum(least, tf.reduce_max(inferred, axis=1, keepdims=True))
    inferred = tf.where(inferred < least, 0.0, inferred)
    inferred /= tf.reduce_sum(inferred, axis=1, keepdims=True)
    borrows = [style in config.borrowing for style in config.styles]
    lent = tf.reduce_sum(tf.where(borrows, given, 0.0), axis=1, keepdims=True)
    own = tf.where(borrows, 0.0, given) + lent * inferred
    return tf.where(tf.reduce_sum(given, axis=1, keepdims=True) > 0, own, inferred)


def length_penalty(given: tf.Tensor, mixed: tf.Tensor, penalties: tf.Tensor) -> tf.Tensor:
    """Mixes the styles' penalties, `[batch]`. One below 0 stands for that of the `mixture`."""
    has_own = tf.reduce_any(given > 0, axis=1) & ~tf.reduce_any((given > 0) & (penalties < 0), 1)
    return tf.linalg.matvec(tf.where(has_own[:, None], given, mixed), penalties)


def rivals(encoded: Encoded, config: ModelConfig) -> tf.Tensor:
    """Mixes evenly the likeliest of the first styles, so that adding one changes no other."""
    first = max(len(config.styles) - config.added_styles, 1)
    likeliest = tf.math.top_k(encoded.style_logits[:, :first], min(first, _RIVALS)).indices
    return tf.reduce_mean(tf.one_hot(likeliest, len(config.styles)), axis=1)


def cases(given: tf.Tensor, mixed: tf.Tensor, config: ModelConfig) -> tf.Tensor:
    """Gives the case that has most of each row's weight, or "" if none has. `[batch]`."""
    own = {style: case for style, case in config.borrowing.items() if case == TITLE} | config.cases

    def share(weights: tf.Tensor, wanted: list[bool]) -> tf.Tensor:
        return tf.reduce_sum(tf.where(wanted, weights, 0.0), axis=1)

    # A style that borrows the mixture's words takes its case too, unless it has one.
    has_own = share(given, [style in own for style in config.styles]) > 0.5
    weights = tf.where(has_own[:, None], given, mixed)
    is_title = share(weights, [own.get(style) == TITLE for style in config.styles]) > 0.5
    has_case = share(weights, [style in own for style in config.styles]) > 0.5
    return tf.where(is_title, TITLE, tf.where(has_case, SENTENCE, ""))
