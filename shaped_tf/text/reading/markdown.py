"""Taking Markdown out of text, in the graph. A mark that may be part of the text stays."""

import tensorflow as tf

SIGN = r"(?s).*(?:[*_`#>]|\][(\[]|~~|---|\+\+\+|===|(?:^|\n) *[-+] ).*"
"""A text that lacks all of these has no Markdown."""

_ADDRESS = r"\((?:[^()\s]|\([^()\s]*\))*(?: \"[^\"\n]*\")?\)"
_BEFORE = r"""(^|[\s(\["'\x{2018}\x{201c}\x{2014}])"""
_AFTER = r"""($|[\s.,;:!?)\]"'\x{2019}\x{201d}\x{2014}-])"""
_STEPS = (
    (r"(?s)^\W?\s*(?:---\s+[\w-]+:.*?\s---|\+\+\+\s+[\w-]+ ?=.*?\s\+\+\+)(?:\s|$)", ""),
    (r"(?m)^ *```[\w+-]*\n(?s:.*?)\n *``` *$", ""),
    # A heading goes, unless it is the last line, as in a text that has lost its line ends.
    (r"(?m)^ {0,3}#{1,6} [^\n]*\n(\s*[^\s#])", r"\1"),
    (r"(?m)^ {0,3}#{1,6} [^\n]*\n(\s*[^\s#])", r"\1"),
    (r"(?m)(?:^ {0,3}#{1,6}| #{2,6}) (?:Summary|Description|Overview|Impact|Details):? ", " "),
    (r"(?m)^ {0,3}#{1,6} ", ""),
    (r"(?m)^ *(?:[-=*_] ?){3,}$|^ *\[[^\]\n]+\]: \S+.*$", ""),
    (r"(?m)^ *(?:> )+|^ *[-+*] ", ""),
    (rf"!\[[^\[\]]*\]{_ADDRESS}", ""),
    (rf"(^|[^\w\]])\[([^\[\]]*)\](?:{_ADDRESS}|\[[\w -]*\])", r"\1\2"),
    (r"~~[^\s~](?:[^~]*[^\s~])?~~", ""),
    (r"(^|[^`])`([^`\s](?:[^`\n]*[^`\s])?)`", r"\1\2"),
    (rf"{_BEFORE}\*{{2,3}}([^*\s](?:[^*]*[^*\s])?)\*{{2,3}}", r"\1\2"),
    # Not __proto__ or __FILE__.
    (rf"{_BEFORE}__([^_\s]+(?:\s[^_\s]+)+|[A-Z][a-z][^_\s]*)__", r"\1\2"),
    # Twice, because one space may end a match and start the next.
    *[(rf"{_BEFORE}\*([^*\s.](?:[^*\n]*[^*\s])?)\*{_AFTER}", r"\1\2\3")] * 2,
    *[(rf"{_BEFORE}_([^_\s](?:[^_\n]*[^_\s])?)_{_AFTER}", r"\1\2\3")] * 2,
)


def strip(texts: tf.Tensor) -> tf.Tensor:
    """Maps `[batch]` texts of valid UTF-8, whose lines end at LF."""
    for pattern, replacement in _STEPS:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts
