"""Search against a scripted model, whose next token depends on the whole history."""

import itertools
import re
import typing

import numpy as np
import pytest
import tensorflow as tf

from shaped_tf.decoding import sampling
from shaped_tf.decoding.beam_search import Search, beam_search
from shaped_tf.decoding.rules.base import AllOf, OnlyIf
from shaped_tf.decoding.rules.known_words import Dictionary, KnownWords
from shaped_tf.decoding.rules.length_limit import LengthLimit, Lengths
from shaped_tf.decoding.rules.opening import OtherOpening
from shaped_tf.decoding.rules.repeats import NoRepeats
from shaped_tf.decoding.rules.required import RequiredPhrases
from shaped_tf.text import spelling
from shaped_tf.text.tokens import FORMS

HISTORIES, START, END = 107, 2 * FORMS, 3 * FORMS
WORDS = A, _A, BCD, _BCD, EF, _EF = [
    piece * FORMS + glued for piece in (4, 5, 6) for glued in (0, 1)
]
WRITTEN = dict(zip(WORDS, [" a", "a", " bcd", "bcd", " ef", "ef"], strict=True))
SURFACES = [WRITTEN.get(token, "") for token in range(7 * FORMS)]
SPACED = np.array([surface.startswith(" ") for surface in SURFACES])
STARTS_SEGMENT = np.arange(7) <= 4
"""Piece 4 starts a word and the others go on with one."""


