"""Decoding HTML's entities in the graph, and characters that another program has garbled."""

import html
import html.entities

import tensorflow as tf

from shaped_tf.text.reading.lookup import Table
from shaped_tf.text.values import Units

_ENTITY = r"&#?\w+;"
_DECIMAL, _HEXADECIMAL = r"&#\d{1,7};", r"&#[xX][0-9a-fA-F]{1,6};"
_DIGITS = 7

_GARBLED = {
    html.unescape("".join(f"&#{byte};" for byte in chr(code).encode())): chr(code)
    for code in (*range(0xA0, 0x180), *range(0x2010, 0x2030), 0x20AC, 0x2122)
}
"""Latin letters and marks as they look once their UTF-8 has been shown as Windows-1252."""
_TRAILING = f"[{''.join(sorted({garbled[-1] for garbled in _GARBLED}))}]"
_GARBLED_CHARACTER = f"[ÂÃÄÅ]{_TRAILING}|â{_TRAILING}{{2}}"
_IS_GARBLED = f"(?s).*(?:â€{_TRAILING}|Â[\xa0-¿]|[a-z]Ã{_TRAILING}|Ã{_TRAILING}[a-z]).*"


class Decoder:
    """Gives the characters that were meant. Make it outside any graph."""

    def __init__(self) -> None:
        named = {f"&{name}": text for name, text in html.entities.html5.items() if ";" in name}
        # Browsers read these numbers as Windows-1252.
        numbered = [form % code for code in range(128, 160) for form in ("&#%d;", "&#x%x;")]
        named |= {entity: html.unescape(entity) for entity in numbered}
        self._meanings = Table(named | _GARBLED, "")
        self._digits = Table({f"{value:x}": float(value) for value in range(16)}, 0.0)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """Maps `[batch]` texts of valid UTF-8."""
        texts = tf.strings.regex_replace(texts, r"&amp;(#?\w+;)", r"&\1")  # Feeds escape twice.
        marked = tf.where(
            tf.strings.regex_full_match(texts, _IS_GARBLED),
            tf.strings.regex_replace(texts, f"{_ENTITY}|{_GARBLED_CHARACTER}", b"\xff\\0\xff"),
            tf.strings.regex_replace(texts, _ENTITY, b"\xff\\0\xff"),
        )
        parts = Units.split(marked, b"\xff")
        decoded = self._meanings(parts.strings)
        decoded = tf.where(decoded == "", self._numbered(parts), decoded)
        return tf.strings.unsorted_segment_join(decoded, parts.rows, tf.size(texts))

    def _numbered(self, parts: Units) -> tf.Tensor:
        """Decodes the parts that are numbered entities, and leaves the others."""
        places = tf.where(parts.matches(f"{_DECIMAL}|{_HEXADECIMAL}"))
        entities = tf.strings.lower(tf.gather_nd(parts.strings, places))
        base = tf.where(tf.strings.regex_full_match(entities, _HEXADECIMAL), 16, 10)
        padded = "0" * _DIGITS + tf.strings.regex_replace(entities, "[&#x;]", "")
        code = tf.zeros_like(base)
        for place in range(-_DIGITS, 0):
            code = code * base + tf.cast(
                self._digits(tf.strings.substr(padded, place, 1)), tf.int32
            )
        characters = tf.raw_ops.UnicodeEncode(
            input_values=code, input_splits=tf.range(tf.size(code) + 1), output_encoding="UTF-8"
        )
        return tf.tensor_scatter_nd_update(parts.strings, places, characters)
