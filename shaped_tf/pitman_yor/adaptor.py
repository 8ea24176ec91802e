"""The Pitman-Yor adaptor. In formulas, a is the discount and b the strength."""

import collections
import math
from collections.abc import Iterable, Mapping

import numpy as np

from shaped_tf.common.errors import ShapedError
from shaped_tf.pitman_yor.generators import Generator, Random, Word, log
from shaped_tf.pitman_yor.seating import Seatings, check_parameters


class Adaptor(Generator):
    """Seats tokens at tables, whose labels come from `generator`. It is a generator in turn.

    With strength 0, the generator sees each type once at discount 0, and every token at 1.

    Args:
        generator: It may be another adaptor, and may be shared with others.
        one_table: Give each word one table. With strength 0, this is interpolated Kneser-Ney.

    Attributes:
        seating: For each word, its number of tables of each size. Do not change it.
        tables: The number of tables, K.
    """

    def __init__(
        self,
        generator: Generator,
        discount: float = 0.5,
        strength: float = 0.0,
        *,
        one_table: bool = False,
    ) -> None:
        super().__init__()
        if not isinstance(generator, Generator):
            raise ShapedError(f"generator must be a Generator, not {type(generator).__name__}.")
        self.generator, self.one_table = generator, one_table
        self.set_parameters(discount, strength)
        self.seating: dict[Word, collections.Counter[int]] = {}
        self.tables = 0
        self._urn: list[Word] = []  # Every token, but only while words are being drawn.

    def set_parameters(self, discount: float, strength: float) -> None:
        """Checks and sets `discount` and `strength`."""
        check_parameters(discount, strength)
        self.discount, self.strength = float(discount), float(strength)

    def tables_of(self, word: Word) -> int:
        """Counts the tables labelled `word`, t_w."""
        return self.seating[word].total() if word in self.seating else 0

    def table_sizes(self) -> collections.Counter[int]:
        """Counts the tables of each size."""
        sizes: collections.Counter[int] = collections.Counter()
        for own in self.seating.values():
            sizes.update(own)
        return sizes

    def probability(self, word: Word) -> float:
        """P(w) = (n_w - a t_w + (K a + b) theta_w) / (n + b)."""
        theta = self.generator.probability(word)
        if not self.tokens:
            return theta
        return (self._joining(word) + self._opening() * theta) / (self.tokens + self.strength)

    def log_probability(self, word: Word) -> float:
        """Gives the logarithm of `probability`, even where that is too small for a float."""
        theta = self.generator.log_probability(word)
        if not self.tokens:
            return theta
        weight = np.logaddexp(log(self._joining(word)), log(self._opening()) + theta)
        return float(weight) - math.log(self.tokens + self.strength)

    def seat(self, word: Word, rng: Random) -> None:
        """Adds a token at a table drawn given its word. A new table is seated in the generator.

        A new word always opens a table, which is also the limit as a and b tend to 0.
        """
        size = 0
        if word in self.seating:
            weights = {s: (s - self.discount) * n for s, n in self.seating[word].items()}
            if self.one_table:
                size = self.counts[word]
            elif any(weights.values()):
                opening = self._opening() * self.generator.probability(word)
                size = _choose({0: opening, **weights}, rng)
        if not size:
            self.generator.seat(word, rng)
        self._resize(word, size, size + 1)
        if self._urn:
            self._urn.append(word)

    def unseat(self, word: Word, rng: Random) -> None:
        """Removes a random token of `word`. An emptied table is unseated from the generator."""
        self._check_seated(word)
        size = _choose({s: s * n for s, n in self.seating[word].items()}, rng)
        if size == 1:
            self.generator.unseat(word, rng)
        self._resize(word, size, size - 1)
        self._urn.clear()

    def resample(self, rng: Random) -> None:
        """Makes one Gibbs sweep: unseats and seats as many tokens of each word as it has."""
        for word in list(self.counts.elements()):
            self.unseat(word, rng)
            self.seat(word, rng)

    def sample(self, rng: Random) -> Word:
        if not self.tokens or rng.random() * (self.tokens + self.strength) < self._opening():
            return self.generator.sample(rng)
        self._urn = self._urn or list(self.counts.elements())
        while True:  # A token's word has the weight n_w, and rejection takes off the a t_w.
            word = self._urn[rng.integers(self.tokens)]
            if rng.random() * self.counts[word] < self._joining(word):
                return word

    def generate(self, tokens: int, rng: Random) -> list[Word]:
        """Draws a text, seating each word before the next."""
        words = []
        for _ in range(tokens):
            words.append(self.sample(rng))
            self.seat(words[-1], rng)
        return words

    def log_factor(self) -> float:
        """Gives the log probability of the seating alone. `log_joint` adds the labels'."""
        return Seatings([self.table_sizes()]).log_probability(self.discount, self.strength)

    def restore(self, word: Word, size: int, tables: int) -> None:
        """Puts back saved tables, which the generator has counted already."""
        self.seating.setdefault(word, collections.Counter())[size] += tables
        self.tables += tables
        self.update(word, size * tables)
        self._urn.clear()

    def _joining(self, word: Word) -> float:
        return self.counts[word] - self.discount * self.tables_of(word)

    def _opening(self) -> float:
        return self.tables * self.discount + self.strength

    def _resize(self, word: Word, old: int, new: int) -> None:
        """Changes the size of one of a word's tables. Size 0 is no table."""
        sizes = self.seating.setdefault(word, collections.Counter())
        if new:
            sizes[new] += 1
        if old:
            sizes[old] -= 1
            if not sizes[old]:
                del sizes[old]
        if not sizes:
            del self.seating[word]
        self.tables += bool(new) - bool(old)
        self.update(word, new - old)


def _choose(weights: Mapping[int, float], rng: Random) -> int:
    point = rng.random() * sum(weights.values())
    for key, weight in weights.items():
        if (point := point - weight) < 0:
            return key
    return max(weights, key=weights.__getitem__)  # Rounding left a remainder.


def hierarchy(adaptors: Iterable[Generator]) -> list[Generator]:
    """Lists adaptors and all that is under them, once each, every generator before its adaptors."""
    found: dict[int, Generator] = {}
    for adaptor in adaptors:
        chain = [adaptor]
        while isinstance(last := chain[-1], Adaptor):
            chain.append(last.generator)
        found |= {id(node): node for node in reversed(chain)}
    return list(found.values())


def log_joint(*adaptors: Adaptor) -> float:
    """Gives the log probability of the words and the seatings, at every level.

    A shared generator counts once, with all that is seated in it, so pass every adaptor over it.
    """
    return math.fsum(node.log_factor() for node in hierarchy(adaptors))
