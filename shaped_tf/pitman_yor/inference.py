"""Inferring the discount and the strength from seatings."""

from collections.abc import Callable, Iterable

from shaped_tf.common.errors import ShapedError
from shaped_tf.pitman_yor.adaptor import Adaptor
from shaped_tf.pitman_yor.generators import Random
from shaped_tf.pitman_yor.seating import Seatings

_EDGE = 1e-9  # Keeps the chain off the limits, where most seatings have no probability.


def resample_parameters(
    adaptors: Adaptor | Iterable[Adaptor], rng: Random, steps: int = 10
) -> tuple[float, float]:
    """Draws one discount and strength for all `adaptors` given their seatings, and sets them.

    The priors are uniform: on the discount a, and on s / (1 + s), where s = a + b.
    """
    tied = [adaptors] if isinstance(adaptors, Adaptor) else list(dict.fromkeys(adaptors))
    if not tied:
        raise ShapedError("There are no adaptors to infer the parameters of.")
    seatings = Seatings(adaptor.table_sizes() for adaptor in tied)

    def parameters(a: float, share: float) -> tuple[float, float]:
        return a, share / (1 - share) - a

    def step(a: float, share: float) -> tuple[float, float]:
        a = _slice(lambda x: seatings.log_probability(*parameters(x, share)), a, rng)
        return a, _slice(lambda x: seatings.log_probability(*parameters(a, x)), share, rng)

    total = tied[0].discount + tied[0].strength
    point = _inside(tied[0].discount), _inside(total / (1 + total))
    for _ in range(steps):
        point = step(*point)
    for adaptor in tied:
        adaptor.set_parameters(*parameters(*point))
    return parameters(*point)


def _inside(value: float) -> float:
    return min(max(value, _EDGE), 1 - _EDGE)


def _slice(log_density: Callable[[float], float], current: float, rng: Random) -> float:
    """Takes one step of slice sampling on the unit interval, which shrinks towards `current`."""
    level = log_density(current) - rng.exponential()
    low, high = _EDGE, 1 - _EDGE
    while log_density(proposal := rng.uniform(low, high)) < level:
        low, high = (proposal, high) if proposal < current else (low, proposal)
    return proposal
