"""Someone's opinion, which a headline gives as its own."""

import tensorflow as tf

from shaped_tf.text import english, values

_OPINION = rf"(?i)(?:.* )?(?:{values.QUOTE}\pL|(?:should|must)\b).*"


def is_dropped(texts: tf.Tensor, headlines: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Gives 1 for a headline that quotes or demands with no speaker, where its text has one.

    Args:
        rows: The place of each of clean `[headlines]` among the clean `[batch]` texts.
    """
    matches, headlines = tf.strings.regex_full_match, values.plain_quotes(headlines)
    has_speaker = matches(headlines, rf"{english.REPORTS_SPEECH}|.*:.*")
    is_reported = tf.gather(matches(texts, english.REPORTS_SPEECH), rows)
    return tf.cast(matches(headlines, _OPINION) & is_reported & ~has_speaker, tf.float32)
