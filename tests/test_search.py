"""Search against a scripted model, whose next token depends on the whole history."""

import itertools
import re
import typing

import numpy as np
import pytest
import tensorflow as tf

from shaped_tf.decoding.beam_search import Beam, beam_search
from shaped_tf.decoding.sampling import Sampler, sample
from shaped_tf.decoding.search import IMPOSSIBLE, Constraints, TokenTables
from shaped_tf.decoding.speller import Speller
from shaped_tf.text import spelling

FORMS, HISTORIES, END = 2, 101, 6
SURFACES = [""] * 8 + [" a", "a", " bcd", "bcd", " ef", "ef"]
WORDS = range(8, len(SURFACES))
TABLES = TokenTables(
    *(
        tf.constant(np.reshape(values, [-1, FORMS]), dtype)
        for values, dtype in [
            ([True] * len(SURFACES), tf.bool),
            ([len(s) for s in SURFACES], tf.int32),
            *[([s.startswith(" ") for s in SURFACES], tf.bool)] * 2,
        ]
    )
)


def scripted(seed, end=1.0):
    """Gives p(token | hash of the history), [HISTORIES, tokens]."""
    weights = np.random.default_rng(seed).gamma(0.7, size=[HISTORIES, len(SURFACES)]) + 1e-3
    weights[:, :END] = weights[:, END + 1] = 0
    weights[:, END] *= end
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def history_of(tokens):
    state = 0
    for token in (4, *tokens):
        state = (state * 7 + token) % HISTORIES
    return state


def log_prob(table, tokens):
    return sum(np.log(table[history_of(tokens[:t]), x]) for t, x in enumerate([*tokens, END]))


class Scripted(typing.NamedTuple):
    probs: tf.Tensor

    def likeliest(self, count):
        return tf.math.top_k(tf.reduce_sum(self.probs, 3), count)[::-1]

    def token_probs(self, pieces):
        return tf.gather(self.probs, pieces, batch_dims=2)


