"""Graph functions that clean text and cut it into segments of one case each."""

import tensorflow as tf
import tensorflow_text as tf_text

# U+0130 lower-cases to two characters, so it stands alone and leaves its word intact.
_UPPER = r"[^\P{Lu}\x{130}]"
_SEGMENT = (
    r" ?(?:['\x{2019}](?:s|t|re|ve|ll|d|m)\b"
    rf"|{_UPPER}{{2,}}"
    rf"|{_UPPER}?[\p{{Ll}}\p{{Lo}}\p{{Lm}}\p{{M}}]+"
    r"|\p{N}+|(?s:.))"
)
_BREAK_HINTS = r"[\x{AD}\x{200B}\x{2060}]"  # Soft hyphen, zero-width space and word joiner.


def valid_utf8(texts: tf.Tensor) -> tf.Tensor:
    """Drops the bytes that are not UTF-8."""
    return tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore")


def single_spaced(texts: tf.Tensor) -> tf.Tensor:
    """Turns each run of white space and control characters into one space, and trims the ends."""
    return tf.strings.strip(tf.strings.regex_replace(texts, r"[\p{Z}\p{Cc}\x{FEFF}]+", " "))


def clean(texts: tf.Tensor) -> tf.Tensor:
    """Gives `[batch]` texts as the model sees them.

    That is valid UTF-8 with composed accents, single spaces, and no hints for breaking lines.
    """
    visible = tf.strings.regex_replace(valid_utf8(texts), _BREAK_HINTS, "")
    # Composing takes a time that grows as the square of a run of marks. No language has 30.
    visible = tf.strings.regex_replace(visible, r"(\pM{30})\pM+", r"\1")
    return single_spaced(tf_text.normalize_utf8(visible, "NFC"))


def split(texts: tf.Tensor) -> tf.RaggedTensor:
    """Cuts `[batch]` texts into words, numbers and marks, each with the space before it.

    "an iPhone 15!" gives " an", " i", "Phone", " 15", "!". Joined, the segments are the text with
    one space in front.
    """
    spaced = tf.where(texts == "", texts, " " + texts)
    # Marking with a byte that UTF-8 never holds is eight times faster than `tf_text.regex_split`,
    # which also stops at a NUL.
    marked = tf.strings.regex_replace(spaced, _SEGMENT, b"\xff\\0")
    parts = tf.raw_ops.StringSplit(input=marked, delimiter=b"\xff", skip_empty=True)
    return tf.RaggedTensor.from_value_rowids(
        parts.values, parts.indices[:, 0], parts.shape[0], validate=False
    )


def fold(segments: tf.Tensor) -> tf.Tensor:
    """Takes the leading space and the case off segments."""
    return tf.strings.lower(tf.strings.regex_replace(segments, "^ ", ""), encoding="utf-8")
