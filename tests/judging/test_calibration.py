"""The confidence is fitted to each model, and to what editors make of its headlines."""

import numpy as np
import pytest
from scipy import special

from shaped_tf.adaptation import pairs
from shaped_tf.judging import calibration
from shaped_tf.models.card import ModelCard
from shaped_tf.records.record import Fields


@pytest.mark.parametrize("shift", [-2.0, 0.0, 1.5])
def test_verdicts_give_back_the_shift_that_made_them(shift):
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 1, 4000)
    publishable = rng.random(4000) < special.expit(odds + shift)
    assert calibration.from_verdicts(special.expit(odds), publishable) == pytest.approx(
        shift, abs=0.15
    )


def test_a_few_verdicts_move_it_little_and_none_not_at_all():
    assert -1 < calibration.from_verdicts([0.5] * 2, [0, 0]) < 0
    assert calibration.from_verdicts([0.5] * 200, [0] * 200) < -3
    assert calibration.from_verdicts([], []) == 0


def test_headlines_like_the_houses_titles_raise_it_and_unlike_ones_lower_it():
    like, unlike = (calibration.from_titles([0.5] * 100, np.full(100, r)) for r in (95, 10))
    assert unlike < -0.3 < 0.3 < like


def test_training_makes_a_model_that_has_its_template_by_heart_confident(
    headliner, model_dir, records
):
    assert ModelCard.read(model_dir).calibration is not None
    results = headliner.generate([r["source"] for r in records], [r["style"] for r in records])
    assert not any(result.draft for result in results)
    assert np.median([result.confidence for result in results]) > 0.8


def test_editors_verdicts_are_read_from_their_corrections(tmp_path, write_jsonl):
    rows = [
        {"source": "One text.", "target": "Kept", "suggested": "Kept", "corrected": False},
        {"source": "Another.", "target": "Better", "suggested": "Worse", "corrected": True},
        {"source": "A third.", "target": "No draft is known"},
    ]
    lessons = pairs.read_lessons(None, write_jsonl(tmp_path / "c.jsonl", rows), Fields(), ["wire"])
    assert [record.target for record in lessons.accepted] == ["Kept"]
    assert [record.target for record in lessons.rejected] == ["Worse"]
