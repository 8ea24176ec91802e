import collections
import itertools
import json
import math

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from shaped_tf import ShapedError
from shaped_tf import pitman_yor as py

THETA = {"x": 0.5, "y": 0.3, "z": 0.2}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def seated(adaptor, words, rng):
    for word in words:
        adaptor.seat(word, rng)
    return adaptor


def state(*adaptors):
    return tuple(
        tuple(sorted((w, size) for w, sizes in a.seating.items() for size in sizes.elements()))
        for a in adaptors
    )


def stacked_states(seatings, texts, upper, lower):
    """Gives the joint probability of each state of two adaptors and the parent that they share."""
    exact = collections.Counter()
    for (left, p), (right, q) in itertools.product(*(seatings(t, *upper) for t in texts)):
        for parent, r in seatings([label for label, _ in left + right], *lower):
            key = tuple(tuple(sorted(tables)) for tables in (left, right, parent))
            exact[key] += p * q * r * math.prod(THETA[label] for label, _ in parent)
    return exact


@pytest.mark.parametrize(("a", "b"), [(0.5, 1), (0.3, 0), (0, 2), (0.8, -0.6), (0, 0), (1, 0)])
def test_joint_probability_matches_enumeration_and_sums_to_one(a, b, seatings):
    total = 0
    for words in itertools.product(THETA, repeat=4):
        for tables, p in seatings(words, a, b):
            adaptor = py.Adaptor(py.Categorical(THETA), a, b)
            for label, size in tables:
                adaptor.generator.update(label, 1)
                adaptor.restore(label, size, 1)
            joint = math.exp(py.log_joint(adaptor))
            assert joint == pytest.approx(p * math.prod(THETA[label] for label, _ in tables))
            total += joint
    assert total == pytest.approx(1)


def test_gibbs_sweeps_over_a_shared_parent_reach_the_exact_posterior(rng, seatings, distance):
    texts, upper, lower = ("xxx", "xy"), (0.4, 0.5), (0.6, -0.2)
    parent = py.Adaptor(py.Categorical(THETA), *lower)
    levels = [*(seated(py.Adaptor(parent, *upper), text, rng) for text in texts), parent]
    visits = collections.Counter()
    for _ in range(4000):
        for level in levels:
            level.resample(rng)
        visits[state(*levels)] += 1
    assert distance(visits, stacked_states(seatings, texts, upper, lower)) < 0.035


def test_a_shared_parent_counts_once_in_the_joint(rng):
    parent = py.Adaptor(py.Dirichlet(THETA), 0.6, 0.2)
    left, right = (seated(py.Adaptor(parent, 1), text, rng) for text in ("xy", "z"))
    # No word repeats, so there is one seating, and the Dirichlet's totals are 1, 2 and 3.
    expected = (0.8 / 1.2) * (1.4 / 2.2) * 0.5 * (0.3 / 2) * (0.2 / 3)
    assert math.exp(py.log_joint(left, right, parent)) == pytest.approx(expected)


def test_drawn_texts_have_their_exact_probabilities(rng, seatings, distance):
    a, b = 0.6, -0.3
    exact = collections.Counter()
    for words in itertools.product(THETA, repeat=3):
        for tables, p in seatings(words, a, b):
            labels = [label for label, _ in tables]
            urn = ((THETA[w] + labels[:i].count(w)) / (1 + i) for i, w in enumerate(labels))
            exact[words] += p * math.prod(urn)
    drawn = (py.Adaptor(py.Dirichlet(THETA), a, b).generate(3, rng) for _ in range(4000))
    assert distance(collections.Counter(map(tuple, drawn)), exact) < 0.04


@pytest.mark.parametrize(
    ("discount", "labels", "probability"),
    [(0, "xy", 0.75), (1e-12, "xy", 0.75), (1 - 1e-12, "xxxy", 0.5), (1, "xxxy", 0.5)],
)
def test_the_generator_sees_types_at_one_limit_and_tokens_at_the_other(
    discount, labels, probability, rng
):
    adaptor = seated(py.Adaptor(py.Categorical(THETA), discount), "xxyx", rng)
    adaptor.resample(rng)
    assert adaptor.generator.counts == collections.Counter(labels)
    assert adaptor.probability("x") == pytest.approx(probability)


