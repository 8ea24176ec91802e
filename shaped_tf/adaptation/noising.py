"""Making up a text for each title, so that a style can be learned by rebuilding its titles.

A text must hold what its title says among other things, and give away nothing of how it says it.
"""

import collections
import random
import re
from collections.abc import Collection, Sequence

from shaped_tf.records.record import Record
from shaped_tf.text import english

_PAIRS = 2000
_HOUSE_SHARE = 0.05  # A word in so many titles is the house's own, which its texts may lack.

# The chances, at each word, of leaving it out or of putting something before it.
_DROP_HOUSE, _DROP_OTHER = 0.4, 0.05
_ARTICLE, _ASIDE = 0.2, 0.12
_ARTICLES = ("the", "the", "the", "a", "has", "is")
_JOINTS = ("after", "as", "and", "in", "to", "that", "which", "with", "for", "on")


class Noiser:
    """Turns the titles of one style into running text.

    Args:
        ordinary: The words, in lower case, that running text writes without a capital.
    """

    def __init__(self, titles: Sequence[str], ordinary: Collection[str], seed: int) -> None:
        self._ordinary, self._rng = {*ordinary, *english.FUNCTION}, random.Random(seed)
        self._titles = [words for title in titles if (words := self._running(title))]
        counts = collections.Counter(word.lower() for own in self._titles for word in set(own))
        self._house = {w for w, n in counts.items() if n >= max(_HOUSE_SHARE * len(titles), 3)}

    def pairs(self, records: Sequence[Record], count: int = _PAIRS) -> list[Record]:
        """Gives each title as many different texts as make up about `count` pairs."""
        repeats = max(round(count / len(records)), 1)
        return [Record(self._text(r.target), r.target, r.style) for r in [*records] * repeats]

    def _running(self, title: str) -> list[str]:
        """Takes away a title's own marks and capitals."""
        words = (word.strip(":;|!?") for word in title.split())
        plain = (word for word in words if re.search(r"\w", word))
        return [w.lower() if w.lower().strip(",.'\"()") in self._ordinary else w for w in plain]

    def _aside(self, least: int, most: int) -> list[str]:
        """Takes a few words from another title."""
        rng = self._rng
        other = [word for word in rng.choice(self._titles) if word.lower() not in self._house]
        size = rng.randint(least, most)
        start = rng.randint(0, max(len(other) - size, 0))
        return [rng.choice(_JOINTS), "the", *other[start : start + size]]

    def _text(self, title: str) -> str:
        rng = self._rng
        words, previous = ["The"] if rng.random() < 0.4 else [], ""
        for word in self._running(title):
            is_house = word.lower() in self._house and word not in english.FUNCTION
            if rng.random() < (_DROP_HOUSE if is_house else _DROP_OTHER * word.islower()):
                continue
            if previous and not (previous[0].isupper() and word[0].isupper()):
                if rng.random() < _ASIDE:
                    words += self._aside(1, 3)
                elif rng.random() < _ARTICLE:
                    words.append(rng.choice(_ARTICLES))
            words.append(previous := word)
        text = " ".join([*words, *self._aside(3, 10), *self._aside(1, 8)])
        return f"{text[0].upper()}{text[1:]}."
