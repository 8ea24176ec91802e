"""Beam search, in the graph. Its loop holds only numbers. See `rules.base` for lanes and shapes."""

from typing import Any, NamedTuple

import tensorflow as tf

from shaped_tf.data.pipeline import lengths
from shaped_tf.decoding.loops import loop, pad_to
from shaped_tf.decoding.rules.base import BARRED, LAST_RESORT, Choices, Review, Rule, barred_where
from shaped_tf.decoding.sampling import Sampler
from shaped_tf.decoding.stepper import Distribution, SearchStep, Stepper, log
from shaped_tf.text import tokens

_SPARE_CHOICES = 5  # Looked at beyond one for each beam, in place of those that are barred.
_DRAWN_LEAD = 1e-3


class Search(NamedTuple):
    """What to search for. The limits count tokens, and `max_length` wins over `min_length`.

    Attributes:
        beams: The hypotheses that each lane keeps.
        patience: A lane stops once this many finished hypotheses beat its best live one.
        forms: How many tokens are tried for each of the likeliest pieces, on average.
        length_penalty: `[lanes]`.
        prefix: `[lanes, any]` tokens, padded with 0. No rule can bar them.
        writable: `[pieces, forms]`, false for a form that only repeats another.
    """

    beams: tf.Tensor
    patience: tf.Tensor
    min_length: tf.Tensor
    max_length: tf.Tensor
    forms: tf.Tensor
    length_penalty: tf.Tensor
    prefix: tf.Tensor
    writable: tf.Tensor
    sampler: Sampler


class Finished(NamedTuple):
    """Each lane's best hypotheses, best first. It always has one, if only its prefix.

    Attributes:
        ids: `[lanes, beams, length]` tokens without END, padded with 0.
        rank: `[lanes, beams]`, the score with the rules' costs, or `BARRED` in an empty place.
    """

    ids: tf.Tensor
    rank: tf.Tensor

    def are_sound(self) -> tf.Tensor:
        """Tells which are neither absent nor a last resort."""
        return self.rank > LAST_RESORT / 2


class _Alive(NamedTuple):
    """The unfinished hypotheses. `rank`, `last` and `parent` are `[lanes, beams]`."""

    ids: tf.Tensor
    rank: tf.Tensor
    last: tf.Tensor
    parent: tf.Tensor
    rule_state: Any


class _Progress(NamedTuple):
    step: tf.Tensor
    done: tf.Tensor
    """`[lanes, 1]`."""
    alive: _Alive
    finished: Finished
    model_state: Any


class _Round(NamedTuple):
    """The lanes still being searched, their progress, and the results of all lanes."""

    lanes: tf.Tensor
    progress: _Progress
    results: Finished


def penalized(log_prob: tf.Tensor, length: tf.Tensor, penalty: tf.Tensor) -> tf.Tensor:
    """Gives the score of a headline of `length` tokens. END counts as one more."""
    return log_prob / tf.cast(length + 1, tf.float32) ** penalty


def beam_search(stepper: Stepper, rule: Rule, search: Search) -> Finished:
    """Searches every lane. Each live hypothesis is offered as ending at every step.

    A lane's result does not depend on the others. They are dropped as they finish.
    """
    count, beams = tf.size(search.length_penalty), search.beams
    zeros = tf.zeros([count, beams], tf.int32)
    none = Finished(tf.zeros([count, beams, 0], tf.int32), tf.fill([count, beams], BARRED))
    alive = _Alive(
        ids=none.ids,
        rank=tf.where(tf.range(beams) == 0, 0.0, none.rank),
        last=zeros + tokens.START * tokens.FORMS,
        parent=zeros,
        rule_state=rule.start(tf.stack([count, beams, 1])),
    )

    def padded(found: Finished) -> Finished:
        return found._replace(ids=pad_to(found.ids[:, :, : search.max_length], search.max_length))

    def run_round(now: _Round) -> _Round:
        lanes = now.lanes
        searcher = _Searcher(stepper.step_for(lanes, beams), rule, search, lanes)
        step, done, alive, finished, model_state = searcher.run(now.progress)
        results = tf.nest.map_structure(
            lambda whole, part: tf.tensor_scatter_nd_update(whole, lanes[:, None], part),
            now.results,
            padded(finished),
        )
        model_state, left = stepper.keep(model_state, lanes, ~done[:, 0]), tf.where(~done)[:, 0]
        lanes, done, alive, finished = tf.nest.map_structure(
            lambda values: tf.gather(values, left), (lanes, done, alive, finished)
        )
        return _Round(lanes, _Progress(step, done, alive, finished, model_state), results)

    progress = _Progress(tf.constant(0), zeros[:, :1] > 0, alive, none, stepper.start(beams))
    start = _Round(tf.range(count), progress, padded(none))
    return loop(lambda now: tf.size(now.lanes) > 0, run_round, start).results