class ScriptedStepper(typing.NamedTuple):
    tables: tf.Tensor

    def start(self, beams):
        return tf.zeros([tf.shape(self.tables)[0], beams], tf.int32)

    def step_for(self, rows, beams):
        def step(last, parents, state):
            state = (tf.gather(state, parents, batch_dims=1) * 7 + last) % HISTORIES
            probs = tf.gather(tf.gather(self.tables, rows), state, batch_dims=1)
            shape = [tf.size(rows), tf.shape(last)[1], len(SURFACES) // FORMS, FORMS]
            return Scripted(tf.reshape(probs, shape)), state

        return step

    def keep(self, state, rows, kept):
        return tf.boolean_mask(state, kept)


@tf.function(reduce_retracing=True, autograph=False)
def _search(tables, rules, beam, sampler):
    if sampler is None:
        return beam_search(ScriptedStepper(tables), rules, beam)
    return sample(ScriptedStepper(tables), rules, sampler, beam.size)


def speller(words, rows):
    """Piece 4 starts a word and the others go on with one. The first word is the lead's."""
    starts = np.arange(len(SURFACES) // FORMS) <= 4
    own, *known = words or [(4,)]
    known = spelling.learn({**dict.fromkeys(known, 2), (4, 6, 6): 1}, starts)
    given = [own] * rows, [0] * rows, *spelling.KnownWords.of(known), starts, starts & False
    return Speller.of(*map(tf.constant, (*given, bool(words))))


def find(
    tables,
    count,
    sampler=None,
    low=0,
    high=4,
    block=0,
    penalty=0.0,
    chars=0,
    prefix=(),
    words=None,
    n_best=None,
    patience=None,
):
    """Lists (tokens, log-probability, score) for each table."""
    rows = len(tables)
    rules = Constraints(
        TABLES,
        speller(words, rows),
        *map(tf.constant, (low, high, block)),
        tf.fill([rows], penalty),
        tf.fill([rows], chars),
        tf.constant([[*prefix, 0]] * rows),
    )
    if sampler is not None:
        temperature, top_k, top_p, seed = sampler
        seeds = tf.constant([[seed, 0]] * rows, tf.int64)
        sampler = Sampler(*map(tf.constant, (temperature, top_k, top_p)), seeds)
    beam = Beam(*map(tf.constant, (count, n_best or count, patience or count)))
    found = _search(tf.constant(np.array(tables)), rules, beam, sampler)
    return [
        [(tuple(i[i > 0]), p, s) for i, p, s in zip(*row, strict=True) if s > IMPOSSIBLE / 2]
        for row in zip(*(values.numpy() for values in found), strict=True)
    ]


def repeats(tokens, n):
    grams = [tuple(t // FORMS for t in tokens[i : i + n]) for i in range(len(tokens) - n + 1)]
    return n > 0 and len(set(grams)) < len(grams)


def text(tokens):
    return "".join(SURFACES[token] for token in tokens).removeprefix(" ")


GREEDY, FREE = (1.0, 1, 1.0, 0), (1.0, 0, 1.0, 0)
METHODS = pytest.mark.parametrize("sampler", [None, GREEDY, FREE], ids=["beam", "greedy", "free"])


@pytest.mark.parametrize(
    "rules",
    [{}, {"penalty": 1.0}, {"penalty": 2.0, "low": 2}, {"block": 1}, {"block": 2, "prefix": (11,)}],
    ids=str,
)
def test_wide_beam_equals_exhaustive_search(rules):
    tables, prefix = [scripted(0), scripted(1)], rules.get("prefix", ())
    allowed = [
        tokens
        for length in range(rules.get("low", 0), 4)
        for tokens in itertools.product(WORDS, repeat=length)
        if tokens[: len(prefix)] == prefix and not repeats(tokens, rules.get("block", 0))
    ]
    for table, found in zip(tables, find(tables, 300, high=3, **rules), strict=True):
        scores = {t: log_prob(table, t) / (len(t) + 1) ** rules.get("penalty", 0) for t in allowed}
        assert sorted(tokens for tokens, _, _ in found) == sorted(allowed)
        assert found[0][0] == max(scores, key=scores.get)
        np.testing.assert_allclose([s for _, _, s in found], sorted(scores.values())[::-1], 1e-5)


def test_an_impatient_search_settles_its_best_whatever_the_number_kept():
    tables = [scripted(seed, 2) for seed in range(40)]
    one, four, patient = (
        [row[0] for row in find(tables, 4, high=20, penalty=1.0, **beam)]
        for beam in ({"patience": 1, "n_best": 1}, {"patience": 1}, {})
    )
    assert one == four
    assert one != patient
    assert all(quick[2] <= slow[2] + 1e-6 for quick, slow in zip(one, patient, strict=True))


@METHODS
def test_a_row_ignores_its_batch_and_reports_its_true_probability(sampler):
    tables = [scripted(seed, end) for seed, end in enumerate([5, 0.1, 1, 0.01])]
    together = find(tables, 3, sampler, high=9, penalty=1.0)
    for table, found in zip(tables, together, strict=True):
        (alone,) = find([table], 3, sampler, high=9, penalty=1.0)
        assert [tokens for tokens, _, _ in found] == [tokens for tokens, _, _ in alone]
        for tokens, reported, score in found:
            assert reported == pytest.approx(log_prob(table, tokens), rel=1e-5)
            assert score == pytest.approx(reported / (len(tokens) + 1), rel=1e-5)


@METHODS
@pytest.mark.parametrize("n", [1, 2, 3])
def test_blocking_blocks_and_always_leaves_a_headline(sampler, n):
    tables = [scripted(seed, 0.01) for seed in range(4)]
    assert all(repeats(row[0][0], n) for row in find(tables, 2, sampler, low=40, high=40))
    # Three pieces cannot make 40 tokens without a repeat, so the minimum length has to yield.
    for row in find(tables, 2, sampler, low=40, high=40, block=n):
        assert row
        assert not any(repeats(tokens, n) for tokens, _, _ in row)


@METHODS
def test_only_words_of_the_lead_or_known_words_are_written(sampler):
    def written(**rules):
        found = find(
            [scripted(seed, 0.3) for seed in range(8)], 4, sampler, high=9, prefix=(8,), **rules
        )
        spelled = [
            "".join(str(t // FORMS) for t in tokens) for row in found for tokens, _, _ in row
        ]
        return {word for pieces in spelled for word in re.findall("4[56]*", pieces)[1:]}

    assert written(low=8, words=[(4, 5, 6), (4, 6)]) == {"456", "46"}
    assert written(low=8) - {"456", "46"}


@METHODS
def test_lengths_and_prefix_are_kept(sampler):
    tables = [scripted(0, 50), scripted(1, 0.001)]
    for row in find(tables, 3, sampler, low=3, high=5, prefix=(12, 9)):
        assert all(3 <= len(tokens) <= 5 and tokens[:2] == (12, 9) for tokens, _, _ in row)
    for row in find(tables, 3, sampler, high=2, prefix=(12, 9, 8)):
        assert {tokens for tokens, _, _ in row} == {(12, 9)}


@pytest.mark.parametrize("sampler", [None, GREEDY], ids=["beam", "greedy"])
def test_a_character_budget_ends_on_a_whole_word(sampler):
    wanted = (10, 13, 8, 12, 11, 9)  # "bcdef a efbcda"
    table = scripted(0) * 1e-3
    for t, token in enumerate([*wanted, END]):
        table[history_of(wanted[:t]), token] = 1
    for chars, expected in [
        (4, ""),
        (5, "bcdef"),
        (7, "bcdef a"),
        (13, "bcdef a"),
        (14, text(wanted)),
    ]:
        assert (
            text(find([table], 1, sampler, high=8, penalty=1.0, chars=chars)[0][0][0]) == expected
        )


@METHODS
def test_no_headline_is_over_budget(sampler):
    tables = [scripted(seed, 0.05) for seed in range(8)]
    for chars in (1, 4, 9):
        for row in find(tables, 4, sampler, low=3, high=12, penalty=1.0, chars=chars):
            assert row
            assert all(len(text(tokens)) <= chars for tokens, _, _ in row)


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "expected"),
    [
        (1.0, 0, 1.0, [0.5, 0.3, 0.2]),
        (0.5, 0, 1.0, [25 / 38, 9 / 38, 4 / 38]),
        (1.0, 2, 1.0, [5 / 8, 3 / 8, 0]),
        (1.0, 0, 0.6, [5 / 8, 3 / 8, 0]),
        (1.0, 0, 0.4, [1, 0, 0]),
    ],
)
def test_samples_follow_the_filtered_distribution(temperature, top_k, top_p, expected):
    table = np.zeros([HISTORIES, len(SURFACES)], np.float32)
    table[:, [8, 10, 12]] = 0.5, 0.3, 0.2
    (found,) = find([table], 4000, (temperature, top_k, top_p, 0), high=1)
    shares = [np.mean([tokens == (token,) for tokens, _, _ in found]) for token in (8, 10, 12)]
    np.testing.assert_allclose(shares, expected, atol=0.03)


def test_a_seed_fixes_the_samples_whatever_their_number():
    def draw(count, seed):
        return [found[0] for found in find([scripted(0)], count, (*FREE[:3], seed), high=8)[0]]

    assert draw(9, 1)[:4] == draw(4, 1)
    assert draw(9, 1) != draw(9, 2)
