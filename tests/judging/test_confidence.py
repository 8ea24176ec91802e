"""`confidence`, `unsupported` and `truncated`, and the command that gives them for any headline."""

import csv
import json

import pytest
import tensorflow as tf

from shaped_tf import api
from shaped_tf.judging import confidence, signals
from shaped_tf.judging.unsupported import Evidence
from shaped_tf.text import lexicon
from shaped_tf.text.values import Units

BILL = "The governor of Tamvik has rejected a bill that would close 14 rural schools."
CRASH = "A cyclist was hit by a van in Norpel on Monday, and police say the driver did not stop."
THEFT = "A clerk allegedly stole $2,500,000 from the harbour fund."


def by_words_alone(texts, headlines):
    """Gives each kind of model's confidences, for a writer that is as sure of each headline."""
    texts, blank, rows = tf.constant(texts), tf.constant(["", ""]), tf.range(2, dtype=tf.int64)
    offered = lexicon.of_texts(texts, Units.split(blank), blank)
    evidence = Evidence(texts, offered, lexicon.of_any_text([]))
    found, _ = signals.of_words(evidence, tf.constant(headlines), rows)
    found |= signals.of_writer(tf.fill([2, 8], -0.3), tf.ones([2, 8], tf.int32), tf.constant(False))
    found |= signals.of_text(rows < 0, rows < 0, pretrained=False)
    return [confidence.judge(found, pretrained, 0.0)[0].numpy() for pretrained in (False, True)]


@pytest.mark.parametrize(
    ("text", "sound", "faulty", "unsupported"),
    [
        (BILL, "Governor of Tamvik rejects bill", "Governor of Tamvik signs bill", ["signs"]),
        (BILL, "Bill would close 14 rural schools", "Bill would close 41 rural schools", ["41"]),
        (BILL, "Governor of Tamvik rejects bill", "Governor of Ostrel rejects bill", ["Ostrel"]),
        (BILL, "Governor rejects bill", "Governor rejects 'rural schools' bill", ["rural schools"]),
        (BILL, "Governor of Tamvik rejects bill", "Governor of Tamvik rejects bill that", []),
        (BILL, "Governor rejects bill", "Governor says rejects bill", ["says"]),
        (THEFT, "Clerk allegedly steals $2,500,000", "Clerk allegedly gives $2,500,000", ["gives"]),
        (CRASH, "Cyclist hit by van in Norpel", "Van hit by cyclist in Norpel", []),
        (CRASH, "Police say driver did not stop", "Police say driver did stop", ["stop"]),
        (CRASH, "Cyclist hit by van in Norpel", "Cyclist not hit by van in Norpel", ["hit"]),
        (THEFT, "Clerk allegedly stole $2,500,000", "Clerk allegedly stole $2,500", ["$2,500"]),
        (
            THEFT,
            "Clerk allegedly stole $2,500,000",
            "Clerk stole $2,500,000",
            ["stole", "$2,500,000"],
        ),
    ],
)
def test_a_fault_lowers_confidence_and_is_named(text, sound, faulty, unsupported, headliner):
    good, bad = headliner.check([text, text], [sound, faulty], "wire")
    assert good.unsupported == []
    assert bad.unsupported == unsupported
    for higher, lower in by_words_alone([text, text], [sound, faulty]):
        assert lower < higher - 0.03


@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        ("An employer was jailed for fraud.", "Employer", "Employee"),
        ("A drug eases hypertension in adults.", "hypertension", "hyperthermia"),
        ("The portal has an authentication bug.", "authentication", "authorization"),
        ("The singer Daniel Ross has quit.", "Daniel", "Danielle"),
        ("The minister met Austria today.", "Austria's", "Australia"),
        ("The judge freed Sam Banks today.", "Banks", "Bank"),
        ("Police are probing two robberies.", "robbery", "robber"),
    ],
)
def test_a_word_that_only_looks_like_the_texts_is_unsupported(text, true, false, headliner):
    good, bad = headliner.check([text, text], [f"{true} in it", f"{false} in it"], "wire")
    assert (good.unsupported, bad.unsupported) == ([], [false])


