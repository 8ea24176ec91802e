"""A titled file is the user's file, whole. No model is needed: a headline is its text, shouted."""

import csv
import datetime
import decimal
import io
import json
import re
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.table import Table

from shaped_tf import ShapedError
from shaped_tf.records.files import expand
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Record
from shaped_tf.records.writing.output import OutputFile

SHEET = "xl/worksheets/sheet1.xml"
SPARK = b"org.apache.spark.sql.parquet.row.metadata"
ROWS = [["id", "text"], [1, "Ferry stops"], [2, "Pier opens"]]
TITLED = [
    ("id", "text", "headline", "confidence"),
    (1, "Ferry stops", "FERRY STOPS", 0.5),
    (2, "Pier opens", "PIER OPENS", 0.5),
]


def started(path, name):
    """Does all that comes before the work."""
    inputs = expand(path)
    file = OutputFile(path.with_name(name), inputs)
    records = list(read_records(inputs, originals=file.originals))
    file.start(records, ["headline", "confidence"])
    return file, records


def titled(path, name):
    file, records = started(path, name)
    headlines = [record.source.upper() for record in records]
    confidences = [0.5 if headline else None for headline in headlines]
    file.write_table(records, {"headline": headlines, "confidence": confidences})
    return path.with_name(name)


def new_sheet(rows=ROWS, table=None):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    if table:
        sheet.add_table(Table(displayName="Desk", ref=table))
    return sheet


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def save(tmp_path):
    """Saves a workbook, with bytes replaced where openpyxl cannot write what others do."""

    def save(sheet, *replacements, name="in.xlsx"):
        sheet.parent.save(content := io.BytesIO())
        made = parts(content)
        for old, new in replacements:
            changed = {part: re.sub(old, new, xml) for part, xml in made.items()}
            assert changed != made
            made = changed
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for part, xml in made.items():
                archive.writestr(part, xml)
        return tmp_path / name

    return save


def titled_sheet(path):
    return openpyxl.load_workbook(titled(path, "out.xlsx")).active


def test_a_table_takes_in_the_new_columns_and_its_totals_get_no_headline(save):
    sheet = new_sheet([*ROWS, ["Total", 2]], "A1:B4")
    sheet["H2"] = "A key, well to the side"
    changes = (
        (b' headerRowCount="1"', b' totalsRowCount="1"'),
        (b'Filter ref="A1:B4', b'Filter ref="A1:B3'),
    )
    sheet = titled_sheet(save(sheet, *changes))
    table = sheet.tables["Desk"]
    assert (table.ref, table.autoFilter.ref) == ("A1:D4", "A1:D3")
    assert [(c.id, c.name) for c in table.tableColumns] == list(enumerate(TITLED[0], 1))
    assert [row[:4] for row in sheet.values] == [*TITLED, ("Total", 2, None, None)]


def test_a_table_takes_in_remarks_that_leave_no_room(save):
    sheet = new_sheet([["Headline", "text"], ["Mine", "Ferry stops", None, "Check"]], "A1:B2")
    sheet = titled_sheet(save(sheet))
    names = ("input_Headline", "text", "column_3", "column_4", "headline", "confidence")
    assert list(sheet.values) == [names, ("Mine", "Ferry stops", None, "Check", "FERRY STOPS", 0.5)]
    assert (sheet.tables["Desk"].ref, *sheet.tables["Desk"].column_names) == ("A1:F2", *names)


def test_a_filter_takes_in_the_new_columns(save):
    sheet = new_sheet()
    sheet.auto_filter.ref = "A1:B3"
    sheet.auto_filter.add_sort_condition("A2:A3")
    output = titled(save(sheet), "out.xlsx")
    found = openpyxl.load_workbook(output).active.auto_filter
    assert (found.ref, found.sortState.ref) == ("A1:D3", "A1:D3")
    assert found.sortState.sortCondition[0].ref == "A2:A3"
    assert b"!$A$1:$D$3<" in parts(output)["xl/workbook.xml"]


def test_the_new_columns_are_in_view_and_no_spans_overlap(save):
    span = b'<cols><col min="2" max="16384" width="9" hidden="1"/></cols><sheetData>'
    sheet = titled_sheet(save(new_sheet(), (b"<sheetData>", span)))
    spans = [(each.min, each.max, each.hidden) for each in sheet.column_dimensions.values()]
    assert spans == [(2, 2, True), (3, 3, False), (4, 4, False), (5, 16384, True)]


