"""Gathers the ready model's pairs: the teaching corpus, and the plainest of some press releases."""

import argparse
import collections
import gzip
import json
import random
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Pair = dict[str, str]

CORPORA = Path(__file__).parents[2] / "corpora"
VALID_ONE_IN = 40
SECOND_STYLE_SHARE = 0.7
MOST_OF_AN_OFFICE = 2
OPENING_WORDS = 70
LEAST_SUPPORT = 0.85
TITLE_WORDS = range(6, 17)
NOT_A_PLAIN_TITLE = re.compile(r'[:|!?"]|statement|[^\x00-\x7f\u2019]', re.IGNORECASE)


def teaching_pairs(share: float) -> Iterator[Pair]:
    """Gives each text with its first headline, and most with one other. More would teach little."""
    for headlines in _read("teaching/*.jsonl"):
        text = headlines.pop("text")
        chance = random.Random(text)
        if chance.random() < share:
            first, *others = headlines
            has_second = others and chance.random() < SECOND_STYLE_SHARE
            for style in (first, chance.choice(others)) if has_second else (first,):
                yield {"source": text, "target": headlines[style], "style": style}


def preferred_pairs() -> Iterator[Pair]:
    """Gives the short headlines that `teaching_pairs` leaves out, and the model's own best ones.

    One of its own counts if it was labelled publishable, and two others for its text were not.
    """
    taught = {pair["source"] for pair in teaching_pairs(1.0) if pair["style"] == "short"}
    for story in _read("teaching/*.jsonl"):
        if "short" in story and story["text"] not in taught:
            yield {"source": story["text"], "target": story["short"], "style": "short"}
    for story in _read("verdicts.jsonl"):
        labels = story["labels"]
        best = [own for own, label in labels.items() if label == "P" and own != story["title"]]
        if story["writer"] == "ready" and 0 < len(best) < len(labels) - 1:
            target = random.Random(0).choice(best)
            yield {"source": story["text"], "target": target, "style": story["style"]}


def _read(pattern: str) -> Iterator[dict[str, Any]]:
    for path in sorted(CORPORA.glob(pattern)):
        yield from map(json.loads, path.read_text(encoding="utf-8").splitlines())


def release_pairs(path: Path) -> Iterator[Pair]:
    """Gives the releases whose opening says what their title says, a few from each office."""
    taken = collections.Counter[str]()
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for release in map(json.loads, lines):
            opening = " ".join(release["source"].split(" ")[:OPENING_WORDS])
            title, office = release["target"].strip(), release["style"]
            if taken[office] < MOST_OF_AN_OFFICE and _teaches(opening, title):
                taken[office] += 1
                pair = {"source": release["source"], "target": title, "style": "press"}
                yield {**pair, "office": office}


def _teaches(opening: str, title: str) -> bool:
    words = title.split()
    if len(words) not in TITLE_WORDS or NOT_A_PLAIN_TITLE.search(title) or title.isupper():
        return False
    title_stems, opening_stems = _stems(title), _stems(opening)
    is_repeated = " ".join(title_stems) in " ".join(opening_stems)
    long_stems = [stem for stem in title_stems if len(stem) > 3]
    found = sum(stem in opening_stems for stem in long_stems)
    return not is_repeated and found >= LEAST_SUPPORT * len(long_stems)


def _stems(text: str) -> list[str]:
    return [word[:4] for word in re.findall(r"\w+", text.lower())]


def _is_valid(pair: Pair) -> bool:
    return zlib.crc32(pair["source"].encode()) % VALID_ONE_IN == 0


def main() -> None:
    """Writes `train.jsonl`, `valid.jsonl` and `preferred.jsonl`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_dir", type=Path)
    parser.add_argument("--releases", type=Path, help="Gzipped JSON Lines: source, target, style.")
    parser.add_argument("--share", type=float, default=1.0, help="Of the teaching texts.")
    flags = parser.parse_args()
    pairs = [
        *teaching_pairs(flags.share),
        *(release_pairs(flags.releases) if flags.releases else ()),
    ]
    splits = {
        "train": [pair for pair in pairs if not _is_valid(pair)],
        "valid": [pair for pair in pairs if _is_valid(pair)],
        "preferred": [pair for pair in preferred_pairs() if not _is_valid(pair)],
    }
    flags.output_dir.mkdir(parents=True, exist_ok=True)
    for name, own in splits.items():
        lines = "".join(json.dumps(pair) + "\n" for pair in own)
        (flags.output_dir / f"{name}.jsonl").write_text(lines, encoding="utf-8")


if __name__ == "__main__":
    main()