@pytest.mark.parametrize(
    ("versions", "right", "wrong"),
    [
        ("It is in 4.2 and up. Versions up to 4.1.9 are unaffected.", "", "<= 4.1.9"),
        ("It does not affect versions before 2.0, but it does affect later ones.", "", "< 2.0"),
        ("Upgrading to 8.13 or later removes it.", "", ">= 8.13"),
        ("Updating to 2.11.0 or any later release ends it.", "", ">= 2.11.0"),
        ("Release 5.0.2 and later resolve the issue.", "", ">= 5.0.2"),
        ("It was addressed in 7.4.", "< 7.4", "<= 7.4"),
        ("It affects versions through 2.3 and is resolved in 2.4.", "<= 2.3", "<= 2.4"),
        ("It is in 2.1 and older, which does not fix it. 2.2 is safe.", "<= 2.1", "<= 2.2"),
        ("Releases 3.1.2 and 4.0.8 fix it.", "", "3.1.2"),
        ("It is fixed in 2.6.1.", "< 2.6.1", "2.6.1"),
        ("It affects all versions through 2.3, apart from the 2.2.14 release.", "", "<= 2.3"),
        ("It affects 3.0 and later, until 3.4.", "", ">= 3.0"),
        ("It affects 1.9 and below, and versions 2.0 and above are not.", "<= 1.9", ">= 2.0"),
        ("It is in Quick Fix through 1.2, due to an incomplete fix. 1.3 is safe.", "<= 1.2", "1.3"),
    ],
)
def test_a_safe_version_is_never_given_as_affected(versions, right, wrong):
    texts = [f"Tern Gateway has a path traversal. {versions}"] * 2
    headlines = [f"Tern Gateway {bound} - Path Traversal" for bound in (right, wrong)]
    for sound, misstated in by_words_alone(texts, headlines):
        assert misstated < 0.05 < sound


@pytest.mark.parametrize(("city", "mayor"), [("Wenvik", "Wenfenvik"), ("Markintam", "Marhal")])
def test_a_name_that_begins_like_the_right_one_is_doubted(city, mayor, headliner):
    text = (
        f"{mayor}, the mayor of {city}, said on Friday that the city will sell its school for "
        "$50 million."
    )
    headlines = [f"{name} sells school for $50 mln - mayor" for name in (city, mayor)]
    right, wrong = headliner.check([text] * 2, headlines, "wire")
    assert wrong.confidence < right.confidence / 2


def test_an_invented_fact_or_a_lost_retraction_is_never_trusted(headliner, lead, written):
    sound = written["wire"]
    texts = [lead, lead, f"** DISPUTED ** {lead}", f"Rejected reason: {lead}"]
    headlines = [sound, sound.replace("42", "24"), sound, sound]
    trusted, *others = headliner.check(texts, headlines, "wire")
    assert trusted.confidence > 0.8
    assert all(verdict.confidence < 0.05 for verdict in others)
    withheld = headliner.generate(texts[2], "wire")
    assert withheld.draft or "disputed" in withheld.headline.lower()


@pytest.mark.parametrize(
    "text", [CRASH, "Rada miasta zamknie stary most nad rzeką w przyszłym roku."]
)
def test_a_text_unlike_the_training_texts_gets_only_a_draft(text, headliner):
    result = headliner.generate(text, "wire")
    assert (result.headline, result.alternatives[0].headline) == ("", "")
    assert result.confidence < 0.3
    assert result.draft == headliner.generate(text, "wire", min_confidence=0).headline != ""


def test_predict_counts_what_it_withholds_and_keeps_the_drafts(
    run, headliner, monkeypatch, tmp_path, lead, written
):
    monkeypatch.setattr("shaped_tf.inference.loading.load", lambda *_: headliner)
    (path := tmp_path / "leads.txt").write_text(f"{lead}\n{CRASH}\n")
    status, out, err = run("predict", model="m", input=path, style="wire")
    assert (status, out) == (0, f"{written['wire']}\n\n")
    assert "withheld as too doubtful: 1." in err
    run("predict", model="m", input=path, style="wire", output=tmp_path / "out.csv")
    given, withheld = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (given["headline"], given["draft"]) == (written["wire"], "")
    assert (withheld["headline"], bool(withheld["draft"])) == ("", True)


def test_the_chosen_headline_is_the_most_confident_candidate(unfiltered):
    texts = [BILL, CRASH, THEFT]
    one_beam, varied = (unfiltered.generate(texts, "wire", n_best=4, candidates=n) for n in (1, 4))
    for result in varied:
        confidences = [each.confidence for each in result.alternatives]
        assert confidences == sorted(confidences, reverse=True)
    assert [r.alternatives for r in varied] != [r.alternatives for r in one_beam]


def test_an_opinion_without_its_speaker_is_trusted_less():
    texts = ["The ferry should be sold, Kinbar said.", "The ferry should be sold, Kinbar aside."]
    for reported, own in by_words_alone(texts, ["Ferry should be sold"] * 2):
        assert reported < own - 0.03


def test_a_styles_fixed_wording_is_supported_in_that_style_alone(headliner, lead):
    headline = "SHOCK as Kinbar sells museum!"
    assert headliner.check(lead, headline, "tabloid").unsupported == []
    assert headliner.check(lead, headline, "wire").unsupported == ["SHOCK"]


def test_check_agrees_with_generate_in_any_batch(headliner, records):
    leads, styles = ([record[key] for record in records[:12]] for key in ("source", "style"))
    results = headliner.generate(leads, styles)
    verdicts = headliner.check(leads, [result.headline for result in results], styles, batch_size=5)
    assert [v.unsupported for v in verdicts] == [result.unsupported for result in results]
    expected = [result.confidence for result in results]
    assert [v.confidence for v in verdicts] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("text", "headline"), [("", "Mayor quits"), (BILL, ""), (BILL, "?!")])
