import gzip
import json

import hypothesis
import pytest
from hypothesis import strategies

from shaped_tf import prepare
from shaped_tf.data import rush
from shaped_tf.records.formats import gigaword
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Record

LEAD = "Mayor Tamvik of Norpel opened a bridge for 1,200 cars on Monday."
TITLE = "Norpel opens new bridge"


def document(key="AFP_ENG_20050103.0001", title=TITLE, lead=LEAD):
    return (
        f'<DOC id="{key}" type="story" >\n<HEADLINE>\n{title}\n</HEADLINE>\n'
        f"<DATELINE>\nNORPEL, Jan 3\n</DATELINE>\n<TEXT>\n<P>\n{lead}\n</P>\n"
        "<P>\nIt is blue.\n</P>\n</TEXT>\n</DOC>\n"
    )


ANNOTATED = """<FILE id="xin_eng_200501">
<DOC id="XIN_ENG_20050103.0007" type="story">
<HEADLINE>
( (S (NP (NNP Norpel)) (VP (VBZ opens) (, ,) (NP (CD 2) (NNS bridges)))))
</HEADLINE>
<TEXT>
<P>
( (S (NP (NNP Norpel) (PRN (-LRB- -LRB-) (NNP R&amp;D)
(-RRB- -RRB-))) (VP (VBD built)) (. .)))
( (S (NP (PRP It)) (VP (VBD rained)) (. .)))
</P>
</TEXT>
<sentences><sentence id="1"><tokens><token id="1"><word>Norpel</word></token></tokens></sentence>
</sentences>
</DOC>
</FILE>
"""


def read(tmp_path, content):
    (tmp_path / "month").write_text(content)
    bad = []
    records = list(read_records(tmp_path / "month", on_bad=bad.append))
    return records, [f"{b.where.split(', ')[-1]}: {b.reason}" for b in bad]


def test_sgml_gives_the_headline_and_the_first_paragraph(tmp_path):
    second = document("nyt_eng_19990401.0002", "A &AMP; B\nat &lt;5", "AT&T & co\nsay &e; x < y")
    entity = '<!DOCTYPE GWENG [<!ENTITY e "expanded">]>\n'
    records, bad = read(tmp_path, entity + document() + second)
    assert [(r.source, r.target, r.style, r.fields.month) for r in records] == [
        (LEAD, TITLE, "AFP", "200501"),
        ("AT&T & co say &e; x < y", "A & B at <5", "NYT", "199904"),
    ]
    assert (records[1].where[-7:], bad) == ("line 18", [])


def test_annotated_xml_gives_the_leaves_of_its_trees(tmp_path):
    (record,), _ = read(tmp_path, ANNOTATED)
    assert (record.source, record.style) == ("Norpel ( R&D ) built . It rained .", "XIN")
    written, _ = rush.preprocess(record)
    assert written.source == "norpel -lrb- r&d -rrb- built ."
    assert written.target == "norpel opens # bridges"


def test_a_damaged_tree_is_not_taken_for_text(tmp_path):
    (record,), _ = read(tmp_path, ANNOTATED.replace("( (S (NP", "( S (NP", 1))
    assert record.target == "Norpel opens , 2 bridges"


