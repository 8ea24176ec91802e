import collections
import csv
import json
import shutil
import signal

import pytest
import tensorflow as tf

from shaped_tf import ShapedError, api
from shaped_tf.data import pipeline, tokenizing
from shaped_tf.data.prepared import PreparedData
from shaped_tf.data.spool import Pair
from shaped_tf.data.statistics import SplitStatistics
from shaped_tf.text import segments
from shaped_tf.text.tokenizer import Tokenizer
from shaped_tf.training import stream
from shaped_tf.training.checkpoints import RunState

SHAPE = pipeline.BatchShape(8, 200, 100)


def decoded(data, batches):
    tokenizer = Tokenizer(data.vocabulary)
    return [
        (source.decode(), target.decode(), data.styles[style])
        for batch in batches
        for source, target, style in zip(
            tokenizer.detokenize(batch["source"]).numpy(),
            tokenizer.detokenize(batch["target"]).numpy(),
            batch["style"].numpy(),
            strict=True,
        )
    ]


def test_every_record_comes_back_once(corpus, data_dir):
    data = PreparedData.open(data_dir)
    train = decoded(data, pipeline.training_batches(data, SHAPE))
    valid = decoded(data, pipeline.validation_batches(data, SHAPE))
    lines = (corpus / "train.jsonl").read_text().splitlines()
    assert sorted(train + valid) == sorted(tuple(json.loads(line).values()) for line in lines)
    stats = json.loads((data_dir / "stats.json").read_text())
    assert stats["train"]["styles"] == collections.Counter(style for _, _, style in train)
    assert stats["train"]["pairs"] == len(train)
    assert len(data.shards("train")) == 3
    for style, count in stats["valid"]["styles"].items():
        assert count / (count + stats["train"]["styles"][style]) == pytest.approx(0.05, abs=0.002)


def test_a_cut_source_still_ends_and_a_cut_target_does_not(data_dir):
    batch = next(
        iter(pipeline.training_batches(PreparedData.open(data_dir), pipeline.BatchShape(8, 5, 3)))
    )
    assert (batch["source"].shape, batch["target"].shape) == ((8, 6), (8, 4))
    assert set(batch["source"][:, -1].numpy()) == {18}
    assert 18 not in batch["target"].numpy()


def test_the_stream_resumes_anywhere_and_reshuffles_each_epoch(data_dir):
    data, shape = PreparedData.open(data_dir), pipeline.BatchShape(500, 200, 100)

    def take(state, count):
        batches = stream.batches(data, shape, 0, state)
        return [next(batches)["source"].numpy().tolist() for _ in range(count)]

    whole = take(RunState(), 7)
    assert whole[0] != whole[4]
    for stop in (2, 4):
        state = RunState()
        assert take(state, stop) + take(state, 7 - stop) == whole


def test_incomplete_records_are_counted_and_spellings_of_a_style_merge(
    tmp_path, caplog, write_jsonl
):
    rows = [("a b", "c", "BBC"), ("d", "e", "bbc "), ("", "f", "bbc"), ("g", "h", None)]
    records = [dict(zip(("source", "target", "style"), row, strict=True)) for row in rows]
    unusable = [records[0] | {"style": "new"}, records[0] | {"source": "A b"}]
    records.append(records[1] | {"target": "=e"})
    records.append(records[-1])
    valid = write_jsonl(tmp_path / "v.jsonl", [records[0] | {"source": "z"}, *unusable])
    stats = api.prepare(write_jsonl(tmp_path / "t.jsonl", records), tmp_path / "data", valid)
    assert stats["train"]["styles"] == {"BBC": 3}
    assert stats["valid"]["pairs"] == 1
    assert stats["vocab_size"] < 300
    assert stats["dropped"] == {
        "empty source": 1,
        "empty style": 1,
        "style not in the training data": 1,
        "duplicate": 1,
        "leak: a validation source that is also in training": 1,
    }
    with open(tmp_path / "data/dropped.csv", encoding="utf-8-sig", newline="") as file:
        listed = {row["reason"]: row for row in csv.DictReader(file)}
    assert listed.keys() == stats["dropped"].keys()
    assert listed["duplicate"]["where"] == f"{tmp_path}/t.jsonl, line 6"
    assert listed["duplicate"]["detail"] == "'=e"
    assert "Too few training pairs to learn a style from (under 20): BBC (3)" in caplog.text
    assert "t.jsonl, line 3: skipped, empty source" in caplog.text


