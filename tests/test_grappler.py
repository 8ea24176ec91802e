"""When TensorFlow's graph optimizer is skipped."""

import pytest

from shaped_tf import api
from shaped_tf.inference import batching, grappler, loading, streaming


def test_batches_in_other_threads_follow_the_caller():
    def settings():
        return batching.in_batches(lambda rows: [grappler.is_enabled()], ["a", "b", "c"], 1)

    with grappler.enabled(False):
        assert settings() == [False] * 3
    assert settings() == [True] * 3


@pytest.mark.parametrize(
    ("leads", "batch_size", "is_loaded", "expected"),
    [
        (3, None, False, [False]),
        (3, None, True, [True]),
        (101, None, False, [True]),
        (17, 1, False, [True, True]),
    ],
)
def test_predict_skips_it_only_for_a_few_leads_and_a_model_of_its_own(
    leads, batch_size, is_loaded, expected, headliner, lead, monkeypatch, tmp_path
):
    result, seen = headliner.generate(lead), []

    def headline_chunk(model, chunk, *args, **options):
        seen.append(grappler.is_enabled())
        return [result] * len(chunk)

    monkeypatch.setattr(streaming, "headline_chunk", headline_chunk)
    monkeypatch.setattr(loading, "load", lambda path: headliner)
    (path := tmp_path / "leads.txt").write_text(f"{lead}\n" * leads)
    list(api.predict(headliner if is_loaded else "model", path, batch_size=batch_size))
    assert seen == expected
