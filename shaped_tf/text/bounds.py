"""Keeping the sense of a version's bound: "before 3.2" leaves 3.2 out, and "up to 3.2" does not."""

import tensorflow as tf

_EXCLUSIVE = r"(?is).*(?:\b(?:before|prior to|earlier than|below)|<) ?(?:versions? )?v?\d.*"
_INCLUSIVE = r"(?is).*(?:\b(?:through|up to|including|(?:and|or) (?:earlier|below|prior))\b|<=).*"


def corrected(headlines: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
    """Turns a template's `<=` into `<` where the text's bounds all leave their version out.

    Barring it in search would make the model drop the sign, and name the version that has the fix.

    Args:
        headlines: `[batch, count]`.
        texts: `[batch]`.
    """
    excludes, includes = (tf.strings.regex_full_match(texts, p) for p in (_EXCLUSIVE, _INCLUSIVE))
    strict = tf.strings.regex_replace(headlines, r"<=( ?v?\d)", r"<\1")
    return tf.where((excludes & ~includes)[:, None], strict, headlines)
