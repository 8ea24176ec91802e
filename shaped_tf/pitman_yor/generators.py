"""Generators: the distributions that label an adaptor's tables."""

import abc
import collections
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from shaped_tf.common.errors import ShapedError

Word = Hashable
Random = np.random.Generator


def log(value: float) -> float:
    """The natural logarithm, with minus infinity for 0."""
    return math.log(value) if value > 0 else -math.inf


class Generator(abc.ABC):
    """A distribution over words. A subclass needs only `probability`, and `sample` to draw.

    One that learns also overrides `log_factor`, and `update` if `counts` is not all it needs.

    Attributes:
        counts: How often each word is seated here. Each table of an adaptor above counts once.
        tokens: The sum of `counts`.
    """

    def __init__(self) -> None:
        self.counts: collections.Counter[Word] = collections.Counter()
        self.tokens = 0

    @abc.abstractmethod
    def probability(self, word: Word) -> float:
        """Gives the probability that the next word is `word`."""

    def log_probability(self, word: Word) -> float:
        """Gives the logarithm of `probability`."""
        return log(self.probability(word))

    def sample(self, rng: Random) -> Word:
        """Draws the next word, and does not seat it."""
        raise ShapedError(f"{type(self).__name__} has no `sample` method to draw words with.")

    def seat(self, word: Word, rng: Random) -> None:
        """Observes one token."""
        if self.log_probability(word) == -math.inf:
            raise ShapedError(f"{type(self).__name__} gives {word!r} no probability.")
        self.update(word, 1)

    def unseat(self, word: Word, rng: Random) -> None:
        """Forgets one token."""
        self._check_seated(word)
        self.update(word, -1)

    def update(self, word: Word, change: int) -> None:
        """Changes a word's count. Seating, unseating and loading call it."""
        self.counts[word] += change
        self.tokens += change
        if not self.counts[word]:
            del self.counts[word]

    def log_factor(self) -> float:
        """Gives this generator's own term of the log joint probability."""
        return math.fsum(n * self.log_probability(word) for word, n in self.counts.items())

    def _check_seated(self, word: Word) -> None:
        if word not in self.counts:
            raise ShapedError(f"{word!r} is not seated.")


class Categorical(Generator):
    """Fixed probabilities: in proportion to a mapping's weights, or equal over a list of words."""

    def __init__(self, weights: Mapping[Any, float] | Iterable[Word]) -> None:
        super().__init__()
        given = weights if isinstance(weights, Mapping) else dict.fromkeys(weights, 1)
        self.weights = {word: float(weight) for word, weight in given.items()}
        self._words = list(self.weights)
        self._bounds = np.cumsum(list(self.weights.values()))
        self._total = float(self._bounds[-1]) if self.weights else 0.0
        if not 0 < self._total < math.inf or min(self.weights.values()) < 0:
            raise ShapedError("weights must be finite and at least 0, with one above 0.")

    def probability(self, word: Word) -> float:
        return self.weights.get(word, 0.0) / self._total

    def sample(self, rng: Random) -> Word:
        return self._words[np.searchsorted(self._bounds, rng.random() * self._total, "right")]


class Dirichlet(Categorical):
    """Probabilities that are learned from table labels. The weights are the prior's counts."""

    def probability(self, word: Word) -> float:
        return (self.counts[word] + self.weights.get(word, 0.0)) / (self.tokens + self._total)

    def sample(self, rng: Random) -> Word:
        point = rng.random() * (self.tokens + self._total)
        for word, count in self.counts.items():
            if (point := point - count) < 0:
                return word
        return super().sample(rng)

    def log_factor(self) -> float:
        priors = ((self.weights[word], count) for word, count in self.counts.items())
        words = math.fsum(math.lgamma(prior + n) - math.lgamma(prior) for prior, n in priors)
        return words - math.lgamma(self._total + self.tokens) + math.lgamma(self._total)


class Spelling(Generator):
    """Any string of an alphabet: equally likely letters, and after each the chance `stop`."""

    def __init__(self, alphabet: str = "abcdefghijklmnopqrstuvwxyz", stop: float = 0.2) -> None:
        super().__init__()
        if not alphabet or not 0 < stop < 1:
            raise ShapedError("Spelling needs an alphabet, and a stop above 0 and below 1.")
        self.alphabet, self.stop = "".join(dict.fromkeys(alphabet)), float(stop)
        self._letters = frozenset(alphabet)

    def probability(self, word: Word) -> float:
        return math.exp(self.log_probability(word))

    def log_probability(self, word: Word) -> float:
        if not (isinstance(word, str) and word and self._letters.issuperset(word)):
            return -math.inf
        length = math.log(self.stop) + (len(word) - 1) * math.log1p(-self.stop)
        return length - len(word) * math.log(len(self.alphabet))

    def sample(self, rng: Random) -> Word:
        letters = rng.integers(len(self.alphabet), size=rng.geometric(self.stop))
        return "".join(self.alphabet[letter] for letter in letters)
