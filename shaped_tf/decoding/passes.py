"""Searching again until each row has the headlines that it asks for.

The first pass is free, so a limit, a phrase or a ban that the natural headline meets changes
nothing. Each later pass plans for the limit, keeps to the phrases, and avoids earlier suggestions.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.decoding import search
from shaped_tf.decoding.earlier import Earlier, distinct_words
from shaped_tf.decoding.search import IMPOSSIBLE, Constraints, Hypotheses
from shaped_tf.decoding.wishes import Wishes
from shaped_tf.text.phrases import Words

_LENGTHS = (0.68, 1.4, 1.0, 0.55)
"""Further suggestions plan, in turn, for these shares of the first one's length."""
_SHORTEST_PLAN = 40
_LOOSE = 20  # Characters. A limit so far above the natural length needs no plan.
_SPARE_PASSES = 1


class Pass(NamedTuple):
    """One search of a batch.

    Attributes:
        plan: `[batch]`, the characters that the model is told that it has, or 0.
        skipped: `[batch]`, the rows that need no search.
        natural: `[batch, 1, length]` tokens, the best headline of the first pass.
        is_further: `[batch]`, the rows that have a suggestion already.
    """

    rules: Constraints
    plan: tf.Tensor
    skipped: tf.Tensor
    is_first: tf.Tensor
    natural: tf.Tensor
    is_further: tf.Tensor


class Order(NamedTuple):
    """What the rows ask for.

    Attributes:
        n_best: How many headlines to take from one pass.
        suggestions: `[batch]`. Above 1, a row takes that many instead, one from each pass.
        topic: `[batch, any]` tokens, the prefix of the later passes.
        label: One that holds all the required phrases, for a row where search finds them no place.
    """

    n_best: tf.Tensor
    suggestions: tf.Tensor
    topic: tf.Tensor
    label: tf.Tensor


class _Progress(NamedTuple):
    number: tf.Tensor
    further: tf.Tensor
    """How many passes each row has spent on suggestions after its first."""
    natural: tf.Tensor
    kept: Hypotheses
    is_labelled: tf.Tensor
    done: tf.Tensor


def run(find: Callable[[Pass], Hypotheses], rules: Constraints, order: Order) -> Hypotheses:
    """Gives each row's headlines in the order found. The first may be empty but is never absent."""
    passes = _Passes(find, rules, order)
    kept = search.loop(lambda now: ~tf.reduce_all(now.done), passes.advance, passes.start()).kept
    is_empty = (tf.range(tf.shape(kept.score)[1]) == 0) & ~_is_found(kept)
    return Hypotheses(kept.ids, *(tf.where(is_empty, 0.0, values) for values in kept[1:]))


