"""Files as a CMS, a shop, Excel and Spark write them."""

import gzip
import json
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from shaped_tf import api
from shaped_tf.common.errors import ShapedError
from shaped_tf.records import files
from shaped_tf.records.formats import json_text
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import ROLES

ROW = {"source": "The ferry stops.", "target": "Ferry stops", "style": "wire"}
TRIPLE = tuple(ROW.values())


def triples(path):
    return [(r.source, r.target, r.style) for r in read_records(path, required=ROLES)]


def test_nested_fields(read):
    post = {"title": {"rendered": "Ferry stops"}, "content": {"rendered": "The ferry stops."}}
    post["terms"] = [{"Name": "wire"}]
    content = json.dumps({"response": {"total": 1, "results": [post]}})
    assert read("a.json", content, style_field="terms.0.name") == [TRIPLE]
    named = {"source_field": "content.rendered", "target_field": "title.rendered"}
    assert read("a.json", content, style_field="terms.0.name", **named) == [TRIPLE]
    with pytest.raises(ShapedError, match=r"is a list; .*--style_field=terms\.0"):
        read("a.json", content, style_field="terms")


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_of_any_size_inside_an_object(indent, read, monkeypatch):
    monkeypatch.setattr(json_text, "MAX_RECORD_CHARACTERS", 20_000)
    wrapper = {"n": 123456, "tags": [{"id": 1}, 2], "data": {"items": [ROW] * 3000}, "next": None}
    content = json.dumps(wrapper, indent=indent)
    assert read("a.json", content) == [TRIPLE] * 3000
    with pytest.raises(ShapedError, match=r"a\.json, line \d+: .*cut short"):
        read("a.json", content[: content.rindex("]")])
    with pytest.raises(ShapedError, match="longer than"):
        read("a.json", json.dumps({"data": {"blob": "x" * 200_000}}, indent=indent))


@pytest.mark.parametrize("indent", [None, 1])
def test_a_sites_export_gives_its_posts(indent, read, monkeypatch):
    post = {"title": "Ferry stops", "html": "<p>No ferry.</p>", "plaintext": "No ferry."}
    tables = {"roles": [{"description": "Edits"}], "posts": [post] * 900, "tags": [{"title": "A"}]}
    content = json.dumps({"db": [{"meta": {"version": "5"}, "data": tables}]}, indent=indent)
    assert read("a.json", content, ["source"]) == [("No ferry.", "Ferry stops", "")] * 900
    as_html = [("<p>No ferry.</p>", "Ferry stops", "")] * 900
    assert read("a.json", content, ["source"], source_field="html") == as_html
    monkeypatch.setattr(json_text, "MAX_RECORD_CHARACTERS", 20_000)
    assert read("a.json", content, ["source"], source_field="html") == as_html
    with pytest.raises(ShapedError, match=r"a second array of records.*--source_field"):
        read("a.json", content, ["source"])


def test_an_untitled_first_post_does_not_make_the_roles_the_records(read):
    posts = [{"plaintext": "A draft"}, {"title": "Ferry stops", "plaintext": "No ferry."}]
    content = json.dumps({"roles": [{"description": "Edits"}], "posts": posts})
    assert [row[0] for row in read("a.json", content, ["source"])] == ["A draft", "No ferry."]


def test_neither_of_two_arrays_of_texts_is_picked(read):
    content = json.dumps({"train": [ROW], "test": [{"source": "A text"}]})
    with pytest.raises(ShapedError, match="no source column among 'train', 'test'"):
        read("a.json", content, ["source"])
    assert read("a.json", content, ["source"], source_field="train.0.source")[0][0] == ROW["source"]


def test_a_shops_variant_rows_are_passed_over(tmp_path):
    rows = (f"p{i},Hat {i},A hat of size {i}.,Norpel,S\np{i},,,,M\np{i},,,,L\n" for i in range(12))
    (tmp_path / "shop.csv").write_text("Handle,Title,Body,Vendor,Size\n" + "".join(rows))
    stats = api.prepare(tmp_path / "shop.csv", tmp_path / "data", style_field="Vendor")
    assert stats["train"]["pairs"] + stats["valid"]["pairs"] == stats["records"] == 12


