"""Taking HTML and WordPress shortcodes out of text, in the graph."""

import html
import html.entities

import tensorflow as tf

from shaped_tf.reading.table import Table
from shaped_tf.text.english import any_of
from shaped_tf.text.values import Units

BREAK = "\n"
"""Stands where a block, such as a paragraph or a heading, starts or ends."""

_REST_OF_TAG = r"""(?:=\s*"[^"<]*"|=\s*'[^'<]*'|[^<>])*>"""
_UNSEEN = ("script", "style", "title", "template", "noscript", "figcaption", "caption", "nav")
_INLINE = (
    *("a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark"),
    *("q", "s", "small", "span", "strong", "sub", "sup", "time", "u", "wbr"),
)
_PICTURE = r"[\w-]*(?:image|img|photo|media|figure|video|wp|element|gallery)[_-]*"
_CAPTION_CLASS = (
    rf"""class=["']?(?:[^<>"']* )?(?:{_PICTURE})?(?:caption|credit)(?:[_-]+text)?["' ]"""
)
_CAPTION_HOLDERS = ("p", "span", "small", "em", "cite", "dd")
_MEDIA_SHORTCODES = ("caption", "wp_caption", "embed", "vc_raw_html", "vc_raw_js")
# Each runs to the end of the text if it is never closed, which keeps the search linear.
_HIDDEN = any_of(
    [
        r"<!--.*?(?:-->|$)",
        *(rf"<{tag}(?: [^<>]*[^<>/])? ?>.*?(?:</{tag} ?>|$)" for tag in _UNSEEN),
        *(rf"<{tag} [^<>]*{_CAPTION_CLASS}.*?(?:</?{tag}\b[^<>]*>|$)" for tag in _CAPTION_HOLDERS),
        rf"<div [^<>]*{_CAPTION_CLASS}.*?(?:</div ?>|$)",
    ]
)
_NAME = r"[a-z][\w-]*"
_SHORTCODE = any_of(
    [
        rf"\[/{_NAME}\]",
        rf"\[{_NAME} [^\[\]=]*=[^\[\]]*\]",
        rf"\[{_NAME}(?: ?/|_\w+(?: [^\[\]]*)?)\]",
        r"\[(?:gallery|audio|video|playlist|toc|more|ads?)\]",
    ]
)
_STEPS = (
    (r"[\t-\r ]+", " "),
    (r"<!\[CDATA\[|\]\]>", ""),
    (f"(?i){_HIDDEN}", BREAK),
    *((rf"(?s)\[{name}(?: [^\[\]]*)?\].*?\[/{name}\]", BREAK) for name in _MEDIA_SHORTCODES),
    (r"\[dropcap[^\[\]]*\]|\[/dropcap\]", ""),
    # Only its closing partner tells a bare [box] from [sic]. Each pass takes one level.
    *[(rf"\[{_NAME}\]([^\[\]]*)\[/{_NAME}\]", rf"{BREAK}\1{BREAK}")] * 3,
    (_SHORTCODE, BREAK),
    (rf"(?i)</?{any_of(_INLINE)}(?:>|[ /]{_REST_OF_TAG})", ""),
    (rf"<[a-zA-Z/!?]{_REST_OF_TAG}", BREAK),
    (r"&amp;(#?\w+;)", r"&\1"),  # Feeds escape twice.
)
_ENTITY = r"&#?\w+;"
_DECIMAL, _HEXADECIMAL = r"&#\d{1,7};", r"&#[xX][0-9a-fA-F]{1,6};"
_DIGITS = 7

SIGN = (
    r"</(?:p|div|li|h\d|b|i|em|strong|span|td|figure)>|<br ?/?>|<p>|<!-- wp:"
    r"|&(?:#\d+|#x[0-9a-f]+|amp|nbsp|quot|[lr][sd]quo|[mn]dash|hellip|\wacute|\wuml);|\[/[a-z_]+\]"
)
"""What shows that a text is marked up, and does not only mention a tag. Case is ignored."""
PAGE = (
    r"(?is)\s*(?:<(?:html|body|article|section|div|p|h\d|figure)\b|<!|\[(?:caption|vc_)).*"
    r"|.*</p>\s*(?:<.*)?"
)
"""A text that is plainly a page, though the model was trained on none."""


class Stripper:
    """Gives the text that a reader of a page would see. A `<` that opens no tag stays."""

    def __init__(self) -> None:
        named = {f"&{name}": text for name, text in html.entities.html5.items() if ";" in name}
        # Browsers read these numbers as Windows-1252.
        numbered = [form % code for code in range(128, 160) for form in ("&#%d;", "&#x%x;")]
        self._entities = Table(named | {entity: html.unescape(entity) for entity in numbered}, "")
        self._digits = Table({f"{value:x}": float(value) for value in range(16)}, 0.0)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """Strips `[batch]` texts of valid UTF-8. Their own line ends become spaces."""
        for pattern, replacement in _STEPS:
            texts = tf.strings.regex_replace(texts, pattern, replacement)
        parts = Units.split(tf.strings.regex_replace(texts, _ENTITY, b"\xff\\0\xff"), b"\xff")
        decoded = self._entities(parts.strings)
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
