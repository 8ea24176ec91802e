import pytest

from shaped_tf.records.record import Record
from shaped_tf.training import verdict

TEXT = "On Monday afternoon the council shut the old bridge."
TITLE = "Council shuts bridge"


def made(headline, at_start):
    written = [(Record(TEXT, TITLE, style), headline) for style in "aaaaaab"]
    return verdict.make(written, at_start)


def test_each_style_stands_beside_its_baselines_and_has_a_sample():
    found = made(TITLE, {"a": 40.0, "b": 50.0})
    assert found["styles"]["b"] == {"pairs": 1, "model": 100.0, "lead": 0.0, "start": 50.0}
    assert [sample["style"] for sample in found["samples"]] == list("abaaa")


@pytest.mark.parametrize(
    ("headline", "at_start", "advice"),
    [
        (TITLE, {}, "predict --model=runs/model"),
        (TITLE, {"a": 100.0, "b": 100.0}, "did not improve"),
        ("Nothing alike", {}, "--preset=ready"),
    ],
)
def test_the_next_step_follows_from_the_scores(headline, at_start, advice):
    assert advice in verdict.describe(made(headline, at_start), "runs/model", from_ready=False)
