"""Sampling, in the graph. Greedy decoding is sampling with `top_k` 1."""

from typing import Any, NamedTuple

import tensorflow as tf

from shaped_tf.data.pipeline import lengths
from shaped_tf.decoding import search
from shaped_tf.decoding.grounding import DANGLING_COST, Grounding, Progress
from shaped_tf.decoding.search import Constraints, Distribution, Draft, Hypotheses, Stepper
from shaped_tf.decoding.speller import FREE
from shaped_tf.text import tokens

_SPARE_PIECES = 12  # Looked at beyond those wanted, in place of special or misspelled ones.
_SUBSTITUTES = 4  # Looked at in place of a drawn token that the text does not support.


class Sampler(NamedTuple):
    """How to draw. The filters apply to the piece, and then to its form."""

    temperature: tf.Tensor
    top_k: tf.Tensor
    top_p: tf.Tensor
    seeds: tf.Tensor
    """`[batch, 2]` int64. A row's headlines depend on its own seed alone."""

    def most(self, choices: tf.Tensor | int) -> tf.Tensor:
        """Says how many of some choices are left by `top_k`."""
        return tf.where(self.top_k > 0, tf.minimum(self.top_k, choices), choices)

    def draw(self, probs: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
        """Picks an index into `[batch, count, choices]` weights. Negative ones are barred."""
        top, choices = tf.math.top_k(probs, self.most(tf.shape(probs)[2]))
        logits = search.log(tf.maximum(top, 0.0)) / self.temperature
        weights = tf.nn.softmax(tf.where(top >= 0, logits, search.IMPOSSIBLE))
        weights = tf.where(tf.cumsum(weights, axis=2, exclusive=True) < self.top_p, weights, 0.0)
        cumulative = tf.cumsum(weights, axis=2)
        below = cumulative < uniform[..., None] * cumulative[..., -1:]
        return tf.gather(choices, tf.math.count_nonzero(below, axis=2), batch_dims=2)


class _Search(NamedTuple):
    """`[batch, count]` each, apart from `step`, `draft` and `state`."""

    step: tf.Tensor
    done: tf.Tensor
    draft: Draft
    last: tf.Tensor
    log_prob: tf.Tensor
    ending_length: tf.Tensor
    """Where the headline last stood between words, and so where it ends if it must."""
    ending_log_prob: tf.Tensor
    progress: Progress | tuple[()]
    state: Any


class _Choice(NamedTuple):
    """Tokens, their probabilities or -1 if barred, and the `Speller`'s keys after them."""

    token: tf.Tensor
    prob: tf.Tensor
    word: tf.Tensor


def sample(stepper: Stepper, rules: Constraints, sampler: Sampler, count: tf.Tensor) -> Hypotheses:
    """Draws `count` headlines for each row, in the order drawn."""
    batch = tf.size(rules.max_chars)
    step = stepper.step_for(tf.range(batch), count)
    noise = _noise(sampler.seeds, count, rules.max_length + 1)
    zeros = tf.zeros([batch, count], tf.int32)
    end = zeros + tokens.END
    prefix = rules.forced()

    def advance(now: _Search) -> _Search:
        distribution, state = step(now.last, zeros + tf.range(count), now.state)
        pieces, probs, words, whole = _allowed(distribution, now, rules, sampler)
        drawn = sampler.draw(probs, noise[:, :, now.step, 0])
        piece, word = (tf.gather(values, drawn, batch_dims=2) for values in (pieces, words))
        piece = tf.where(tf.reduce_max(probs, axis=2) < 0, tokens.END, piece)
        forced = prefix[now.step][:, None]
        word = tf.where(forced > 0, tf.constant(FREE, tf.int64), word)
        piece = tf.where(forced > 0, forced // rules.forms, piece)

        end_probs, form_probs = tf.unstack(
            distribution.token_probs(tf.stack([end, piece], axis=2)), 2, axis=2
        )
        writable = tf.gather(rules.tables.writable, piece)
        form = sampler.draw(tf.where(writable, form_probs, -1.0), noise[:, :, now.step, 1])
        token = tf.where(forced > 0, forced, piece * rules.forms + form)
        token_prob = tf.gather(form_probs, token % rules.forms, batch_dims=2)
        progress = now.progress
        if rules.grounding and progress:
            end_log_prob, pressed = search.log(end_probs[..., 0]), rules.is_pressed(now.draft.ids)
            ending_cost = rules.grounding.ending_cost(progress, end_log_prob, pressed)
            if rules.wishes:
                is_banned = rules.wishes.ends_banned(now.draft.ids)
                ending_cost = tf.where(is_banned, search.IMPOSSIBLE, ending_cost)
            whole &= ending_cost > -DANGLING_COST
            chosen = _Choice(token, token_prob, word)
            others = _substitutes(distribution, pieces, probs, now, rules, rules.grounding)
            chosen, progress = _grounded(
                chosen, others, now, rules, end_log_prob, ending_cost, forced > 0
            )
            token, token_prob, word = chosen
            piece = token // rules.forms

        between_words = (piece == tokens.END) | rules.follows_word(token)
        between_words |= (rules.max_chars <= 0)[:, None]
        between_words &= whole
        between_words |= now.step == rules.prefix_length()[:, None]
        may_stop_here = between_words & ~now.done
        draft = now.draft.extended(token, word, rules.forms)
        done = (
            now.done | (piece == tokens.END) | rules.over_budget(rules.used_characters(draft.ids))
        )
        return _Search(
            now.step + 1,
            done | (now.step >= rules.max_length),
            draft,
            token,
            now.log_prob + search.log(token_prob),
            tf.where(may_stop_here, now.step, now.ending_length),
            tf.where(
                may_stop_here, now.log_prob + search.log(end_probs[..., 0]), now.ending_log_prob
            ),
            progress,
            state,
        )

    start = _Search(
        step=tf.constant(0),
        done=zeros > 0,
        draft=Draft.empty(batch, count),
        last=zeros + tokens.START * rules.forms,
        log_prob=tf.zeros([batch, count]),
        ending_length=zeros,
        ending_log_prob=tf.zeros([batch, count]),
        progress=rules.grounding.start(count) if rules.grounding else (),
        state=stepper.start(count),
    )
    final = search.loop(lambda now: ~tf.reduce_all(now.done), advance, start)
    length, log_prob = final.ending_length, final.ending_log_prob
    ids = search.pad_to(final.draft.ids[:, :, : rules.max_length], rules.max_length)
    ids = tf.where(tf.sequence_mask(length, rules.max_length), ids, tokens.PAD)
    return Hypotheses(ids, log_prob, rules.score(log_prob, length))


def _allowed(
    distribution: Distribution, now: _Search, rules: Constraints, sampler: Sampler
) -> tuple[tf.Tensor, ...]:
    """Gives pieces to draw from, their probabilities or -1 if barred, and `admit`'s last two."""
    size = rules.tables.writable.shape[0]
    spare = _SPARE_PIECES + tf.reduce_max(lengths(rules.banned(now.draft)))
    pieces, probs = distribution.likeliest(tf.minimum(sampler.most(size) + spare, size))
    allowed, words, whole = rules.admit(now.draft, pieces)
    allowed &= (pieces != tokens.END) | (now.step >= rules.min_length)
    return pieces, tf.where(allowed, probs, -1.0), words, whole


def _substitutes(
    distribution: Distribution,
    pieces: tf.Tensor,
    probs: tf.Tensor,
    now: _Search,
    rules: Constraints,
    grounding: Grounding,
) -> _Choice:
    """Lists the likeliest of the `_allowed` pieces, each in its likeliest form, and the guide."""
    assert now.progress
    probs, best = tf.math.top_k(probs, _SUBSTITUTES)
    guide = tf.expand_dims(grounding.guide(now.progress)[0], 2)
    pieces = tf.concat([tf.gather(pieces, best, batch_dims=2), guide // rules.forms], axis=2)
    by_form = distribution.token_probs(pieces)
    forms = tf.argmax(
        tf.where(tf.gather(rules.tables.writable, pieces), by_form, -1.0), 3, tf.int32
    )
    forms = tf.concat([forms[:, :, :-1], guide % rules.forms], axis=2)
    allowed = tf.concat([probs >= 0, guide > 0], axis=2)
    probs = tf.where(allowed, tf.gather(by_form, forms, batch_dims=3), -1.0)
    return _Choice(pieces * rules.forms + forms, probs, rules.admit(now.draft, pieces)[1])


def _grounded(
    drawn: _Choice,
    substitutes: _Choice,
    now: _Search,
    rules: Constraints,
    end_log_prob: tf.Tensor,
    ending_cost: tf.Tensor,
    forced: tf.Tensor,
) -> tuple[_Choice, Progress]:
    """Keeps each drawn token unless grounding prefers a substitute, and ends if it bars all."""
    progress, grounding = now.progress, rules.grounding
    assert progress
    assert grounding
    listed = tf.nest.map_structure(
        lambda first, rest: tf.concat([first[..., None], rest], axis=2), drawn, substitutes
    )
    log_probs = tf.where(listed.prob < 0, search.IMPOSSIBLE, search.log(tf.abs(listed.prob)))
    ranks, review = grounding.ranks(progress, listed.token, log_probs, end_log_prob)
    # The drawn token counts as the likeliest, so only a cost can displace it.
    first = tf.reduce_max(log_probs, axis=2, keepdims=True) + review.cost[:, :, :1]
    ranks = tf.concat([first + 1e-3, ranks[:, :, 1:]], axis=2)
    ends = listed.token // tokens.FORMS == tokens.END
    ranks += tf.where(ends, ending_cost[..., None], 0.0)
    if rules.wishes:
        ranks += rules.wishes.review(now.draft.ids, listed.token)[0]
        alters_prefix = rules.alters_prefix(now.draft.ids, listed.token)
        ranks = tf.where(alters_prefix, search.IMPOSSIBLE, ranks)
    best = tf.where(forced, 0, tf.argmax(ranks, 2, tf.int32))
    chosen, review = tf.nest.map_structure(
        lambda values: tf.gather(values, best, batch_dims=2), (listed, review)
    )
    stuck = ~forced & (tf.reduce_max(ranks, axis=2) < search.IMPOSSIBLE / 2)
    chosen = chosen._replace(token=tf.where(stuck, tokens.END * tokens.FORMS, chosen.token))
    return chosen, grounding.advance(progress, review, chosen.token, forced)


def _noise(seeds: tf.Tensor, count: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    """Gives `[batch, count, steps, 2]` uniform numbers. More `count` only adds to them."""
    noise = tf.map_fn(
        lambda seed: tf.random.stateless_uniform([count, steps, 2], seed),
        seeds,
        fn_output_signature=tf.TensorSpec([None, None, 2], tf.float32),
    )
    return tf.reshape(noise, [tf.shape(seeds)[0], count, steps, 2])
