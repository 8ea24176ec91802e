"""Measures `add_style` by the number of pairs, against the mixture and training every weight.

Each result is stored as it comes, so running it again resumes.
"""

import json
import pathlib
import random
import sys
from typing import Any, Literal

from shaped_tf import api
from shaped_tf.common import cli
from shaped_tf.data.samples import to_jsonl
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Record, name_key


def _of_style(files: str, style: str) -> list[Record]:
    return [record for record in read_records(files) if name_key(record.style) == name_key(style)]


def _title_case(headlines: list[str]) -> float:
    """Gives the share of words of four letters or more that start with a capital."""
    words = [w for headline in headlines for w in headline.split() if len(w) > 3 and w.isalpha()]
    return 100 * sum(word[0].isupper() for word in words) / max(len(words), 1)


def _measure(path: pathlib.Path, style: str | None, new: list[Record], old: list[Record]) -> Any:
    from shaped_tf.evaluation.rouge import rouge

    model = api.load(path)

    def write(records: list[Record], styles: Any) -> tuple[list[str], float]:
        written = model.generate([r.source for r in records], styles, min_confidence=0)
        headlines = [result.headline for result in written]
        return headlines, float(rouge(headlines, [r.target for r in records])[:, 2].mean())

    (written, score), (named, old_named) = write(new, style), write(old, [r.style for r in old])
    return {
        "rougeL": score,
        "title_case": _title_case(written),
        "old_named": old_named,
        "old_unlabelled": write(old, None)[1],
        "old_headlines": named,
    }


def _run(values: cli.Values) -> None:
    folder, style = pathlib.Path(values["output_dir"]), values["style"]
    folder.mkdir(parents=True, exist_ok=True)
    runs = [run.partition(":") for run in values.get("runs", "50,200,200:all").split(",")]
    pairs = _of_style(values["input"], style)
    random.Random(0).shuffle(pairs)
    new = _of_style(values["test"], style) if "test" in values else pairs[values.get("keep", 200) :]
    if "test" not in values:
        pairs = pairs[: values.get("keep", 200)]
    old = list(read_records(values["old_test"]))
    old = random.Random(0).sample(old, values.get("old_pairs", len(old)))

    def stored(name: str, make: Any) -> dict[str, Any]:
        if not (path := folder / f"{name}.json").exists():
            (scratch := path.with_suffix(".partial")).write_text(json.dumps(make()))
            scratch.rename(path)
        return json.loads(path.read_text())

    before = stored("mixture", lambda: _measure(values["model_dir"], None, new, old))
    results = {"mixture": before}
    for count, _, tune in runs:
        name = f"{count}-{tune or 'private'}"

        def add(name: str = name, count: str = count, tune: str = tune) -> dict[str, Any]:
            (path := folder / f"{count}.jsonl").write_bytes(to_jsonl(pairs[: int(count)]))
            tuned: Literal["all", "private"] = "all" if tune == "all" else "private"
            return dict(api.add_style(values["model_dir"], path, style, folder / name, tune=tuned))

        summary = stored(f"{name}-added", add)
        results[name] = summary | stored(name, lambda n=name: _measure(folder / n, style, new, old))
    for name, result in results.items():
        same = zip(result["old_headlines"], before["old_headlines"], strict=True)
        shown = {key: value for key, value in result.items() if key != "old_headlines"}
        cli.print_json({"run": name, **shown, "old_changed": sum(a != b for a, b in same)})
    references = _title_case([record.target for record in new])
    cli.print_json({"test_pairs": len(new), "title_case": references})


def main() -> int:
    """Runs the benchmark."""
    command = cli.Command("benchmarks/add_style.py", __doc__)
    command.flag("model_dir", "The model to add a style to.", required=True)
    command.flag("input", "Pairs of the new style, among others.", required=True)
    command.flag("style", "The new style.", required=True)
    command.flag("test", "Its test pairs. Without them, those of --input beyond --keep.")
    command.flag("keep", "Pairs of --input to keep for learning.", int, default=200)
    command.flag("old_test", "Test pairs of the model's own styles.", required=True)
    command.flag("old_pairs", "How many of them to use.", int, default="all")
    command.flag("runs", "Numbers of pairs, each with any :all.", default="50,200,200:all")
    command.flag("output_dir", "Where models and results go.", required=True)
    return command.run(_run, None)


if __name__ == "__main__":
    sys.exit(main())
