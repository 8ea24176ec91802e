"""Pools several systems' headlines for blind labelling, and counts the labels that come back.

`pool` writes sheets in which each text has its distinct headlines, shuffled and numbered. A
labeller answers `sheet-N.txt` with `labels-N.txt`: a headline's number and label on each line.
"""

import argparse
import collections
import json
import random
from pathlib import Path

LABELS = {"P": "publishable", "W": "weak", "B": "broken", "F": "false"}
TEXTS_A_SHEET = 75


def lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def pool(folder: Path, texts: Path, systems: list[Path]) -> None:
    """Takes JSON Lines with a `source`, and for each system a file with a headline on each line."""
    written = {path.stem: lines(path) for path in systems}
    key: dict[str, list[int]] = {name: [] for name in written}
    sheets, count = collections.defaultdict[int, str](str), 0
    for row, line in enumerate(lines(texts)):
        text = " ".join(json.loads(line)["source"].split())
        headlines = sorted({own[row] for own in written.values()})
        random.Random(text).shuffle(headlines)
        numbers = {headline: count + place for place, headline in enumerate(headlines)}
        count += len(headlines)
        listed = "".join(f"{number} {headline}\n" for headline, number in numbers.items())
        sheets[row // TEXTS_A_SHEET] += f"TEXT: {text}\n{listed}\n"
        for name, own in written.items():
            key[name].append(numbers[own[row]])
    folder.mkdir(parents=True)
    for number, sheet in sheets.items():
        (folder / f"sheet-{number}.txt").write_text(sheet, encoding="utf-8")
    (folder / "key.json").write_text(json.dumps(key))


def count(folder: Path) -> None:
    """Prints each system's share of each label."""
    answers = (line.split() for path in folder.glob("labels-*.txt") for line in lines(path))
    labels = {int(answer[0]): answer[1] for answer in answers if answer}
    for name, numbers in json.loads((folder / "key.json").read_text()).items():
        given = [labels[number] for number in numbers]
        shares = (f"{word} {given.count(k) / len(given):.1%}" for k, word in LABELS.items())
        print(f"{name} ({len(given)}): {', '.join(shares)}")


def main() -> None:
    """Pools if it is given systems, and counts if not."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="For the sheets, their key and their labels.")
    parser.add_argument("--texts", type=Path)
    parser.add_argument("--systems", type=Path, nargs="+")
    flags = parser.parse_args()
    if flags.systems:
        pool(flags.folder, flags.texts, flags.systems)
    else:
        count(flags.folder)


if __name__ == "__main__":
    main()
