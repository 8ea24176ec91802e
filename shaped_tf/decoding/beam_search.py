"""Beam search, in the graph."""

from typing import Any, NamedTuple

import tensorflow as tf

from shaped_tf.data.pipeline import lengths
from shaped_tf.decoding import pressing, required, search
from shaped_tf.decoding.grounding import DANGLING_COST, Progress
from shaped_tf.decoding.search import (
    IMPOSSIBLE,
    Constraints,
    Draft,
    Hypotheses,
    SearchStep,
    Stepper,
)
from shaped_tf.decoding.speller import FREE
from shaped_tf.text import tokens

_SPARE_PIECES = 4  # Looked at beyond one for each beam, in place of those that are barred.
_LAST_RESORT = -1e5
"""Added to the rank of an ending that is used only when the constraints allow no other."""


class Beam(NamedTuple):
    """`beam_size`, `n_best` and `beam_patience` of `DecodeOptions`."""

    size: tf.Tensor
    n_best: tf.Tensor
    patience: tf.Tensor


class _Alive(NamedTuple):
    """The unfinished hypotheses, best first, `[batch, beams]`."""

    draft: Draft
    log_prob: tf.Tensor
    rank: tf.Tensor
    """The log-probability with what grounding adds to it."""
    last: tf.Tensor
    parent: tf.Tensor
    progress: Progress | tuple[()]


class _Rows(NamedTuple):
    """The search of each row."""

    done: tf.Tensor
    """`[batch, 1]`."""
    ceiling: tf.Tensor
    """`[batch, 1]`, the rank of the best headline once that is settled."""
    alive: _Alive
    finished: Hypotheses
    """Its scores are ranks, which include `_LAST_RESORT`, and its ids are `step` long."""


class _Search(NamedTuple):
    step: tf.Tensor
    rows: _Rows
    state: Any


class _Round(NamedTuple):
    """The rows still being searched, their search, and the results of the whole batch."""

    indices: tf.Tensor
    search: _Search
    results: Hypotheses


class _Candidates(NamedTuple):
    """What might follow each hypothesis."""

    ids: tf.Tensor
    """`[batch, beams, count, forms]`."""
    log_prob: tf.Tensor
    """The same, and `IMPOSSIBLE` where barred."""
    lean: tf.Tensor
    """The same: what pressing the style adds to a rank."""
    words: tf.Tensor
    """`[batch, beams, count]`."""
    end_log_prob: tf.Tensor
    """`[batch, beams]`."""
    whole: tf.Tensor
    """`[batch, beams]`, whether the last word may end here."""


def beam_search(
    stepper: Stepper, rules: Constraints, beam: Beam, skipped: tf.Tensor | None = None
) -> Hypotheses:
    """Finds each row's best headlines, of which the first `n_best` count.

    Every live hypothesis is scored as ending at every step. A row's best headline is settled once
    `patience` finished ones beat its best live hypothesis, ended at no cost, and the row stops
    when `n_best` do too. So the best depends neither on the rest of the batch nor on `n_best`.

    Args:
        skipped: `[batch]`, the rows that get no headline.
    """
    batch, beams = tf.size(rules.max_chars), beam.size
    zeros = tf.zeros([batch, beams], tf.int32)
    nothing = tf.fill([batch, beams], IMPOSSIBLE)
    draft, first_only = Draft.empty(batch, beams), tf.where(tf.range(beams) == 0, 0.0, nothing)
    alive = _Alive(
        draft=draft,
        log_prob=first_only,
        rank=first_only,
        last=zeros + tokens.START * rules.forms,
        parent=zeros,
        progress=rules.grounding.start(beams) if rules.grounding else (),
    )
    places = tf.maximum(beams, beam.n_best)
    unfilled = tf.fill([batch, places], IMPOSSIBLE)
    none = Hypotheses(tf.zeros([batch, places, 0], tf.int32), unfilled, unfilled)

    def padded(found: Hypotheses) -> Hypotheses:
        ids = found.ids[:, :, : rules.max_length]
        return found._replace(ids=search.pad_to(ids, rules.max_length))

    def narrow(carried: _Round) -> _Round:
        indices, now, results = carried
        now = _Searcher(stepper.step_for(indices, beams), rules.take(indices), beam).run(now)
        results = tf.nest.map_structure(
            lambda whole, part: tf.tensor_scatter_nd_update(whole, indices[:, None], part),
            results,
            padded(now.rows.finished),
        )
        going = ~now.rows.done[:, 0]
        state, left = stepper.keep(now.state, indices, going), tf.where(going)[:, 0]
        indices, rows = tf.nest.map_structure(lambda x: tf.gather(x, left), (indices, now.rows))
        return _Round(indices, _Search(now.step, rows, state), results)

    done = tf.zeros([batch], tf.bool) if skipped is None else skipped
    rows = _Rows(done[:, None], tf.fill([batch, 1], -IMPOSSIBLE), alive, none)
    start = _Round(
        tf.range(batch), _Search(tf.constant(0), rows, stepper.start(beams)), padded(none)
    )
    ids, log_prob, rank = search.loop(lambda r: tf.size(r.indices) > 0, narrow, start).results
    last_resort = (tf.range(places) == 0) & (rank > IMPOSSIBLE / 2)
    if rules.wishes:
        last_resort &= ~rules.wishes.is_optional[:, None]
    usable = (rank > _LAST_RESORT / 2) | last_resort
    score = rules.score(log_prob, lengths(ids))
    return Hypotheses(
        tf.where(usable[..., None], ids, tokens.PAD),
        tf.where(usable, log_prob, IMPOSSIBLE),
        tf.where(usable, score, IMPOSSIBLE),
    )


