"""Measures training and decoding beside a PyTorch baseline, OpenNMT-py and CTranslate2.

Peers that are not installed are skipped, and their ratios are null. Run it on an idle machine.
"""

import contextlib
import importlib.util
import json
import math
import pathlib
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from speed.harness import alone, logger, race
from speed.workload import LEADS, Batch, Workload, useful_flop, write_stand_in

from shaped_tf.common import cli, devices, runtime
from shaped_tf.common.errors import ShapedError
from shaped_tf.training.config import EXTENSIONS, PRESETS

Report = dict[str, Any]
_NEWS = pathlib.Path(__file__).resolve().parents[2] / "shared" / "data" / "news"
_STEPS = 12
_NO_DROPOUT = {"dropout": 0.0}
_AS_IN_PYTORCH = {"length_input": False, "style_adapters": False}
_SETTINGS = ("threads", "pool")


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
        _command("prepare", train=train, valid=valid, data_dir=data, vocab_size=4000)
    if not (folder / "train.json").exists():
        flags: Report = {"max_minutes": minutes, "valid_pairs": 0, **_NO_DROPOUT, **_AS_IN_PYTORCH}
        summary = _command("train", data_dir=data, model_dir=model, **flags)
        (folder / "train.json").write_text(summary.splitlines()[-1])
    if not export.exists():
        _command("export", model_dir=model, export_dir=export)
    return Workload(folder, valid)


def _import_seconds() -> float:
    importing = [sys.executable, "-c", "import tensorflow"]
    return _seconds(lambda: subprocess.run(importing, capture_output=True, check=True))


def _first_headline_seconds(workload: Workload, **flags: Any) -> float:
    lead = workload.records()[0].source
    return _seconds(lambda: _command("predict", lead, input="-", **flags))


def _start_up(workload: Workload, _: int) -> Report:
    summary = json.loads((workload.folder / "train.json").read_text())
    export, directory = workload.folder / "export", workload.folder / "model"
    importing = _import_seconds()
    helping = [sys.executable, "-m", "shaped_tf.train", "--help"]
    first = _first_headline_seconds(workload, model=export)
    controlled = _first_headline_seconds(workload, model=export, max_chars=40)
    of_directory = _first_headline_seconds(workload, model=directory)
    controlled_of_directory = _first_headline_seconds(workload, model=directory, max_chars=40)
    return {
        "input_wait_share": summary["input_wait_share"],
        "first_step_seconds": summary["first_step_seconds"],
        "first_headline_seconds": first,
        "import_tensorflow_seconds": importing,
        "first_headline_ratio": first / importing,
        "first_controlled_headline_ratio": controlled / importing,
        "directory_first_headline_ratio": of_directory / importing,
        "directory_first_controlled_headline_ratio": controlled_of_directory / importing,
        "help_seconds": _seconds(lambda: subprocess.check_output(helping)),
    }


def _agreement(workload: Workload, batch: Batch, leads: Batch) -> Report:
    """Checks that the baseline is the same model, on the trained weights."""
    rows = list(range(0, LEADS, 4))
    their_loss, their_ids = alone("baseline.outputs", workload, batch, leads, rows)
    same = alone("ours.agreement", workload, batch, rows, their_ids)
    if not math.isclose(same["loss"], their_loss, rel_tol=1e-4):
        raise ShapedError(f"The baseline is not the same model: {same}, against {their_loss}.")
    return same | {"baseline_loss": their_loss}


def _over_pytorch(found: Report, task: str) -> float | None:
    """Divides our rate by that of PyTorch's best setting."""
    rates = [figures[task] for name, figures in found.items() if name.startswith("pytorch")]
    return found["shaped_tf"][task] / max(rates) if rates else None


def _contest(
    workload: Workload, rounds: int, settings: Sequence[str] = _SETTINGS, one_core: bool = False
) -> Report:
    """Trains and decodes beside each of PyTorch's settings."""
    config, turns = workload.config(_NO_DROPOUT), alone("ours.batches", workload, {}, _STEPS)
    trainers: dict[str, tuple[Any, ...]] = {
        "shaped_tf": ("ours.training", workload, _NO_DROPOUT, _STEPS),
        "matmul": ("matmul.product",),
    }
    decoders: dict[str, tuple[Any, ...]] = {"shaped_tf": ("ours.decoding", workload)}
    report: Report = {}
    if _installed("torch"):
        leads = alone("ours.leads", workload)
        if not one_core:
            report["agreement"] = _agreement(workload, turns[0][0], leads[0])
        for setting in settings:
            trainers[f"pytorch, {setting}"] = ("baseline.training", config, turns, setting)
            decoders[f"pytorch, {setting}"] = ("baseline.decoding", workload, leads, setting)
    training, decoding = race(trainers, rounds, one_core), race(decoders, rounds, one_core)
    batches = [batch for turn in turns for batch in turn]
    flop = sum(useful_flop(config, b) for b in batches) / sum(len(b["style"]) for b in batches)
    flop_per_second = flop * training["shaped_tf"]["pairs_per_second"]
    ours = decoding["shaped_tf"]
    return report | {
        "training": training,
        "decoding": decoding,
        "flop_per_pair": flop,
        "matmul_fraction": flop_per_second / training["matmul"]["flop_per_second"],
        "train_ratio": _over_pytorch(training, "pairs_per_second"),
        "decode_ratio": _over_pytorch(decoding, "headlines_per_second"),
        "latency_ratio": _over_pytorch(decoding, "singles_per_second"),
        "latency_ms": 1000 / ours["singles_per_second"],
        "candidates_time_ratio": ours["headlines_per_second"] / ours["chosen_per_second"],
        "mixture_time_ratio": ours["headlines_per_second"] / ours["mixed_per_second"],
    }


