import numpy as np
import pytest
from rouge_score import rouge_scorer

from shaped_tf import ShapedError, api
from shaped_tf.evaluation import bootstrap
from shaped_tf.evaluation.faithfulness import Names
from shaped_tf.evaluation.rouge import NAMES, rouge
from shaped_tf.evaluation.style_judge import judge
from shaped_tf.evaluation.summary import format_report


def test_rouge_equals_the_library_on_ascii(records):
    pairs = [(r["source"], r["target"]) for r in records] + [
        ("a_b.c runs", "A b-C running"),
        ("", "x"),
    ]
    scorer = rouge_scorer.RougeScorer(NAMES, use_stemmer=True)
    expected = [[100 * scorer.score(b, a)[name].fmeasure for name in NAMES] for a, b in pairs]
    np.testing.assert_allclose(rouge(*zip(*pairs, strict=True)), expected)


@pytest.mark.parametrize(
    ("text", "half"),
    [
        ("Новый Мост", "новый дом"),
        ("北京新桥", "北京大雨"),
        ("नया पुल", "नया घर"),
        ("café brûlé", "cafe\u0301 brule"),
    ],
)
def test_rouge_in_any_script(text, half):
    np.testing.assert_allclose(rouge([text, half], [text, text])[:, 0], [100, 50])


def test_cased_rouge():
    assert rouge(["Bank Claims iPhone Win"], ["Bank claims iPhone win"], cased=True)[0, 0] == 50


def test_intervals_are_seeded_and_as_wide_as_theory_says():
    values = np.random.default_rng(0).normal(10, 2, [400, 1])
    (low, high), again, other = (bootstrap.interval(values, 1000, seed)[0] for seed in (0, 0, 1))
    assert [low, high] == list(again) != list(other)
    assert high - low == pytest.approx(2 * 1.96 * 2 / 20, rel=0.15)


def test_unsupported_names_and_numbers():
    leads = ["The bank says Okafor owes 1,200 pounds.", "A loan to Brandt may fail."]
    names = Names(leads, [])
    assert names.unsupported("Okafor's Loan May Fail: 1200 Pounds", leads[0]) == []
    assert names.unsupported("Brandt and Zhou owe 12 pounds", leads[0]) == ["Brandt", "Zhou", "12"]


def test_the_judge_rewards_style_and_not_subject(records):
    targets, styles = ([r[key] for r in records] for key in ("target", "style"))
    own = {
        style: [t for t, s in zip(targets[:30], styles, strict=False) if s == style]
        for style in styles
    }
    assert judge(targets, styles, own, 30)["recognised"] == 100
    alike = judge(targets, styles, dict.fromkeys(own, targets[:30]), 30)
    assert alike["recognised"] == pytest.approx(alike["chance"])
    assert judge(targets[:12], styles[:12], own, 3) is None


def test_a_model_is_scored_beside_the_baseline(headliner, corpus):
    report = api.evaluate(headliner, corpus / "test.jsonl")
    assert report["rougeL"] > 90 > 60 > report["baseline"]["rougeL"]
    by_style = report["styles"].values()
    assert report["rougeL"] == pytest.approx(sum(s["rougeL"] * s["pairs"] for s in by_style) / 120)
    confusion = report["classifier"]["confusion"]
    assert {style: sum(row.values()) for style, row in confusion.items()} == {
        style: figures["pairs"] for style, figures in report["styles"].items()
    }
    assert report["classifier"]["accuracy"] > 70
    assert report["style_control"]["recognised"] > 95
    assert "first 20 words" in format_report(report)
    mixed = api.evaluate(headliner, corpus / "test.jsonl", ignore_style=True, style_leads=0)
    assert mixed["rougeL"] < report["rougeL"]


def test_files_of_predictions_stay_aligned(tmp_path, write_jsonl):
    (tmp_path / "p.txt").write_text("a b\n\nc d\n\n")
    (tmp_path / "r.txt").write_text("a b\nx\nc e\n")
    as_json = write_jsonl(
        tmp_path / "p.jsonl", [{"headline": h, "target": "no"} for h in ("a b", "", "c d")]
    )
    for predictions in (tmp_path / "p.txt", as_json):
        report = api.evaluate(predictions=predictions, references=tmp_path / "r.txt")
        assert report["rouge1"] == pytest.approx(50)
        assert "50.0" in format_report(report)
    (tmp_path / "r.txt").write_text("a b\nx\n")
    with pytest.raises(ShapedError, match=r"has 3 headlines, but .* has 2"):
        api.evaluate(predictions=tmp_path / "p.txt", references=tmp_path / "r.txt")


def test_several_references_pool_their_counts_within_the_byte_limit(tmp_path):
    texts = {"p": "a b c dé\nx\n", "r": "a b\nx\n", "r2": "c d e a\n\n"}
    for name, text in texts.items():
        (tmp_path / f"{name}.txt").write_text(text, encoding="utf-8")
    files = {
        flag: tmp_path / f"{name}.txt"
        for flag, name in zip(("predictions", "references", "other_references"), texts, strict=True)
    }
    # The first headline has 4 of its references' 6 words, and each has 2 of its 4. The second is 1.
    assert api.evaluate(**files)["rouge1"] == pytest.approx(50 * (2 * 4 / (6 + 8) + 1))
    assert api.evaluate(**files, recall=True)["rouge1"] == pytest.approx(50 * (4 / 6 + 1))
    cut = api.evaluate(**files, recall=True, byte_limit=8)  # It leaves "a b c d".
    assert (cut["rouge1"], cut["rouge2"]) == pytest.approx((50 * (5 / 6 + 1), 50 * 2 / 4))
    assert "recall of the first 8 bytes" in format_report(cut)
    (tmp_path / "r2.txt").write_text("c\n")
    with pytest.raises(ShapedError, match=r"r2\.txt has 1 headlines, but .* has 2"):
        api.evaluate(**files)