@hypothesis.settings(max_examples=40)
@hypothesis.given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from("xyz"), st.booleans()), max_size=30),
    st.lists(
        st.sampled_from([(0, 0), (0, 1), (0.5, -0.4), (1, 0), (1, 3)]), min_size=2, max_size=2
    ),
)
def test_any_seating_and_unseating_keeps_every_level_consistent(moves, parameters):
    rng = np.random.default_rng(0)
    parent = py.Adaptor(py.Dirichlet(THETA), *parameters[0])
    children = [py.Adaptor(parent, *parameters[1], one_table=not i) for i in range(3)]
    for child, word, leaves in moves:
        adaptor = children[child]
        (adaptor.unseat if leaves and adaptor.counts[word] else adaptor.seat)(word, rng)
        assert sum(map(adaptor.probability, THETA)) == pytest.approx(1)
        assert math.exp(adaptor.log_probability(word)) == pytest.approx(adaptor.probability(word))
        assert parent.counts[word] == sum(c.tables_of(word) for c in children)
        assert parent.generator.counts[word] == parent.tables_of(word)
    for adaptor in children:
        for word in list(adaptor.counts.elements()):
            adaptor.unseat(word, rng)
    assert (parent.tables, parent.seating, parent.generator.tokens) == (0, {}, 0)


def test_one_table_for_each_type_is_interpolated_kneser_ney(rng):
    words, d = "abcdef", 0.75
    text = rng.choice(list(words[:-1]), 60, p=[0.5, 0.2, 0.15, 0.1, 0.05]).tolist()
    bigrams = collections.Counter(itertools.pairwise(text))
    unigram = py.Adaptor(py.Categorical(words), d, one_table=True)
    after = {word: py.Adaptor(unigram, d, one_table=True) for word in words}
    for previous, word in bigrams.elements():
        after[previous].seat(word, rng)

    def interpolated(counts, word, lower):
        return (max(counts[word] - d, 0) + d * len(counts) * lower) / counts.total()

    continuations = collections.Counter(word for _, word in bigrams)
    for previous, word in itertools.product(words, repeat=2):
        lower = interpolated(continuations, word, 1 / len(words))
        counts = collections.Counter({w: n for (p, w), n in bigrams.items() if p == previous})
        expected = interpolated(counts, word, lower) if counts else lower
        assert after[previous].probability(word) == pytest.approx(expected)


@pytest.mark.parametrize("discount", [0.5, 0.8])
def test_samples_follow_a_power_law_whose_parameters_can_be_inferred(discount, rng):
    adaptor = py.Adaptor(py.Spelling(stop=0.02), discount, 20)
    counts = np.array(list(collections.Counter(adaptor.generate(15_000, rng)).values()))
    # If P(frequency n) falls as n ** -(1 + a), the share of words above n falls as n ** -a.
    frequencies = np.array([2, 4, 8, 16])
    tail = [(counts > n).mean() for n in frequencies]
    assert -np.polyfit(np.log(frequencies), np.log(tail), 1)[0] == pytest.approx(discount, abs=0.1)
    adaptor.set_parameters(0, 0)
    assert py.resample_parameters(adaptor, rng, 30) == (adaptor.discount, adaptor.strength)
    assert adaptor.discount == pytest.approx(discount, abs=0.05)
    assert 3 < adaptor.strength < 60


def test_tied_parameters_have_the_posterior_that_a_grid_gives(rng):
    tied = [seated(py.Adaptor(py.Categorical(THETA), 0), t, rng) for t in ("xxxxyz", "xxy", "")]
    a, share = np.meshgrid(*[np.linspace(0.0025, 0.9975, 200)] * 2)
    b = share / (1 - share) - a
    density = (1 - a) * (2 - a) * (3 - a) * (a + b) * (2 * a + b) * (1 - a) * (a + b)
    density /= math.prod(b + n for n in (1, 2, 3, 4, 5, 1, 2))
    draws = np.array([py.resample_parameters(tied, rng, 1) for _ in range(1500)])
    total = draws.sum(axis=1)
    expected = [np.average(x, weights=density) for x in (a, share)]
    assert [draws[:, 0].mean(), (total / (1 + total)).mean()] == pytest.approx(expected, abs=0.025)
    assert {(each.discount, each.strength) for each in tied} == {tuple(draws[-1])}


@pytest.mark.parametrize("discount", [1e-9, 0.3, 0.8, 1])
def test_expected_tables_are_the_posterior_mean_under_a_vanishing_prior(discount, seatings):
    weights = collections.Counter()
    for tables, p in seatings("xxxxxyy", discount, 0):
        x = sum(label == "x" for label, _ in tables)
        weights[x] += p * math.gamma(x) * math.gamma(len(tables) - x) / math.gamma(len(tables))
    mean = sum(x * p for x, p in weights.items()) / weights.total()
    assert py.expected_tables(5, discount) == pytest.approx(mean)


