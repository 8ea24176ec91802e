import collections
import itertools
import json
import math
import subprocess
import sys
import xml.etree.ElementTree

import numpy as np
import openpyxl
import pytest

from shaped_tf import ShapedError, api, segment
from shaped_tf.morphology.config import SegmentOptions
from shaped_tf.morphology.corpus import Corpus, reference_suffix
from shaped_tf.morphology.sampler import Sampler

STEMS = ["walk", "jump", "climb", "hunt", "pull", "yawn", "cheer", "form", "fold", "sniff"]
TAGS = {"": "VB", "s": "VBZ", "ed": "VBD", "ing": "VBG"}


@pytest.fixture
def verbs(tmp_path):
    rows = [
        f"{s}{end}\t{s}\t{tag}\t{2 if end else 14}\n" for s in STEMS for end, tag in TAGS.items()
    ]
    (tmp_path / "verbs.tsv").write_text("form\tlemma\ttag\tcount\n" + "".join(rows))
    return tmp_path / "verbs.tsv"


def exact_posterior(seatings, counts, o):
    """Enumerates seatings and analyses. A state is its tables' (stem, suffix, size)."""
    splits = {w: [(w[:n], w[n:]) for n in range(1, len(w) + 1)] for w in counts}
    stems, suffixes = (len({s[i] for own in splits.values() for s in own}) for i in (0, 1))
    exact = collections.Counter()
    for tables, seating in seatings(list(counts.elements()), o.discount, o.strength):
        choices = [list(itertools.product(splits[w], range(o.classes))) for w, _ in tables]
        for labels in itertools.product(*choices) if seating else ():
            p, seen = seating, collections.Counter()
            for k, ((stem, suffix), c) in enumerate(labels):
                p *= (seen[c] + o.class_prior) / (k + o.classes * o.class_prior)
                p *= (seen[c, 0, stem] + o.stem_prior) / (seen[c] + stems * o.stem_prior)
                p *= (seen[c, 1, suffix] + o.suffix_prior) / (seen[c] + suffixes * o.suffix_prior)
                seen.update([c, (c, 0, stem), (c, 1, suffix)])
            key = [(*split, size) for (split, _), (_, size) in zip(labels, tables, strict=True)]
            exact[tuple(sorted(key))] += p
    return exact


@pytest.mark.parametrize(("discount", "strength"), [(0, 0), (0, 3), (0.5, 0), (0.8, 1), (1, 0)])
def test_the_chain_visits_states_as_often_as_enumeration_says(
    discount, strength, seatings, distance
):
    counts = collections.Counter({"ab": 3, "abb": 1})
    priors = {"classes": 2, "class_prior": 0.7, "stem_prior": 0.3, "suffix_prior": 0.1}
    options = SegmentOptions(discount=discount, strength=strength, **priors)
    if discount == strength == 0:  # The limit has one table for each word, whatever its count.
        exact = exact_posterior(
            seatings, collections.Counter(list(counts)), options.replace(discount=1)
        )
    else:
        exact = exact_posterior(seatings, counts, options)
    splits = [(w[:n], w[n:]) for w in counts for n in range(1, len(w) + 1)]
    sampler, visits = Sampler(counts, options), collections.Counter()
    for _ in range(10_000):
        sampler.sweep()
        tables = zip(sampler.state.split.tolist(), sampler.state.size.tolist(), strict=True)
        visits[tuple(sorted((*splits[split], size) for split, size in tables if size))] += 1
    assert distance(visits, exact) < 0.035
    assert sampler.tables == np.count_nonzero(sampler.state.size)


@pytest.mark.parametrize(
    "case",
    [
        *("walk-ed walk VBD", "bak-ed bake VBN", "stopp-ing stop VBG", "dy-ing die VBG"),
        *("bake-s bake VBZ", "tri-es try VBZ", "tak-en take VBN", "know-n know VBN"),
        *("be-en be VBN", "is- be VBZ", "fed- feed VBD", "shed- shed VBD", "sing- sing VB"),
    ],
)
def test_reference_splits(case):
    split, lemma, tag = case.split()
    assert reference_suffix(split.replace("-", ""), lemma, tag) == split.partition("-")[2]


def test_a_type_has_its_commonest_reference_and_a_token_its_own(tmp_path, caplog):
    path = tmp_path / "w.csv"
    rows = ["seed,seed,VB,3", "seed,see,VBD,1", "asks,ask,VBZ,6", "cats,cat,NNS,50"]
    path.write_text("\n".join(["form,lemma,tag,count", *rows]))
    scores = Corpus.read(path, SegmentOptions()).score({"seed": "ed", "asks": "s", "cats": "s"})
    assert (scores["type_accuracy"], scores["token_accuracy"]) == (1 / 2, 7 / 10)
    assert scores["suffixes"]["s"] == {"types": 2, "tokens": 56}
    assert "not scored: 1" in caplog.text


def test_the_command_learns_regular_verbs_and_repeats_itself(verbs, capsys, as_flags):
    assert segment.main(as_flags(input=verbs, discount=0, output_format="json")) == 0
    report = json.loads(capsys.readouterr().out)
    right = [split for split in report["splits"] if split["stem"] in STEMS]
    assert report["type_accuracy"] == len(right) / 40 > 0.7
    assert report["token_accuracy"] == sum(split["count"] for split in right) / 200
    assert report["never_split"] == {"type_accuracy": 0.25, "token_accuracy": 0.7}
    assert report == api.segment(verbs)
    assert segment.main(as_flags(input=verbs)) == 0
    assert ["walking", "walk", "ing", "2"] in map(str.split, capsys.readouterr().out.splitlines())


