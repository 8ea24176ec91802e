"""A model that is loaded for one job runs a single batch without tracing a graph."""

import dataclasses

import pytest

from shaped_tf import api
from shaped_tf.inference import loading


def assert_alike(found, expected):
    """Compares nested results, allowing their numbers to differ by rounding."""
    if dataclasses.is_dataclass(expected):
        assert_alike(vars(found), vars(expected))
    elif isinstance(expected, dict):
        assert found.keys() == expected.keys()
        assert_alike(list(found.values()), list(expected.values()))
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    else:
        assert found == pytest.approx(expected, abs=1e-4)


def traces(model):
    functions = model._functions.search, model._functions.score, model._functions.check
    return [function.experimental_get_tracing_count() for function in functions]


@pytest.fixture(scope="module")
def untraced(model_dir):
    return loading.load(model_dir, for_one_job=True)


@pytest.fixture
def texts(lead, records):
    return [lead, "", "<p>LEEDS (Wire) - 東京 &amp; \x00 !!!</p>", records[0]["source"] * 9]


@pytest.mark.parametrize(
    "options",
    [
        {"attention": True},
        {"max_chars": 30, "suggestions": 3, "exclude": ["the"], "style_strength": 2},
        {"include": ["zebra"], "prefix": "Today", "min_confidence": 0},
        {"sample": True, "n_best": 2, "seed": 3},
    ],
)
def test_it_writes_what_the_graph_does(untraced, headliner, texts, options):
    styles = ["wire", None, {"wire": 1, "tabloid": 2}, None]
    found = untraced.generate(texts, styles, **options)
    assert traces(untraced) == [0, 0, 0]
    assert_alike(found, headliner.generate(texts, styles, **options))
    assert found[0].headline or found[0].draft


@pytest.mark.parametrize("method", ["score", "check"])
def test_it_judges_as_the_graph_does(untraced, headliner, texts, written, method):
    headlines = [written["wire"], "A title", "", "Zebra sold for $9"]
    found = getattr(untraced, method)(texts, headlines)
    assert traces(untraced) == [0, 0, 0]
    assert_alike(found, getattr(headliner, method)(texts, headlines))


@pytest.mark.parametrize(("batch_size", "expected"), [(2, 0), (1, 1)])
def test_a_job_traces_only_for_more_than_one_batch(
    model_dir, records, tmp_path, write_jsonl, monkeypatch, batch_size, expected
):
    loaded, load = [], loading.load
    monkeypatch.setattr(loading, "load", lambda *given: loaded.append(load(*given)) or loaded[0])
    pairs = write_jsonl(tmp_path / "pairs.jsonl", records[:2])
    assert len(list(api.check(model_dir, pairs, batch_size=batch_size))) == 2
    assert traces(loaded[0]) == [0, 0, expected]