def test_all_else_in_a_workbook_stays_as_it_was(save):
    sheet = new_sheet()
    sheet["A2"] = CellRichText("not ", TextBlock(InlineFont(strike=True), "this"))
    sheet["A3"], sheet["A4"] = 777, "=LEN(B2)"
    sums = sheet.parent.create_sheet("Sums")
    sums["A1"] = "=1+2"
    (chart := BarChart()).add_data(Reference(sums, 1, 1))
    sums.add_chart(chart)
    path = save(sheet, (b">777<", b">1234567890123456789<"), (b">not ", b">not&#13;"))
    before, after = parts(path), parts(output := titled(path, "out.xlsx"))
    assert {part for part in before if before[part] != after[part]} <= {SHEET, "xl/workbook.xml"}
    cells = re.findall(b"<c .*?</c>", before[SHEET])
    assert len(cells) == 7
    assert all(
        cell.replace(b"/>", b" />").replace(b"  />", b" />") in after[SHEET] for cell in cells
    )
    assert openpyxl.load_workbook(output).active["C3"].value == "PIER OPENS"


def test_a_sheet_with_prefixes_and_no_cell_addresses(save, tmp_path):
    made = parts(path := save(new_sheet()))
    xml = re.sub(rb"<(/?)(?=\w)", rb"<\1x:", re.sub(rb' r="\w+"', b"", made[SHEET]))
    with zipfile.ZipFile(path, "w") as archive:
        for part, content in {**made, SHEET: xml.replace(b"xmlns=", b"xmlns:x=")}.items():
            archive.writestr(part, content)
    assert list(titled_sheet(path).values) == TITLED


@pytest.mark.parametrize("saved", [b"<v/>", b"<v>0</v>"], ids=["openpyxl", "XlsxWriter"])
def test_a_text_that_is_a_formula_needs_a_saved_value(save, saved):
    sheet = new_sheet([["text", "n"], ["=A9", 0], ["=A8", "=1+1"], ["=A7", 0]])
    path = save(
        sheet,
        (rb"><f>A8</f><v ?/>", b' t="str"><f>A8</f><v>Saved</v>'),
        (rb"><f>A7</f><v ?/>", b' t="str"><f>A7</f><v></v>'),
        (rb"<v />", saved),
    )
    bad = []
    found = [dict(record.fields) for record in read_records(path, on_bad=bad.append)]
    assert found == [{"text": "Saved", "n": "=1+1"}, {"text": None, "n": 0}]
    assert "row 2: formula with no saved value ('text' is =A9" in str(*bad)


def test_every_cell_of_a_sheet_comes_back_in_other_formats(save):
    sheet = new_sheet([["zip", "text"], [123, "Ferry stops", None, "Check"], [None, None, "Key"]])
    sheet["A2"].number_format = r"00000\-00"
    with open(titled(path := save(sheet), "out.csv"), newline="", encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1:] == [
            ["00001-23", "Ferry stops", "", "Check", "FERRY STOPS", "0.5"],
            ["", "", "Key", "", "", ""],
        ]
    story, remark = read_records(path)
    assert story.with_results({}) == {"zip": "00001-23", "text": "Ferry stops", "column_4": "Check"}
    assert (remark.blank, remark.with_results({})) == (True, {"column_3": "Key"})


def test_what_a_workbook_cannot_keep_is_refused_before_the_work(save):
    merged = new_sheet(table="A1:B3")
    merged.merge_cells("D2:E3")
    used = new_sheet([["Headline", "text", "n"], ["Mine", "A", "=LEN(Desk[Headline])"]], "A1:C2")
    queried = (b' displayName="Desk"', b' displayName="Desk" tableType="queryTable"')
    for cause, *made in (
        ("D2:E3 is in the way", merged),
        ("formulas use the column 'Headline'", used),
        ("a query fills the table", new_sheet(table="A1:B3"), queried),
    ):
        with pytest.raises(ShapedError, match=rf"in\.xlsx, sheet 'Sheet': {cause}"):
            started(save(*made), "out.xlsx")


def test_a_workbook_with_macros_keeps_its_suffix(save):
    kind = (
        rb"openxmlformats-officedocument.spreadsheetml.sheet.main",
        b"ms-excel.sheet.macroEnabled.main",
    )
    path = save(new_sheet(), kind, name="in.xlsm")
    with pytest.raises(ShapedError, match=r"Write \.xlsm"):
        started(path, "out.xlsx")
    assert list(openpyxl.load_workbook(titled(path, "out.xlsm")).active.values) == TITLED


def test_a_workbook_in_a_partition_folder_is_still_copied(save, tmp_path):
    (tmp_path / "style=wire").mkdir()
    path = save(new_sheet(table="A1:B3"), name="style=wire/in.xlsx")
    assert list(titled_sheet(path).values) == TITLED
    assert '"Pier opens","wire"' in titled(path, "out.csv").read_text("utf-8")


def test_sparks_folder_keeps_its_schema_and_its_dates(tmp_path):
    days = [datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 1, 0, 0, 0, 7)]
    kinds = {"text": "string", "headline": "string", "at": "timestamp", "price": "decimal(2,1)"}
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in kinds.items()]
    schemas = {SPARK: json.dumps({"type": "struct", "fields": fields}), b"iceberg.schema": "{}"}
    for style, day in zip(("tabloid", "wire"), days, strict=True):
        (folder := tmp_path / "in" / f"style={style}").mkdir(parents=True)
        values = [["Pier opens"], ["Mine"], [day], [decimal.Decimal("1.5")]]
        table = pyarrow.table(values, list(kinds), metadata=schemas)
        pyarrow.parquet.write_table(
            table, folder / "part-0.parquet", use_deprecated_int96_timestamps=True
        )
    assert next(read_records(tmp_path / "in")).fields["at"] == "9999-12-31T00:00:00"
    output = titled(tmp_path / "in", "out.parquet")
    file = pyarrow.parquet.ParquetFile(output, coerce_int96_timestamp_unit="us")
    found = file.read().to_pydict()
    assert (found["at"], file.schema.column(2).physical_type) == (days, "INT96")
    assert (found["style"], found["price"][0]) == (["tabloid", "wire"], decimal.Decimal("1.5"))
    listed = {f["name"]: f["type"] for f in json.loads(file.metadata.metadata[SPARK])["fields"]}
    assert list(listed) == list(found)
    assert (listed["input_headline"], listed["confidence"]) == ("string", "double")
    assert b"iceberg.schema" not in file.metadata.metadata


def test_int96_keeps_its_nanoseconds(tmp_path):
    table = pyarrow.table({"text": ["A"], "at": pyarrow.array([123], pyarrow.timestamp("ns"))})
    path = tmp_path / "in.parquet"
    pyarrow.parquet.write_table(table, path, use_deprecated_int96_timestamps=True)
    assert pyarrow.parquet.read_table(titled(path, "out.parquet"))["at"] == table["at"]


def test_times_beyond_pythons_stop_nothing(tmp_path):
    never = pyarrow.array([2**63 - 1], pyarrow.timestamp("us"))
    day = pyarrow.array([3_000_000], pyarrow.date32())
    nested = pyarrow.StructArray.from_arrays([pyarrow.ListArray.from_arrays([0, 1], day)], ["days"])
    table = pyarrow.table({"text": ["Pier opens"], "until": never, "plan": nested})
    pyarrow.parquet.write_table(table, path := tmp_path / "in.parquet")
    (record,) = read_records(path)
    assert record.fields["until"] == "294247-01-10T04:00:54.775807"
    assert record.fields["plan"] == {"days": ["10183-09-21"]}
    back = pyarrow.parquet.read_table(titled(path, "out.parquet"))
    assert (back["until"], back["headline"].to_pylist()) == (table["until"], ["PIER OPENS"])


def test_parquet_files_whose_types_clash_are_refused_before_the_work(tmp_path):
    (tmp_path / "in").mkdir()
    for name, key in (("a", 1), ("b", "x")):
        table = pyarrow.table({"text": ["A"], "id": [key]})
        pyarrow.parquet.write_table(table, tmp_path / "in" / f"{name}.parquet")
    with pytest.raises(ShapedError, match=r"a\.parquet and the other inputs: .*cannot keep"):
        started(tmp_path / "in", "out.parquet")


def test_titling_again_and_again_loses_no_field():
    fields = {"text": "Pier opens", "headline": "The editor's"}
    for headline in ("First", "Second", "Third"):
        fields = Record(fields=fields).with_results({"headline": headline})
    assert list(fields.values()) == ["Pier opens", "The editor's", "First", "Second", "Third"]
    assert (fields["input_headline"], fields["headline"]) == ("The editor's", "Third")


def test_a_line_that_is_not_json_is_kept(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "A"}\n{"text": "B\n')
    _, bad = read_records(tmp_path / "in.jsonl", skip_bad=True)
    assert bad.with_results({})["unread"] == '{"text": "B'
