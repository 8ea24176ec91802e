"""`predict --output`: the input's rows come back, with their headlines."""

import csv
import datetime
import decimal
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from shaped_tf import ShapedError, api
from shaped_tf.inference.headliner import Headliner

FORMULAS = ["=1+1", "+cmd|'/c calc'!A0", "@SUM(A1)", "-2+3", "\t=1"]
DAY = datetime.datetime(2024, 2, 29)


def write_csv(path, rows, **dialect):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def read(path):
    """Gives the names, and then the rows."""
    if path.suffix == ".xlsx":
        sheet = openpyxl.load_workbook(path).worksheets[0]
        assert {cell.data_type for row in sheet for cell in row} <= {"s", "n", "d", "b"}
        return [["" if value is None else value for value in row] for row in sheet.values]
    if path.suffix == ".parquet":
        table = pyarrow.parquet.read_table(path)
        return [table.column_names, *(list(row.values()) for row in table.to_pylist())]
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".tsv", ".parquet"])
def test_every_row_and_column_comes_back_in_order(headliner, tmp_path, lead, written, suffix):
    rows = [
        ["", "sku", "text", "Headline", "style"],
        ["0", "007", lead, 'Old, "quoted"\ntitle', "wire"],
        ["1", "-5", "", "Żółć", "wire"],
        [],
        ["2", "1e5", lead, "", "tabloid"],
    ]
    output = tmp_path / f"titled{suffix}"
    api.predict(headliner, write_csv(tmp_path / "in.csv", rows), output=output, suggestions=2)
    names, *found = read(output)
    assert names[1:] == [
        *("sku", "text", "input_Headline", "style", "headline", "confidence", "unsupported"),
        *("suggestion_2", "confidence_2", "unsupported_2"),
    ]
    assert [[cell or "" for cell in row[:5]] for row in found] == [r or [""] * 5 for r in rows[1:]]
    assert [row[5] for row in found] == [written["wire"], "", "", written["tabloid"]]
    assert float(found[0][6]) == pytest.approx(
        headliner.generate(lead, "wire").confidence, abs=1e-3
    )


def test_jsonl_is_what_standard_output_would_get(
    run, model_dir, tmp_path, lead, monkeypatch, headliner
):
    monkeypatch.setattr("shaped_tf.inference.loading.load", lambda *_: headliner)
    (path := tmp_path / "in.jsonl").write_text(json.dumps({"id": [1, "\x85"], "source": lead}))
    _, out, _ = run("predict", model=model_dir, input=path, output_format="jsonl")
    status, nothing, log = run("predict", model=model_dir, input=path, output=tmp_path / "o.jsonl")
    assert (status, nothing) == (0, "")
    assert "1 of 1 rows" in log
    assert (tmp_path / "o.jsonl").read_text() == out


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".tsv"])
def test_text_is_never_a_formula(unfiltered, tmp_path, lead, suffix):
    records = [{"source": lead, "=note": cell} for cell in [*FORMULAS, "#N/A"]]
    (path := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    api.predict(unfiltered, path, output=(output := tmp_path / f"o{suffix}"), prefix="=2")
    guard = "" if suffix == ".xlsx" else "'"
    names, *rows = read(output)
    assert [names[1], *(row[1] for row in rows)] == [guard + c for c in ["=note", *FORMULAS]] + [
        "#N/A"
    ]
    assert all(row[2].startswith(guard + "=2") for row in rows)


def test_a_workbook_keeps_its_sheets_types_and_look(headliner, tmp_path, lead, written):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["Week 9"], [], ["day", "text", "style", "price"], [DAY, lead, "wire", 1.5]):
        sheet.append(row)
    sheet.append([None, lead, "tabloid", "=text", "a remark past the header"])
    sheet["D5"].data_type, sheet["D4"].number_format = "s", "0.00"
    book.create_sheet("Notes")["A1"] = "Keep me"
    book.save(tmp_path / "in.xlsx")
    api.predict(headliner, tmp_path / "in.xlsx", output=tmp_path / "out.xlsx")
    rows = read(tmp_path / "out.xlsx")
    assert rows[0][0] == "Week 9"
    assert [row[:6] for row in rows[2:]] == [
        ["day", "text", "style", "price", "", "headline"],
        [DAY, lead, "wire", 1.5, "", written["wire"]],
        ["", lead, "tabloid", "=text", "a remark past the header", written["tabloid"]],
    ]
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert (book["Notes"]["A1"].value, book.active["D4"].number_format) == ("Keep me", "0.00")


