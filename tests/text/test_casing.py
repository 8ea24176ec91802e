"""Each style's case: how it is found, how titles are stored, and how headlines get it."""

import pytest
import tensorflow as tf

from shaped_tf import api, synthetic
from shaped_tf.data import cases, pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.data.spool import Pair
from shaped_tf.text import casing
from shaped_tf.text.casing import AS_WRITTEN, SENTENCE, TITLE
from tests import t5_reference

TEXT = (
    "Guðrún Tamvik, who runs eToro in Norpel, says that an siRNA drug and the iPad cut "
    "unemployment. The US has told us so, and Kent Police agree."
)


def is_ordinary(words):
    return tf.strings.regex_full_match(words, "backs|us|police|drug|slashes")


def restyled(headline, case, typed=""):
    given = map(tf.constant, ([[headline]], [TEXT], [case], [typed]))
    return casing.restyle(*given, is_ordinary).numpy()[0, 0].decode()


@pytest.mark.parametrize(
    ("case", "written", "wanted"),
    [
        (TITLE, "tamvik backs a drug in norpel", "Tamvik Backs a Drug in Norpel"),
        (TITLE, "IPad and SiRNA drug help Etoro", "iPad and siRNA Drug Help eToro"),
        (TITLE, "US told us", "US Told Us"),
        (SENTENCE, "drug Slashes Unemployment in norpel", "Drug slashes unemployment in Norpel"),
        (SENTENCE, "SIRNA drug SLASHES unempLoyment", "siRNA drug SLASHES unemployment"),
        (SENTENCE, "Kent police back GuÐrún", "Kent Police back Guðrún"),
        (AS_WRITTEN, "IPad Cuts UnempLoyment in norpel", "iPad Cuts Unemployment in norpel"),
        (AS_WRITTEN, "IPAD CUTS UNEMPLOYMENT", "IPAD CUTS UNEMPLOYMENT"),
        (AS_WRITTEN, "ipad cuts unemployment", "ipad cuts unemployment"),
        ("", "IPad cuts UnempLoyment", "IPad cuts UnempLoyment"),
        (TITLE, "the months-long fight for iOS's maker", "The Months-Long Fight for iOS's Maker"),
        (TITLE, "city: a 'new deal' at a.org, $2bn", "City: A 'New Deal' at a.org, $2bn"),
        (TITLE, "école in", "École In"),
        (TITLE, "", ""),
    ],
)
def test_a_headline_gets_its_texts_spelling_and_its_styles_case(case, written, wanted):
    assert restyled(written, case) == wanted


def test_the_users_own_words_stay_as_typed():
    assert restyled("live blog: drug works", TITLE, "live blog:") == "live blog: Drug Works"


def test_each_row_has_its_own_text_and_case():
    headlines = [["ebook sales rise", "sales of ebook"], ["EBook Sales rise", "sales of ebook"]]
    given = (
        headlines,
        ["Our eBook sales rose.", "Our ebook sales rose."],
        [TITLE, SENTENCE],
        [""] * 2,
    )
    assert casing.restyle(*map(tf.constant, given), is_ordinary).numpy().tolist() == [
        [b"eBook Sales Rise", b"Sales of eBook"],
        [b"Ebook sales rise", b"Sales of ebook"],
    ]


def test_title_case_comes_off_all_but_names():
    titles = tf.constant(["Tamvik Backs A Drug, Kent Police Say: Unemployment Cut in Zanfen"])
    found = casing.sentence_case(titles, tf.constant([TEXT]), is_ordinary)
    assert found.numpy()[0] == b"Tamvik backs a drug, Kent Police say: Unemployment cut in Zanfen"


def test_a_styles_case_is_found_from_its_titles():
    text = b"Norpel has shut the pier over cracks that engineers found."
    titles = {
        "titled": [b"Norpel Shuts the Pier over Cracks that Engineers Found"] * 6,
        "plain": [b"Norpel shuts pier over cracks"] * 6,
        "mixed": [b"Norpel Shuts Pier", b"Norpel shuts pier"] * 3,
        "packages": [b"norpel-pier has cracks"] * 6,
        "few": [b"Norpel Shuts Pier"] * 2,
    }
    pairs = [Pair(text, title, b"", n) for n, own in enumerate(titles.values()) for title in own]
    assert cases.learn(pairs, [*titles], False) == {"titled": TITLE, "plain": SENTENCE}


def test_a_model_and_its_export_hold_each_styles_case(headliner, export_dir):
    wanted = {"broadsheet": TITLE, "tabloid": SENTENCE, "wire": SENTENCE}
    assert headliner.model_card.config.cases == wanted
    lead = (
        "The city of eZanfen will sell its museum for $42 million, mayor McKinbar said on Friday."
    )
    for model in (headliner, api.load(export_dir)):
        prefixed = model.generate(lead, "broadsheet", prefix="In").headline
        assert prefixed == "In eZanfen, a Mayor Sells the Museum"
        assert model.generate(lead, "wire").headline.startswith("eZanfen sells museum")


def test_a_pretrained_model_learns_sentence_case_and_writes_title_case(tmp_path, write_jsonl, lead):
    checkpoint = str(t5_reference.write_checkpoint(tmp_path / "t5"))
    path = write_jsonl(tmp_path / "pairs.jsonl", synthetic.records(60))
    stats = api.prepare(path, tmp_path / "data", pretrained=checkpoint)
    assert stats["cases"]["broadsheet"] == TITLE
    stored = pipeline.records(PreparedData.open(tmp_path / "data"), "train")
    titles = [pair.target for pair in stored if pair.style == "broadsheet"]
    assert titles
    assert all(title.split()[-1].islower() and title.split()[1].istitle() for title in titles)

    sizes = {"private_units": 4, "attention_units": 8, "classifier_units": 8, "valid_pairs": 0}
    api.train(tmp_path / "data", tmp_path / "model", pretrained=checkpoint, max_steps=1, **sizes)
    model = api.load(tmp_path / "model")
    headline = model.generate(lead, "broadsheet", min_length=8, grounded=False).headline
    assert headline != headline.lower()
    assert casing.is_title_case(tf.constant([headline]))[0]
    titled, plain = "In Zanfenvik, the Museum", "In Zanfenvik, the museum"
    assert model.score(lead, titled, "broadsheet") == model.score(lead, plain, "broadsheet")
    assert model.score(lead, titled, "wire") != model.score(lead, plain, "wire")
