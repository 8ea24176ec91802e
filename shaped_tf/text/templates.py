"""Measuring how far a style's titles follow a template."""

import collections
import re
from collections.abc import Sequence

from shaped_tf.text import english

_COMMON_SHARE, _COMMON_COUNT = 0.1, 4
_FUNCTION_WORDS = frozenset(english.FUNCTION)


def shared_share(titles: Sequence[str], texts: Sequence[str] = ()) -> float:
    """Gives the share of the titles that is words and marks which many of them have.

    Given their texts, a name that is copied from one does not count. A press office has its own
    name in every title, however free the rest is.
    """
    counts, total = collections.Counter[str](), 0
    for title, text in zip(titles, texts or [""] * len(titles), strict=True):
        parts = set(re.findall(r"[^\W\d]+|(?<= )[^\w\s]+(?= )|:", title.lower()))
        names = {word.lower() for word in re.findall(r"\w+", text) if word[0].isupper()}
        counts.update(parts - names - _FUNCTION_WORDS)
        total += len(parts)
    least = max(_COMMON_SHARE * len(titles), _COMMON_COUNT)
    return sum(count for count in counts.values() if count >= least) / max(total, 1)