class _Searcher:
    """Searches some lanes. Whatever depends only on the step is tabulated beforehand."""

    def __init__(self, step: SearchStep, rule: Rule, search: Search, lanes: tf.Tensor) -> None:
        self._step, self._rule, self._search, self._lanes = step, rule, search, lanes
        count, beams, size = tf.size(lanes), search.beams, search.writable.shape[0]
        self._listed = tf.minimum(beams + _SPARE_CHOICES, size)
        self._zeros = tf.zeros([count, beams, 1], tf.int32)
        self._own_lane = self._zeros[:, :, 0] + tf.range(count)[:, None]
        self._by_lane, self._by_beam = tf.stack([count, -1]), tf.stack([count, beams, -1])
        self._to_beat = tf.minimum(search.patience, beams)[None] - 1
        is_text = tf.range(size)[:, None] > tokens.END
        self._form_costs = barred_where(~(search.writable & is_text))

        steps = tf.range(search.max_length + 2)[:, None, None]
        prefix = tf.gather(search.prefix, lanes)[:, : search.max_length]
        self._typed = tf.transpose(pad_to(prefix, search.max_length + 1))[..., None, None]
        self._scales = penalized(1.0, steps, tf.gather(search.length_penalty, lanes)[:, None])
        past_prefix = steps - lengths(prefix)[:, None]
        too_short = tf.where(steps < search.min_length, LAST_RESORT, 0.0)
        self._early_costs = too_short + barred_where(past_prefix < 0)
        # The bare prefix is always on offer, so that some headline always comes out.
        self._worst_costs = tf.where(past_prefix == 0, 3 * LAST_RESORT, BARRED)

    def run(self, start: _Progress) -> _Progress:
        """Searches until a quarter of the lanes are done, which makes it worth dropping them."""

        def going(now: _Progress) -> tf.Tensor:
            return 4 * tf.reduce_sum(tf.cast(now.done, tf.int32)) < tf.size(self._lanes)

        return loop(going, self._advance, start)

    def _advance(self, now: _Progress) -> _Progress:
        step, done, alive, finished, model_state = now
        distribution, model_state = self._step(alive.last, alive.parent, model_state)
        drawn = tf.cond(
            self._search.sampler.is_on,
            lambda: self._search.sampler.draw(
                distribution, self._search.writable, step, self._lanes
            ),
            lambda: self._zeros,
        )
        choices = self._choices(distribution, drawn, alive, step)
        review = self._rule.costs(alive.rule_state, choices)
        only_first = barred_where(tf.range(tf.shape(choices.ids)[2]) > 0)
        gains = choices.log_probs + tf.where(choices.is_typed, only_first, review.costs)
        ending_cost = tf.squeeze(self._rule.ending_cost(alive.rule_state, choices) + 0.0, 2)
        ending_cost = tf.maximum(
            ending_cost + tf.gather(self._early_costs, step), tf.gather(self._worst_costs, step)
        )
        gains, ended = tf.cond(
            self._search.sampler.is_on,
            lambda: _as_drawn(drawn, choices, gains, ending_cost),
            lambda: (gains, self._ended(alive, choices, ending_cost)),
        )
        ended = tf.where(done | (alive.rank < BARRED / 2), BARRED, ended)
        finished = _best_of(finished, Finished(alive.ids, ended))
        alive, step = self._extend(alive, choices, review, gains), step + 1

        best = tf.reduce_max(alive.rank, axis=1, keepdims=True)
        to_beat = tf.gather(finished.rank, self._to_beat, axis=1)
        done |= (best * tf.gather(self._scales, step) < to_beat) | (best < BARRED / 2)
        done |= step > self._search.max_length
        return _Progress(step, done, alive, finished, model_state)

    def _choices(
        self, distribution: Distribution, drawn: tf.Tensor, alive: _Alive, step: tf.Tensor
    ) -> Choices:
        """Lists the prefix's token, those that the rules want, the drawn one and the likeliest."""
        typed, wanted = (
            tf.gather(self._typed, step),
            self._rule.wanted(alive.rule_state, self._lanes),
        )
        exact = tf.concat([self._zeros + typed, *([] if wanted is None else [wanted]), drawn], 2)
        likeliest = distribution.likeliest(self._listed)[0]
        pieces = tf.concat([self._zeros + tokens.END, exact // tokens.FORMS, likeliest], axis=2)
        sizes = tf.stack([1, tf.shape(exact)[2], self._listed])
        end, of_exact, by_form = tf.split(log(distribution.token_probs(pieces)), sizes, 2, num=3)

        by_form = tf.reshape(by_form + tf.gather(self._form_costs, likeliest), self._by_beam)
        of_likeliest, best = tf.math.top_k(by_form, self._listed * self._search.forms)
        best_pieces = tf.gather(likeliest, best // tokens.FORMS, batch_dims=2)
        ids = tf.concat([exact, best_pieces * tokens.FORMS + best % tokens.FORMS], axis=2)
        of_exact = tf.gather(of_exact, exact % tokens.FORMS, batch_dims=3)

        places = tf.range(tf.shape(ids)[2])
        is_same = tf.expand_dims(ids, 3) == tf.expand_dims(exact, 2)
        is_later = tf.expand_dims(places, 1) > tf.range(tf.shape(exact)[2])
        is_void = tf.reduce_any(is_same & is_later, axis=3)
        is_void |= ids < (tokens.END + 1) * tokens.FORMS
        return Choices(
            step=step,
            lanes=self._lanes,
            ids=ids,
            log_probs=tf.where(is_void, BARRED, tf.concat([of_exact, of_likeliest], axis=2)),
            end_log_prob=end[..., 0],
            is_wanted=places < tf.shape(exact)[2] - 1,
            is_typed=typed > 0,
        )

    def _ended(self, alive: _Alive, choices: Choices, cost: tf.Tensor) -> tf.Tensor:
        """Ranks each live hypothesis as ending here. The length penalty leaves a bar as it is."""
        bar = tf.where(cost < LAST_RESORT / 2, cost, 0.0)
        total = alive.rank + tf.squeeze(choices.end_log_prob, 2) + (cost - bar)
        return total * tf.gather(self._scales, choices.step) + bar

    def _extend(self, alive: _Alive, choices: Choices, review: Review, gains: tf.Tensor) -> _Alive:
        """Keeps the best continuations."""
        totals = tf.reshape(tf.expand_dims(alive.rank, 2) + gains, self._by_lane)
        order = totals
        if review.progress is not None:
            progress = tf.reshape(review.progress, self._by_lane)
            order = tf.cond(
                tf.reduce_max(progress) > 0, lambda: _turns(totals, progress), lambda: totals
            )
        best, count = tf.math.top_k(order, self._search.beams).indices, tf.shape(gains)[2]
        parent = best // count
        places = tf.expand_dims(tf.stack([self._own_lane, parent, best % count], axis=2), 2)

        token, notes = tf.nest.map_structure(
            lambda values: tf.gather_nd(values, places), (choices.ids, review.notes)
        )
        ids, rule_state = tf.nest.map_structure(
            lambda values: tf.gather(values, parent, batch_dims=1), (alive.ids, alive.rule_state)
        )
        return _Alive(
            ids=tf.concat([ids, token], axis=2),
            rank=tf.maximum(tf.gather(totals, best, batch_dims=1), BARRED),
            last=tf.squeeze(token, 2),
            parent=parent,
            rule_state=self._rule.advance(rule_state, choices._replace(ids=token), notes),
        )


def _best_of(finished: Finished, offered: Finished) -> Finished:
    """Keeps the best of both, with room for one more token."""
    ids, rank = (tf.concat(pair, axis=1) for pair in zip(finished, offered, strict=True))
    rank, best = tf.math.top_k(rank, tf.shape(finished.rank)[1])
    return Finished(tf.pad(tf.gather(ids, best, batch_dims=1), [[0, 0], [0, 0], [0, 1]]), rank)


def _as_drawn(
    drawn: tf.Tensor, choices: Choices, gains: tf.Tensor, ending_cost: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Gives a sample's gains, and its rank as ending here. It goes on only if it does not end.

    If it runs out of room, it ends at the last place where the rules allowed that.
    """
    log_probs, end = choices.log_probs, choices.end_log_prob
    top = tf.maximum(tf.reduce_max(log_probs, axis=2, keepdims=True), end) + _DRAWN_LEAD
    gains += tf.where((choices.ids == drawn) & (log_probs > BARRED / 2), top - log_probs, 0.0)
    end = tf.where(drawn // tokens.FORMS == tokens.END, top, end)[..., 0] + ending_cost
    ends = end > tf.reduce_max(gains, axis=2)
    rank = tf.where(ends, 0.0, LAST_RESORT / 4 + tf.cast(choices.step, tf.float32))
    return gains + barred_where(ends[..., None]), rank + tf.minimum(ending_cost, 0.0)


def _turns(totals: tf.Tensor, progress: tf.Tensor) -> tf.Tensor:
    """Orders `[lanes, any]` continuations so that the best of each `progress` comes in turn.

    So a required phrase is tried at every place, though it is never the likeliest thing to write
    there. This is the dynamic beam allocation of Post and Vilar (2018).
    """
    is_ahead = (progress[:, :, None] == progress[:, None]) & (totals[:, :, None] < totals[:, None])
    turn = tf.math.count_nonzero(is_ahead, 2, dtype=tf.float32)
    turn += 1 / tf.cast(progress + 2, tf.float32)
    return tf.where(totals > BARRED / 2, -turn, totals)
