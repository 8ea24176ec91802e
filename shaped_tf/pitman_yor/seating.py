"""What depends only on the sizes of tables, whatever their labels."""

import collections
import math
from collections.abc import Iterable, Mapping

import numpy as np

from shaped_tf.common.errors import ShapedError


def check_parameters(discount: float, strength: float) -> None:
    """Raises unless the two define a Pitman-Yor process, or one of its limits."""
    if not 0 <= discount <= 1:
        raise ShapedError(f"discount must be from 0 to 1, not {discount!r}.")
    if not (-discount < strength < math.inf or strength == 0):
        raise ShapedError(f"strength must be 0, or finite and above -discount, not {strength!r}.")


class Seatings:
    """The seatings of several adaptors, each given as its number of tables of each size."""

    def __init__(self, seatings: Iterable[Mapping[int, int]]) -> None:
        self._sizes: collections.Counter[int] = collections.Counter()
        self._tokens: collections.Counter[int] = collections.Counter()
        earlier_tables = [np.arange(0)]
        for sizes in filter(None, seatings):
            self._sizes.update({size: tables for size, tables in sizes.items() if size > 1})
            self._tokens[sum(size * tables for size, tables in sizes.items())] += 1
            earlier_tables.append(np.arange(1, sum(sizes.values())))
        self._openings = np.unique(np.concatenate(earlier_tables), return_counts=True)

    def log_probability(self, discount: float, strength: float) -> float:
        """Gives the log probability that each token in turn chose the table that it is at.

        The first token has no choice, so its b / b is left out, and b = 0 needs no special case.
        """
        a, b = discount, strength
        earlier, times = self._openings
        if (a == 1 and self._sizes) or (a == b == 0 and earlier.size):
            return -math.inf
        opened = float(times @ np.log(earlier * a + b))
        return opened + _log_rising(1 - a, self._sizes) - _log_rising(1 + b, self._tokens)


def _log_rising(start: float, lengths: Mapping[int, int]) -> float:
    """Sums the logarithms of start (start + 1) ... (start + n - 2), for each n so many times."""
    return math.fsum(
        times * (math.lgamma(start + n - 1) - math.lgamma(start)) for n, times in lengths.items()
    )


def expected_tables(tokens: int, discount: float) -> float:
    """Gives the mean number of tables of a word with so many tokens, at strength 0.

    It is 1 at discount 0, `tokens` at discount 1, and grows as `tokens ** discount`. This is the
    exact posterior mean over a `Dirichlet` generator whose weights tend to 0, since the words'
    seatings are then independent of one another.
    """
    check_parameters(discount, 0)
    if tokens < 0:
        raise ShapedError(f"tokens must be at least 0, not {tokens!r}.")
    if discount == 1 or tokens <= 1:
        return float(tokens)
    return math.exp(
        math.lgamma(tokens + discount) - math.lgamma(tokens) - math.lgamma(1 + discount)
    )
