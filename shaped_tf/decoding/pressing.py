"""Pressing a style: favouring what it writes more readily than other styles do.

A lead gives away its publisher, so a model mostly writes in that one's manner, whichever style is
asked for. The lead has the same say in every style, and so it cancels out of their ratio.
"""

import tensorflow as tf

from shaped_tf.decoding import search

_MOST_CONTRAST = 3.0  # In log-probability.
_PLAUSIBLE = 0.2  # Of the likeliest token's probability. Below it, the ratio is noise.


def apply(
    distribution: search.Distribution, pieces: tf.Tensor, rules: search.Constraints
) -> tuple[tf.Tensor, tf.Tensor]:
    """Gives the log-probability of each form of some pieces, and what pressing adds to its rank.

    It sways case, fillers, marks and where to end. It never sways the choice of a telling word,
    which would change what the headline says.
    """
    if rules.pressing is None or rules.grounding is None:
        log_probs = search.log(distribution.token_probs(pieces))
        return log_probs, tf.zeros_like(log_probs)
    probs, rivals = distribution.contrast(pieces)
    log_probs = search.log(probs)
    own, theirs = (search.log(tf.reduce_sum(p, axis=3, keepdims=True)) for p in (probs, rivals))
    is_telling = tf.gather(rules.grounding.tables.is_telling, pieces[..., None] * rules.forms)
    ratio = log_probs - search.log(rivals) - tf.where(is_telling, own - theirs, 0.0)
    ratio = tf.clip_by_value(ratio, -_MOST_CONTRAST, _MOST_CONTRAST)
    lean = rules.pressing[:, None, None, None] * ratio
    is_plausible = probs >= _PLAUSIBLE * tf.reduce_max(probs, [2, 3], keepdims=True)
    lean = tf.where(is_plausible, lean, tf.minimum(lean, 0.0))
    # The pieces keep their total, so that no step gains or loses by itself.
    before, after = (tf.reduce_sum(p, [2, 3], keepdims=True) for p in (probs, probs * tf.exp(lean)))
    return log_probs, lean + (search.log(before) - search.log(after))
