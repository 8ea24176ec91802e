"""The preprocessing of Gigaword in Rush, Chopra and Weston (2015), which the paper follows."""

import functools
import re
from collections.abc import Callable

from shaped_tf.records.formats import gigaword
from shaped_tf.records.record import Record
from shaped_tf.text.reading import strings

# These match inside words too, as they did for Rush et al., so "ap" drops a title with "japan".
_WIRE_MARK = re.compile(
    r"adds|adv##|ap|attention|background|byline|corrects|dateline|djlfx|edits|embargo|gmt|grafs"
    r"|incorporates|inserts|ny###|overline|quotes|recaps|recasts|repetition|retransmitting"
    r"|thruout|undated|update|urgent|writethru|\?|-[lr]rb-| (?:i|:|-|by) "
)
_TITLE_PUNCTUATION = {*"\"'`!=,?.-", "''", "``", "--", "\\/"}
_ESCAPES = {bracket: name for name, bracket in gigaword.BRACKETS.items()}
_DIGIT = re.compile(r"\d")


def preprocess(record: Record) -> tuple[Record, str]:
    """Gives the pair as Rush et al. wrote it, and why they would not train on it, if so."""
    tokenized = isinstance(record.fields, gigaword.Document) and record.fields.tokenized
    lead, title = _words(record.source, tokenized), _words(record.target, tokenized)
    target = " ".join(word for word in title if word not in _TITLE_PUNCTUATION)
    return record.rewritten(" ".join(lead), target), _fault(lead, title)


@functools.cache
def _tokenizer() -> Callable[[str], list[str]]:
    from nltk import tokenize  # Slow to import, and Annotated Gigaword does without it.

    return tokenize.TreebankWordTokenizer().tokenize


def _words(text: str, tokenized: bool) -> list[str]:
    # The tokenizer splits off a full stop only at the end of its input.
    words = text.split() if tokenized else _tokenizer()(strings.lead(text, 1))
    if "." in words:
        words = words[: words.index(".") + 1]
    return _DIGIT.sub("#", " ".join(_ESCAPES.get(word, word) for word in words)).lower().split()


def _fault(lead: list[str], title: list[str]) -> str:
    if "." not in lead:
        return "lead with no full stop"
    if _WIRE_MARK.search(" ".join(title)):
        return "wire-service mark in the title"
    if not (11 <= len(lead) <= 99 and 4 <= len(title) <= 49):
        return "lead or title too short or too long"
    if not any(len(word) > 3 for word in set(lead).intersection(title)):
        return "no word shared by lead and title"
    return ""
