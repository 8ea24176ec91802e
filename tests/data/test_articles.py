"""From a CMS's export to one headline for an article, however the model is called."""

import json
import logging

import pytest
import tensorflow as tf

from shaped_tf import api
from shaped_tf.data import defaults, pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.synthetic import ASIDES, posts
from shaped_tf.text import inflection, keys, lexicon, values


def prepared(tmp_path, write_jsonl, rows, **options):
    path = write_jsonl(tmp_path / "posts.jsonl", rows)
    stats = api.prepare(path, tmp_path / "data", **options)
    return stats, list(pipeline.records(PreparedData.open(tmp_path / "data"), "train"))


def test_prepare_notices_markup_and_long_texts_and_says_so(tmp_path, write_jsonl, caplog):
    with caplog.at_level(logging.INFO, "shaped_tf"):
        stats, pairs = prepared(tmp_path, write_jsonl, posts(150, 0))
    assert stats["reading"] == {"strip_html": True, "lead_sentences": 0, "ranks_sentences": True}
    assert "--nostrip_html" in caplog.text
    assert "--lead_sentences=0" in caplog.text
    assert not any(mark in pair.source + pair.target for pair in pairs for mark in "<&[")
    assert sum("mayor" in pair.source.partition(". ")[0] for pair in pairs) > 0.9 * len(pairs)


def test_the_flags_override_it(tmp_path, write_jsonl):
    stats, pairs = prepared(tmp_path, write_jsonl, posts(20, 0), strip_html=False, lead_sentences=0)
    assert not any(stats["reading"].values())
    assert all(pair.source.startswith("[caption]") for pair in pairs)
    _, pairs = prepared(tmp_path, write_jsonl, posts(20, 0), lead_sentences=2, overwrite=True)
    assert {pair.source.count(".") for pair in pairs} == {2}


@pytest.mark.system
def test_every_way_of_calling_gives_the_same_headline(tmp_path, write_jsonl, lead, written, caplog):
    prepared(tmp_path, write_jsonl, posts(1500, 0), vocab_size=500)
    sizes = {"preset": "tiny", "max_source_length": 48, "max_steps": 400, "valid_pairs": 0}
    api.train(tmp_path / "data", tmp_path / "model", **sizes)
    export = api.export(tmp_path / "model", tmp_path / "export")
    rows = list(posts(12, 1))
    late = "".join(f"<p>{text}</p>" for text in [*ASIDES * 3, lead])
    foreign = "Rada miasta zamknęła główny most, gdy inżynierowie znaleźli pęknięcia."
    texts = [*(row["content"]["rendered"] for row in rows), late, late.upper(), foreign]
    model = api.load(export)
    results = model.generate(texts, "wire")
    headlines = [result.headline for result in results]
    assert headlines[-3:-1] == [written["wire"]] * 2
    assert not any(mark in headline for headline in headlines for mark in "<&[")
    assert not any(result.truncated for result in results)
    assert [result.unfamiliar for result in results] == [False] * 14 + [True]
    assert "not in the script or language" in caplog.text

    styled = tf.saved_model.load(export)
    served = styled.signatures["styled"](text=tf.constant(texts), style=tf.constant(["wire"] * 15))
    assert [headline.decode() for headline in served["headline"].numpy()] == headlines
    path = write_jsonl(tmp_path / "new.jsonl", [{"text": text} for text in texts])
    for opened, flags in ((tmp_path / "model", {}), (model, {"strip_html": True})):
        assert [r.headline for _, r in api.predict(opened, path, "wire", **flags)] == headlines
    assert model.check(late, "Zanfenvik to sell museum for &#36;42 million").unsupported == []
    report = api.evaluate(model, write_jsonl(tmp_path / "test.jsonl", rows), style_leads=0)
    assert report["rougeL"] > 70


def inflected_pairs():
    names = ["Norpel", "Tamvik", "Kinbar", "Zanfen", "Marros"]
    endings = [("a", ""), ("u", ""), ("em", ""), ("owi", ""), ("", "a"), ("", "u")]
    endings += [("em", "a"), ("u", "a"), ("a", "em"), ("owi", "u"), ("u", "em")]
    return [
        (f"Wczoraj rozmawiano z {name}{old} przez godzinę.", f"Rozmowy: {name}{new}")
        for name in names
        for old, new in endings
    ]


def test_a_copied_word_may_take_an_ending_that_the_language_swaps():
    swaps = inflection.swaps(inflected_pairs())
    assert ("em", "a") in swaps
    nothing = values.Units(tf.zeros([0], tf.string), tf.zeros([0], tf.int64))
    offered = lexicon.of_texts(
        tf.constant(["Mecz z Lomtamem 20.11"]), nothing, tf.constant([""]), swaps
    )
    words = ["lomtamem", "lomtama", "lomtam", "20.11", "lomtamowi", "lomta", "20.11a", "20"]
    found = lexicon.is_offered(offered.find(keys.of(words)))
    assert found.numpy().tolist() == [True] * 4 + [False] * 4
    english = [("The ship of the Austrian navy is in the port.", "Austria ship")] * 50
    assert inflection.swaps(english) == []


@pytest.mark.system
def test_defaults_follow_the_language_and_the_lengths(tmp_path, write_jsonl):
    rows = [{"source": a, "target": " ".join([b] * 30), "style": "a"} for a, b in inflected_pairs()]
    stats, _ = prepared(tmp_path, write_jsonl, rows)
    assert stats["defaults"]["whole_words"] is False
    assert 90 <= stats["defaults"]["max_target_length"] <= 144
    assert "max_source_length" not in stats["defaults"]
    sizes = {"embedding_width": 8, "shared_units": 4, "private_units": 4, "valid_pairs": 0}
    api.train(tmp_path / "data", tmp_path / "model", max_steps=1, **sizes)
    card = json.loads((tmp_path / "model/model.json").read_text())
    assert card["config"]["max_target_length"] == stats["defaults"]["max_target_length"]
    assert card["decoding"]["whole_words"] is False


def test_a_script_of_many_characters_gets_more_subwords():
    assert defaults.vocab_size({"ferry": 50, "pier": 20}) == 4000
    assert defaults.vocab_size({chr(0x4E00 + i): 5 for i in range(3000)}) == 9000
