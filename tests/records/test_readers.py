import csv
import gzip
import io
import json
import sys

import hypothesis
import pytest
from hypothesis import strategies

from shaped_tf import ShapedError
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import MAX_RECORD_CHARACTERS, Fields, tidy
from shaped_tf.text.reading import strings as cleaning

ALL = ("source", "target", "style")
ROWS = [('"Go," she said; café', "NA", "7"), ("null", 'A "b"', "bbc")]
OBJECTS = [dict(zip(ALL, row, strict=True)) for row in ROWS]
JSONL = "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in OBJECTS)


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def raw_tsv(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


CSV = table([ALL, *ROWS])


SAME = {
    "a.jsonl": JSONL,
    "a.jsonl.gz": gzip.compress(JSONL.encode()),
    "bom.jsonl": JSONL.replace("\n", "\r\n").encode("utf-8-sig"),
    "number.jsonl": JSONL.replace('"7"', "7"),
    "separator.jsonl": JSONL.replace("she ", "she\u2028"),
    "jsonl.txt": JSONL,
    "a.csv": CSV,
    "a.csv.gz": gzip.compress(CSV.encode()),
    "cr.csv": CSV.replace("\r\n", "\r"),
    "decomposed.csv": CSV.replace("é", "e\u0301"),
    "break.csv": CSV.replace("she ", "she\n"),
    "header.csv": table([(" Source", "TARGET ", "Style"), *ROWS]),
    "title.csv": "Source\n\n" + CSV,
    "joined.csv": table([ALL, ROWS[0], ALL, ROWS[1]]),
    "excel.csv": "sep=;\r\n" + table([ALL, *ROWS], delimiter=";"),
    "raw.tsv": raw_tsv([ALL, *ROWS]),
    "quoted.tsv": table([ALL, *ROWS], delimiter="\t").replace("she ", "she\n"),
    "unicode.txt": table([ALL, *ROWS], delimiter="\t").encode("utf-16"),
    "wide.csv": CSV.encode("utf-32"),
    "windows.csv": CSV.encode("cp1252"),
    "windows.jsonl": JSONL.encode("cp1252"),
    "float.jsonl": JSONL.replace('"7"', "7.0"),
    "array.json": json.dumps(OBJECTS),
    "array.json.gz": gzip.compress(json.dumps(OBJECTS, indent=2).encode()),
    "array.txt": json.dumps(OBJECTS, indent=2),
    "pretty.jsonl": "".join(json.dumps(value, indent=2) + "\n" for value in OBJECTS),
    "wrapped.json": json.dumps({"count": 2, "articles": OBJECTS}),
    "wrapped_pretty.json": json.dumps({"data": OBJECTS}, indent=1),
    "common.csv": table([("Description", "Title", "Publisher"), *ROWS]),
    "index.csv": table([("", *ALL), *((i, *row) for i, row in enumerate(ROWS))]),
    "padded.csv": "Export,,,\r\n,,,\r\n" + CSV.replace("\r\n", ",\r\n"),
    "preamble.csv": "Source,Our desk\nDate,3 May\n" + CSV,
    "titled.txt": "Headlines, May\n\n" + table([ALL, *ROWS], delimiter=";"),
}


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_gives_the_same_records(name, read):
    assert read(name, SAME[name]) == ROWS


@pytest.mark.parametrize("between", ["", "\n", "m\tn\to\n"], ids=["nothing", "blank", "row"])
@pytest.mark.parametrize("column", range(3))
def test_an_open_quote_in_raw_tsv_swallows_nothing(column, between, read):
    first, last = ["a", "b", "c"], ["x", "y", "z"]
    first[column], last[column] = '"Open', 'Close"'
    rows = read("a.tsv", raw_tsv([ALL, first]) + between + raw_tsv([last]))
    assert (rows[0], rows[-1], len(rows)) == (tuple(first), tuple(last), 2 + bool(between))


CELL = strategies.text('abé ,;|"\\\t\n\u2028{[').map(lambda text: text + "x")
WRITERS = {
    "a.csv": lambda rows: table([ALL, *rows]),
    "semicolons.csv": lambda rows: table([ALL, *rows], delimiter=";", quoting=csv.QUOTE_ALL),
    "a.json": lambda rows: json.dumps([dict(zip(ALL, r, strict=True)) for r in rows], indent=1),
    "a.jsonl": lambda rows: "\n".join(
        json.dumps(dict(zip(ALL, row, strict=True)), ensure_ascii=False) for row in rows
    ),
}
in_tmp_path = hypothesis.settings(
    suppress_health_check=[hypothesis.HealthCheck.function_scoped_fixture]
)


@in_tmp_path
@hypothesis.given(
    strategies.lists(strategies.tuples(CELL, CELL, CELL), max_size=4),
    strategies.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_a_writer_makes_is_read_back(read, rows, encoding):
    for name, write in WRITERS.items():
        found = read(name, write(rows).encode(encoding))
        assert found == [tuple(map(tidy, row)) for row in rows]


@in_tmp_path
@hypothesis.given(
    strategies.sampled_from(sorted(SAME)),
    strategies.integers(0, 150),
    strategies.integers(0, 20),
    strategies.binary(max_size=3),
)
def test_a_damaged_file_gives_sound_records_or_a_message(read, name, at, lost, added):
    content = SAME[name] if isinstance(SAME[name], bytes) else SAME[name].encode()
    try:
        records = read(name, content[:at] + added + content[at + lost :])
    except ShapedError as error:
        assert name in str(error)  # noqa: PT017
    else:
        assert all(text.encode().decode() == tidy(text) for record in records for text in record)


def test_records_that_cross_blocks_keep_their_lines(tmp_path):
    values = [{"text": "é" * (i * 37 % 900), "ok": None} for i in range(300)]
    values[150]["text"] = "x" * 100_000
    (tmp_path / "a.json").write_text(json.dumps(values, indent=1))
    (tmp_path / "b.json").write_text(json.dumps(values))
    records = list(read_records(tmp_path / "a.json"))
    assert [r.fields for r in records] == [r.fields for r in read_records(tmp_path / "b.json")]
    assert [r.fields for r in records] == values
    assert [int(r.where.split()[-1]) for r in records] == list(range(2, 1202, 4))


class Endless(io.RawIOBase):
    def __init__(self, start, unit):
        self.pending, self.unit, self.served = start.encode(), unit.encode() * 1000, 0

    def readable(self):
        return True

    def readinto(self, buffer):
        self.pending = self.pending or self.unit
        size = min(len(buffer), len(self.pending))
        buffer[:size], self.pending = self.pending[:size], self.pending[size:]
        self.served += size
        assert self.served < 3 * MAX_RECORD_CHARACTERS
        return size


def pipe(monkeypatch, start, unit):
    stream = Endless(start, unit)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(stream)))
    return stream


