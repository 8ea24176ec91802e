"""Finding the validation pairs whose text is a training text, lightly edited."""

import collections
import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

from shaped_tf.data.spool import Pair

REASON = "near-duplicate: a validation source that is nearly one in training"

Bigram = tuple[str, str]

_COMPARED_BYTES = 2000
_LEAST_SHARED = 0.7
"""Of the pairs of adjacent words that either text has."""
_PROBES, _LEAST_HITS = 12, 4
"""A training text is compared only if it has this many of a text's rarest bigrams."""
_WORD = re.compile(r"\w+(?:\.\d+)*")


class _Text(NamedTuple):
    """A validation text's bigrams, and those of its words that its title has."""

    bigrams: set[Bigram]
    titled: set[str]


def find(valid: Iterable[Pair], train: Iterable[Pair]) -> list[bool]:
    """Tells for each validation pair whether a training text is nearly the same.

    Texts from one template are not, if they differ in a word that the title has, such as a name.
    """
    texts = []
    for pair in valid:
        words = _words(pair.source)
        texts.append(_Text(set(itertools.pairwise(words)), set(words) & set(_words(pair.target))))
    is_near, probes = [False] * len(texts), _probes(texts)
    for pair in train if probes else ():
        words = _words(pair.source)
        bigrams = set(itertools.pairwise(words))
        hits = collections.Counter(row for key in bigrams & probes.keys() for row in probes[key])
        for row, count in hits.items():
            if count >= _LEAST_HITS and not is_near[row] and texts[row].titled.issubset(words):
                theirs = texts[row].bigrams
                is_near[row] = len(bigrams & theirs) >= _LEAST_SHARED * len(bigrams | theirs)
    return is_near


def _probes(texts: list[_Text]) -> dict[Bigram, list[int]]:
    """Lists each text under its rarest bigrams."""
    counts = collections.Counter(bigram for text in texts for bigram in text.bigrams)
    probes = collections.defaultdict(list)
    for row, text in enumerate(texts):
        for bigram in sorted(text.bigrams, key=lambda key: (counts[key], key))[:_PROBES]:
            probes[bigram].append(row)
    return dict(probes)


def _words(text: bytes) -> list[str]:
    return _WORD.findall(text[:_COMPARED_BYTES].decode(errors="ignore").lower())