class _Searcher:
    """Searches some rows. Whatever depends only on the step is tabulated beforehand."""

    def __init__(self, step: SearchStep, rules: Constraints, beam: Beam) -> None:
        self._step, self._rules, self._beams = step, rules, beam.size
        size, forms = rules.tables.writable.shape
        self._batch = tf.size(rules.max_chars)
        self._count = tf.minimum(beam.size + _SPARE_PIECES, size)
        self._end = tf.fill([self._batch, beam.size, 1], tokens.END)
        self._by_row = tf.stack([self._batch, -1])
        self._budgeted = tf.reduce_any(rules.max_chars > 0)
        patience = tf.minimum(beam.patience, beam.size)
        self._to_beat = tf.stack([patience, tf.maximum(patience, beam.n_best)]) - 1

        # Each row of `_form_costs` bars some forms: a piece's unwritable ones, all, or all but one.
        self._ids = tf.reshape(tf.range(size * forms), [size, forms])
        free = rules.tables.writable & (self._ids > tokens.END * forms + forms - 1)
        permitted = tf.concat([free, [[False] * forms], tf.eye(forms, dtype=tf.bool)], axis=0)
        self._form_costs = tf.where(permitted, 0.0, IMPOSSIBLE)
        forced = rules.forced()[:, :, None, None]
        self._forced_pieces = tf.where(forced > 0, forced // forms, -1)
        # Under a prefix, candidate 1 is its piece in its one form, and all others are barred.
        self._exact = 1 + (tf.shape(rules.wishes.required.keys)[1] if rules.wishes else 0)
        is_forced_candidate = tf.range(1 + self._count + self._exact) == 1
        self._no_form_row, self._one_form_row = size, size + 1
        forced_rows = self._one_form_row + forced % forms
        self._forced_costs = tf.where(is_forced_candidate, forced_rows, self._no_form_row)

        steps = tf.range(rules.max_length + 2)[:, None, None]
        self._scales = rules.score(1.0, steps)
        # The bare prefix is always on offer, so that some headline always comes out.
        past_prefix = steps - rules.prefix_length()[:, None]
        self._whole_costs = tf.where(steps < rules.min_length, _LAST_RESORT, 0.0)
        self._whole_costs += tf.where(past_prefix < 0, IMPOSSIBLE, 0.0)
        self._cut_costs = self._whole_costs + tf.where(past_prefix == 0, _LAST_RESORT, IMPOSSIBLE)

    def run(self, start: _Search) -> _Search:
        """Searches until a quarter of the rows are done, which makes it worth dropping them."""

        def going(now: _Search) -> tf.Tensor:
            return 4 * tf.reduce_sum(tf.cast(now.rows.done, tf.int32)) < self._batch

        return search.loop(going, self._advance, start)

    def _advance(self, now: _Search) -> _Search:
        step, (done, ceiling, alive, _), state = now
        distribution, state = self._step(alive.last, alive.parent, state)
        may_end, wished = True, alive.draft.ids[:, :, :0]
        if self._rules.wishes:
            may_end, wished = self._rules.wishes.status(alive.draft.ids)
        candidates = self._propose(distribution, alive, wished, step)
        candidates, pressed = tf.cond(
            self._budgeted,
            lambda: _within_budget(candidates, alive.draft, self._rules, step),
            lambda: (candidates, tf.zeros_like(candidates.whole)),
        )
        if self._rules.is_planned is not None:
            pressed |= self._rules.is_planned[:, None]
        finished = self._finish(candidates, pressed, may_end, now)
        alive, step = self._extend(candidates, alive, step), step + 1

        best = tf.reduce_max(alive.rank, axis=1, keepdims=True)
        beaten = best * tf.gather(self._scales, step) < tf.gather(
            finished.score, self._to_beat, axis=1
        )
        settled, enough = tf.split(beaten, 2, axis=1)
        ceiling = tf.where(settled, tf.reduce_max(finished.score, axis=1, keepdims=True), ceiling)
        done |= enough | (best < IMPOSSIBLE / 2) | (step > self._rules.max_length)
        return _Search(step, _Rows(done, ceiling, alive, finished), state)

    def _propose(
        self, distribution: search.Distribution, alive: _Alive, wished: tf.Tensor, step: tf.Tensor
    ) -> _Candidates:
        """Lists END, the likeliest pieces or just the prefix's next token, and then exact tokens.

        Those are the `wished` ones, which go on with the required phrases, and the guide.
        """
        forms, grounding = self._rules.forms, self._rules.grounding
        forced = tf.gather(self._forced_pieces, step)
        free = forced < 0
        pieces = tf.where(free, distribution.likeliest(self._count)[0], forced)
        guide = tf.zeros_like(alive.last)
        if grounding and alive.progress:
            guide = grounding.guide(alive.progress)[0]
        exact = tf.concat([wished, tf.expand_dims(guide, 2)], axis=2)
        pieces = tf.concat([self._end, pieces, exact // forms], axis=2)
        allowed, words, whole = self._rules.admit(alive.draft, pieces)
        log_probs, lean = pressing.apply(distribution, pieces, self._rules)
        exact_rows = tf.where(exact > 0, self._one_form_row + exact % forms, self._no_form_row)
        costs = tf.where(allowed, pieces, self._no_form_row)
        costs = tf.concat([costs[:, :, : self._count + 1], exact_rows], axis=2)
        costs = tf.gather(
            self._form_costs, tf.where(free, costs, tf.gather(self._forced_costs, step))
        )
        words = tf.where(free, words, tf.constant(FREE, tf.int64))
        ids = tf.gather(self._ids, pieces)
        if self._rules.wishes:
            by_beam = tf.reshape(ids, [self._batch, self._beams, -1])
            alters = self._rules.alters_prefix(alive.draft.ids, by_beam)
            costs = tf.where(tf.reshape(alters, tf.shape(ids)), IMPOSSIBLE, costs)
        return _Candidates(ids, log_probs + costs, lean, words, log_probs[:, :, 0, 0], whole)

    def _finish(
        self, candidates: _Candidates, pressed: tf.Tensor, may_end: tf.Tensor | bool, now: _Search
    ) -> Hypotheses:
        """Offers each live hypothesis, ended here, to the finished ones."""
        step, (done, ceiling, alive, finished), _ = now
        whole, dangles = candidates.whole, tf.zeros_like(candidates.whole)
        # Where the budget forces an early end, the model's reluctance to stop counts for less.
        # Otherwise a garbled headline that fits would beat the beginning of a sound one.
        ranked_end = tf.where(pressed, 0.3, 1.0) * candidates.end_log_prob
        ranked_end += candidates.lean[:, :, 0, 0]
        if (grounding := self._rules.grounding) and alive.progress:
            cost = grounding.ending_cost(alive.progress, candidates.end_log_prob, pressed)
            whole &= cost > IMPOSSIBLE / 2
            dangles = whole & (cost <= -DANGLING_COST)
            ranked_end += tf.where(whole, cost, 0.0)
        rank = (alive.rank + ranked_end) * tf.gather(self._scales, step)
        costs = (tf.gather(table, step) for table in (self._whole_costs, self._cut_costs))
        rank += tf.where(whole, *costs) + tf.where(dangles, _LAST_RESORT, 0.0)
        refused = done | (alive.rank < IMPOSSIBLE / 2) | (rank > ceiling) | tf.logical_not(may_end)
        rank = tf.where(refused, IMPOSSIBLE, rank)

        offers = Hypotheses(alive.draft.ids, alive.log_prob + candidates.end_log_prob, rank)
        ids, log_prob, rank = (tf.concat(pair, 1) for pair in zip(finished, offers, strict=True))
        rank, best = tf.math.top_k(rank, tf.shape(finished.score)[1])
        ids, log_prob = (tf.gather(values, best, batch_dims=1) for values in (ids, log_prob))
        return Hypotheses(tf.pad(ids, [[0, 0], [0, 0], [0, 1]]), log_prob, rank)

    def _extend(self, candidates: _Candidates, alive: _Alive, step: tf.Tensor) -> _Alive:
        """Keeps the best continuations."""
        grounding, forced = self._rules.grounding, tf.gather(self._forced_pieces, step) >= 0
        ids, log_probs, lean, words = self._shortlist(candidates)
        ranks = log_probs
        if grounding and alive.progress:
            ranks, review = grounding.ranks(alive.progress, ids, log_probs, candidates.end_log_prob)
            ranks = tf.where(forced, log_probs, ranks)
        totals, best = self._select(alive, ids, ranks + lean)
        parent = best // tf.shape(ids)[2]
        places = best + tf.shape(totals)[1] * tf.range(self._batch)[:, None]

        def chosen(values: tf.Tensor) -> tf.Tensor:
            return tf.gather(tf.reshape(values, [-1]), places)

        def inherited(values: tf.Tensor) -> tf.Tensor:
            return tf.gather(values, parent, batch_dims=1)

        last, word = chosen(ids), chosen(words)
        draft = Draft(inherited(alive.draft.ids), inherited(alive.draft.echo), word)
        progress = alive.progress
        if grounding and progress:
            review = tf.nest.map_structure(chosen, review)
            before = tf.nest.map_structure(inherited, progress)
            progress = grounding.advance(before, review, last, forced[:, 0])
        return _Alive(
            draft=draft.extended(last, word, self._rules.forms),
            log_prob=tf.maximum(inherited(alive.log_prob) + chosen(log_probs), IMPOSSIBLE),
            rank=tf.maximum(chosen(totals), IMPOSSIBLE),
            last=last,
            parent=parent,
            progress=progress,
        )

    def _select(
        self, alive: _Alive, ids: tf.Tensor, ranks: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives each row's continuations their ranks, `[batch, any]`, and picks the next beams."""
        totals, wishes = tf.expand_dims(alive.rank, 2) + ranks, self._rules.wishes
        if not wishes:
            totals = tf.reshape(totals, self._by_row)
            return totals, tf.math.top_k(totals, self._beams).indices
        costs, progress = wishes.review(alive.draft.ids, ids)
        totals = tf.reshape(totals + costs, self._by_row)
        return totals, tf.cond(
            self._exact > 1,
            lambda: required.share_out(totals, ids, progress, self._beams),
            lambda: tf.math.top_k(totals, self._beams).indices,
        )

    def _shortlist(self, candidates: _Candidates) -> tuple[tf.Tensor, ...]:
        """Gives the first four fields of each beam's best tokens, and of its exact ones."""
        forms, flat = self._rules.forms, tf.stack([self._batch, self._beams, -1])
        ids, log_probs, lean = (tf.reshape(values, flat) for values in candidates[:3])
        listed = (1 + self._count) * forms
        best = tf.math.top_k(
            (log_probs + lean)[:, :, :listed], tf.minimum(self._beams, listed)
        ).indices
        exact = tf.math.top_k(candidates.log_prob[:, :, 1 + self._count :], 1).indices[..., 0]
        best = tf.concat([best, listed + forms * tf.range(self._exact) + exact], axis=2)
        return (
            tf.gather(ids, best, batch_dims=2),
            tf.gather(log_probs, best, batch_dims=2),
            tf.gather(lean, best, batch_dims=2),
            tf.gather(candidates.words, best // forms, batch_dims=2),
        )


def _within_budget(
    candidates: _Candidates, draft: Draft, rules: Constraints, step: tf.Tensor
) -> tuple[_Candidates, tf.Tensor]:
    """Applies `max_chars`. Also gives `Constraints.is_pressed`."""
    flat = tf.concat([tf.shape(candidates.whole), [-1]], axis=0)
    ids, log_prob = (tf.reshape(values, flat) for values in candidates[:2])
    used = rules.used_characters(draft.ids)
    over = rules.over_budget(used[..., None] + rules.characters(ids, step == 0))
    # A hypothesis whose likeliest token does not fit stops, rather than misspell a word to fit.
    likeliest = tf.argmax(log_prob, axis=2)
    over |= tf.gather(over, likeliest, batch_dims=2)[..., None]
    # A word is whole if the model would rather end, or start another, than go on.
    whole = rules.follows_word(tf.gather(ids, likeliest, batch_dims=2))
    whole |= candidates.end_log_prob >= tf.reduce_max(log_prob, axis=2)
    whole |= rules.max_chars[:, None] <= 0
    fitting = tf.reshape(tf.where(over, IMPOSSIBLE, log_prob), tf.shape(candidates.log_prob))
    within = candidates._replace(log_prob=fitting, whole=candidates.whole & whole)
    return within, rules.is_pressed(draft.ids)
