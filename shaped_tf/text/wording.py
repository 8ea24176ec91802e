"""The words that a model may write although its text lacks them."""

import collections
import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shaped_tf.text import abbreviations, case_counts, english, inflection, values

_FIXED_SHARE, _USUAL_SHARE = 0.3, 0.75
_FIXED_COUNT = 5
_COMMON_SHARE = 0.05
_COMMON_COUNT = 30
_MUCH_RARER = 0.3
_ORDINARY_SHARE = 0.3
_NAME_SHARE = 0.1
_NEARLY_ALWAYS = 0.9
_MOST_ORDINARY = 30_000
_STEM = 6
"""Letters. Edits to an older model are found by learning its wording again, so this must stay."""


@dataclasses.dataclass(frozen=True)
class Wording:
    """All are in lower case.

    Attributes:
        ordinary: Words that are neither names nor numbers, so that a capital does not make one.
        fixed: For each style, what it writes whatever the text says, such as "Vulnerability".
        tells_names: False if `ordinary` could not be found, so that any word must pass for one.
        swaps: Endings of a text's words, each with one that may take its place.
        initials: For each style, the phrases that it abbreviates, each with its abbreviation.
    """

    ordinary: Sequence[str] = ()
    fixed: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    tells_names: bool = True
    swaps: Sequence[tuple[str, str]] = ()
    initials: Mapping[str, Mapping[str, str]] = dataclasses.field(default_factory=dict)

    def joined(self, other: "Wording") -> "Wording":
        """Adds the words of `other`, whose fixed wording takes the place of the same style's."""
        return Wording(
            ordinary=sorted({*self.ordinary, *other.ordinary}),
            fixed={**self.fixed, **other.fixed},
            tells_names=self.tells_names and other.tells_names,
            swaps=sorted({*self.swaps, *other.swaps}),
            initials={
                style: {**self.initials.get(style, {}), **other.initials.get(style, {})}
                for style in [*self.initials, *other.initials]
            },
        )

    def of_style(self, style: str) -> "Wording":
        """Keeps only what belongs to one style."""
        fixed, initials = self.fixed.get(style, []), self.initials.get(style, {})
        return Wording(fixed={style: fixed}, initials={style: initials})


def learn(pairs: Sequence[tuple[str, str, str]]) -> Wording:
    """Finds the wording of (text, headline, style) triples."""
    swaps = inflection.swaps([(text, headline) for text, headline, _ in pairs])
    initials = abbreviations.learn(pairs)
    found = fixed(pairs)
    naming = claims(pairs, found)
    # An abbreviation claims what its phrase does, however often a style writes it.
    formulas = {
        style: [word for word in words if word not in (*initials[style].values(), *naming[style])]
        for style, words in found.items()
    }
    return Wording(_ordinary(pairs), formulas, swaps=swaps, initials=initials)


