"""Titles that their texts repeat, and near-duplicates across the splits."""

import pytest

from shaped_tf import api, synthetic
from shaped_tf.data import near_duplicates, pipeline, repeated_titles
from shaped_tf.data.prepared import PreparedData
from shaped_tf.data.spool import Pair
from shaped_tf.data.summary import format_summary

TITLE = "Norpel Closes Its Old Pier"
STORY = (
    "The council of Norpel has shut the pier after engineers found cracks in two of its legs, "
    "and boats will use the north quay until the repairs are finished next spring."
)


@pytest.mark.parametrize(
    "opening",
    [f"{TITLE}\n", f"{TITLE.upper()}!\n", f"“{TITLE}”\n", f"{TITLE}. ", f"{TITLE} - ", f"{TITLE} "],
)
def test_a_repeated_title_is_cut(opening):
    assert repeated_titles.cut(opening + STORY, TITLE) == STORY


@pytest.mark.parametrize(
    "text",
    [
        "Norpel closes its old pier after a storm.",
        f"{TITLE} Tuesday, after a storm.",
        f"{TITLE} — and its new one.",
        f"A sign says: {TITLE}. It is true.",
    ],
)
def test_a_sentence_with_the_titles_words_stays(text):
    assert repeated_titles.cut(text, TITLE) == text


def test_an_edited_text_is_near_and_another_from_its_template_is_not():
    def pair(text, title):
        return Pair(text.encode(), title.encode(), b"", 0)

    valid = [
        pair(STORY.replace("two", "three") + " More soon.", "Pier in Norpel is shut"),
        pair(STORY.replace("Norpel", "Tamvik"), "Tamvik closes its pier"),
        pair("The council of Norpel has shut the pier, its mayor said.", TITLE),
    ]
    assert near_duplicates.find(valid, [pair(STORY, TITLE)]) == [True, False, False]


def test_prepare_keeps_both_out_and_counts_them(tmp_path, write_jsonl):
    clean = [*synthetic.records(30), {"source": STORY, "target": TITLE, "style": "wire"}]
    rows = [row | {"source": f"{row['target']}\n\n{row['source']}"} for row in clean[:12]]
    rows += [*clean[12:], {"source": TITLE, "target": TITLE, "style": "wire"}]
    valid = [clean[-1] | {"source": STORY.replace("two", "both")}, *synthetic.records(2, seed=5)]
    paths = (
        write_jsonl(tmp_path / "train.jsonl", rows),
        write_jsonl(tmp_path / "valid.jsonl", valid),
    )
    stats = api.prepare(paths[0], tmp_path / "data", paths[1])
    assert (stats["repeated_titles"], stats["near_duplicates"]) == (13, 1)
    assert (stats["valid"]["pairs"], sum(stats["dropped"].values())) == (2, 2)
    stored = pipeline.records(PreparedData.open(tmp_path / "data"), "train")
    assert {pair.source for pair in stored} == {row["source"] for row in clean}
    summary = format_summary(stats, "data")
    assert "Near-duplicates there: 1." in summary
    assert "cut from them: 13." in summary
