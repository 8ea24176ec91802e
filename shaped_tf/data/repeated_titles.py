"""Cutting a title out of the text that repeats it, which would teach a model only to copy."""

import re

from shaped_tf.records.record import Record
from shaped_tf.text import english

_HEAD = 2000  # Characters. A title is looked for among these.
_LEAST_WORDS = 3
_LEAST_UNMARKED_WORDS = 5
_WORD = re.compile(r"\w+")
_OPENS = re.compile(r"(?:^|\n)[^\w\n]*\Z")
_CLOSES = re.compile(r"[^\w\s]*(?:\s*\n|\s*\Z)|[^\w\s]*[.!?:]\S* | ?[\u2013\u2014|] ?| -+ ")
_GOES_ON = re.compile(rf"(?i) (?:\w+day|{english.any_of(english.MONTHS)})\b")


def cut(text: str, title: str) -> str:
    """Removes the title where it opens a line of the text, and is not the start of a sentence.

    Case and punctuation do not count.
    """
    wanted, head = _WORD.findall(title.lower()), text[:_HEAD]
    lowered = head.lower()
    if len(wanted) < _LEAST_WORDS or not all(word in lowered for word in wanted):
        return text
    found = list(_WORD.finditer(head))
    words = [word[0].lower() for word in found]
    for first in range(len(words)):
        if words[first : first + len(wanted)] != wanted:
            continue
        start, end = found[first].start(), found[first + len(wanted) - 1].end()
        opening = _OPENS.search(head[:start])
        rest = _after(text[end:], text[start:end] in title, len(wanted))
        if opening and rest is not None:
            return f"{text[: opening.start()]}\n{rest}".strip()
    return text


def without(record: Record) -> Record:
    """Cuts a record's title out of its source."""
    return record.rewritten(cut(record.text, record.target), record.target)


def _after(rest: str, is_exact: bool, words: int) -> str | None:
    """Gives what follows a title's last word, or None if the sentence goes on."""
    if closing := _CLOSES.match(rest):
        story = rest[closing.end() :]
        return None if story[:1].islower() and "\n" not in closing[0] else story
    # A text that has lost its line ends has only a capital to show where the story starts.
    starts_story = rest[:1] == " " and rest[1:2].isupper() and not _GOES_ON.match(rest)
    return rest[1:] if starts_story and is_exact and words >= _LEAST_UNMARKED_WORDS else None
