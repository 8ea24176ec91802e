"""Taking HTML and WordPress shortcodes out of text, in the graph."""

import tensorflow as tf

from shaped_tf.text.english import any_of

BREAK = "\n"
"""Stands where a block, such as a paragraph or a heading, starts or ends."""

_REST_OF_TAG = r"""(?:=\s*"[^"<]*"|=\s*'[^'<]*'|[^<>])*>"""
_UNSEEN = ("script", "style", "title", "template", "noscript")
_ASIDE = "(?:figcaption|caption|nav)"
_STRUCK = ("del", "s", "strike")
_OPENED, _SHUT = "\x01", "\x02"
_AFTER_ASIDE = r"<(?:p|article|main|h\d)\b|</(?:figure|table|header)>"
_LINKS = r"(?: ?(?:<a [^<>]*>[^<>]*</a>|</?(?:ul|ol|li)\b[^<>]*>|\|))*"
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
    (rf"[\t-\r {_OPENED}{_SHUT}]+", " "),
    (r"<!\[CDATA\[|\]\]>", ""),
    (f"(?i){_HIDDEN}", BREAK),
    # An aside that is never closed ends where the story starts, or else after its links.
    (rf"(?i)<{_ASIDE}(?: [^<>]*[^<>/])? ?>", _OPENED),
    (rf"(?i)</{_ASIDE} ?>", _SHUT),
    *[(f"{_OPENED}[^{_OPENED}{_SHUT}]*{_SHUT}", BREAK)] * 2,
    (f"(?i){_OPENED}[^{_OPENED}]*?({_AFTER_ASIDE})", rf"{BREAK}\1"),
    (f"(?i){_OPENED}{_LINKS}|{_SHUT}", BREAK),
    *((rf"(?is)<{tag}(?: [^<>]*)?>.*?</{tag} ?>", "") for tag in _STRUCK),
    (r"(?i)<span [^<>]*line-through[^<>]*>[^<>]*</span>", ""),
    *((rf"(?s)\[{name}(?: [^\[\]]*)?\].*?\[/{name}\]", BREAK) for name in _MEDIA_SHORTCODES),
    (r"\[dropcap[^\[\]]*\]|\[/dropcap\]", ""),
    # Only its closing partner tells a bare [box] from [sic]. Each pass takes one level.
    *[(rf"\[{_NAME}\]([^\[\]]*)\[/{_NAME}\]", rf"{BREAK}\1{BREAK}")] * 3,
    (_SHORTCODE, BREAK),
    (rf"(?i)</?{any_of(_INLINE)}(?:>|[ /]{_REST_OF_TAG})", ""),
    (rf"<[a-zA-Z/!?]{_REST_OF_TAG}", BREAK),
    (r"(?i)<(?:/?[a-z]+\d?|[a-z]+\d? [\w-]+=[^<>]*)$", ""),  # A feed has cut it short.
)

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


_CLOSED = any_of((*_INLINE, *_STRUCK, "p", "div", "li", "ul", "ol", r"h\d", "td", "blockquote"))
HAS_MARKUP = (
    rf"{PAGE}|.*(?:</{_CLOSED}>|<br ?/?>|<!--.*-->|<(?:a href|img [^<>]*src)=[\"']"
    r"|[.!?] ?<p>|\[/[a-z_]+\]).*"
)
"""That, or one with a tag that is in use, and not only mentioned."""
MAY_HAVE_MARKUP = rf"(?s).*(?:<[a-zA-Z/!?]|\]\]>|{_SHORTCODE}|\[dropcap).*"
_HAS_BLOCKS = r"(?is).*<(?:p|div)\b.*"
_ESCAPED = rf"(?is)[^<]*&lt;/{_CLOSED}&gt;[^<]*"
_INLINE_IMAGE = r"(?is)\bdata:[\w/+.-]+;base64,[\w+/=%]*(?:\s+[\w+/=]{40,})*|<svg\b.*?</svg>"


def without_inline_images(texts: tf.Tensor) -> tf.Tensor:
    """Takes out the data of pictures, which may be longer than all that is read of a text."""
    return tf.strings.regex_replace(texts, _INLINE_IMAGE, "")


def unescaped(texts: tf.Tensor) -> tf.Tensor:
    """Restores the tags of `[batch]` texts that a feed has escaped whole."""
    restored = tf.strings.regex_replace(texts, r"&lt;(/?[a-zA-Z][^<>]*?)&gt;", r"<\1>")
    return tf.where(tf.strings.regex_full_match(texts, _ESCAPED), restored, texts)


def with_paragraphs(texts: tf.Tensor) -> tf.Tensor:
    """Makes a blank line a break, as WordPress does, in texts with no blocks of their own."""
    broken = tf.strings.regex_replace(texts, r"\n\s*\n", "<br>")
    return tf.where(tf.strings.regex_full_match(texts, _HAS_BLOCKS), texts, broken)


def strip(texts: tf.Tensor) -> tf.Tensor:
    """Gives what a reader of each page would see, but for entities. A `<` that opens no tag stays.

    The `[batch]` texts are valid UTF-8. Their own line ends become spaces.
    """
    for pattern, replacement in _STEPS:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts
