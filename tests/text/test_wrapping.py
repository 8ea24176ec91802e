"""A model reads the story, and not what is wrapped round it."""

import dataclasses

import pytest
import tensorflow as tf

from shaped_tf import api, synthetic
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.text.reading import boilerplate
from shaped_tf.text.reading.reader import MAX_BYTES, Reader, Reading

READING = Reading(strip_pages=True, unwrap=True)
STORY = "The ferry to Norpel will cost £9 from Friday, Tamvik & Sons said."
IMAGE = "data:image/png;base64," + "iVBOR+w/" * (MAX_BYTES // 7)

BEFORE = [
    "OSLO (Reuters) - ",
    "CORK, Ireland, June 12 (Reuters) - ",
    "June 12 (Reuters) - ",
    "ST. PAUL, Minn. (AP) — ",
    "Lima (AFP) \u2013 ",
    "(CNN) ",
    "KYIV — ",
    "SÃO PAULO--",
    "NEW DELHI: ",
    "AUSTIN, Texas, Jan. 9, 2024 /PRNewswire-PRWeb/ -- ",
    "SAN JOSE, Calif.--(BUSINESS WIRE)--",
    "TULSA, Okla. (Sept. 8, 2023) \u2013 ",
    "WASHINGTON, D.C. \u2013 (May 2, 2025) \u2013 ",
    "Washington D.C.—",
    "(Salem, Oregon) ",
    "Eugene, Oregon - ",
    "[Hartford, CT] — ",
    "By Ana de Souza, Senior Transport Reporter. ",
    "By J. R. Kinbar and Li Wen\n",
    "By Ana Souza Published: 07:02, 9 May 2024 | Updated: 08:15, 9 May 2024 ",
    "By Ana Souza. DUBLIN — ",
    "FOR IMMEDIATE RELEASE\r\n\r\nContact: Jo Wen, 555-010-0100\r\n\r\nMay 9, 2024\r\n\r\n",
    "For Immediate Release: May 9, 2024 | Media Contact: Jo Wen, jo@example.org ",
    "Fares Set to Rise\n\nOperator blames fuel, wages\n\nBangor, ME \u2013 ",
    "The operator blames fuel.\nBANGOR, Maine (AP) — ",
    "Operator Blames Fuel and Wages BANGOR, Maine \u2013 ",
    "---\ntitle: Ferry\ntags: [sea]\n---\n# Ferry fares\n\n## News\n\n![A boat](/a_(1).png)\n\n",
    "<div><nav><a href='/'>Home</a> | <a href='/a'>News</a></div><p>",
    "<figure><figcaption>A boat</figure><p>",
    "<div><table><caption>Fares<tr><td>9</table><p>",
]
AFTER = [
    " The post Ferry news appeared first on The Norpel Post.",
    "\nThe post Fares rise first appeared on Norpel Online.",
    " Continue reading...",
    " [&#8230;]",
    " Continue reading Fares rise →",
    " Read more at example.org.",
    "\n\n###",
    " (Reporting by Jo Wen; Editing by Al Fen)",
    ' <a href="https://example.org/a">Read more</a>',
    '<br> <a href="https://example.org/a/ve',
]
WITHIN = [
    "The **ferry** to [Norpel](/n) will cost `£9` from _Friday_, Tamvik & Sons said.",
    "> The __ferry to Norpel__ will *cost* ~~£7~~ £9 from Friday, Tamvik & Sons said.",
    "The ferry to Norpel will cost &pound;9 from&nbsp;Friday, Tamvik &amp;amp; Sons said.",
    "The ferry to Norpel will cost Â£9 from Friday, Tamvik & Sons said.",
    "The <b>ferry</b> to Norpel will cost <del>£7</del> £9 from Friday, Tamvik & Sons said.",
    "<p>The ferry to Norpel will cost £9 from <S>May</S> Friday, Tamvik &amp; Sons said.",
    f"&lt;p&gt;{STORY}&lt;/p&gt;",
]
CLEAN = [
    "By Friday Gov. Kinbar had resigned.",
    "By a narrow vote, the council closed the pier.",
    "NASA — America's space agency — has lost a probe.",
    "Ana Souza — Brazil's oldest pilot — has died.",
    "He spoke in Washington, D.C. — Kinbar's home town — on Monday.",
    "Acme Forms \u2013 The Best Builder plugin for WordPress has a flaw.",
    "Missing Authorization vulnerability in Acme HUSKY \u2013 Products Filter allows access.",
    "Acme Ads - The only ad plugin that you need has a flaw.",
    "DISPUTED - The vendor says that this is no flaw.",
    "UNICEF: Children are missing school.",
    "Published on 3 June 2025, the report blames fuel.",
    "Press release firm Norpel Wire has been sold.",
    "Two towns won grants.\nSalem, Ore. \u2013 $500,000",
    "The post office has closed. Readers can read more about it in the minutes.",
    "It lets __proto__, _wpnonce, a[i](x), 2.* and *.example.org through, and <script> tags.",
    "北川市议会 决定修建图书馆……",
    "",
]


def passages(texts, reading=READING):
    return [text.decode() for text in Reader(reading).read(tf.constant(texts))["passage"].numpy()]


@pytest.mark.parametrize("strip_html", [False, True])
def test_only_the_story_is_read(strip_html):
    texts = [*(before + STORY for before in BEFORE), *(STORY + after for after in AFTER), *WITHIN]
    found = passages(texts, dataclasses.replace(READING, strip_html=strip_html))
    assert {text: read for text, read in zip(texts, found, strict=True) if read != STORY} == {}


def test_a_clean_text_is_untouched():
    assert passages(CLEAN) == [text.replace("\n", " ") for text in CLEAN]


def test_a_word_that_was_cut_short_is_not_read():
    texts = ["Fares will rise for pensio […]", "Fares will rise by £1,2...", "Fares will rise …"]
    assert passages(texts) == ["Fares will rise"] * 3
    assert passages(["The post Notes appeared first on Norpel Online."]) == [""]


def test_a_huge_inline_image_hides_nothing():
    texts = [f'<p><img src="{IMAGE}"></p><p>{STORY}</p>', f"![Boat]({IMAGE})\n\n{STORY}"]
    seen = Reader(READING).read(tf.constant(texts))
    assert seen["passage"].numpy().tolist() == [STORY.encode()] * 2
    assert not seen["cut"].numpy().any()


def test_a_sentence_that_bears_on_titles_is_not_boilerplate():
    texts, titles = [], []
    for i in range(60):
        tail = ["Attackers can run code.", "It needs high privileges.", "Write to us."][i % 3]
        texts.append(f"Tool{i} has a flaw. {tail}")
        titles.append(f"Tool{i} " + ["code flaw", "admin flaw", "flaw"][i % 3])
    assert boilerplate.learn(texts, titles, [0] * 60) == ["Write to us."]


def test_prepare_learns_boilerplate_and_stores_clean_texts(tmp_path, write_jsonl):
    clean = list(synthetic.records(90))
    footer = "Sign up for the Norpel Courier to get stories like this."
    rows = [row | {"source": f"Courier desk | {row['source']}\n{footer}"} for row in clean]
    rows[0]["source"] = f"![Boat]({IMAGE})\n{rows[0]['source']}"
    path = write_jsonl(tmp_path / "pairs.jsonl", rows)
    stats = api.prepare(path, tmp_path / "data", valid_share=0)
    assert sorted(stats["boilerplate"]) == ["Courier desk |", footer]
    data = PreparedData.open(tmp_path / "data")
    stored = {pair.source for pair in pipeline.records(data, "train")}
    assert stored == {row["source"] for row in clean}
    assert passages([f"{STORY} {footer}"], data.reading()) == [STORY]

    api.prepare(write_jsonl(path, rows[1:]), tmp_path / "paper", preset="paper")
    stored = pipeline.records(PreparedData.open(tmp_path / "paper"), "train")
    assert all(pair.source.startswith("Courier desk") for pair in stored)


def test_a_file_and_an_export_give_the_clean_texts_headline(
    headliner, export_dir, tmp_path, write_jsonl, lead, written
):
    texts = [f"## Kinbar opens school\n\n{lead}", f"Mayor closes bridge\n\nNORPEL, N.D. - {lead}"]
    path = write_jsonl(tmp_path / "leads.jsonl", [{"text": text} for text in texts])
    for model in (headliner, export_dir):
        found = [result.headline for _, result in api.predict(model, path, "wire")]
        assert found == [written["wire"]] * 2
