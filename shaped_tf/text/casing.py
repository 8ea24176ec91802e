"""Title Case, in the graph."""

import tensorflow as tf

from shaped_tf.text import english
from shaped_tf.text.structure import previous
from shaped_tf.text.values import Units

_PLAIN = r"([(\['\"]*)(\p{Ll})(\p{Ll}*(?:'\p{Ll}+)?\PL*)"


def title_case(texts: tf.Tensor) -> tf.Tensor:
    """Capitalises the plain words of clean texts, apart from the minor ones inside a phrase."""
    flat = tf.reshape(texts, [-1])
    words = Units.split(tf.strings.regex_replace(flat, "[ -]", "\\0\x01"), "\x01")
    opens = (previous(words.rows + 1) != words.rows + 1) | previous(words.matches(".*: "))
    is_minor = words.matches(f"{english.any_of(english.MINOR)}[ -]") & ~opens
    marks, first, rest = (words.replaced(f"^{_PLAIN}$", rf"\{part}").strings for part in "123")
    raised = marks + tf.strings.upper(first, "utf-8") + rest
    cased = tf.where(words.matches(_PLAIN) & ~is_minor, raised, words.strings)
    joined = tf.strings.unsorted_segment_join(cased, words.rows, tf.size(flat))
    return tf.reshape(joined, tf.shape(texts))
