"""Training leaves out the pairs whose text does not support their headline."""

import json

import pytest
import tensorflow as tf

from shaped_tf import api, synthetic
from shaped_tf.data import pipeline, selection
from shaped_tf.data.prepared import PreparedData
from shaped_tf.data.selection import Selection
from shaped_tf.models import directory
from shaped_tf.text import tokens
from shaped_tf.text.tokenizer import Tokenizer
from shaped_tf.text.wording import Wording
from shaped_tf.training.config import with_defaults

INVENTED = "Flood chaos grips coast"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Half of desk's headlines are invented, and all of poet's."""
    folder = tmp_path_factory.mktemp("selection")
    with open(folder / "pairs.jsonl", "w") as file:
        for i, record in enumerate(synthetic.records(400)):
            style = "poet" if i % 4 == 3 or i % 8 == 6 else "desk"
            faithful = " ".join(record["source"].split()[:6]).upper()
            invented = INVENTED if style == "poet" else f"{INVENTED[:5]}{i} {i}th"
            target = faithful if i % 2 == 0 and style == "desk" else invented
            print(json.dumps({**record, "target": target, "style": style}), file=file)
    api.prepare(folder / "pairs.jsonl", folder / "data", vocab_size=400)
    return PreparedData.open(folder / "data")


@pytest.fixture
def small_floor(monkeypatch):
    monkeypatch.setattr(selection, "_LEAST_PAIRS", 20)


def test_unsupported_pairs_go_unless_a_style_has_no_others(data, small_floor):
    chosen, tokenizer = Selection(data, Wording(), 0.6, 128), Tokenizer(data.vocabulary)
    kept = [
        (data.styles[style], target.startswith(b"Flood"))
        for batch in pipeline.training_epochs(data, pipeline.BatchShape(16, 128, 48), chosen)(0)
        for style, target in zip(
            batch["style"], tokenizer.detokenize(batch["target"]).numpy(), strict=True
        )
    ]
    assert set(kept) == {("desk", False), ("poet", True)}
    assert kept.count(("poet", True)) == data.style_pairs("train")["poet"]
    assert len(kept) == chosen.pairs


def test_a_small_corpus_and_the_papers_preset_keep_every_pair(data):
    assert Selection(data, Wording(), 0.6, 128).pairs == data.pairs("train")
    assert with_defaults({"preset": "paper"})["min_support"] == 0


@pytest.mark.system
def test_a_model_that_can_write_drops_the_poor_pairs_of_a_small_corpus_too(data, monkeypatch):
    kept = Selection(data, Wording(), 0.6, 128, can_write=True).pairs
    monkeypatch.setattr(selection, "_LEAST_PAIRS", 20)
    assert kept == Selection(data, Wording(), 0.6, 128).pairs < data.pairs("train")


def test_epochs_count_the_pairs_that_are_kept(data, small_floor, tmp_path):
    flags = {"preset": "tiny", "batch_size": 16, "valid_pairs": 0, "threads": 1}
    summary = api.train(data.directory, tmp_path, epochs=1, **flags)
    wording = directory.read_wording(tmp_path)
    assert "flood" in wording.fixed["poet"]
    assert summary["last_step"] == -(-Selection(data, wording, 0.6, 96).pairs // 16)
    assert summary["last_step"] < data.pairs("train") // 16


def test_a_label_or_a_bracket_that_the_text_lacks_is_cut(data):
    text = "The harbour of Norpel will close (for now) after a storm."
    trimmed = {
        "Ostrel floods: Norpel harbour to close": "Norpel harbour to close",
        "net: storm: harbour to close": "storm: harbour to close",
        "Harbour - Urgent (Ostrel) Close": "Harbour - Close",
        "Harbour (Ostrel) to close": "Harbour to close",
    }
    whole = ["Norpel: harbour to shut (now)", "Notice: harbour to close", "(Ostrel)", "Ostrel:"]
    whole.append("Five things to know today: harbour to close")
    expected, tokenizer = trimmed | {each: each for each in whole}, Tokenizer(data.vocabulary)
    batch = {
        "source": tokenizer.tokenize([text] * len(expected)).to_tensor(),
        "target": pipeline.pack_target(tokenizer.tokenize(list(expected)).to_tensor(), 99),
        "style": tf.fill([len(expected)], data.styles.index("desk")),
    }
    target = Selection(data, Wording(fixed={"desk": ["notice"]}), 0.6, 128)(batch)["target"]
    assert [t.decode() for t in tokenizer.detokenize(target).numpy()] == list(expected.values())
    assert all(row[row > 0][-1] == tokens.END * tokens.FORMS for row in target.numpy())