STREAMS = {
    "text": ("", "A lead\n"),
    "jsonl": ("", '{"text": "A lead"}\n'),
    "array": ('[{"text": "A lead"}', ', {"text": "A lead"}'),
    "csv": ("id,text\n", '1,"A lead"\n'),
    "sgml": ('<DOC id="afp"><TEXT><P>A lead</P></TEXT>', '</DOC><DOC id="afp"><P>A lead</P>'),
}


@pytest.mark.parametrize("kind", STREAMS)
def test_input_with_no_end_is_streamed(monkeypatch, kind):
    stream = pipe(monkeypatch, *STREAMS[kind])
    records = read_records("-")
    assert {next(records).source for _ in range(5000)} == {"A lead"}
    assert stream.served < 5000 * len(STREAMS[kind][1]) + 2**16


@pytest.mark.parametrize("start", ["", '{"text": "', '[{"text": "', '<DOC id="afp">'])
def test_a_record_with_no_end_is_refused(monkeypatch, start):
    pipe(monkeypatch, start, "endless ")
    with pytest.raises(ShapedError, match="standard input, line 1: the record is longer than"):
        next(read_records("-"))


@pytest.mark.parametrize("first", ["A source, they say", "Text, they say", "[1] Title", "<b>Hi"])
def test_plain_text_keeps_blank_lines_and_commas(first, read):
    leads = [first, "", "{braces} too", "source"]
    assert [r[0] for r in read("a.txt", "\n".join(leads), ("source",))] == leads


def test_a_table_of_one_column(read):
    content = 'Leads\ntext\nOne, two\n"Three\nfour"\n"Go," she said\n'
    leads = [r[0] for r in read("a.csv", content, ("source",))]
    assert leads == ["One, two", "Three four", '"Go," she said']


def test_other_encodings_need_naming(caplog, read):
    russian = "text\nНовый мост\n".encode("cp1251")  # noqa: RUF001
    with pytest.raises(ShapedError, match=r"line 2: not UTF-8 or Windows-1252.*--encoding"):
        read("a.csv", russian, ("source",))
    assert read("a.csv", russian, ("source",), encoding="cp1251")[0][0] == "Новый мост"
    assert read("a.csv", CSV.encode("utf-16-le"), encoding="utf-16-le") == ROWS
    assert not caplog.text
    late = "plain\n" * 9000 + "\u201cCAFÉ\u201d é"
    assert read("a.txt", late.encode("cp1252"), ("source",))[-1][0] == late[-8:]
    assert "a.txt, line 9001: not UTF-8, so read as Windows-1252" in caplog.text
    with pytest.raises(ShapedError, match="encoding must be a name"):
        Fields(encoding="klingon")


@pytest.mark.parametrize(
    "text",
    [
        "café",
        "£5",
        "The ferry now costs £5, or €6",
        "€5,£3,¥2",
        "½ ÷ ¾",
        "é",
        "à",
        "Icaraí",
        "Größe der Straße",
        "São Tomé à noite",
        "Þórður á Íslandi",
    ],
)
def test_short_western_text_is_read_in_any_encoding(text, read):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        assert read("a.txt", f"{text}\n".encode(encoding), ("source",))[0][0] == text
    if sum(map(str.isalpha, text)) > 1:
        assert read("a.txt", f"{text}\n".encode("cp1252"), ("source",))[0][0] == text
    else:  # A file with no word in it could be in any language.
        with pytest.raises(ShapedError, match="--encoding"):
            read("a.txt", f"{text}\n".encode("cp1252"), ("source",))
    for encoding in ("utf-16-be", "utf-32-be"):  # A byte order mark wins over the flag.
        content = f"\ufeff{text}\n".encode(encoding)
        assert read("a.txt", content, ("source",), encoding="cp1251")[0][0] == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Νέα γέφυρα", "cp1253"),
        ("新しい橋が開通した", "cp932"),
        (
            "Nowy most w Sopocie otworzy król.\nPosłowie przyjęli wczoraj ustawę o świętach.",
            "cp1250",
        ),
        ("Vláda ve středu schválila návrh zákona o důchodech.", "cp1250"),
        ("Hükümet çarşamba günü yeni yasayı açıkladı.", "cp1254"),  # noqa: RUF001
        ("Le maire a annoncé la fermeture de la crèche à Orléans.", "mac-roman"),
    ],
)
def test_the_message_names_the_likely_encoding(text, encoding, read):
    with pytest.raises(ShapedError, match=f"line 1: not UTF-8.*--encoding={encoding}"):
        read("a.txt", text.encode(encoding), ("source",))
    found = read("a.txt", text.encode(encoding), ("source",), encoding=encoding)
    assert [source for source, _, _ in found] == text.split("\n")


