import pytest

from shaped_tf import ShapedError, api
from shaped_tf.adaptation import distillation
from shaped_tf.records.readers import read_records


def test_pairs_are_written_in_parts_and_only_missing_parts_again(
    headliner, records, tmp_path, monkeypatch, write_jsonl, lead, written
):
    monkeypatch.setattr(distillation, "LEADS_PER_PART", 3)
    path = write_jsonl(tmp_path / "leads.jsonl", [{"source": lead}, {"source": ""}, *records[:4]])
    out = tmp_path / "pairs"
    assert api.distill(headliner, path, out) == {"leads": 5, "parts": 2, "parts_kept": 0}
    pairs = [(r.source, r.target, r.style) for r in read_records(out)]
    assert pairs[:3] == [(lead, written[style], style) for style in headliner.styles]
    assert len(pairs) == 15
    max(out.iterdir()).unlink()
    assert api.distill(headliner, path, out)["parts_kept"] == 1
    assert [(r.source, r.target, r.style) for r in read_records(out)] == pairs
    with pytest.raises(ShapedError, match="Choose a new --output_dir"):
        api.distill(headliner, path, out, styles="wire")
    with pytest.raises(ShapedError, match="no style 'gazette'"):
        api.distill(headliner, path, out, styles="gazette")

    api.distill(headliner, path, tmp_path / "own", own_style=True)
    styles = [record.style for record in read_records(tmp_path / "own")]
    assert styles == [*headliner.styles, *(record["style"] for record in records[:4])]


def test_parts_are_known_by_name_whichever_are_missing(
    headliner, records, tmp_path, monkeypatch, write_jsonl, contents
):
    monkeypatch.setattr(distillation, "LEADS_PER_PART", 2)
    path, out = write_jsonl(tmp_path / "leads.jsonl", records[:8]), tmp_path / "pairs"
    api.distill(headliner, path, out)
    (out / "README.txt").write_text("The user's own")
    whole = contents(out)
    for part in sorted(out.glob("part-*"))[0:3:2]:
        part.unlink()
    gapped = contents(out)
    shorter = write_jsonl(tmp_path / "shorter.jsonl", records[:6])
    for other in ({"input": path, "styles": "wire"}, {"input": shorter}):
        with pytest.raises(ShapedError, match="Choose a new --output_dir"):
            api.distill(headliner, output_dir=out, **other)
        assert contents(out) == gapped
    assert api.distill(headliner, path, out) == {"leads": 8, "parts": 4, "parts_kept": 2}
    assert contents(out) == whole
