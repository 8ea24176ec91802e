"""The words that a model may write although its text lacks them."""

import collections
import dataclasses
import functools
import re
from collections.abc import Iterable, Mapping, Sequence

from shaped_tf.text import english, values

_FIXED_SHARE = 0.3
_FIXED_COUNT = 5
_ORDINARY_SHARE = 0.3
_MOST_ORDINARY = 30_000
_SENTENCE_END = re.compile(r"[.!?:]\s+")
_STEM = 6


@dataclasses.dataclass(frozen=True)
class Wording:
    """Both kinds of word are in lower case.

    Attributes:
        ordinary: Words that are neither names nor numbers, so that a capital does not make one.
        fixed: For each style, what it writes whatever the text says, such as "Vulnerability".
        tells_names: False if `ordinary` could not be found, so that any word must pass for one.
    """

    ordinary: Sequence[str] = ()
    fixed: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    tells_names: bool = True

    def joined(self, other: "Wording") -> "Wording":
        """Adds the words of `other`, whose fixed wording takes the place of the same style's."""
        return Wording(
            ordinary=sorted({*self.ordinary, *other.ordinary}),
            fixed={**self.fixed, **other.fixed},
            tells_names=self.tells_names and other.tells_names,
        )


def learn(pairs: Sequence[tuple[str, str, str]]) -> Wording:
    """Finds the wording of (text, headline, style) triples."""
    return Wording(_ordinary(pairs), fixed(pairs))


def fixed(pairs: Iterable[tuple[str, str, str]]) -> dict[str, list[str]]:
    """Finds the words that a style adds to 3 in 10 of the texts that lack them.

    A word that claims something about the case is rare among those texts, however common it is.
    """
    texts: collections.Counter[str] = collections.Counter()
    holding: collections.Counter[tuple[str, str]] = collections.Counter()
    added: collections.Counter[tuple[str, str]] = collections.Counter()
    for text, headline, style in pairs:
        stems = {word[:_STEM] for word in re.findall(r"\w+", text.lower())}
        texts[style] += 1
        holding.update((style, stem) for stem in stems)
        written = {word.lower() for word in _words(headline) if re.search(r"\w", word)}
        added.update((style, word) for word in written if _stem(word) not in stems)
    found: dict[str, list[str]] = {style: [] for style in texts}
    for (style, word), count in sorted(added.items()):
        lacking = texts[style] - holding[style, _stem(word)]
        often = count >= max(_FIXED_SHARE * lacking, _FIXED_COUNT)
        if often and word not in (*english.NUMBERS, *english.FUNCTION):
            found[style].append(word)
    return found


def can_be_ordinary(word: str) -> bool:
    """Tells whether a word in lower case is of letters, and is not a number or a month."""
    is_value = {*word.split("-")} & {*english.NUMBERS, *english.MONTHS} - {"may"}
    return not is_value and not re.search(r"[\d_#@.]|^\W|^$", word)


def _ordinary(pairs: Iterable[tuple[str, str, str]]) -> list[str]:
    """Lists the headlines' words that running text often writes in lower case."""
    lower: collections.Counter[str] = collections.Counter()
    capital: collections.Counter[str] = collections.Counter()
    written: collections.Counter[str] = collections.Counter()
    for text, headline, _ in pairs:
        for sentence in _SENTENCE_END.split(text):
            for word in _words(sentence)[1:]:
                (lower if word == word.lower() else capital)[word.lower()] += 1
        words = _words(headline)
        lower.update(word for word in words if word == word.lower())
        written.update(word.lower() for word in words)

    def is_ordinary(word: str) -> bool:
        return lower[word] > 0 and lower[word] >= _ORDINARY_SHARE * (lower[word] + capital[word])

    common = (word for word, _ in written.most_common() if can_be_ordinary(word))
    return sorted([word for word in common if is_ordinary(word.rstrip("+"))][:_MOST_ORDINARY])


def _words(text: str) -> list[str]:
    return list(map(_core, text.split()))


@functools.lru_cache(maxsize=2**16)
def _core(word: str) -> str:
    plain = re.sub(values.QUOTE_MARKS, values.QUOTE, word)
    return re.sub(values.EDGES, "", plain).lstrip(values.QUOTE)


@functools.lru_cache(maxsize=2**16)
def _stem(word: str) -> str:
    return re.findall(r"\w+", word)[0][:_STEM]
