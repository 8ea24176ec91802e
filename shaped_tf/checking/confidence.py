"""The probability that a headline is supported by its text and well formed, in the graph."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.checking import attribution, lacking, order
from shaped_tf.decoding.lexicon import WordSet
from shaped_tf.text import segments, stems, values
from shaped_tf.text.values import Units

LONGEST_TEXT = 2**16
"""The bytes of a text that are read to check a headline that was written elsewhere."""
_LONGEST_HEADLINE = 1024  # Bytes.

# A logistic model. Each weight is what one occurrence takes off the log-odds.
_BIAS = 2.8
_LEAST_LOG_ODDS = -15.0  # A confidence of 0 is kept for where there is nothing to judge.
_FAULTS = {
    **{"facts": 3.0, "words": 1.3, "negations": 3.0, "hedges": 1.5, "broken": 2.0},
    "unattributed": 1.0,
}
_DOUBT = 1.5
_PRETRAINED_DOUBT = 0.5  # A model that knows the language goes wrong less often where it jumps.
_RISKS = {
    **{"skips": 0.9, "leaps": 1.8, "reversals": 1.5, "torn": 0.4, "relinked": 1.3},
    **{"restarts": 1.0, "late_start": 0.7, "cut": 0.8, "verbless": 1.3, "repeats": 1.0},
}
"""These count in step with the model's doubt: its surprise for each word, up to 1 nat.

So a style's template, which reorders every text in the same way, is no risk.
"""


class Evidence(NamedTuple):
    """What some texts say.

    Attributes:
        texts: `[batch]`, clean.
        offered: Their `lexicon.of_texts`.
        ordinary: The words that a capital does not make a name.
    """

    texts: tf.Tensor
    offered: WordSet
    ordinary: WordSet


def judge(
    evidence: Evidence, headlines: tf.Tensor, log_prob: tf.Tensor, pretrained: bool = False
) -> dict[str, tf.Tensor]:
    """Judges `[batch, count]` headlines, given the model's log-probability of each.

    Returns:
        `confidence`, `[batch, count]`, and `unsupported`, `[batch, count, any]` padded with "".
    """
    shape = tf.shape(headlines)
    rows = tf.range(tf.size(headlines)) // shape[1]
    flat = segments.clean(tf.strings.substr(tf.reshape(headlines, [-1]), 0, _LONGEST_HEADLINE))
    count = tf.size(flat)
    added = lacking.find(*evidence, flat, rows)
    departures, asserted = order.compare(evidence.texts, flat, rows)
    signs = departures._asdict()
    signs["unattributed"] = attribution.is_dropped(evidence.texts, flat, rows)
    for name, units in added._asdict().items():
        signs[name] = units.tally(tf.ones_like(units.rows), count)

    words = stems.bare_words(flat)
    length = words.tally(tf.ones_like(words.rows), count)
    surprise = -tf.reshape(log_prob, [-1]) / tf.maximum(length, 1)
    doubt = tf.clip_by_value(surprise * (_PRETRAINED_DOUBT if pretrained else 1), 0, 1)
    faults = tf.add_n([weight * signs[name] for name, weight in _FAULTS.items()])
    risks = tf.add_n([weight * signs[name] for name, weight in _RISKS.items()])
    confidence = tf.sigmoid(tf.maximum(_BIAS - faults - doubt * (_DOUBT + risks), _LEAST_LOG_ODDS))
    is_judged = (length > 0) & tf.gather(stems.has_content(evidence.texts), rows)
    listed = _listed(Units.joined(*added, asserted), count)
    return {
        "confidence": tf.reshape(tf.where(is_judged, confidence, 0.0), shape),
        "unsupported": tf.reshape(listed, tf.concat([shape, tf.shape(listed)[1:]], 0)),
    }


def _listed(units: Units, count: tf.Tensor) -> tf.Tensor:
    """Lays units out by row, each once, in at least one column."""
    keys = tf.unique(tf.strings.as_string(units.rows) + " " + values.fold(units.strings))
    firsts = tf.math.unsorted_segment_min(tf.range(tf.size(keys.idx)), keys.idx, tf.size(keys.y))
    places = tf.gather(
        firsts, tf.math.top_k(-tf.gather(units.rows, firsts), tf.size(firsts)).indices
    )
    listed = stems.by_row(tf.gather(units.strings, places), tf.gather(units.rows, places), count)
    return tf.pad(listed, [[0, 0], [0, tf.maximum(1 - tf.shape(listed)[1], 0)]])