def scripted(seed, end=1.0):
    """Gives p(token | hash of the history), [HISTORIES, tokens]."""
    drawn = np.random.default_rng(seed).gamma(0.7, size=[HISTORIES, 1 + len(WORDS)]) + 1e-3
    weights = np.zeros([HISTORIES, len(SURFACES)])
    weights[:, [END, *WORDS]] = drawn
    weights[:, END] *= end
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def history_of(tokens):
    state = 0
    for token in (START, *tokens):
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
def _search(tables, search, block, chars, skipped, required, known, source, is_spelled):
    dictionary = Dictionary(
        spelling.KnownWords.of(np.zeros(0, np.int64)), STARTS_SEGMENT, STARTS_SEGMENT & False
    )
    dictionary.keys, dictionary.since = known, tf.zeros_like(known, tf.int32)
    never = np.zeros(len(SURFACES), bool)
    lengths = Lengths(np.array(list(map(len, SURFACES)), np.int32), SPACED, SPACED, never, never)
    pieces = tf.range(len(SURFACES)) // FORMS
    asked = [
        LengthLimit(lengths, chars, tf.constant(False)),
        RequiredPhrases(required, pieces, SPACED),
    ]
    rules = [
        KnownWords(dictionary, source, 0 * chars, is_spelled),
        NoRepeats(block),
        OtherOpening(skipped, 0 * skipped),
        OnlyIf(tf.reduce_any(chars > 0) | tf.reduce_any(required > 0), asked),
    ]
    return beam_search(ScriptedStepper(tables), AllOf(rules), search)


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
    patience=None,
    skipped=0,
    required=(),
):
    """Lists (tokens, rank) for each table: a beam's best, or `count` samples.

    The first of `words` is the lead's, and the others are known.
    """
    each = count if sampler else 1
    lanes = len(tables) * each
    temperature, top_k, top_p, seed = sampler or FREE
    noise = sampling.noise(tf.constant([[seed, 0]] * len(tables), tf.int64), each, high + 1)
    search = Search(
        *map(tf.constant, (count // each, patience or count, low, high, 1)),
        length_penalty=tf.fill([lanes], penalty),
        prefix=tf.constant([[*prefix, 0]] * lanes),
        writable=tf.constant(np.tile(np.arange(FORMS) < 2, (7, 1))),
        sampler=sampling.Sampler(
            *map(tf.constant, (bool(sampler), temperature, top_k, top_p)), noise
        ),
    )
    own, *known = words or [(4,)]
    known = spelling.learn({**dict.fromkeys(known, 2), (4, 6, 6): 1}, STARTS_SEGMENT)
    found = _search(
        tf.constant(np.repeat(tables, each, axis=0)),
        search,
        *(tf.constant(block), tf.fill([lanes], chars), tf.fill([lanes], skipped)),
        tf.constant([[[*required, 0]]] * lanes),
        tf.constant(np.append(known, tf.int64.max)),
        tf.constant([[piece * FORMS for piece in (*own, 3)]] * lanes),
        tf.constant(bool(words)),
    )
    is_given = found.are_sound().numpy() | (np.arange(count // each) == 0)
    ids, rank, is_given = (
        np.reshape(x, [len(tables), count, -1]) for x in (found.ids, found.rank, is_given)
    )
    return [
        [(tuple(i[i > 0]), r[0]) for i, r, given in zip(*row, strict=True) if given[0]]
        for row in zip(ids, rank, is_given, strict=True)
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
    [
        {},
        {"penalty": 1.0},
        {"penalty": 2.0, "low": 2},
        {"block": 1},
        {"block": 2, "prefix": (_BCD,)},
    ],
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
        assert sorted(tokens for tokens, _ in found) == sorted(allowed)
        assert found[0][0] == max(scores, key=scores.get)
        np.testing.assert_allclose([rank for _, rank in found], sorted(scores.values())[::-1], 1e-5)


def slow_search(table, beams, patience, penalty, high, block):
    """Beam search as a textbook has it."""
    alive, finished = [((), 0.0)], []
    for step in range(high + 1):
        rows = [np.log(table[history_of(tokens)] + 1e-30) for tokens, _ in alive]
        pairs = list(zip(alive, rows, strict=True))
        finished += [(t, (rank + row[END]) / (step + 1) ** penalty) for (t, rank), row in pairs]
        finished = sorted(finished, key=lambda found: -found[1])[:beams]
        longer = [((*t, token), rank + row[token]) for (t, rank), row in pairs for token in WORDS]
        allowed = (found for found in longer if not repeats(found[0], block))
        alive = sorted(allowed, key=lambda found: -found[1])[:beams]
        best = alive[0][1] / (step + 2) ** penalty if alive else -np.inf
        if not alive or (len(finished) >= patience and best < finished[patience - 1][1]):
            break
    return finished


@pytest.mark.parametrize(
    ("beams", "patience", "penalty", "block"),
    [(1, 1, 0.0, 0), (3, 1, 1.0, 0), (3, 3, 1.0, 2), (4, 2, 0.6, 3)],
)
def test_a_narrow_beam_equals_a_slow_one_in_python(beams, patience, penalty, block):
    tables = [scripted(seed, 0.5) for seed in range(30)]
    found = find(tables, beams, high=12, penalty=penalty, block=block, patience=patience)
    for table, own in zip(tables, found, strict=True):
        expected = slow_search(table, beams, patience, penalty, 12, block)
        assert [tokens for tokens, _ in own] == [tokens for tokens, _ in expected]
        assert [rank for _, rank in own] == pytest.approx([rank for _, rank in expected], 1e-4)


def test_a_patient_search_finds_better_headlines():
    tables = [scripted(seed, 0.5) for seed in range(40)]
    quick, slow = (
        [row[0] for row in find(tables, 4, high=20, penalty=1.0, patience=patience)]
        for patience in (1, 4)
    )
    assert quick != slow
    assert all(hasty[1] <= patient[1] + 1e-6 for hasty, patient in zip(quick, slow, strict=True))


@METHODS
def test_a_row_ignores_its_batch(sampler):
    tables = [scripted(seed, end) for seed, end in enumerate([5, 0.1, 1, 0.01])]
    together = find(tables, 3, sampler, high=9, penalty=1.0)
    for table, found in zip(tables, together, strict=True):
        (alone,) = find([table], 3, sampler, high=9, penalty=1.0)
        assert [tokens for tokens, _ in found] == [tokens for tokens, _ in alone]


@pytest.mark.parametrize("skipped", [1, 2])
def test_another_opening_passes_over_the_likeliest(skipped):
    tables = [scripted(seed) for seed in range(8)]
    for table, found in zip(tables, find(tables, 1, low=1, skipped=skipped), strict=True):
        by_probability = sorted(WORDS, key=lambda token: -table[history_of(()), token])
        assert found[0][0][0] == by_probability[skipped]


def test_a_required_phrase_is_written_however_unlikely():
    tables = [scripted(seed) for seed in range(8)]
    for table in tables:
        table[:, [EF, _EF]] *= 1e-6
    assert not any("ef" in text(row[0][0]) for row in find(tables, 4, high=8))
    for row in find(tables, 4, high=8, required=(EF, _EF)):
        assert all("66" in "".join(str(t // FORMS) for t in tokens) for tokens, _ in row)


@METHODS
@pytest.mark.parametrize("n", [1, 2, 3])
def test_blocking_blocks_and_always_leaves_a_headline(sampler, n):
    tables = [scripted(seed, 0.01) for seed in range(4)]
    assert all(repeats(row[0][0], n) for row in find(tables, 2, sampler, low=40, high=40))
    # Three pieces cannot make 40 tokens without a repeat, so the minimum length has to yield.
    for row in find(tables, 2, sampler, low=40, high=40, block=n):
        assert row
        assert not any(repeats(tokens, n) for tokens, _ in row)


@METHODS
def test_only_words_of_the_lead_or_known_words_are_written(sampler):
    def written(**rules):
        found = find(
            [scripted(seed, 0.3) for seed in range(8)], 4, sampler, high=9, prefix=(A,), **rules
        )
        spelled = ["".join(str(t // FORMS) for t in tokens) for row in found for tokens, _ in row]
        return {word for pieces in spelled for word in re.findall("4[56]*", pieces)[1:]}

    assert written(low=8, words=[(4, 5, 6), (4, 6)]) == {"456", "46"}
    assert written(low=8) - {"456", "46"}


@METHODS
def test_lengths_and_prefix_are_kept(sampler):
    tables = [scripted(0, 50), scripted(1, 0.001)]
    for row in find(tables, 3, sampler, low=3, high=5, prefix=(EF, _A)):
        assert all(3 <= len(tokens) <= 5 and tokens[:2] == (EF, _A) for tokens, _ in row)
    for row in find(tables, 3, sampler, high=2, prefix=(EF, _A, A)):
        assert {tokens for tokens, _ in row} == {(EF, _A)}


@pytest.mark.parametrize("sampler", [None, GREEDY], ids=["beam", "greedy"])
def test_a_character_budget_ends_on_a_whole_word(sampler):
    wanted = (BCD, _EF, A, EF, _BCD, _A)  # "bcdef a efbcda"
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
            assert all(len(text(tokens)) <= chars for tokens, _ in row)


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
    table[:, [A, BCD, EF]] = 0.5, 0.3, 0.2
    (found,) = find([table], 4000, (temperature, top_k, top_p, 0), high=1)
    shares = [np.mean([tokens == (token,) for tokens, _ in found]) for token in (A, BCD, EF)]
    np.testing.assert_allclose(shares, expected, atol=0.03)


def test_a_seed_fixes_the_samples_whatever_their_number():
    def draw(count, seed):
        return [found[0] for found in find([scripted(0)], count, (*FREE[:3], seed), high=8)[0]]

    assert draw(9, 1)[:4] == draw(4, 1)
    assert draw(9, 1) != draw(9, 2)