class _Passes:
    def __init__(
        self, find: Callable[[Pass], Hypotheses], rules: Constraints, order: Order
    ) -> None:
        assert rules.wishes
        self._find, self._rules, self._wishes, self._order = find, rules, rules.wishes, order
        self._suggests = order.suggestions > 1
        self._wanted = tf.where(self._suggests, order.suggestions, order.n_best)
        self._places = tf.maximum(tf.reduce_max(self._wanted), order.n_best)
        self._requires = tf.reduce_any(self._wishes.required.keys > 0, axis=1)
        # One more than the suggestions, because the first pass may not count.
        most = tf.where(self._suggests, order.suggestions + _SPARE_PASSES, 1)
        is_bound = self._requires | self._wishes.banned.applies | (rules.max_chars > 0)
        most += tf.cast(is_bound, tf.int32)
        self._most_passes = most + tf.cast(self._requires, tf.int32)

    def start(self) -> _Progress:
        shape = [tf.size(self._wanted), self._places]
        nothing = tf.fill(shape, IMPOSSIBLE)
        none = Hypotheses(tf.zeros([*shape, self._rules.max_length], tf.int32), nothing, nothing)
        no = tf.zeros_like(self._suggests)
        return _Progress(tf.constant(0), 0 * self._wanted, none.ids[:, :1], none, no, no)

    def advance(self, now: _Progress) -> _Progress:
        earlier = self._earlier(now.kept)
        found = self._find(self._next_pass(now, earlier))
        taken = self._acceptable(found, now.kept, earlier) & ~now.done[:, None]
        # A first pass counts only if its best does, which must not depend on `n_best`.
        taken &= taken[:, :1] | (now.number > 0)
        taken &= ~self._suggests[:, None] | (tf.cumsum(tf.cast(taken, tf.int32), axis=1) == 1)
        kept = self._appended(now.kept, found, taken)

        missed = ~tf.reduce_any(taken, axis=1) & (now.number > 0)
        count = tf.math.count_nonzero(_is_found(kept), 1, dtype=tf.int32)
        done = now.done | (count >= self._wanted) | (now.number + 1 >= self._most_passes)
        done |= ~self._suggests & (count > 0) & (now.number > 0)
        natural = tf.where(now.number == 0, found.ids[:, :1], now.natural)
        further = now.further + tf.cast(earlier.exist(), tf.int32)
        is_labelled = now.is_labelled | (missed & self._requires)
        return _Progress(now.number + 1, further, natural, kept, is_labelled, done)

    def _earlier(self, kept: Hypotheses) -> Earlier:
        ids = tf.where(self._suggests[:, None, None], kept.ids, 0)
        pieces = tf.where(ids > 0, tf.gather(self._wishes.tables.pieces, ids), -1)
        return Earlier(distinct_words(self._wishes.written(ids)), pieces)

    def _next_pass(self, now: _Progress, earlier: Earlier) -> Pass:
        rules, wishes, is_first = self._rules, self._wishes, now.number == 0
        limit = tf.where(is_first, 0, rules.max_chars)
        plan = self._plan(now, earlier.exist())
        required = wishes.required.first(tf.where(is_first, 0, tf.int32.max))
        banned = wishes.banned._replace(applies=wishes.banned.applies & ~is_first)
        prefixes = rules.prefix, self._order.topic, self._order.label
        length = tf.reduce_max([tf.shape(ids)[1] for ids in prefixes])
        prefix, topic, label = (search.pad_to(ids, length) for ids in prefixes)
        wishes = Wishes.of(wishes.tables, required, banned, earlier)
        is_last_hope = now.is_labelled & ~earlier.exist()
        rules = rules._replace(
            max_chars=limit,
            is_planned=plan > 0,
            # The plan sets the length. A style's own penalty would favour fragments, or padding.
            length_penalty=tf.where(is_first, rules.length_penalty, 1.0),
            prefix=tf.where(now.is_labelled[:, None], label, tf.where(is_first, prefix, topic)),
            wishes=wishes._replace(is_optional=wishes.is_optional & ~is_last_hope),
        )
        return Pass(rules, plan, now.done, is_first, now.natural, earlier.exist())

    def _plan(self, now: _Progress, is_further: tf.Tensor) -> tf.Tensor:
        """Gives the lengths to aim for. One far above the natural length would be padded out."""
        limit, count = self._rules.max_chars, self._rules.used_characters
        share = tf.gather(_LENGTHS, now.further % len(_LENGTHS))
        varied = tf.cast(share * tf.cast(count(now.kept.ids)[:, 0], tf.float32), tf.int32)
        varied = tf.maximum(varied, _SHORTEST_PLAN)
        varied = tf.where(limit > 0, tf.minimum(varied, limit), varied)
        is_tight = limit < count(now.natural)[:, 0] + _LOOSE
        return tf.where(is_further, varied, tf.where(is_tight & (now.number > 0), limit, 0))

    def _acceptable(self, found: Hypotheses, kept: Hypotheses, earlier: Earlier) -> tf.Tensor:
        words = Words.with_marks(texts := self._wishes.written(found.ids))
        refused = self._rules.over_budget(self._rules.used_characters(found.ids))
        refused |= tf.reduce_any(self._wishes.required.lacking(words), axis=2)
        refused |= self._wishes.banned.occurs(words) | earlier.resemble(texts)
        same = tf.reduce_all(found.ids[:, :, None] == kept.ids[:, None], axis=3)
        refused |= tf.reduce_any(same & _is_found(kept)[:, None], axis=2)
        return _is_found(found) & ~refused

    def _appended(self, kept: Hypotheses, found: Hypotheses, taken: tf.Tensor) -> Hypotheses:
        both = Hypotheses(*(tf.concat(pair, axis=1) for pair in zip(kept, found, strict=True)))
        is_listed = tf.concat([_is_found(kept), taken], axis=1)
        is_listed, places = tf.math.top_k(tf.cast(is_listed, tf.int32), self._places)
        is_listed = (is_listed > 0) & (tf.range(self._places) < self._wanted[:, None])
        ids, log_prob, score = (tf.gather(values, places, batch_dims=1) for values in both)
        return Hypotheses(
            tf.where(is_listed[..., None], ids, 0),
            tf.where(is_listed, log_prob, IMPOSSIBLE),
            tf.where(is_listed, score, IMPOSSIBLE),
        )


def _is_found(hypotheses: Hypotheses) -> tf.Tensor:
    return hypotheses.score > IMPOSSIBLE / 2