def test_nothing_is_overwritten_unasked_or_by_a_failed_run(tmp_path, corpus, data_dir, monkeypatch):
    target = shutil.copytree(data_dir, tmp_path / "data")
    before = {path.name: path.read_bytes() for path in target.iterdir()}
    (tmp_path / "bad.jsonl").write_text((corpus / "test.jsonl").read_text() + "{")
    with pytest.raises(ShapedError, match="--overwrite"):
        api.prepare(corpus / "test.jsonl", target)
    with pytest.raises(ShapedError, match="holds other files"):
        api.prepare(corpus / "test.jsonl", tmp_path, overwrite=True)
    with pytest.raises(ShapedError, match="line 121"):
        api.prepare(tmp_path / "bad.jsonl", target, overwrite=True, max_bad_share=0)
    with monkeypatch.context() as patch:
        patch.setattr(
            "shaped_tf.data.tokenizing.deal", lambda *_: signal.default_int_handler(0, None)
        )
        with pytest.raises(KeyboardInterrupt):
            api.prepare(corpus / "test.jsonl", target, overwrite=True)
    assert {path.name: path.read_bytes() for path in target.iterdir()} == before
    api.prepare(corpus / "test.jsonl", target, overwrite=True)
    assert PreparedData.open(target).pairs("train") < 120
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.jsonl", "data"]
    (target / "test.jsonl").write_text("The user's own")
    with pytest.raises(ShapedError, match=r"holds other files \(test.jsonl\)"):
        api.prepare(corpus / "test.jsonl", target, overwrite=True)


def test_working_word_by_word_equals_tokenizing_whole_texts(data_dir, monkeypatch):
    monkeypatch.setattr("shaped_tf.data.spool._CHUNK_BYTES", 60)
    texts = ["It's McGowan's 's (U.S.)", "a\x01b \x7f c\ufeff", "e \u0301 İ ẞ 北京", "cut ", "\x01"]
    pairs = [Pair(a.encode(), b.encode(), b"", 0) for a in texts for b in texts]
    whole = segments.clean(tf.constant([text for pair in pairs for text in pair[:2]]))
    folded = segments.fold(segments.split(whole).values).numpy()
    assert tokenizing.count_segments(pairs) == collections.Counter(map(bytes.decode, folded))

    subwords = PreparedData.open(data_dir).vocabulary
    figures = SplitStatistics(subwords, ["only"])
    batch = pipeline.parse(list(tokenizing.Encoder(subwords, {0: 0}).examples(pairs, figures)))
    expected = Tokenizer(subwords).tokenize(whole)
    reported = figures.to_dict({"source": 9, "target": 9})
    for role, rows in (("source", expected[::2]), ("target", expected[1::2])):
        assert batch[role].numpy().tolist() == rows.to_tensor().numpy().tolist()
        over = [length - 9 for length in rows.row_lengths().numpy() if length > 9]
        lengths = reported[f"{role}_tokens"]["styles"]["only"]
        assert (lengths["truncated"], lengths["tokens_cut"]) == (len(over), sum(over)) != (0, 0)


def test_a_vocabulary_is_taken_only_from_a_model_of_a_known_format(tmp_path, corpus, release):
    shutil.copy(release / "gru/vocabulary.model", tmp_path)
    card = json.loads((release / "gru/model.json").read_text()) | {"format_version": 99}
    (tmp_path / "model.json").write_text(json.dumps(card))
    with pytest.raises(ShapedError, match="format version 99"):
        api.prepare(corpus / "test.jsonl", tmp_path / "data", vocabulary_from=tmp_path)
    (tmp_path / "model.json").write_text(json.dumps(card | {"format_version": 1}))
    api.prepare(corpus / "test.jsonl", tmp_path / "data", vocabulary_from=tmp_path)
    assert PreparedData.open(tmp_path / "data").vocabulary.fingerprint == card["vocabulary"]


def test_damage_is_named(tmp_path, data_dir):
    folder = shutil.copytree(data_dir, tmp_path / "data")
    shard = folder / "train-00001-of-00003.tfrecord"
    content = shard.read_bytes()
    shard.write_bytes(content[:500] + b"xx" + content[502:])
    with pytest.raises(ShapedError, match=f"{shard.name} is damaged"):
        next(stream.batches(PreparedData.open(folder), SHAPE, 0, RunState()))
    shard.write_bytes(content[:500])
    with pytest.raises(ShapedError, match=f"{shard.name} is missing or cut short"):
        PreparedData.open(folder)
    (folder / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(ShapedError, match="format version 99"):
        PreparedData.open(folder)
