"""Taking off what feeds put after a story, in the graph, and a last word that they cut short."""

import tensorflow as tf

from shaped_tf.text import english
from shaped_tf.text.english import any_of

_POST = "\x01"  # Clean text has no control characters.
_ELLIPSIS = r"(?:\.\.\.|\x{2026})"
_OMISSION = rf"[\[(]{_ELLIPSIS}[\])]"
_ARROW = r"[\x{bb}\x{203a}\x{2192}>]+"
_INVITATION = (
    r"(?:Continue [Rr]eading|Keep [Rr]eading|Read [Mm]ore|READ MORE|Read on"
    r"|(?:Read|View|See) (?:the )?(?i:full|rest of the) (?i:story|article|post)|Full story)"
)
_WHERE = rf"(?: here| (?:at|on)(?: [\w.]+){{1,4}}|: \S+| [^.\n]*{_ARROW})"
_SENTENCE_END = r"""[.!?\x{2026}\])]["'\x{2019}\x{201d}]?"""
_LAST_WORD = rf"(?:\s{any_of(english.LINKS)})*\s[^\s\p{{Lo}}]*[\p{{Ll}}\p{{Lu}}\pN]"
"""With the words that only lead up to it."""

_STEPS = (
    # A story may speak of a post too, so the footer starts at the last.
    (r"The post\b", _POST),
    (rf"\s?{_POST}[^{_POST}\n]* (?:appeared first|first appeared) on [^\n]*$", ""),
    (_POST, "The post"),
    (rf"(?:^|\n|({_SENTENCE_END}) ?)\[?{_INVITATION}{_WHERE}?[^\pL\pN]*$", r"\1"),
    (r"\s(?:\[\+\d+ chars\]|# ?# ?#|-30-|\((?:Additional r|R)eporting by [^()]*\)\.?)$", ""),
    (rf"([.!?]\S?)\s(?:{_OMISSION}|{_ELLIPSIS})$", r"\1"),
    (rf"{_LAST_WORD}(?: ?{_OMISSION}|{_ELLIPSIS})$", ""),
    (rf"\s(?:{_OMISSION}|{_ELLIPSIS})$", ""),
)


def remove(texts: tf.Tensor) -> tf.Tensor:
    """Maps `[batch]` texts that are clean but for their line ends."""
    for pattern, replacement in _STEPS:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts
