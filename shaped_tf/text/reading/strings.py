"""The graph's cleaning, for one Python string at a time. TensorFlow starts at the first call."""

import functools
from collections.abc import Callable
from typing import Any

from shaped_tf.common import runtime


def strip_html(text: str) -> str:
    """Gives the text that a reader of the page would see. A `<` that opens no tag stays."""
    if not any(character in text for character in "<&["):
        return text
    return str(_graphs()[0](text.encode(errors="ignore")).numpy().decode())


def lead(text: str, sentences: int) -> str:
    """Gives the first sentences of single-spaced text. Initials and titles end no sentence."""
    count = min(sentences, 2**31 - 1)
    return (
        str(_graphs()[1](text.encode(errors="ignore"), count).numpy().decode()) if count else text
    )


@functools.cache
def _graphs() -> tuple[Callable[..., Any], Callable[..., Any]]:
    runtime.start_tensorflow()
    import tensorflow as tf

    from shaped_tf.text.reading import sentences
    from shaped_tf.text.reading.reader import Reader, Reading

    reader = Reader(Reading(strip_html=True))
    text, count = tf.TensorSpec([], tf.string), tf.TensorSpec([], tf.int32)
    return (
        tf.function(lambda raw: reader.headline(raw[None])[0], [text], autograph=False),
        tf.function(lambda t, n: sentences.first(t[None], n)[0], [text, count], autograph=False),
    )