DAMAGE = {
    "cut short": (document()[:120], "line 17: document with no end"),
    "no id": (document().replace("id=", "di="), "line 17: document with no id"),
    "no opening": (document().replace("<DOC ", "<DO "), "line 31: document with no start"),
    "text alone": (document()[50:-7], "line 30: document with no start"),
    "half a tag": ("<DOC)\n", "line 17: document with no end"),
    "garbled id": (document("A&)"), "line 17: document with no id"),
    "tag in the text": (document(title="<TEXT>"), "line 17: document with unmatched"),
    "open headline": (document().replace("</HEADLINE>", ""), "line 17: document with unmatched"),
    "open paragraph": (document().replace("</P>", "", 1), "line 17: document with unmatched"),
    "unopened paragraph": (document().replace("<P>", "", 1), "line 17: document with unmatched"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_document_is_named_and_costs_no_other(tmp_path, kind):
    damaged, message = DAMAGE[kind]
    records, (bad,) = read(tmp_path, document() + damaged + document())
    assert [(r.source, r.target) for r in records] == [(LEAD, TITLE)] * 2
    assert bad.startswith(message)


@hypothesis.given(strategies.lists(strategies.integers(0, 900), max_size=6))
def test_where_blocks_end_makes_no_difference(cuts):
    text = document() + ANNOTATED + document()
    bounds = [0, *sorted(cuts), len(text)]
    blocks = (text[bounds[i] : bounds[i + 1]] for i in range(len(cuts) + 1))
    assert list(gigaword.read(blocks, "a")) == list(gigaword.read(iter([text]), "a"))


def test_rush_tokenizes_raw_text():
    lead = 'Gov. Tamvik\'s aide (42) said "no" to the U.S. bridge plan. He left.'
    written, fault = rush.preprocess(Record(lead, "Aide, 42, says `` no '' -- bridge!"))
    assert written.source == (
        "gov. tamvik 's aide -lrb- ## -rrb- said `` no '' to the u.s. bridge plan ."
    )
    assert (written.target, fault) == ("aide ## says no bridge", "")


@pytest.mark.parametrize(
    ("lead", "title", "fault"),
    [
        (LEAD[:-1], TITLE, "no full stop"),
        (LEAD, "URGENT Norpel opens bridge", "wire-service mark"),
        (LEAD, "Japan pays for Norpel bridge", "wire-service mark"),
        (LEAD, "Bridge opened by Norpel", "wire-service mark"),
        (LEAD, "Norpel opens bridge (again)", "wire-service mark"),
        (LEAD, "Norpel opens bridge", "too short or too long"),
        (LEAD, "bridge " * 49, ""),
        (LEAD, "bridge " * 50, "too short or too long"),
        ("new " * 8 + "bridge.", TITLE, "too short or too long"),
        ("new " * 9 + "bridge.", TITLE, ""),
        ("new " * 97 + "bridge.", TITLE, ""),
        ("new " * 98 + "bridge.", TITLE, "too short or too long"),
        (LEAD, "A road for the town", "no word shared"),
    ],
    ids=lambda value: f"{len(value)}",
)
def test_rush_filters(lead, title, fault):
    found = rush.preprocess(Record(lead, title))[1]
    assert fault in found if fault else not found


def test_the_papers_flagfile_splits_by_publisher_and_month(tmp_path, capsys, root):
    months = {
        "train": ["AFP_200501", "APW_200601", "NYT_200501", "XIN_200501"],
        "valid": ["AFP_200601"],
        "test": ["AFP_199511", "NYT_200601", "CNA_200910", "LTW_200605"],
        "dropped": ["WPB_201001", "CNA_200501", "LTW_200310", "APW_199811"],
    }
    for month in (month for listed in months.values() for month in listed):
        key = month.replace("_", "_ENG_")
        texts = [document(f"{key}03.000{i}", lead=f"{'Yes ' * i}{LEAD}") for i in range(2)]
        texts += [document(f"{key}04.0001", "Bridge update"), document(f"{key}04.0002", "")]
        path = tmp_path / "ldc" / key[:7].lower() / f"{key.lower()}.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress("".join(texts).encode()))
    data = tmp_path / "data"
    flags = [f"--flagfile={root}/pipelines/paper/prepare.flags", f"--train={tmp_path}/ldc"]
    assert prepare.main([*flags, f"--data_dir={data}", "--test_pairs=5"]) == 0
    assert "test_cna.jsonl: 3 pairs (CNA 3)" in capsys.readouterr().out
    stats = json.loads((data / "stats.json").read_text())
    assert stats["train"]["styles"] == dict.fromkeys(["AFP", "APW", "NYT", "XIN"], 2)
    assert stats["valid"]["styles"] == {"AFP": 2}
    assert stats["tests"]["test.jsonl"].keys() == {"AFP", "NYT"}
    assert stats["dropped"] == {
        "document with no headline or no paragraph": 13,
        "held-out style": 6,
        "wire-service mark in the title": 5,
        "style not chosen": 3,
        "unused month": 3,
        "not drawn for a test sample": 1,
    }
    unfiltered = [record.target for record in read_records(data / "test_ltw.jsonl")]
    assert unfiltered == [TITLE.lower(), TITLE.lower(), "bridge update"]