def test_parquet_keeps_its_types(unfiltered, tmp_path, lead):
    own = {"text": [lead], "day": [DAY], "price": [decimal.Decimal("1.50")], "tags": [["a"]]}
    table = pyarrow.table({**own, "count": pyarrow.array([7], pyarrow.int8())})
    pyarrow.parquet.write_table(table, tmp_path / "in.parquet")
    api.predict(unfiltered, tmp_path / "in.parquet", output=tmp_path / "out.parquet")
    back = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    assert back.select(table.column_names) == pyarrow.parquet.read_table(tmp_path / "in.parquet")
    assert back.column_names[5:] == ["headline", "confidence", "unsupported"]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_awkward_values_are_kept_as_text(headliner, tmp_path, lead, suffix):
    records = [{"source": lead, "id": 10**20, "x": {}}, {"source": lead, "id": "a", "y": "\ud83d"}]
    (path := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    api.predict(headliner, path, output=(output := tmp_path / f"o{suffix}"))
    assert [[cell or "" for cell in row[1:4]] for row in read(output)] == [
        ["id", "x", "y"],
        [str(10**20), "{}", ""],
        ["a", "", "\\ud83d"],
    ]


def test_semicolons_a_title_and_a_bad_row_stay(headliner, tmp_path, lead):
    rows = [["Week 9"], ["id", "text"], ["1", lead], ["2", lead, "stray"]]
    path = write_csv(tmp_path / "in.csv", rows, delimiter=";")
    api.predict(headliner, path, output=tmp_path / "o.csv", skip_bad=True)
    with open(tmp_path / "o.csv", newline="", encoding="utf-8-sig") as file:
        title, names, _, bad = csv.reader(file, delimiter=";")
    assert (title, names[-1], bad[:3]) == (["Week 9"], "error", rows[3])
    assert "line 4: wrong number of cells" in bad[-1]


def test_a_run_that_was_cut_short_resumes(headliner, tmp_path, records, monkeypatch):
    rows = [["text", "style"], *([r["source"], r["style"]] for r in records[:40])]
    path, done, generate = write_csv(tmp_path / "in.csv", rows), [], Headliner.generate

    def counted(self, leads, *arguments, **options):
        done.extend(leads)
        if len(done) == 32:
            raise KeyboardInterrupt
        return generate(self, leads, *arguments, **options)

    monkeypatch.setattr(Headliner, "generate", counted)
    with pytest.raises(KeyboardInterrupt):
        api.predict(headliner, path, output=tmp_path / "o.csv", batch_size=2)
    assert not (tmp_path / "o.csv").exists()
    resumed = list(api.predict(headliner, path, output=tmp_path / "o.csv", batch_size=2))
    assert len(done) == 32 + 24
    assert resumed == list(api.predict(headliner, path, output=tmp_path / "p.csv", batch_size=2))
    assert read(tmp_path / "o.csv") == read(tmp_path / "p.csv")

    done.clear()
    with pytest.raises(KeyboardInterrupt):
        api.predict(headliner, path, output=tmp_path / "o.csv", batch_size=2)
    api.predict(headliner, path, "wire", output=tmp_path / "o.csv", batch_size=2)
    assert len(done) == 32 + 40  # Another style takes nothing over.


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_saving_the_input_during_the_run_moves_no_headline(
    headliner, tmp_path, lead, written, monkeypatch, suffix
):
    def save(styles):
        if suffix == ".parquet":
            table = pyarrow.table({"text": [lead] * len(styles), "style": styles})
            return pyarrow.parquet.write_table(table, path)
        book = openpyxl.Workbook()
        for row in (["text", "style"], *([lead, style] for style in styles)):
            book.active.append(row)
        return book.save(path)

    def saving_meanwhile(*arguments, **options):
        save(["tabloid", "wire"])
        return generate(*arguments, **options)

    path, generate = tmp_path / f"in{suffix}", Headliner.generate
    save(["wire", "tabloid"])
    monkeypatch.setattr(Headliner, "generate", saving_meanwhile)
    api.predict(headliner, path, output=(output := tmp_path / f"out{suffix}"))
    assert [row[1:3] for row in read(output)[1:]] == [[s, written[s]] for s in ("wire", "tabloid")]


def test_only_an_untouched_output_is_replaced(headliner, tmp_path, lead):
    path, output = write_csv(tmp_path / "in.csv", [["text"], [lead]]), tmp_path / "o.csv"
    for _ in range(2):
        api.predict(headliner, path, output=output)
    output.write_bytes(edited := output.read_bytes().replace(b"museum", b"gallery"))
    for refused, cause in ((output, "edited"), (path, "is the input"), ("o.xls", "ends in")):
        with pytest.raises(ShapedError, match=cause):
            api.predict(headliner, path, output=refused)
    assert output.read_bytes() == edited


def test_a_cell_that_excel_would_cut_is_refused_before_any_work(headliner, tmp_path, monkeypatch):
    monkeypatch.delattr(Headliner, "generate")
    path = write_csv(tmp_path / "in.csv", [["text"], ["long " * 7000]])
    with pytest.raises(ShapedError, match=r"in\.csv, line 2: a cell has more than"):
        api.predict(headliner, path, output=tmp_path / "o.xlsx")
