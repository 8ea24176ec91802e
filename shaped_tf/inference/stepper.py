"""The model as the `Stepper` that search drives."""

from typing import Any

import tensorflow as tf

from shaped_tf.decoding.search import Distribution, SearchStep
from shaped_tf.models.prediction import Routes
from shaped_tf.models.shaped import Encoded, Shaped
from shaped_tf.models.stepwise import State, Stepwise


class ModelStepper:
    """Decodes an encoded batch with `[batch, styles]` mixture weights."""

    def __init__(self, model: Shaped, encoded: Encoded, mixture: tf.Tensor) -> None:
        self._stepwise = Stepwise(model, encoded, Routes.weighted(mixture))

    def start(self, beams: tf.Tensor) -> State:
        return self._stepwise.start(beams)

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

    shared, private, cues = state
    return State(take(shared, by_row), take(private, by_route), take(cues, by_row))
