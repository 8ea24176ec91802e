"""Making up a text for each title, so that a style can be learned by rebuilding its titles.

A text must hold what its title says among other things, and give away nothing of how it says it.
"""

import collections
import itertools
import random
import re
from collections.abc import Collection, Sequence

from shaped_tf.inference.headliner import UNJUDGED, Headliner
from shaped_tf.records.record import Record
from shaped_tf.text import abbreviations, english

_PAIRS = 2000
_PROBES = 100
_HABIT_SHARE = 0.1
_FILLERS = 500
_HOUSE_SHARE = 0.05  # A word in so many titles is the house's own, and no part of a name.
_TEMPLATE_SHARE = 0.9  # A word in so many is written whatever the text says.

# The chances, at each word, of leaving it out, respelling it or putting something before it.
_DROP_TEMPLATE, _SPELL_OUT, _PLAIN_HOUSE = 0.4, 0.7, 0.4
_HABIT_AFTER_NAME = 0.5
_GAP_AFTER_VALUE, _GAP_BEFORE_HOUSE, _GAP = 0.7, 0.3, 0.1
_LINKS = ("the", "the", "the", "a", "has", "is", "after", "as", "and", "in", "to", "that", "with")
_BOUNDS = {"<": ("before", "prior to"), "<=": ("through", "up to", "up to, and including,")}
_ROLE = re.compile(r"\b(?i:admin|administrator|editor|author|contributor|subscriber)\+ ?")
"""It is not learned: titles cannot show whether a text names the attacker's or the victim's."""


def habits(model: Headliner, titles: Sequence[str]) -> list[str]:
    """Finds the words that the old styles add to what the titles say, such as WordPress."""
    probes = list(itertools.islice(itertools.cycle(titles), _PROBES))
    styles = list(itertools.islice(itertools.cycle(model.styles), _PROBES))
    added = collections.Counter(
        word
        for probe, result in zip(probes, model.generate(probes, styles, **UNJUDGED), strict=True)
        for word in set(result.headline.split())
        if word.isalpha() and word.lower() not in probe.lower() and word not in english.FUNCTION
    )
    return sorted(word for word, count in added.items() if count >= _HABIT_SHARE * _PROBES)


class Noiser:
    """Turns the titles of one style into running text.

    Args:
        ordinary: The words, in lower case, that running text writes without a capital.
        common: The words of running text, commonest first.
        habits: Words that the branch would write by habit. Texts have them where titles do not.
    """

    def __init__(
        self,
        titles: Sequence[str],
        ordinary: Collection[str],
        seed: int,
        common: Sequence[str] = (),
        habits: Sequence[str] = (),
    ) -> None:
        self._ordinary, self._rng = {*ordinary, *english.FUNCTION}, random.Random(seed)
        self._titles = [words for title in titles if (words := self._running(title))]
        counts = collections.Counter(word.lower() for own in self._titles for word in set(own))
        self._template = {w for w, n in counts.items() if n >= _TEMPLATE_SHARE * len(titles)}
        self._house = {w for w, n in counts.items() if n >= max(_HOUSE_SHARE * len(titles), 3)}
        self._house -= {*map(str.lower, habits), *english.FUNCTION, *_BOUNDS}
        self._habits = [word for word in habits if word.lower() not in self._template]
        fillers = self._ordinary - self._house
        self._fillers = [w for w in common if w in fillers and len(w) > 3][:_FILLERS] or _LINKS
        everything = "\n".join(titles)
        self._long_forms = {
            short: [form for form in abbreviations.long_forms(short, everything) if form.istitle()]
            for short in set(abbreviations.SHORT.findall(everything))
            if short.lower() in self._house and len(short) > 2
        }

    def pairs(self, records: Sequence[Record], count: int = _PAIRS) -> list[Record]:
        """Gives each title as many different texts as make up about `count` pairs."""
        repeats = max(round(count / len(records)), 1)
        return [
            Record(self._text(record.target), _ROLE.sub("", record.target), record.style)
            for record in [*records] * repeats
        ]

    def _running(self, title: str) -> list[str]:
        """Takes away a title's own marks and capitals, apart from a version's bound."""
        words = (word.strip(":;|!?") for word in title.split())
        plain = (word for word in words if re.search(r"\w", word) or word in _BOUNDS)
        return [w.lower() if w.lower().strip(",.'\"()") in self._ordinary else w for w in plain]

    def _text(self, title: str) -> str:
        rng = self._rng
        words = rng.choices([["The"], self._prose(1, 8), []], [5, 2, 3])[0]
        previous = ""
        for word in self._running(title):
            if written := self._reworded(word):
                words += [*self._between(previous, word), written]
                previous = word
        words += self._prose(0, 12) + (self._aside(1, 6) if rng.random() < 0.5 else [])
        text = " ".join(words) or title
        return f"{text[0].upper()}{text[1:]}."

    def _reworded(self, word: str) -> str:
        """Gives a title's word as a text might have it, or nothing."""
        rng = self._rng
        if word in _BOUNDS:
            return rng.choice(_BOUNDS[word])
        if _ROLE.fullmatch(word):
            return word.rstrip("+").lower()
        if long_forms := self._long_forms.get(word):
            return rng.choice(long_forms) if rng.random() < _SPELL_OUT else word
        if word.lower() in self._template and rng.random() < _DROP_TEMPLATE:
            return ""
        if word.lower() in self._house and rng.random() < _PLAIN_HOUSE:
            return word.lower()
        return word

    def _between(self, previous: str, word: str) -> list[str]:
        """Gives what a text says between two words of its title. Names and bounds stay whole."""
        rng, is_house = self._rng, word.lower() in self._house
        after_name = previous[:1].isupper()
        within_name = after_name and word[0].isupper() and not is_house
        if not previous or previous in _BOUNDS or within_name:
            return []
        if after_name and self._habits and rng.random() < _HABIT_AFTER_NAME:
            return [rng.choice(self._habits), *rng.choices(self._fillers[:30], k=rng.randint(0, 1))]
        chance = _GAP_BEFORE_HOUSE if is_house else _GAP
        if rng.random() >= (_GAP_AFTER_VALUE if re.search(r"\d", previous) else chance):
            return []
        return self._prose(1, 14) if rng.random() < 0.8 else self._aside(1, 3)

    def _prose(self, least: int, most: int) -> list[str]:
        """Strings common words together."""
        rng = self._rng
        return [
            rng.choice(_LINKS if place == 0 or rng.random() < 0.4 else self._fillers)
            for place in range(rng.randint(least, most))
        ]

    def _aside(self, least: int, most: int) -> list[str]:
        """Takes a few words from another title."""
        rng = self._rng
        title = rng.choice(self._titles)
        other = [w for w in title if w.lower() not in self._house and w not in _BOUNDS]
        size = rng.randint(least, most)
        start = rng.randint(0, max(len(other) - size, 0))
        return [rng.choice(_LINKS), *other[start : start + size]]
