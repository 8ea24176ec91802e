"""How a language changes the endings of words between a text and its headline."""

import collections
import itertools
import re
from collections.abc import Iterable, Sequence

from shaped_tf.text import english

SHORTEST_STEM = 3

_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH_SHARE = 0.15  # English function words are some 35% of English, and 5% of Polish.
_LEARNED_STEM = 4
_LONGEST_ENDING = 3
_LEAST_COUNT = 3
_LEAST_SHARE = 1 / 2000  # Of the pairs.
_MOST_SWAPS = 400


def swaps(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Lists the endings of texts' words, each with one that headlines often put in its place.

    English gets none: its few are built in, and others would turn Austria into Austrian.
    """
    split = [(_WORD.findall(text.lower()), _WORD.findall(title.lower())) for text, title in pairs]
    if _is_english(word for text, _ in split for word in text):
        return []
    counts = collections.Counter(swap for pair in split for swap in _swapped(*pair))
    least = max(_LEAST_COUNT, _LEAST_SHARE * len(pairs))
    return sorted(swap for swap, count in counts.most_common(_MOST_SWAPS) if count >= least)


def _is_english(words: Iterable[str]) -> bool:
    counts = collections.Counter(words)
    return sum(counts[word] for word in english.FUNCTION) >= _ENGLISH_SHARE * counts.total()


def _swapped(text: list[str], headline: list[str]) -> Iterable[tuple[str, str]]:
    by_start = {word[:_LEARNED_STEM]: word for word in text if len(word) >= _LEARNED_STEM}
    for word in sorted(set(headline) - set(text)):
        if original := by_start.get(word[:_LEARNED_STEM]):
            stem = sum(itertools.takewhile(bool, map(str.__eq__, word, original)))
            if max(len(word), len(original)) - stem <= _LONGEST_ENDING:
                yield original[stem:], word[stem:]
