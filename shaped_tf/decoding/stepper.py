"""All that search knows of a model: a step function, and the distribution that it gives."""

from collections.abc import Callable
from typing import Any, Protocol

import tensorflow as tf

TINY = 1e-30
"""Added to a probability before its logarithm is taken."""


class Distribution(Protocol):
    """The probabilities of each hypothesis's next token."""

    def likeliest(self, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives the likeliest pieces and their probabilities, `[lanes, beams, count]`."""

    def token_probs(self, pieces: tf.Tensor) -> tf.Tensor:
        """Gives each form's probability for `[lanes, beams, count]` pieces, on a last axis."""


SearchStep = Callable[[tf.Tensor, tf.Tensor, Any], tuple[Distribution, Any]]
"""One step of a model: `distribution, state = step(last_tokens, parents, state)`.

`last_tokens` and `parents` are `[lanes, beams]`. A parent is the beam whose state a token extends.
"""


class Stepper(Protocol):
    """A model that has encoded a text for each lane. `lanes` are their numbers, in order."""

    def start(self, beams: tf.Tensor) -> Any:
        """Gives the first state of all lanes."""

    def step_for(self, lanes: tf.Tensor, beams: tf.Tensor) -> SearchStep:
        """Gives the step function of some lanes."""

    def keep(self, state: Any, lanes: tf.Tensor, kept: tf.Tensor) -> Any:
        """Narrows the state of `lanes` to those where `kept` is true."""


def log(probs: tf.Tensor) -> tf.Tensor:
    """Takes a logarithm that stays finite."""
    return tf.math.log(probs + TINY)