def claims(
    pairs: Sequence[tuple[str, str, str]], formulas: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Finds the words of each style's formula that say what its texts are about.

    A desk that covers only WordPress plugins writes both words in every title, but they are false
    of any other product. They are a formula's names and, if it has one, the words that texts use.
    """
    lower, capital = case_counts.count((text for text, _, _ in pairs), _words)
    titles = {word for _, headline, _ in pairs for word in _words(headline)}
    mixed = {word.lower() for word in titles if re.search("[a-z][A-Z]", word)}

    def shortens_a_word(word: str) -> bool:
        """Tells whether it mostly stands for a longer one of the text, as "Sen." does."""
        texts = [text.lower() for text, title, _ in pairs if word in _words(title.lower())]
        return sum(f" {word}" in f" {text}" for text in texts) > _NEARLY_ALWAYS * len(texts)

    def is_name(word: str) -> bool:
        if shortens_a_word(word):
            return False
        if lower[word] + capital[word] < _FIXED_COUNT:
            return word in mixed
        return lower[word] < _NAME_SHARE * capital[word]

    return {
        style: [word for word in words if is_name(word) or lower[word] >= _FIXED_COUNT]
        if any(map(is_name, words))
        else []
        for style, words in formulas.items()
    }


def fixed(
    pairs: Sequence[tuple[str, str, str]], least_share: float = _FIXED_SHARE
) -> dict[str, list[str]]:
    """Finds the words that a style adds to `least_share` of the texts that lack them.

    It must add them whatever the text is about. A word that it adds to only some kinds of text, as
    "Authenticated" is, claims something.
    """
    return {
        style: [word for word in _often_added(own, least_share) if _is_regardless(word, own)]
        for style, own in _by_style(pairs).items()
    }


def habits(pairs: Sequence[tuple[str, str, str]]) -> dict[str, list[str]]:
    """Finds each style's `claims`, with those that it adds to only most kinds of text.

    A desk may write "WordPress" of all but a few products, and "plugin" of all but the themes.
    """
    by_style, found = _by_style(pairs), fixed(pairs)
    usual = {
        style: found[style] + _often_added(own, _USUAL_SHARE) for style, own in by_style.items()
    }
    naming = claims(pairs, usual)
    often = {
        style: _often_added(own, _FIXED_SHARE) if naming[style] else []
        for style, own in by_style.items()
    }
    return claims(pairs, often)


class _Pair(NamedTuple):
    text_stems: set[str]
    added: set[str]


def _by_style(pairs: Sequence[tuple[str, str, str]]) -> dict[str, list[_Pair]]:
    by_style = collections.defaultdict(list)
    for text, headline, style in pairs:
        stems = {word[:_STEM] for word in re.findall(r"\w+", text.lower())}
        written = {word.lower() for word in _words(headline) if re.search(r"\w", word)}
        by_style[style].append(_Pair(stems, {w for w in written if _stem(w) not in stems}))
    return by_style


def _often_added(pairs: list[_Pair], least_share: float) -> list[str]:
    holding = collections.Counter(stem for pair in pairs for stem in pair.text_stems)
    added = collections.Counter(word for pair in pairs for word in pair.added)
    return [
        word
        for word, count in sorted(added.items())
        if count >= max(least_share * (len(pairs) - holding[_stem(word)]), _FIXED_COUNT)
        and word not in (*english.NUMBERS, *english.FUNCTION)
    ]


def _is_regardless(word: str, pairs: list[_Pair]) -> bool:
    """Tells whether no common word of the texts makes `word` much rarer in their headlines."""
    pairs = [pair for pair in pairs if _stem(word) not in pair.text_stems]
    adding = [pair for pair in pairs if word in pair.added]
    seen, seen_with = (
        collections.Counter(stem for pair in some for stem in pair.text_stems)
        for some in (pairs, adding)
    )
    least = _MUCH_RARER * len(adding) / len(pairs)
    common = max(_COMMON_SHARE * len(pairs), _COMMON_COUNT)
    return all(seen_with[stem] >= least * count for stem, count in seen.items() if count >= common)


def can_be_ordinary(word: str) -> bool:
    """Tells whether a word in lower case is of letters, and is not a number or a month."""
    is_value = {*word.split("-")} & {*english.NUMBERS, *english.MONTHS} - {"may"}
    return not is_value and not re.search(r"[\d_#@./+]|^\W|^$", word)


def _ordinary(pairs: Sequence[tuple[str, str, str]]) -> list[str]:
    """Lists the headlines' words that running text often writes in lower case."""
    lower, capital = case_counts.count((text for text, _, _ in pairs), _words)
    written: collections.Counter[str] = collections.Counter()
    for _, headline, _ in pairs:
        words = _words(headline)
        lower.update(word for word in words if word == word.lower())
        written.update(word.lower() for word in words)

    def is_ordinary(word: str) -> bool:
        return lower[word] > 0 and lower[word] >= _ORDINARY_SHARE * (lower[word] + capital[word])

    common = (word for word, _ in written.most_common() if can_be_ordinary(word))
    return sorted([word for word in common if is_ordinary(word)][:_MOST_ORDINARY])


def _words(text: str) -> list[str]:
    return list(map(_core, text.split()))


@functools.lru_cache(maxsize=2**16)
def _core(word: str) -> str:
    plain = re.sub(values.QUOTE_MARKS, values.QUOTE, word)
    return re.sub(values.EDGES, "", plain).lstrip(values.QUOTE)


@functools.lru_cache(maxsize=2**16)
def _stem(word: str) -> str:
    return re.findall(r"\w+", word)[0][:_STEM]
