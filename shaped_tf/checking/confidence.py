"""The probability that a headline is supported by its text and well formed, in the graph."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.checking import lacking, order
from shaped_tf.decoding.lexicon import WordSet
from shaped_tf.text import segments, stems, values
from shaped_tf.text.values import Units

LONGEST_TEXT = 2**16
"""The bytes of a text that are read to check a headline that was written elsewhere."""
_LONGEST_HEADLINE = 1024  # Bytes.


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


def signs(evidence, headlines, rows):
    count = tf.size(headlines)
    added = lacking.find(*evidence, headlines, rows)
    departures, asserted = order.compare(evidence.texts, headlines, rows)
    found = departures._asdict()
    for name, units in added._asdict().items():
        found[name] = units.tally(tf.ones_like(units.rows), count)
    return found, Units.joined(*added, asserted)


def judge(evidence: Evidence, headlines: tf.Tensor, log_prob: tf.Tensor) -> dict[str, tf.Tensor]:
    """Judges `[batch, count]` headlines, given the model's log-probability of each.

    Returns:
        `confidence`, `[batch, count]`, and `unsupported`, `[batch, count, any]` padded with "".
    """
    shape = tf.shape(headlines)
    rows = tf.range(tf.size(headlines)) // shape[1]
    flat = segments.clean(tf.strings.substr(tf.reshape(headlines, [-1]), 0, _LONGEST_HEADLINE))
    found, unsupported = signs(evidence, flat, rows)
    confidence = tf.sigmoid(2 - tf.add_n(list(found.values())))
    listed = _listed(unsupported, tf.size(flat))
    return {
        "confidence": tf.reshape(tf.where(flat == "", 0.0, confidence), shape),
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