def _one_core(workload: Workload, rounds: int) -> Report:
    return {"one_core": _contest(workload, rounds, ["threads"], one_core=True)}


def _t5(workload: Workload, rounds: int) -> Report:
    if not _installed("torch", "ctranslate2", "transformers"):
        return {}
    entries = {"shaped_tf": ("t5.ours", workload), "ctranslate2": ("t5.peer", workload)}
    found = race(entries, rounds)
    ours, theirs = found["shaped_tf"], found["ctranslate2"]
    return {
        "t5": found,
        "t5_ratio": ours["headlines_per_second"] / theirs["headlines_per_second"],
        "t5_candidates_time_ratio": ours["headlines_per_second"] / ours["chosen_per_second"],
        "t5_first_headline_ratio": _first_headline_seconds(workload) / _import_seconds(),
    }


def _opennmt(workload: Workload, rounds: int) -> Report:
    if not _installed("torch", "onmt"):
        return {}
    changes = _NO_DROPOUT | {"embedding_width": 256, "shared_units": 128, "private_units": 0}
    found = race({"shaped_tf": ("ours.training", workload, changes, _STEPS)}, rounds)
    found["opennmt"] = alone("opennmt.training", workload, changes, _STEPS)
    ratio = found["shaped_tf"]["pairs_per_second"] / found["opennmt"]["pairs_per_second"]
    return {"shared_only": found, "opennmt_ratio": ratio}


def _styles(workload: Workload, rounds: int) -> Report:
    entries = {}
    for count, reads in ((4, "private"), (16, "private"), (16, "shared"), (100, "shared")):
        changes: Report = {**_NO_DROPOUT, **EXTENSIONS, "classifier_input": reads}
        changes["styles"] = [f"style {i}" for i in range(count)]
        entries[f"{count} styles, {reads}"] = ("ours.training", workload, changes, 4)
    found = race(entries, rounds)
    few, many = (found[name] for name in ("4 styles, private", "16 styles, shared"))
    return {"styles": found, "styles_ratio": many["pairs_per_second"] / few["pairs_per_second"]}


def _paper(workload: Workload, _: int) -> Report:
    changes = PRESETS["paper"] | {"vocab_size": 32_000}
    config, turns = workload.config(changes), alone("ours.batches", workload, changes, 1)
    entries: dict[str, tuple[Any, ...]] = {"shaped_tf": ("ours.training", workload, changes, 1)}
    for setting in _SETTINGS if _installed("torch") else ():
        entries[f"pytorch, {setting}"] = ("baseline.training", config, turns, setting)
    found = race(entries, 1)
    return {"paper": found, "paper_ratio": _over_pytorch(found, "pairs_per_second")}


_PARTS: dict[str, Callable[[Workload, int], Report]] = {
    "start_up": _start_up,
    "contest": _contest,
    "one_core": _one_core,
    "t5": _t5,
    "opennmt": _opennmt,
    "styles": _styles,
    "paper": _paper,
}
_DEFAULT_PARTS = "start_up,contest"
_IN_THE_CONTEST = {"training": "contest", "decoding": "contest"}


def _cpu() -> str:
    text = devices.cpu_info()
    name = next(iter(re.findall(r"model name\s*: (.*)", text)), platform.machine())
    features = [flag for flag in ("avx2", "avx512f", "amx_bf16") if flag in text.split()]
    return ", ".join([name, *features])


def _rows(report: Report, prefix: str = "") -> Iterator[str]:
    for name, value in report.items():
        if isinstance(value, dict):
            yield from _rows(value, f"{prefix}{name} / ")
        else:
            yield f"{prefix + name:56}{value if isinstance(value, str | None) else f'{value:.4g}'}"


def _measure(values: cli.Values) -> None:
    asked = values.get("parts", _DEFAULT_PARTS).split(",")
    parts = list(dict.fromkeys(_IN_THE_CONTEST.get(part, part) for part in asked))
    if unknown := set(parts) - _PARTS.keys():
        raise ShapedError(f"No part is called {min(unknown)!r}. They are {', '.join(_PARTS)}.")
    corpus = _NEWS if _NEWS.is_dir() else None
    corpus = pathlib.Path(values["corpus"]) if "corpus" in values else corpus
    report: Report = dict.fromkeys(["train_ratio", "matmul_fraction", "decode_ratio"])
    report |= {"corpus": corpus.name if corpus else "stand-in", "cores": runtime.cores()}
    report["cpu"] = _cpu()
    with contextlib.ExitStack() as stack:
        folder = values.get("work_dir") or stack.enter_context(tempfile.TemporaryDirectory())
        workload = _set_up(pathlib.Path(folder), corpus, values.get("minutes", 1.5))
        for part in parts:
            report |= _PARTS[part](workload, values.get("rounds", 3))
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
    command.flag("minutes", "How long to train the model that is decoded.", float, default=1.5)
    command.flag("rounds", "Turns for each contender. The median counts.", int, default=3)
    command.flag("parts", f"With commas, some of: {', '.join(_PARTS)}.", default=_DEFAULT_PARTS)
    sys.exit(command.run(_measure, None))