@pytest.mark.parametrize(
    ("lines", "texts"),
    [
        (["id\ttext", '1\t"We will win"'], ['"We will win"']),
        (["id\ttext", '1\t"Yes, we will"'], ['"Yes, we will"']),
        (
            ["text", '"Yes, now"', '"No, later"', "Well, then"],
            ['"Yes, now"', '"No, later"', "Well, then"],
        ),
        (["id\ttext", '1\t"""We will win"""'], ['"We will win"']),
        (['"id"\t"text"', '1\t"We will win"'], ["We will win"]),
        (["id\ttext", '1\t"Yes, now"', '2\t"No, later"', "3\tNo"], ["Yes, now", "No, later", "No"]),
    ],
    ids=["script", "script with a comma", "script with commas", "csv module", "R", "Excel"],
)
def test_a_quotation_in_tsv_keeps_its_marks_and_gains_none(lines, texts, read):
    assert [row[0] for row in read("a.tsv", "\n".join(lines), ("source",))] == texts
    assert read("a.csv", 'text\n"One, two"\n', ("source",))[0][0] == "One, two"


def test_a_bad_record_costs_no_others(tmp_path):
    (tmp_path / "a.csv").write_bytes(
        b'text,id\n"open,1\nb,2\nc\n\xc3\xa9\xc3\xa9,4\n\xff,5\n\0,6\nf,7'
    )
    bad = []
    assert [r.source for r in read_records(tmp_path, on_bad=bad.append)] == ["b", "éé", "f"]
    assert [(b.where[-6:], b.reason) for b in bad] == [
        ("line 2", "bad quoting"),
        ("line 4", "wrong number of cells"),
        ("line 6", "not valid Unicode"),
        ("line 7", "not valid Unicode"),
    ]


def test_a_role_keeps_its_column_and_may_appear_late(tmp_path):
    lines = ['{"text": "a"}'] * 30 + ['{"Text": "b", "domain": "d"}', '{"description": "c"}']
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    bad = []
    *_, last = read_records(tmp_path, on_bad=bad.append)
    assert (last.source, last.style) == ("b", "d")
    assert "line 32: no source (no field 'text')" in str(*bad)


def test_own_names_win_over_common_ones(read):
    content = "source,text,target,headline,style,domain\n1,2,3,4,5,6\n"
    assert read("a.csv", content) == [("1", "3", "5")]
    content = "source,text,title\nbbc,L,T\n"
    assert read("a.csv", content, style_field="source") == [("L", "T", "bbc")]


