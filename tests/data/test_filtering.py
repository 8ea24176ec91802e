import collections
import io
import json
import random

import numpy as np
import pytest

from shaped_tf import ShapedError
from shaped_tf.data import splitting
from shaped_tf.data.config import PrepareOptions
from shaped_tf.data.dropped import Dropped, as_text
from shaped_tf.data.filtering import Screen
from shaped_tf.data.samples import Sample, file_name
from shaped_tf.data.spool import Spool
from shaped_tf.records.record import Record

GOOD = '{"text": "a", "title": "b", "style": "c"}\n'


def screened(tmp_path, content, **options):
    (tmp_path / "a.jsonl").write_text(content)
    settings = PrepareOptions(**options)
    dropped = Dropped(io.StringIO(), settings.max_bad_share)
    kept = list(Screen(settings, dropped).read([str(tmp_path / "a.jsonl")], "train"))
    dropped.check()
    return [record for record, _, _ in kept], dropped.reasons


def test_bad_records_are_skipped_up_to_the_share(tmp_path):
    content = GOOD * 45 + "{\n" * 4 + GOOD.replace('"b"', "NaN")
    kept, reasons = screened(tmp_path, content)
    assert (len(kept), reasons) == (45, {"not valid JSON": 4, "empty target": 1})
    with pytest.raises(ShapedError, match=r"6 of the 51 .*--max_bad_share=0.1 .*line 46: not val"):
        screened(tmp_path, content + "[]")
    with pytest.raises(ShapedError, match="1,000 of the 1,000 records read"):
        screened(tmp_path, "{,\n" * 5000)


def test_styles_can_be_chosen_supplied_and_too_many(tmp_path):
    many = "".join(GOOD.replace('"c"', str(i)) for i in range(300))
    with pytest.raises(ShapedError, match="line 257: more than 256 styles"):
        screened(tmp_path, many)
    kept, reasons = screened(tmp_path, many, styles="7, 299")
    assert ([r.style for r in kept], reasons) == (["7", "299"], {"style not chosen": 298})
    kept, _ = screened(tmp_path, '{"text": "a", "title": "b"}\n' + GOOD, default_style="house")
    assert [record.style for record in kept] == ["house", "c"]


def test_styles_that_look_alike_are_found(tmp_path):
    names = ["BBC", "wire", "B.B.C.", "\uff22\uff22\uff23", "wire2"]
    (tmp_path / "a.jsonl").write_text("".join(GOOD.replace('"c"', json.dumps(n)) for n in names))
    screen = Screen(PrepareOptions(), Dropped(io.StringIO(), 0))
    assert len(list(screen.read([str(tmp_path / "a.jsonl")], "train"))) == 5
    assert screen.lookalikes() == [[repr(names[i]) for i in (0, 2, 3)]]


def split(rows, valid_given=False, **options):
    """Takes (source, target, style, split) rows, and gives the pairs in each split."""
    spool = Spool(io.BytesIO())
    for source, target, style, name in rows:
        spool.add(Record(source, target), style, name)
    found = splitting.split(spool.index(), PrepareOptions(**options), valid_given)
    return found, list(spool.select(found.train)), list(spool.select(found.valid))


def test_the_split_is_stratified_seeded_and_blind_to_order():
    sizes = {0: 9000, 1: 200, 2: 20, 3: 1}
    rows = [(f"{s} {i}", "t", s, "train") for s, size in sizes.items() for i in range(size)]
    _, train, valid = split(rows, valid_share=0.1)
    assert collections.Counter(pair.style for pair in valid) == {0: 900, 1: 20, 2: 2}
    assert len(train) + len(valid) == len(rows)
    random.Random(0).shuffle(rows)
    assert set(split(rows, valid_share=0.1)[2]) == set(valid)
    assert len(set(split(rows, valid_share=0.1, seed=1)[2]) & set(valid)) < 200
    assert len(split(rows, max_valid_pairs=46)[2]) == 46


def test_a_story_in_several_styles_stays_on_one_side():
    _, train, valid = split([(f"s{i}", "t", s, "train") for i in range(100) for s in range(3)])
    assert len(valid) == 15
    assert not {pair.source for pair in train} & {pair.source for pair in valid}


@pytest.mark.parametrize(("keep", "sizes"), [(False, (2, 1)), (True, (3, 3))])
def test_duplicates_and_leaks_are_counted_whether_or_not_dropped(keep, sizes):
    rows = [("a", "t", 0, "train"), ("a", "t", 0, "train"), ("a", "t", 1, "train")]
    rows += [("A", "u", 1, "valid"), ("b", "t", 0, "valid"), ("b", "t", 0, "valid")]
    found, train, valid = split(rows, valid_given=True, keep_duplicates=keep)
    assert (found.duplicates, found.leaks, len(train), len(valid)) == (2, 1, *sizes)


def test_a_sample_is_uniform_and_accounts_for_every_record():
    drawn = np.zeros(10)
    for seed in range(1000):
        sample = Sample(3, seed)
        out = [left for i in range(10) if (left := sample.offer(Record(str(i))))]
        assert sorted(int(r.source) for r in out + sample.records) == list(range(10))
        drawn[[int(record.source) for record in sample.records]] += 1
    np.testing.assert_allclose(drawn, 300, atol=50)


def test_users_text_is_neither_a_formula_nor_a_path():
    for cell in ("=1+1", "+1", "-1", "@A1", " =1", "\t1", "\r1"):
        assert as_text(cell) == "'" + cell
    assert as_text("1 = 1") == "1 = 1"
    assert file_name("../a b") == "test_..%2fa%20b.jsonl"
