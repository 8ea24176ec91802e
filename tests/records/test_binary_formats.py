import datetime
import gzip
import json
import sys
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from shaped_tf import ShapedError
from shaped_tf.records.readers import read_records

ALL = ("source", "target", "style")
ROWS = [('"Go," she said; café', "NA", "7"), ("null", 'A "b"', "bbc")]
OBJECTS = [dict(zip(ALL, row, strict=True)) for row in ROWS]
SHEET = "xl/worksheets/sheet1.xml"


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "made.xlsx")
    return (tmp_path / "made.xlsx").read_bytes()


def with_sheet_changed(tmp_path, change):
    workbook(tmp_path, Data=[ALL, *ROWS])
    path = tmp_path / "changed.xlsx"
    with zipfile.ZipFile(tmp_path / "made.xlsx") as old, zipfile.ZipFile(path, "w") as new:
        for part in old.namelist():
            new.writestr(part, change(old.read(part)) if part == SHEET else old.read(part))
    return path.read_bytes()


def parquet(tmp_path, rows):
    table = pyarrow.Table.from_pylist(rows)
    pyarrow.parquet.write_table(table, tmp_path / "made.parquet", row_group_size=1)
    return (tmp_path / "made.parquet").read_bytes()


def test_a_workbook_as_people_lay_it_out(tmp_path, read):
    rows = [
        ["Headlines for May"],
        [],
        [None, " Article", "TITLE", "Publisher"],
        [None, ROWS[0][0].replace("she ", "she_x000D_\n"), "NA", 7],
        [],
        [None, *ROWS[1], "a note beside the table"],
        [None, None],
    ]
    content = workbook(tmp_path, Notes=[["Source", "Our desk"]], Data=rows)
    assert read("a.xlsx", content) == [ROWS[0], ("", "", ""), ROWS[1]]
    assert next(read_records(tmp_path / "a.xlsx")).where.endswith("a.xlsx, sheet 'Data', row 4")


def test_one_of_several_tables_must_be_named(tmp_path, read):
    content = workbook(tmp_path, May=[ALL, ROWS[0]], June=[ALL, ROWS[1]])
    with pytest.raises(ShapedError, match=r"'May', 'June' hold records.*--sheet"):
        read("a.xlsx", content)
    assert read("a.xlsx", content, sheet="june") == ROWS[1:]
    with pytest.raises(ShapedError, match="no sheet 'July' among 'May', 'June'"):
        read("a.xlsx", content, sheet="July")


def test_a_wrong_declared_range_hides_no_rows(tmp_path, read):
    content = with_sheet_changed(tmp_path, lambda xml: xml.replace(b"A1:C3", b"A1:A1"))
    assert b"A1:A1" in content
    assert read("a.xlsx", content) == ROWS


def test_a_workbook_expands_no_entities_and_has_a_limit(tmp_path, monkeypatch, read):
    content = with_sheet_changed(tmp_path, lambda xml: b'<!DOCTYPE w [<!ENTITY e "x">]>' + xml)
    with pytest.raises(ShapedError, match=r"a\.xlsx as a workbook: EntitiesForbidden"):
        read("a.xlsx", content)
    with zipfile.ZipFile(tmp_path / "b.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(SHEET, b" " * (2**25 + 1))
    with pytest.raises(ShapedError, match=r"b\.xlsx decompresses to over 33,554,432 bytes"):
        next(read_records(tmp_path / "b.xlsx"))
    content = workbook(tmp_path, Data=[ALL, *[["x" * 999] * 3] * 100, ["y" * 30_000]])
    monkeypatch.setattr("shaped_tf.records.formats.xlsx.MAX_BYTES", 2 * len(content))
    with pytest.raises(ShapedError, match=r"a\.xlsx decompresses to over"):
        read("a.xlsx", content)


def test_parquet_values_become_what_json_can_hold(tmp_path):
    day, nan = datetime.date(2020, 5, 3), float("nan")
    parquet(tmp_path, [{"text": "é".encode(), "domain": nan, "days": [day], "by": {"id": 1}}])
    (record,) = read_records(tmp_path / "made.parquet")
    assert (record.source, record.style) == ("é", "")
    assert json.dumps(record.fields).endswith('null, "days": ["2020-05-03"], "by": {"id": 1}}')


MAKERS = {
    "xlsx": (lambda folder: workbook(folder, Data=[ALL, *ROWS]), "openpyxl"),
    "parquet": (lambda folder: parquet(folder, OBJECTS), "pyarrow"),
}


@pytest.mark.parametrize("extra", MAKERS)
def test_content_tells_the_format_and_failures_are_named(tmp_path, monkeypatch, extra, read):
    make, module = MAKERS[extra]
    content = make(tmp_path)
    assert read("a.csv", content) == ROWS
    assert read("a.gz", gzip.compress(content)) == ROWS
    with pytest.raises(ShapedError, match=f"Cannot read .*cut.{extra} as"):
        read(f"cut.{extra}", content[:-40])
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ShapedError, match=rf"needs {module}\..*pip install '\.\[{extra}\]'"):
        read(f"a.{extra}", content)
