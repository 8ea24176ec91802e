"""Strengthening a style: favouring what it writes more readily than other styles do.

A lead gives away its publisher, so a model mostly writes in that one's manner, whichever style is
asked for. The lead has the same say in every style, and so it cancels out of their ratio.
"""

import tensorflow as tf

from shaped_tf.decoding.stepper import log

_MOST_CONTRAST = 3.0  # In log-probability.
_PLAUSIBLE = 0.2  # Of the likeliest token's probability. Below it, the ratio is noise.


def strengthened(
    probs: tf.Tensor, rivals: tf.Tensor, power: tf.Tensor, is_telling: tf.Tensor
) -> tf.Tensor:
    """Multiplies probabilities by a power of their ratio to those in other styles.

    It sways case, fillers, marks and where to end. It never sways the choice of a telling word,
    which would change what the headline says.

    Args:
        probs: `[lanes, beams, pieces, forms]`, as are the `rivals`.
        power: `[lanes]`.
        is_telling: `[lanes, beams, pieces, 1]`.
    """
    own, theirs = (log(tf.reduce_sum(p, axis=3, keepdims=True)) for p in (probs, rivals))
    ratio = log(probs) - log(rivals) - tf.where(is_telling, own - theirs, 0.0)
    lean = power[:, None, None, None] * tf.clip_by_value(ratio, -_MOST_CONTRAST, _MOST_CONTRAST)
    is_plausible = probs >= _PLAUSIBLE * tf.reduce_max(probs, [2, 3], keepdims=True)
    swayed = probs * tf.exp(tf.where(is_plausible, lean, tf.minimum(lean, 0.0)))
    # The pieces keep their total, so that no step gains or loses by itself.
    before, after = (tf.reduce_sum(p, [2, 3], keepdims=True) for p in (probs, swayed))
    return swayed * tf.math.divide_no_nan(before, after)