def test_a_word_too_long_for_a_float_has_a_log_probability(rng):
    adaptor = seated(py.Adaptor(py.Spelling("ab", 0.5), 1), ["a", "b" * 900, "b" * 900], rng)
    assert adaptor.log_probability("a" * 900) == pytest.approx(900 * math.log(0.25))
    assert py.log_joint(adaptor) == pytest.approx(1801 * math.log(0.25))


class Halves(py.Generator):
    def probability(self, word):
        return 0.5**word


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda a, rng: a.set_parameters(1.1, 0), "discount must be"),
        (lambda a, rng: a.set_parameters(0.5, -0.5), "strength must be"),
        (lambda a, rng: a.set_parameters(0.5, math.nan), "strength must be"),
        (lambda a, rng: a.seat("w", rng), "gives 'w' no probability"),
        (lambda a, rng: a.unseat("y", rng), "'y' is not seated"),
        (lambda a, rng: py.Adaptor(THETA), "must be a Generator"),
        (lambda a, rng: py.Categorical({"x": 2, "y": -1}), "weights must be"),
        (lambda a, rng: py.Adaptor(Halves()).sample(rng), "no `sample` method"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(action, message, rng):
    adaptor = seated(py.Adaptor(py.Adaptor(py.Categorical(THETA))), "xx", rng)
    before = state(adaptor, adaptor.generator), py.log_joint(adaptor)
    with pytest.raises(ShapedError, match=message):
        action(adaptor, rng)
    assert (state(adaptor, adaptor.generator), py.log_joint(adaptor)) == before


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: py.Spelling("abé"), ["é", "ab", "b"]),
        (lambda: py.Dirichlet([("a", (1,)), 1, "1"]), [("a", (1,)), 1, "1"]),
        (lambda: py.Categorical(THETA), list(THETA)),
        (Halves, [1, 2, 3]),
    ],
    ids=["spelling", "dirichlet", "categorical", "custom"],
)
def test_loading_keeps_the_state_and_the_shared_parent(make, words, rng, tmp_path):
    def custom(generator):
        return {"mine": generator} if make is Halves else None

    parent = py.Adaptor(make(), 0.3, 1)
    saved = {("a", 1): py.Adaptor(parent, 0.7), "b": py.Adaptor(parent, one_table=True)}
    for adaptor in saved.values():
        seated(adaptor, words[:2] * 6, rng)
    py.save(tmp_path / "a.json", saved, custom(parent.generator))
    loaded = py.load(tmp_path / "a.json", custom(make()))
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]
    assert loaded["a", 1].generator is loaded["b"].generator
    for copy in (saved, loaded):
        same = np.random.default_rng(1)
        seated(copy["b"], words * 2, same)
        copy["a", 1].resample(same)
    assert py.log_joint(*loaded.values()) == py.log_joint(*saved.values())
    for key, word in itertools.product(saved, words):
        assert loaded[key].probability(word) == saved[key].probability(word)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "format version 2"),
        ('"Categorical"', '"Other"', "no generator is called 'Other'"),
        ('"generator": 0', '"generator": 1', "damaged"),
        ('"discount": 0.0', '"discount": 7', "damaged.*discount must be"),
        ("[[2, 1]]", "[[2, -1]]", "-1 is not a count"),
        ("[[2, 1]]", "[[2, 2]]", "more tables than"),
        ('"adaptors"', "", "damaged"),
    ],
)
def test_a_damaged_file_is_refused(old, new, message, rng, tmp_path):
    path = tmp_path / "a.json"
    py.save(path, {"a": seated(py.Adaptor(py.Categorical(THETA), 0), "xx", rng)})
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ShapedError, match=message):
        py.load(path)


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path, generator = tmp_path / "a.json", Halves()
    py.save(path, {"old": py.Adaptor(generator)}, {"mine": generator})
    with pytest.raises(ShapedError, match="Cannot save a Halves"):
        py.save(path, {"new": py.Adaptor(generator)})
    with pytest.raises(ShapedError, match="Cannot write"):
        py.save(tmp_path / "absent/a.json", {})
    with pytest.raises(ShapedError, match=r"custom\['mine'\]"):
        py.load(path)
    assert json.loads(path.read_text())["adaptors"] == [["old", 1]]
