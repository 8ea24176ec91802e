"""The model as the `Stepper` that search drives."""

from typing import Any, NamedTuple

import tensorflow as tf

from shaped_tf.decoding.stepper import Distribution, SearchStep
from shaped_tf.decoding.style_strength import strengthened
from shaped_tf.models.next_token import NextToken
from shaped_tf.models.prediction import Routes
from shaped_tf.models.shaped import Encoded, Shaped
from shaped_tf.models.stepwise import State, Stepwise
from shaped_tf.text import tokens


class Contrast(NamedTuple):
    """How to strengthen the styles of some lanes.

    Attributes:
        rivals: `[lanes, styles]`, the mixture that each is contrasted with.
        power: `[lanes]`, the `style_strength` less 1.
        is_telling: As in `TokenTable`.
    """

    rivals: tf.Tensor
    power: tf.Tensor
    is_telling: tf.Tensor


class ModelStepper:
    """Decodes an encoded text in each lane, with `[lanes, styles]` mixture weights.

    Args:
        plan: `[lanes]`, the characters that the model is told that it has, or 0.
    """

    def __init__(
        self,
        model: Shaped,
        encoded: Encoded,
        mixture: tf.Tensor,
        plan: tf.Tensor | None = None,
        contrast: Contrast | None = None,
    ) -> None:
        routes = (
            Routes.contrasted(mixture, contrast.rivals) if contrast else Routes.weighted(mixture)
        )
        self._stepwise = Stepwise(model, encoded, routes)
        self._plan, self._contrast = plan, contrast

    def start(self, beams: tf.Tensor) -> State:
        return self._stepwise.start(beams, self._plan)

    def step_for(self, lanes: tf.Tensor, beams: tf.Tensor) -> SearchStep:
        advance, routes = self._stepwise.step_for(lanes, beams)
        contrast = self._contrast
        if contrast:
            power = tf.gather(contrast.power, lanes)
            applies = tf.reduce_any(power != 0)

        def step(last: tf.Tensor, parents: tf.Tensor, state: State) -> tuple[Distribution, State]:
            found, state = advance(last, _gather(state, parents, routes.spread(parents), 1))
            if contrast:
                return _Strengthened(found, power, applies, contrast.is_telling), state
            return found, state

        return step

    def keep(self, state: State, lanes: tf.Tensor, kept: tf.Tensor) -> State:
        routes_kept = tf.gather(kept, self._stepwise.routes.take(lanes)[0].row)
        return _gather(state, tf.where(kept)[:, 0], tf.where(routes_kept)[:, 0], batch_dims=0)


class _Strengthened(NamedTuple):
    next_token: NextToken
    power: tf.Tensor
    applies: tf.Tensor
    is_telling: tf.Tensor

    def likeliest(self, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return self.next_token.likeliest(count)

    def token_probs(self, pieces: tf.Tensor) -> tf.Tensor:
        probs, rivals = self.next_token.contrast(pieces)

        def sway() -> tf.Tensor:
            is_telling = tf.gather(self.is_telling, pieces[..., None] * tokens.FORMS)
            return strengthened(probs, rivals(), self.power, is_telling)

        return tf.cond(self.applies, sway, lambda: probs)


def _gather(state: State, by_row: tf.Tensor, by_route: tf.Tensor, batch_dims: int) -> State:
    def take(part: Any, indices: tf.Tensor) -> Any:
        return tf.nest.map_structure(lambda x: tf.gather(x, indices, batch_dims=batch_dims), part)

    shared, private, cues, room = state
    shared, cues, room = take((shared, cues, room), by_row)
    return State(shared, take(private, by_route), cues, room)
