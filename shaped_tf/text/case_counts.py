"""Counting how running text capitalises its words, which is what tells a name from other words."""

import collections
import re
from collections.abc import Callable, Iterable

_CAPITAL_EXPECTED = re.compile(r"[.!?:]\s+")


def count(
    texts: Iterable[str], words: Callable[[str], list[str]]
) -> tuple[collections.Counter[str], collections.Counter[str]]:
    """Counts the `words` in lower case, and those with a capital that nothing calls for."""
    lower: collections.Counter[str] = collections.Counter()
    capital: collections.Counter[str] = collections.Counter()
    for text in texts:
        for stretch in _CAPITAL_EXPECTED.split(text):
            for word in words(stretch)[1:]:
                (lower if word == word.lower() else capital)[word.lower()] += 1
    return lower, capital
