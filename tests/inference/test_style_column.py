"""A model remembers the column that `prepare` was told holds the style."""

import dataclasses

from shaped_tf import api, synthetic
from shaped_tf.inference.headliner import Headliner


def test_the_column_is_used_unless_another_is_named(headliner, tmp_path, write_jsonl, lead):
    pairs = [
        {"text": row["source"], "title": row["target"], "meta": {"desk": row["style"]}}
        for row in synthetic.records(30)
    ]
    path = write_jsonl(tmp_path / "pairs.jsonl", pairs)
    reading = api.prepare(path, tmp_path / "data", style_field="meta.desk")["reading"]
    model = Headliner(
        headliner._functions, dataclasses.replace(headliner.model_card, reading=reading)
    )

    def style_used(row, **flags):
        path = write_jsonl(tmp_path / "new.jsonl", [{"text": lead, "title": "Sale", **row}])
        ((record, result),) = api.predict(model, path, **flags)
        ((checked, _),) = api.check(model, path, **flags)
        assert checked.style == record.style
        return result.style_used

    both = {"meta": {"desk": "wire"}, "publisher": "tabloid"}
    assert style_used(both) == "wire"
    assert style_used(both, style_field="publisher") == "tabloid"
    assert style_used({"publisher": "tabloid"}) == "tabloid"
    assert set(api.evaluate(model, path, style_leads=0)["styles"]) == set(synthetic.STYLES)
