"""Measures training and decoding beside a PyTorch baseline, OpenNMT-py and CTranslate2.

Peers that are not installed are skipped, and their ratios are null. Run it on an idle machine.
"""

import contextlib
import importlib.util
import json
import math
import pathlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

from speed.harness import alone, logger, race
from speed.workload import Workload, write_stand_in

from shaped_tf.common import cli, runtime
from shaped_tf.common.errors import ShapedError
from shaped_tf.training.config import PRESETS

Report = dict[str, Any]
_NEWS = pathlib.Path(__file__).resolve().parents[2] / "shared" / "data" / "news"
_STEPS = 12
_NO_DROPOUT = {"dropout": 0.0}


def _installed(*modules: str) -> bool:
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        logger.warning("Skipping a peer: %s is not installed.", missing[0])
    return not missing


def _command(name: str, stdin: str = "", **flags: Any) -> str:
    arguments = [f"--{flag}={value}" for flag, value in flags.items()]
    ran = subprocess.run(
        [sys.executable, "-m", f"shaped_tf.{name}", *arguments],
        input=stdin,
        stdout=subprocess.PIPE,
        text=True,
    )
    if ran.returncode:
        raise ShapedError(f"{name} failed.")
    return ran.stdout


def _seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _set_up(folder: pathlib.Path, corpus: pathlib.Path | None, minutes: float) -> Workload:
    """Prepares, trains and exports, unless `folder` has the results already."""
    if corpus is None:
        write_stand_in(corpus := folder / "corpus")
    train, valid = (next(corpus.glob(f"{split}.*"), None) for split in ("train", "valid"))
    if not (train and valid):
        raise ShapedError(f"{corpus} must hold a train.* and a valid.* file.")
    data, model, export = folder / "data", folder / "model", folder / "export"
    if not data.exists():
        _command("prepare", train=train, valid=valid, data_dir=data)
    if not (folder / "train.json").exists():
        summary = _command("train", data_dir=data, model_dir=model, max_minutes=minutes, dropout=0)
        (folder / "train.json").write_text(summary.splitlines()[-1])
    if not export.exists():
        _command("export", model_dir=model, export_dir=export)
    return Workload(folder, valid)


def _start_up(workload: Workload, _: int) -> Report:
    summary = json.loads((workload.folder / "train.json").read_text())
    lead, export = workload.records()[0].source, workload.folder / "export"
    importing = [sys.executable, "-c", "import tensorflow"]
    helping = [sys.executable, "-m", "shaped_tf.train", "--help"]
    return {
        "input_wait_share": summary["input_wait_share"],
        "first_step_seconds": summary["first_step_seconds"],
        "first_headline_seconds": _seconds(
            lambda: _command("predict", lead, model=export, input="-")
        ),
        "import_tensorflow_seconds": _seconds(
            lambda: subprocess.run(importing, capture_output=True, check=True)
        ),
        "help_seconds": _seconds(lambda: subprocess.check_output(helping)),
    }


def _training(workload: Workload, rounds: int) -> Report:
    arguments = workload, _NO_DROPOUT, _STEPS
    entries = {"shaped_tf": ("ours.training", *arguments), "matmul": ("matmul.product",)}
    report: Report = {}
    if _installed("torch"):
        report["agreement"] = same = alone("baseline.agreement", workload)
        if not math.isclose(same["loss"], same["baseline_loss"], rel_tol=1e-4):
            raise ShapedError(f"The baseline is not the same model: {same}.")
        entries["pytorch"] = ("baseline.training", *arguments)
    report["training"] = found = race(entries, rounds)
    rate, flop = found["shaped_tf"]["pairs_per_second"], alone("ours.flop_per_pair", *arguments)
    found["shaped_tf"]["flop_per_pair"] = flop
    report["matmul_fraction"] = rate * flop / found["matmul"]["flop_per_second"]
    if "pytorch" in found:
        report["train_ratio"] = rate / found["pytorch"]["pairs_per_second"]
    return report


