"""Measures what `--vocabulary_discount` and `--lexicon` do, on a validation file.

Without --steps: pieces per rare name and sequence lengths. With it: ROUGE after that many steps.
Run it again to resume. A rare name is a capitalised word of the validation sources that the
training file has at most five times, in any case.
"""

import json
import pathlib
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

import regex

from shaped_tf import ShapedError
from shaped_tf.common import cli, runtime
from shaped_tf.common.storage import write_text
from shaped_tf.common.text_table import aligned
from shaped_tf.data.config import PrepareOptions
from shaped_tf.records.readers import read_records
from shaped_tf.records.word_lists import read_names

DISCOUNTS = (1, 0.8, 0.5, 0)
TRAINED = {
    "tokens": (1, False),
    "middle": (0.5, False),
    "types": (0, False),
    "lexicon": (0.5, True),
}
"""Each trained variant's discount, and whether it has the lexicon."""

_RARE = 5
_WORD = regex.compile(r"\b\p{Lu}\p{Ll}{2,}\b")
_NAME = regex.compile(r"(?<=\p{L} )\p{Lu}[\p{L}\p{N}]+(?: \p{Lu}[\p{L}\p{N}]+)*")


def _write_lexicon(values: cli.Values, path: pathlib.Path) -> None:
    """Lists the lexicon's names, and the runs of capitalised words inside other sources."""
    names = set(read_names(values["lexicon"]) if "lexicon" in values else ())
    for record in read_records(values["names_from"]) if "names_from" in values else ():
        names.update(_NAME.findall(record.source))
    if not names:
        raise ShapedError("Give --lexicon, or --names_from with records that have names.")
    write_text(path, "".join(f"{name}\n" for name in sorted(names)))


def _lengths(values: cli.Values, names: pathlib.Path) -> list[list[str]]:
    runtime.configure()
    from shaped_tf.data import tokenizing, word_counts
    from shaped_tf.data.spool import Pair
    from shaped_tf.text import vocabulary
    from shaped_tf.text.tokenizer import Tokenizer

    train, valid = (
        [r for r in read_records(values[split], required=("source", "target")) if not r.blank]
        for split in ("train", "valid")
    )
    counts = tokenizing.count_segments(
        Pair(r.source.encode(), r.target.encode(), b"", 0) for r in train
    )
    listed = word_counts.read(PrepareOptions(lexicon=str(names)))
    words = sorted({word for record in valid for word in _WORD.findall(record.source)})
    rare = [word for word in words if counts[word.lower()] <= _RARE]
    added = sorted(word for word in listed if word not in counts and word.isalpha())
    texts: dict[str, Sequence[str]] = {
        f"rare name ({len(rare):,})": rare,
        f"word only in lexicon ({len(added):,})": added,
        "source": [record.source for record in valid],
        "target": [record.target for record in valid],
    }
    rows = [["discount", "lexicon", *texts]]
    for discount in DISCOUNTS:
        for extra in (set(), listed):
            tables = word_counts.table_counts(counts, discount, extra)
            tokenizer = Tokenizer(vocabulary.learn(tables, values["vocab_size"]))
            means = (tokenizer.tokenize(t).row_lengths().numpy().mean() for t in texts.values())
            rows.append([f"{discount:g}", "yes" if extra else "no", *(f"{m:.3f}" for m in means)])
    return rows


def _command(name: str, **flags: Any) -> str:
    given = [f"--{flag}={value}" for flag, value in flags.items()]
    done = subprocess.run(
        [sys.executable, "-m", f"shaped_tf.{name}", *given], stdout=subprocess.PIPE, text=True
    )
    if done.returncode:
        raise ShapedError(f"{name} failed. Run this again to resume.")
    return done.stdout


def _rouge(values: cli.Values, names: pathlib.Path) -> list[list[str]]:
    variants = values.get("variants", ",".join(TRAINED)).split(",")
    if not TRAINED.keys() >= set(variants):
        raise ShapedError(f"The variants are: {', '.join(TRAINED)}.")
    steps, seed = values["steps"], values.get("seed", 0)
    rows = [["variant", "discount", "ROUGE-1", "ROUGE-2", "ROUGE-L", "95% interval", "cut leads"]]
    for variant in variants:
        discount, has_lexicon = TRAINED[variant]
        data = names.parent / variant / "data"
        model = data.with_name(f"steps-{steps}-seed-{seed}")
        result = model.with_suffix(".json")
        if not data.exists():
            flags = {name: values[name] for name in ("train", "valid", "vocab_size")}
            flags |= {"vocabulary_discount": discount, "lexicon": names if has_lexicon else ""}
            _command("prepare", data_dir=data, **flags)
        if not result.exists():
            flags = {"max_steps": steps, "seed": seed, "valid_pairs": 0}
            summary = _command("train", data_dir=data, model_dir=model, **flags)
            if json.loads(summary.splitlines()[-1])["last_step"] < steps:
                raise ShapedError("train was stopped. Run this again to resume.")
            flags = {"input": values["valid"], "style_leads": 0, "output_format": "json"}
            write_text(result, _command("evaluate", model=model, **flags))
        report = json.loads(result.read_text(encoding="utf-8"))
        scores = [f"{report[name]:.2f}" for name in ("rouge1", "rouge2", "rougeL")]
        interval = "{:.2f}-{:.2f}".format(*report["intervals"]["rougeL"])
        rows.append([variant, f"{discount:g}", *scores, interval, str(report["truncated"])])
    return rows


def _measure(values: cli.Values) -> None:
    values.setdefault("vocab_size", PrepareOptions.vocab_size)
    folder = pathlib.Path(values["output_dir"])
    folder.mkdir(parents=True, exist_ok=True)
    inputs = {n: values.get(n) for n in ("train", "valid", "lexicon", "names_from", "vocab_size")}
    stamp, names = folder / "inputs.json", folder / "word_counts.txt"
    if not stamp.exists():
        _write_lexicon(values, names)
        write_text(stamp, json.dumps(inputs))
    elif json.loads(stamp.read_text()) != inputs:
        raise ShapedError(f"{folder} was made from other inputs. Choose a new --output_dir.")
    print(aligned((_rouge if values.get("steps") else _lengths)(values, names)))


if __name__ == "__main__":
    command = cli.Command("benchmarks/vocabulary.py", __doc__)
    command.flag("train", "Training records.", required=True)
    command.flag("valid", "The records to measure on.", required=True)
    command.flag("lexicon", "A list of names.")
    command.flag("names_from", "Other records, whose names are added to the lexicon.")
    command.flag("output_dir", "Where to keep the lexicon, models and scores.", required=True)
    command.flag("vocab_size", "Subwords to learn.", int, default=PrepareOptions.vocab_size)
    command.flag("steps", "Train each variant for this many steps.", int)
    command.flag("variants", "Which to train.", default=",".join(TRAINED))
    command.flag("seed", "Seeds training.", int, default=0)
    sys.exit(command.run(_measure, None))