def test_fields_can_be_renamed(read):
    names = {"source_field": "lead", "target_field": "title", "style_field": "source"}
    assert read("a.csv", "source,title,lead\nbbc,T,L\n", **names) == [("L", "T", "bbc")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", JSONL + "{oops\n", "a.jsonl, line 3: not valid JSON"),
        ("a.jsonl", "[" * 100_000, "line 1: JSON nested more than 100 deep"),
        ("a.jsonl", '{"a":' * 101 + "1" + "}" * 101, "line 1: JSON nested more than 100 deep"),
        ("a.json", json.dumps(OBJECTS)[:-1], "line 1: the JSON array has no end"),
        ("a.json", json.dumps(OBJECTS, indent=1).replace('"NA"', "NA"), "line 4: not valid JSON"),
        ("a.jsonl", "[1]\n", "line 1: not a JSON object"),
        ("a.jsonl", '{"text": "x"}', "line 1: no target column among 'text'.*--target_field"),
        ("a.jsonl", JSONL.replace('"null"', "[1]"), "line 2: .*field 'source' is a list"),
        ("a.jsonl", JSONL.replace("null", r"\udc00"), "line 2: not valid Unicode"),
        ("a.csv", CSV.encode("utf-16-le"), "--encoding=utf-16-le"),
        ("a.csv", "text,style".encode("utf-16-le"), "line 1: holds a NUL byte"),
        ("a.csv", CSV + "a,b,c,d\n", "line 4: .*4 cells, but the header has 3"),
        ("a.csv", CSV + 'a,"b\nc,d\n', "line 4: bad quoting"),
        ("a.csv", "id,teaser,kind\n1,b,c\n2,b,article", "among 'id', 'teaser'.*--source_field"),
        ("a.csv", "text,title\na,b\n", "no style column among 'text', 'title'.*--style_field"),
        ("a.csv", "source,text,title\na,b,c", "'source' and 'text'.*--style_field=source"),
        ("a.csv", "source,teaser,title,domain\nbbc," + "w " * 9 + ",t,d", "--source_field=teaser"),
        ("a.csv", "text,title,summary,style\na,b,c,d", "'title' and 'summary'.*--target_field"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "a.xls is an old or password-protected Excel"),
        ("a.xml", "<rss></rss>", "Only Gigaword's markup"),
        ("a.csv", "source,Source,style\n", "two columns are named 'source'"),
        ("a.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-12], "Cannot read .*a.csv.gz"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_names_the_file_line_and_cause(name, content, message, read):
    with pytest.raises(ShapedError, match=message):
        read(name, content)


def test_globs_lists_and_missing_files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(name)
    assert [r.source for r in read_records(f"{tmp_path}/*.txt,{tmp_path}/a.txt")] == list("aba")
    with pytest.raises(ShapedError, match=r"c\.txt: no such file"):
        read_records(tmp_path / "c.txt")


def test_a_table_with_unknown_columns_is_not_taken_for_leads(read):
    with pytest.raises(ShapedError, match="no source column among 'id', 'teaser'"):
        read("a.txt", "id\tteaser\n1\tA lead\n", ("source",))


def test_a_folder_gives_its_data_files(tmp_path):
    names = ["b/c.txt", "a.txt", "README.txt", "notes.md", ".hidden.txt", "~$a.xlsx", ".git/d"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    assert [r.source for r in read_records(tmp_path)] == ["a.txt", "b/c.txt"]
    assert [r.source for r in read_records(f"{tmp_path}/**/c.*")] == ["b/c.txt"]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("bbc.source", "bbc.target"),
        ("train.bbc.src.gz", "train.bbc.tgt"),
        ("bbc/valid.article.txt", "bbc/valid.title.txt"),
        ("bbc_sources.txt", "bbc_targets.txt"),
    ],
)
def test_aligned_files_take_their_style_from_their_name(tmp_path, source, target):
    (tmp_path / "bbc").mkdir()
    (tmp_path / source).write_text('{"a\u2028b"\n\ntext,title\n', "utf-8")
    (tmp_path / target).write_text("A\r\n\r\nCé\r\n\r\n", "utf-16")
    for given in (tmp_path, tmp_path / source):
        records = [(r.source, r.target, r.style) for r in read_records(given, required=ALL)]
        assert records == [('{"a b"', "A", "bbc"), ("", "", ""), ("text,title", "Cé", "bbc")]
    (tmp_path / target).write_text("A\n\n")
    with pytest.raises(ShapedError, match=f"{source}, line 3: .*{target} has ended"):
        list(read_records(tmp_path, required=ALL))


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>One</p><p>t<b>w</b>o<br>three&nbsp;&amp; &#233;</p>", "One two three & é"),
        ("<script>if (a<b) x</script><!-- <p>no</p> -->Seen<style>p {}</style>", "Seen"),
        ("<![CDATA[<i>In</i> a feed]]><![odd><!-- open", "In a feed"),
        ("if a<b or v <= 2, AT&T &copy=2 pays", "if a<b or v <= 2, AT&T &copy=2 pays"),
    ],
)
def test_html_is_stripped(markup, text):
    assert tidy(cleaning.strip_html(markup)) == text


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("Dr. J. Norpel of the U.S. Navy paid $1.5 million.", " It sank."),
        ('"Why?" she asked, "now."', " Nobody knew."),
        ("It was the mayor's.", " Élise said so."),
        ("新桥开通。", "市长出席。"),
        ("No end", ""),
    ],
)
def test_the_lead_is_the_first_sentence(first, rest):
    assert cleaning.lead(first + rest, 1) == first
    assert cleaning.lead(first + rest, 2) == first + rest


def test_an_article_is_cleaned_as_it_is_read(read):
    content = "text,title,style\n<p>One.</p><p>Two.</p><p>Three.</p>,A &amp; B. C,<s>\n"
    found = read("a.csv", content, strip_html=True, lead_sentences=2)
    assert found == [("One. Two.", "A & B. C", "<s>")]