def test_error_cells_are_bad_records(tmp_path, read):
    book = openpyxl.Workbook()
    for row in (ROLES, TRIPLE, ("A text", "#N/A", "wire"), ("A text", "#Ferry!", "#REF!")):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    bad = []
    assert len(list(read_records(tmp_path / "a.xlsx", required=ROLES, on_bad=bad.append))) == 1
    assert [error.detail for error in bad] == ["'target' is #N/A", "'style' is #REF!"]
    assert read("a.csv", "text,title\nA text,#VALUE!\n", ["source"]) == [("A text", "", "")]


def test_numbered_styles_have_one_name(read):
    rows = "".join(f"a,b,{style}\n" for style in ("1", "1.0", "10", "2.00", "2.50", "v1.0"))
    styles = [style for _, _, style in read("a.csv", "text,title,style\n" + rows)]
    assert styles == ["1", "1", "10", "2", "2.50", "v1.0"]


def test_half_an_emoji_is_dropped(read):
    assert read("a.jsonl", json.dumps({**ROW, "source": "The ferry stops. \ud83d"})) == [TRIPLE]


def test_a_parquet_folder_with_partitions_and_side_files(tmp_path):
    stamp = pyarrow.array([1_700_000_000_123_456_789], pyarrow.timestamp("ns"))
    table = pyarrow.table({"source": ["The ferry stops."], "target": ["Ferry stops"], "at": stamp})
    for style in ("The%20Wire", "gazette"):
        (folder := tmp_path / f"style={style}/year=2024").mkdir(parents=True)
        pyarrow.parquet.write_table(table, folder / "part-0.parquet")
    for name in ("_metadata", "_common_metadata", "_committed_7.json"):
        (tmp_path / name).write_bytes(b"PAR1")
    assert [style for _, _, style in triples(tmp_path)] == ["The Wire", "gazette"]
    assert next(read_records(tmp_path)).fields["at"] == "2023-11-14T22:13:20.123456"


def test_small_files_that_open_huge_are_refused(tmp_path, monkeypatch):
    shared = pyarrow.DictionaryArray.from_arrays([0] * 64, ["a" * 2**22])
    for column in (shared, pyarrow.nulls(10**7, pyarrow.string())):
        table = pyarrow.table({"source": column})
        pyarrow.parquet.write_table(table, tmp_path / "a.parquet", compression="zstd")
        with pytest.raises(ShapedError, match=r"a\.parquet, row \d+: .*decompresses to over"):
            next(read_records(tmp_path / "a.parquet"))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", "<row>" + "<c/>" * 10**6 + "</row>")
    with pytest.raises(ShapedError, match="wider than Excel allows"):
        triples(tmp_path / "a.xlsx")
    monkeypatch.setattr(files, "_MAX_UNPACKED", 2**20)
    (tmp_path / "a.xlsx.gz").write_bytes(gzip.compress(b"PK\x03\x04" + bytes(2**22)))
    with pytest.raises(ShapedError, match="Decompress it first"):
        triples(tmp_path / "a.xlsx.gz")


def test_predict_can_pass_over_a_bad_record_and_keep_its_place(headliner, tmp_path, lead, written):
    good = json.dumps({"text": lead})
    (path := tmp_path / "a.jsonl").write_text(f'{good}\n{{"text": [1], "id": 7}}\n{{"te\n{good}\n')
    with pytest.raises(ShapedError, match="line 2: not text"):
        list(api.predict(headliner, path, "wire"))
    records, results = zip(*api.predict(headliner, path, "wire", skip_bad=True), strict=True)
    assert [result.headline for result in results] == [written["wire"], "", "", written["wire"]]
    assert records[1].with_results({})["id"] == 7
    assert "line 3: not valid JSON" in records[2].with_results({})["error"]