def test_a_bare_list_is_split_but_not_scored(tmp_path):
    (tmp_path / "w.txt").write_text("a\nwalked\n")
    report = api.segment(tmp_path / "w.txt", discount=1, sweeps=1)
    assert (report["type_accuracy"], report["token_accuracy"]) == (None, None)
    assert [split["stem"] + split["suffix"] for split in report["splits"]] == ["a", "walked"]


def test_an_unknown_count_column_gets_a_warning(tmp_path, caplog):
    (tmp_path / "w.csv").write_text("verb,hits\ngave up,7\n")
    corpus = Corpus.read(tmp_path / "w.csv", SegmentOptions(word_field="verb"))
    assert corpus.counts == {"gave up": 1}
    assert "each row is one token" in caplog.text


def test_comparing_writes_every_run_and_a_plot(verbs, tmp_path, capsys, as_flags):
    flags = as_flags(input=verbs, compare_dir=tmp_path / "c", discounts="1,0", seeds=2, sweeps=50)
    assert segment.main(flags) == 0
    assert "Morfessor, tokens" in capsys.readouterr().out
    report = json.loads((tmp_path / "c/discounts.json").read_text())
    assert [[run["tables"] for run in row["runs"]] for row in report["discounts"]] == [
        [40, 40],
        [200, 200],
    ]
    alone = api.segment(verbs, discount=1, seed=1, sweeps=50)
    assert report["discounts"][1]["runs"][1]["suffixes"] == alone["suffixes"]
    assert report["baselines"]["Morfessor, types"][0]["type_accuracy"] > 0.25
    labels = set(xml.etree.ElementTree.parse(tmp_path / "c/discounts.svg").getroot().itertext())
    assert {"Never split", "Morfessor, types", "-ing"} <= labels


def test_nothing_here_imports_tensorflow(verbs, root, as_flags):
    code = (
        "import sys, shaped_tf.pitman_yor\n"
        "assert not {'numba', 'scipy', 'absl'} & set(sys.modules)\n"
        "from shaped_tf import segment\n"
        f"assert segment.main({as_flags(input=verbs, sweeps=2)}) == 0\n"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    uncompiled = f"import os; os.environ['NUMBA_DISABLE_JIT'] = '1'\n{code}"
    done = subprocess.run([sys.executable, "-c", uncompiled], cwd=root, capture_output=True)
    assert done.returncode == 0, done.stderr


SAME = {
    "header.csv": "Word,Count\nform,1200\ncafé,1\n".encode("utf-8-sig"),
    "titled.csv": 'Verbs\r\n\r\nfreq;form\r\n"1,200";form\r\n1.0;café\r\n0;x\r\n'.encode("cp1252"),
    "wide.txt": "count\tword\n1000\tform\n1\tcafé\n200\tform\n".encode("utf-16"),
    "summed.csv": "word,n\nform,1.2e+03\ncafé,1\nTotal,1201\n".encode(),
    "headless.tsv": "form\t1200\ncafe\u0301\t1\n".encode(),
    "headless.csv": "form,1200\ncafé,1\n".encode(),
    "spaced.txt": "form 1200\n\ncafé 1".encode(),
    "uniq.txt": "   1200 form\n      1 café\n".encode(),
    "bare.txt": ("form\n" * 1200 + " café \n").encode(),
    "column.csv": ("word\n" + "form\n" * 1200 + '"café"\n').encode(),
    "rows.jsonl": b'{"word": "form", "count": 1200}\n{"word": "caf\\u00e9"}\n',
}


@pytest.mark.parametrize("name", [*SAME, "book.xlsx"])
def test_every_layout_gives_the_same_counts(name, tmp_path):
    if name in SAME:
        (tmp_path / name).write_bytes(SAME[name])
    else:
        book = openpyxl.Workbook()
        for row in (["word", "count"], ["form", 1200], ["café", 1]):
            book.active.append(row)
        book.save(tmp_path / name)
    assert Corpus.read(tmp_path / name, SegmentOptions()).counts == {"form": 1200, "café": 1}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "w.csv lists no words"),
        ("word,count\na,1\nb,-2", {}, "w.csv, line 3: bad count"),
        ("word,count\na,1.250", {}, "line 2: bad count"),
        ("word,count\n,1", {}, "line 2: no word"),
        ("word,count\na,1,2", {}, "line 2: wrong number of cells"),
        ("verb,n\na,1", {}, "no word column among 'verb', 'n'.*--word_field"),
        ("word,n\na,1", {"word_field": "verb"}, "no column 'verb'"),
        ("walk\nthe dog walks", {}, "line 2: more than one word"),
        ("a 1\n" * 20 + "b", {}, "line 21: not a word and a count"),
        pytest.param("a" * 101, {}, "more than 100 letters", id="long"),
        ("a 99999999999", {"discount": 0.5}, "Scale them down"),
        ("a", {"discount": 1.5}, "discount must be at most 1"),
        ("a", {"discount": math.nan}, "finite"),
        ("a", {"seeds": 2}, "need --compare_dir"),
        ("a", {"compare_dir": "c", "discounts": "0,2"}, "discounts must be"),
        ("a", {"compare_dir": "c"}, "lemma and tag"),
    ],
)
def test_a_mistake_is_named(text, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w.csv").write_text(text)
    with pytest.raises(ShapedError, match=message):
        api.segment("w.csv", **options)
