import pytest

from shaped_tf import ShapedError, api
from shaped_tf.adaptation import distillation
from shaped_tf.records.readers import read_records
from tests.helpers import write_jsonl
from tests.test_inference import LEAD, WRITTEN


def test_pairs_are_written_in_parts_and_only_missing_parts_again(
    headliner, records, tmp_path, monkeypatch
):
    monkeypatch.setattr(distillation, "LEADS_PER_PART", 3)
    path = write_jsonl(tmp_path / "leads.jsonl", [{"source": LEAD}, {"source": ""}, *records[:4]])
    out = tmp_path / "pairs"
    assert api.distill(headliner, path, out) == {"leads": 5, "parts": 2, "parts_kept": 0}
    pairs = [(r.source, r.target, r.style) for r in read_records(out)]
    assert pairs[:3] == [(LEAD, WRITTEN[style], style) for style in headliner.styles]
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
