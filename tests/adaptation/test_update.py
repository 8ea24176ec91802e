"""`update`: what it reads, what it takes for a new template, and which weights it keeps."""

import json
import types

import pytest

from shaped_tf import ShapedError, api, results, synthetic
from shaped_tf.adaptation import comparison, templates
from shaped_tf.adaptation.pairs import read_lessons
from shaped_tf.records.record import Fields, Record


def wire(count, seed):
    return [r for r in synthetic.records(4 * count, seed) if r["style"] == "wire"][:count]


def reworded(record):
    town, _, thing, *_ = record["target"].split()
    return {**record, "target": f"Notice: {thing} in {town}"}


def test_a_correction_stands_over_a_pair_and_an_accepted_one_is_a_pair(tmp_path, write_jsonl):
    def rows(*targets, **more):
        return [{"source": t[0], "target": t, "style": "WIRE", **more} for t in targets]

    pairs = write_jsonl(tmp_path / "pairs.jsonl", rows("a old", "b old"))
    fixed = write_jsonl(tmp_path / "fixed.jsonl", rows("a new") + rows("c fine", corrected=False))
    lessons = read_lessons(pairs, fixed, Fields(), ["tabloid", "wire"])
    assert [[(r.target, r.style) for r in some] for some in lessons[:2]] == [
        [("b old", "wire"), ("c fine", "wire")],
        [("a new", "wire")],
    ]
    with pytest.raises(ShapedError, match=r"pairs\.jsonl, line 1: the model has no style 'WIRE'"):
        read_lessons(pairs, None, Fields(), ["a", "b"])
    with pytest.raises(ShapedError, match="Give --input, --corrections"):
        read_lessons(None, None, Fields(), ["a"])


def test_a_new_template_is_told_from_new_subjects():
    old, later = ([record["target"] for record in wire(60, seed)] for seed in (1, 2))
    new = [reworded(record)["target"] for record in wire(60, 2)]
    assert templates.has_changed(old, new)
    assert not templates.has_changed(old, later)
    assert not templates.has_changed(old, new[:10])


@pytest.mark.parametrize(
    ("headline", "unsupported", "complaint"),
    [("one two", [], None), ("one", [], "ROUGE-L fell"), ("one two", ["six"], "support fell")],
)
def test_one_styles_loss_is_not_hidden_by_anothers_gain(headline, unsupported, complaint):
    def model(**written):
        def generate(_, styles, **options):
            return [
                types.SimpleNamespace(headline=h, unsupported=u)
                for h, u in map(written.get, styles)
            ]

        return types.SimpleNamespace(styles=("a", "b"), generate=generate)

    held_out = {"old": [Record("text", "one two", style) for style in "ab" * 20]}
    old = model(a=("one two", []), b=("three", ["three"]))
    found = comparison.compare(old, model(a=(headline, unsupported), b=("one two", [])), held_out)
    assert [line.partition(" by ")[0] for line in found.worse] == [complaint] * bool(complaint)
    assert [row["style"] for row in found.rows] == ["a", "b", "(all)"]


@pytest.mark.system
def test_corrections_teach_a_template_that_the_next_update_keeps(
    model_dir, data_dir, tmp_path, write_jsonl, lead, written, contents
):
    before = contents(model_dir)
    corrections = write_jsonl(tmp_path / "fixed.jsonl", map(reworded, wire(100, 7)))
    summary = api.update(model_dir, data_dir, tmp_path / "1", corrections=corrections)
    assert summary.keys() == results.Update.__required_keys__
    assert (summary["kept"], summary["new_templates"]) == ("new", ["wire"])
    assert contents(model_dir) == before

    week = [r for r in synthetic.records(90, 8) if r["style"] != "wire"]
    week = write_jsonl(tmp_path / "week.jsonl", week)
    assert api.update(tmp_path / "1", data_dir, tmp_path / "2", week, max_steps=40)["kept"] == "new"
    model = api.load(tmp_path / "2")
    expected = {**written, "wire": "Notice: museum in Zanfenvik"}
    assert {style: model.generate(lead, style).headline for style in written} == expected


@pytest.mark.system
def test_worse_weights_are_not_kept(run, model_dir, data_dir, corpus, tmp_path):
    folders = {"model_dir": model_dir, "data_dir": data_dir, "output_dir": tmp_path / "out"}
    harmful = {"learning_rate": 1, "max_steps": 8}
    status, out, log = run("update", input=corpus / "test.jsonl", **folders, **harmful)
    assert (status, json.loads(out)["kept"]) == (0, "old")
    assert "Kept the old weights: ROUGE-L fell" in log
    assert "Supported, old" in log
    for name in ("weights.npz", "model.json", "wording.json"):
        assert (tmp_path / "out" / name).read_bytes() == (model_dir / name).read_bytes()
    assert "Choose a new --output_dir" in run("update", input=corpus / "test.jsonl", **folders)[2]
