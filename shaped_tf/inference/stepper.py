"""The model as the `Stepper` that search drives."""

import copy
from typing import Any

import tensorflow as tf

from shaped_tf.decoding.search import Distribution, SearchStep
from shaped_tf.models.prediction import Routes
from shaped_tf.models.shaped import Encoded, Shaped
from shaped_tf.models.stepwise import State, Stepwise


class ModelStepper:
    """Decodes an encoded batch with `[batch, styles]` mixture weights, and any to contrast."""

    def __init__(
        self, model: Shaped, encoded: Encoded, mixture: tf.Tensor, rivals: tf.Tensor | None = None
    ) -> None:
        routes = Routes.weighted(mixture) if rivals is None else Routes.contrasted(mixture, rivals)
        self._stepwise = Stepwise(model, encoded, routes)
        self._max_chars: tf.Tensor | None = None

    def planning(self, max_chars: tf.Tensor) -> "ModelStepper":
        """Gives a copy whose model is told of `[batch]` limits."""
        planning = copy.copy(self)
        planning._max_chars = max_chars
        return planning

    def start(self, beams: tf.Tensor) -> State:
        return self._stepwise.start(beams, self._max_chars)

    def step_for(self, rows: tf.Tensor, beams: tf.Tensor) -> SearchStep:
        advance, routes = self._stepwise.step_for(rows, beams)

        def step(last: tf.Tensor, parents: tf.Tensor, state: State) -> tuple[Distribution, State]:
            return advance(last, _gather(state, parents, routes.spread(parents), 1))

        return step

    def keep(self, state: State, rows: tf.Tensor, kept: tf.Tensor) -> State:
        routes_kept = tf.gather(kept, self._stepwise.routes.take(rows)[0].row)
        return _gather(state, tf.where(kept)[:, 0], tf.where(routes_kept)[:, 0], batch_dims=0)


def _gather(state: State, by_row: tf.Tensor, by_route: tf.Tensor, batch_dims: int) -> State:
    def take(part: Any, indices: tf.Tensor) -> Any:
        return tf.nest.map_structure(lambda x: tf.gather(x, indices, batch_dims=batch_dims), part)

    shared, private, cues, room = state
    shared, cues, room = take((shared, cues, room), by_row)
    return State(shared, take(private, by_route), cues, room)