def test_nothing_is_trusted_without_a_text_and_a_headline(text, headline, headliner):
    assert headliner.check(text, headline).confidence < 0.05


def test_check_reads_further_than_the_model_does(headliner):
    filler = "It rained all day. "
    article, book = (filler * count + BILL for count in (500, 5000))
    near, far = headliner.check([article, book], "Governor of Tamvik rejects bill")
    assert (near.truncated, near.unsupported) == (False, [])
    assert far.truncated
    assert "Tamvik" in far.unsupported


def test_min_confidence_empties_the_headlines_below_it(headliner, lead):
    full = headliner.generate(lead, "wire", n_best=4)
    above = headliner.generate(lead, "wire", n_best=4, min_confidence=full.confidence + 1e-4)
    assert (above.headline, above.confidence) == ("", full.confidence)
    assert all(other.confidence > full.confidence for other in above.alternatives[1:])
    below = headliner.generate(lead, "wire", min_confidence=full.confidence - 1e-4)
    assert below.headline == full.headline


def test_predict_keeps_a_line_for_a_withheld_headline(run, headliner, monkeypatch, tmp_path, lead):
    monkeypatch.setattr("shaped_tf.inference.loading.load", lambda *_: headliner)
    (path := tmp_path / "leads.txt").write_text(f"{lead}\n{lead}\n")
    assert run("predict", model="m", input=path, min_confidence=1)[:2] == (0, "\n\n")
    row = json.loads(run("predict", model="m", input=path, output_format="jsonl")[1].split("\n")[0])
    assert 0 < row["confidence"] < 1
    assert row["truncated"] is False
    assert isinstance(row["unsupported"], list)


def test_the_command_keeps_each_records_fields(run, headliner, monkeypatch, tmp_path):
    monkeypatch.setattr("shaped_tf.inference.loading.load", lambda *_: headliner)
    rows = [f'7,"{BILL}",Governor rejects bill,high', f'8,"{BILL}",Governor signs bill,low']
    (path := tmp_path / "desk.csv").write_text("\n".join(["id,text,headline,confidence", *rows]))
    status, out, _ = run("check", model="m", input=path)
    true, false = map(json.loads, out.splitlines())
    assert (status, true["id"], true["input_confidence"]) == (0, "7", "high")
    assert (true["unsupported"], false["unsupported"]) == ([], ["signs"])


def test_the_command_refuses_records_without_headlines(run, headliner, monkeypatch, tmp_path):
    monkeypatch.setattr("shaped_tf.inference.loading.load", lambda *_: headliner)
    (path := tmp_path / "leads.csv").write_text(f'id,text\n1,"{BILL}"\n')
    status, out, err = run("check", model="m", input=path)
    assert (status, out) == (1, "")
    assert "leads.csv" in err
    assert "target" in err


@pytest.mark.system
def test_every_signature_that_writes_gives_what_python_does(export_dir, headliner):
    lead = "The city of Norpel will sell its museum for $1,000,000,000, a clerk said. " * 20
    expected = headliner.generate(lead)
    loaded = tf.saved_model.load(export_dir / "1")
    text, none = tf.constant([lead]), tf.constant([""])
    calls = {
        "serving_default": {},
        "styled": {"style": none},
        "constrained": {"style": none, "prefix": none, "max_chars": tf.constant([0])},
        "blend": {"style_weights": tf.zeros([1, 3])},
        "alternatives": {"style": none},
    }
    for name, inputs in calls.items():
        found = {k: v.numpy()[0] for k, v in loaded.signatures[name](text=text, **inputs).items()}
        best = 0 if name == "alternatives" else ...
        assert found["truncated"]
        assert found["confidence"][best] == pytest.approx(expected.confidence, abs=1e-4)
        assert [s.decode() for s in found["unsupported"][best] if s] == expected.unsupported
    checked = loaded.signatures["check"](text=text, headline=tf.constant(["$1,000"]), style=none)
    assert checked["unsupported"].numpy().tolist() == [[b"$1,000"]]


def test_evaluate_reports_coverage_and_plots_it(headliner, corpus, tmp_path):
    plot = tmp_path / "coverage.svg"
    for _ in range(2):
        report = api.evaluate(headliner, corpus / "test.jsonl", plot=plot, style_leads=0)
    kept = [point["coverage"] for point in report["coverage"]]
    assert kept == sorted(kept)
    assert kept[-1] == 100
    assert report["coverage"][-1]["precision"] == pytest.approx(report["supported"])
    assert "min_confidence" in plot.read_text()
    plot.write_text("<svg>mine</svg>")
    with pytest.raises(api.ShapedError, match="not written by shaped_tf"):
        api.evaluate(headliner, corpus / "test.jsonl", plot=plot)
    assert plot.read_text() == "<svg>mine</svg>"
