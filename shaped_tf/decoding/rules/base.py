"""The one interface of every rule of search.

A rule is made once from the texts, and then works on numbers alone. Search runs in *lanes*: each is
one beam search for one text, and a text may have several. Unless a docstring says otherwise, a
tensor is `[lanes, beams, count]`, where the count is 1 for a hypothesis and more for its choices.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

BARRED = -1e9
LAST_RESORT = -1e5
"""The cost of an ending that is used only when the rules allow no other."""


class Choices(NamedTuple):
    """The tokens that might follow each hypothesis at one step.

    Attributes:
        step: How many tokens have been written, a scalar.
        lanes: `[lanes]`, the numbers of the lanes that are still being searched.
        log_probs: `BARRED` for a place that holds no token, or repeats an earlier one.
        end_log_prob: That of ending instead.
        is_wanted: `[count]`, the places that hold what some rule `wanted`.
        is_typed: `[lanes, 1, 1]`, where the next token is the user's own, which no rule can bar.
    """

    step: tf.Tensor
    lanes: tf.Tensor
    ids: tf.Tensor
    log_probs: tf.Tensor
    end_log_prob: tf.Tensor
    is_wanted: tf.Tensor
    is_typed: tf.Tensor

    def own(self, by_lane: tf.Tensor) -> tf.Tensor:
        """Picks these lanes' rows of a tensor that has one for every lane."""
        return tf.gather(by_lane, self.lanes)


class Review(NamedTuple):
    """What a rule makes of some choices.

    Attributes:
        costs: To add to their log-probabilities.
        notes: Tensors that `advance` gets back for the choice that is taken.
        progress: How near each comes to meeting the rule. The beam keeps some of every degree.
    """

    costs: tf.Tensor | float
    notes: Any = ()
    progress: tf.Tensor | None = None


class Rule:
    """A rule that allows everything. A state is any structure of `[lanes, beams, ...]` tensors."""

    def start(self, shape: tf.Tensor) -> Any:
        """Gives the state of empty hypotheses, given the shape `[lanes, beams, 1]`."""
        return ()

    def wanted(self, state: Any, lanes: tf.Tensor) -> tf.Tensor | None:
        """Gives tokens that must be among the choices however unlikely they are, or 0."""
        return None

    def costs(self, state: Any, choices: Choices) -> Review:
        """Tries each choice after each hypothesis."""
        return Review(0.0)

    def advance(self, state: Any, chosen: Choices, notes: Any) -> Any:
        """Gives the state after the one token of each hypothesis in `chosen`."""
        return state

    def ending_cost(self, state: Any, choices: Choices) -> tf.Tensor | float:
        """Gives what to add to the log-probability of ending here."""
        return 0.0


class AllOf(Rule):
    """Several rules as one."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules

    def start(self, shape: tf.Tensor) -> tuple[Any, ...]:
        return tuple(rule.start(shape) for rule in self._rules)

    def wanted(self, state: Any, lanes: tf.Tensor) -> tf.Tensor | None:
        each = [rule.wanted(own, lanes) for rule, own in zip(self._rules, state, strict=True)]
        wanted = [ids for ids in each if ids is not None]
        return tf.concat(wanted, axis=2) if wanted else None

    def costs(self, state: Any, choices: Choices) -> Review:
        reviews = [rule.costs(own, choices) for rule, own in zip(self._rules, state, strict=True)]
        progress = [review.progress for review in reviews if review.progress is not None]
        return Review(
            _total([review.costs for review in reviews]),
            tuple(review.notes for review in reviews),
            tf.add_n(progress) if progress else None,
        )

    def advance(self, state: Any, chosen: Choices, notes: Any) -> tuple[Any, ...]:
        parts = zip(self._rules, state, notes, strict=True)
        return tuple(rule.advance(own, chosen, own_notes) for rule, own, own_notes in parts)

    def ending_cost(self, state: Any, choices: Choices) -> tf.Tensor | float:
        parts = zip(self._rules, state, strict=True)
        return _total([rule.ending_cost(own, choices) for rule, own in parts])


class OnlyIf(Rule):
    """Spends no time on some rules unless a scalar condition holds. They must keep no notes."""

    def __init__(self, applies: tf.Tensor, rules: Sequence[Rule]) -> None:
        self._applies, self._rule = applies, AllOf(rules)
        self._notes = ((),) * len(rules)

    def start(self, shape: tf.Tensor) -> Any:
        return self._rule.start(shape)

    def wanted(self, state: Any, lanes: tf.Tensor) -> tf.Tensor | None:
        return self._rule.wanted(state, lanes)

    def costs(self, state: Any, choices: Choices) -> Review:
        def skip() -> tuple[tf.Tensor, tf.Tensor]:
            return tf.zeros_like(choices.log_probs), tf.zeros_like(choices.ids)

        def review() -> tuple[tf.Tensor, tf.Tensor]:
            costs, _, progress = self._rule.costs(state, choices)
            return costs, skip()[1] if progress is None else progress

        costs, progress = tf.cond(self._applies, review, skip)
        return Review(costs, (), progress)

    def advance(self, state: Any, chosen: Choices, notes: Any) -> Any:
        return tf.cond(
            self._applies, lambda: self._rule.advance(state, chosen, self._notes), lambda: state
        )

    def ending_cost(self, state: Any, choices: Choices) -> tf.Tensor:
        return tf.cond(
            self._applies,
            lambda: self._rule.ending_cost(state, choices),
            lambda: tf.zeros_like(choices.end_log_prob),
        )


def barred_where(condition: tf.Tensor) -> tf.Tensor:
    """Gives a cost of `BARRED` where a condition holds, and 0 elsewhere."""
    return tf.where(condition, BARRED, 0.0)


def _total(costs: list[tf.Tensor | float]) -> tf.Tensor | float:
    tensors = [cost for cost in costs if tf.is_tensor(cost)]
    return sum(tensors[1:], tensors[0]) if tensors else 0.0
