import itertools

import pytest
import sentencepiece

from shaped_tf import ShapedError, api, synthetic
from shaped_tf.data import tokenizing, word_counts
from shaped_tf.data.config import PrepareOptions
from shaped_tf.data.spool import Pair
from shaped_tf.records import word_lists
from shaped_tf.text import vocabulary

RECORDS = list(synthetic.records(150, seed=0))
TOWNS = [f"{a}{b}ovgrad" for a, b in itertools.product("BKMZ", ("el", "ir", "un", "am", "ok"))]


@pytest.fixture
def prepared(tmp_path, write_jsonl):
    """Gives the vocabulary that some options lead to, and the statistics."""
    train = write_jsonl(tmp_path / "train.jsonl", RECORDS)
    fixed = {"vocab_size": 400, "valid_share": 0, "keep_duplicates": True, "overwrite": True}

    def prepare(**options):
        stats = api.prepare(train, tmp_path / "data", **fixed, **options)
        return (tmp_path / "data/vocabulary.model").read_bytes(), stats

    return prepare


def pieces(proto, word):
    return len(sentencepiece.SentencePieceProcessor(model_proto=proto).encode(word))


def test_discount_one_learns_from_tokens_and_zero_from_types(prepared):
    pairs = [Pair(r["source"].encode(), r["target"].encode(), b"", 0) for r in RECORDS]
    counts = tokenizing.count_segments(pairs)
    tokens, types = (prepared(vocabulary_discount=d)[0] for d in (1, 0))
    assert tokens == vocabulary.learn(counts, 400).proto
    assert types == vocabulary.learn(dict.fromkeys(counts, 1), 400).proto != tokens


def test_a_lexicon_shortens_its_names_and_adds_no_pairs(prepared, tmp_path):
    (tmp_path / "towns.txt").write_text("\n".join(TOWNS))
    plain, _ = prepared(vocabulary_discount=0.5)
    listed, stats = prepared(vocabulary_discount=0.5, lexicon=tmp_path / "towns.txt")
    assert pieces(listed, "belovgrad") <= 4 < pieces(plain, "belovgrad")
    assert stats["train"]["pairs"] == stats["records"] == len(RECORDS)


@pytest.mark.parametrize(("discount", "tables"), [(0, 1), (0.5, 1.875), (1, 3)])
def test_a_listed_word_counts_once_and_only_if_it_is_new(discount, tables, tmp_path):
    (tmp_path / "names.txt").write_text("New York\nNEW  YORK\nYork\niPhone 15\n")
    listed = word_counts.read(PrepareOptions(lexicon=str(tmp_path / "names.txt")))
    counts = word_counts.table_counts({"new": 3, "once": 1}, discount, listed)
    expected = {"new": tables, "once": 1, "york": 1, "i": 1, "phone": 1, "15": 1}
    assert {w: n / counts["once"] for w, n in counts.items()} == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("name", "text", "column"),
    [
        ("a.txt", "Windows 11\r\n\r\nParis, Texas\r\n", ""),
        ("a.csv", 'Windows 11\n"Paris, Texas"\n', ""),
        ("a.csv", 'Name\nWindows 11\n"Paris, Texas"\n', ""),
        ("a.csv", "id;name;count\n1;Windows 11;many\n2;;\n3;Paris, Texas;\n", ""),
        ("a.tsv", "name\tlabel\nx\tWindows 11\ny\tParis, Texas\n", "Label"),
        ("a.tsv", "Windows 11\t900\nParis, Texas\t2\n", ""),
        ("a.json", '[{"name": "Windows 11"}, {"name": "Paris, Texas"}]', ""),
    ],
)
def test_every_layout_gives_the_same_names(name, text, column, tmp_path):
    (tmp_path / name).write_text(text, encoding="utf-8-sig")
    assert list(word_lists.read_names(tmp_path / name, column)) == ["Windows 11", "Paris, Texas"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lexicon": "absent.txt"}, "absent.txt: no such file"),
        ({"lexicon": "towns.csv"}, "no word column among 'town', 'country'.*--lexicon_field"),
        ({"vocabulary_discount": 1.5}, "at most 1"),
        ({"vocabulary_discount": 0.5, "vocabulary_from": "m"}, "cannot change them"),
        ({"lexicon": "towns.csv", "vocabulary_from": "m"}, "cannot change them"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(options, message, prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "towns.csv").write_text("town,country\nOslo,Norway\n")
    with pytest.raises(ShapedError, match=message):
        prepared(**options)
    assert not (tmp_path / "data").exists()