def _decoding(workload: Workload, rounds: int) -> Report:
    entries = {"shaped_tf": ("ours.decoding", workload)}
    if _installed("torch"):
        entries["pytorch"] = ("baseline.decoding", workload)
    if _installed("torch", "ctranslate2", "transformers"):
        try:
            alone("t5.convert", workload)
            entries["t5"] = ("t5.decoding", workload)
        except OSError as error:
            logger.warning("Skipping T5-small, which could not be downloaded: %s", error)
    found = race(entries, rounds)
    ours = found["shaped_tf"]
    report: Report = {"decoding": found, "latency_ms": 1000 / ours["singles_per_second"]}
    report["mixture_time_ratio"] = ours["headlines_per_second"] / ours["mixed_per_second"]
    for key, peer in (("decode_ratio", "pytorch"), ("t5_ratio", "t5")):
        if peer in found:
            report[key] = ours["headlines_per_second"] / found[peer]["headlines_per_second"]
    if "t5" in found:
        report["t5_latency_ratio"] = found["t5"]["singles_per_second"] / ours["singles_per_second"]
    return report


def _opennmt(workload: Workload, rounds: int) -> Report:
    if not _installed("torch", "onmt"):
        return {}
    changes = _NO_DROPOUT | {"embedding_width": 256, "shared_units": 128, "private_units": 0}
    found = race({"shaped_tf": ("ours.training", workload, changes, _STEPS)}, min(rounds, 3))
    found["opennmt"] = alone("opennmt.training", workload, changes, _STEPS)
    ratio = found["shaped_tf"]["pairs_per_second"] / found["opennmt"]["pairs_per_second"]
    return {"shared_only": found, "opennmt_ratio": ratio}


def _styles(workload: Workload, rounds: int) -> Report:
    entries = {}
    for count in (2, 4, 8, 16):
        changes = _NO_DROPOUT | {"styles": [f"style {i}" for i in range(count)]}
        entries[f"{count} styles"] = ("ours.training_and_decoding", workload, changes, 4, 32)
    return {"styles": race(entries, min(rounds, 3))}


def _paper(workload: Workload, _: int) -> Report:
    changes = PRESETS["paper"] | {"vocab_size": 32_000}
    entries = {"shaped_tf": ("ours.training", workload, changes, 1)}
    if _installed("torch"):
        entries["pytorch"] = ("baseline.training", workload, changes, 1)
    found = race(entries, 1)
    found["shaped_tf"]["flop_per_pair"] = alone("ours.flop_per_pair", workload, changes, 1)
    return {"paper": found}


_PARTS = {
    part.__name__[1:]: part for part in (_start_up, _training, _decoding, _opennmt, _styles, _paper)
}


def _rows(report: Report, prefix: str = "") -> Iterator[str]:
    for name, value in report.items():
        if isinstance(value, dict):
            yield from _rows(value, f"{prefix}{name} / ")
        else:
            yield f"{prefix + name:56}{value if isinstance(value, str | None) else f'{value:.4g}'}"


def _measure(values: cli.Values) -> None:
    parts = values.get("parts", ",".join(_PARTS)).split(",")
    if unknown := set(parts) - _PARTS.keys():
        raise ShapedError(f"No part is called {min(unknown)!r}. They are {', '.join(_PARTS)}.")
    corpus = _NEWS if _NEWS.is_dir() else None
    corpus = pathlib.Path(values["corpus"]) if "corpus" in values else corpus
    report: Report = dict.fromkeys(["train_ratio", "matmul_fraction", "decode_ratio"])
    report |= {"corpus": corpus.name if corpus else "stand-in", "cores": runtime.cores()}
    with contextlib.ExitStack() as stack:
        folder = values.get("work_dir") or stack.enter_context(tempfile.TemporaryDirectory())
        workload = _set_up(pathlib.Path(folder), corpus, values.get("minutes", 3))
        for part in parts:
            report |= _PARTS[part](workload, values.get("rounds", 5))
    if values.get("output_format") == "json":
        cli.print_json(report)
    else:
        print(*_rows(report), sep="\n")


if __name__ == "__main__":
    command = cli.Command("benchmarks/run.py", __doc__)
    command.flag("output_format", "How to print.", choices=("table", "json"), default="table")
    command.flag(
        "corpus",
        "A folder with train.* and valid.* files. By default shared/data/news beside the "
        "checkout, or else a generated corpus of the same shape.",
    )
    command.flag("work_dir", "Where to keep the data, model and export for the next run.")
    command.flag("minutes", "How long to train the model that is decoded.", float, default=3)
    command.flag("rounds", "Turns for each contender. The median counts.", int, default=5)
    command.flag("parts", "What to measure, with commas between.", default=",".join(_PARTS))
    sys.exit(command.run(_measure, None))
