"""Judging headlines for an export of format 1, whose graph cannot and which stores no wording."""

import tensorflow as tf

from shaped_tf.checking import confidence
from shaped_tf.decoding import lexicon
from shaped_tf.text import values
from shaped_tf.text.values import Units


def is_format_1(functions: object) -> bool:
    """Tells whether an `Inference` was loaded from such an export."""
    return not hasattr(functions, "check")


@tf.function(
    input_signature=[
        tf.TensorSpec([None], tf.string),
        tf.TensorSpec([None, None], tf.string),
        tf.TensorSpec([None, None], tf.float32),
    ],
    autograph=False,
)
def judge(text: tf.Tensor, headlines: tf.Tensor, log_prob: tf.Tensor) -> dict[str, tf.Tensor]:
    """Does what `confidence.judge` does, with no fixed wording and any capital making a name."""
    read = values.first_bytes(text, confidence.LONGEST_TEXT)
    fixed = Units(tf.zeros([0], tf.string), tf.zeros([0], tf.int64))
    with tf.init_scope():
        fillers = lexicon.of_fillers()
    evidence = confidence.Evidence(read, lexicon.of_texts(read, fixed), fillers)
    return confidence.judge(evidence, headlines, log_prob)
