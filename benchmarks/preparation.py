"""Measures `prepare`'s time and memory on a corpus, and on one that is many times as large.

Each further copy of a pair has two made-up words added, so that none is dropped as a duplicate
and the number of distinct words grows, as it does in real text.
"""

import json
import os
import pathlib
import random
import string
import subprocess
import sys
import tempfile
import time
from typing import Any

from shaped_tf import ShapedError
from shaped_tf.common import cli, runtime
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import ROLES


def _enlarge(corpus: str, copies: int, path: pathlib.Path) -> None:
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(50_000 * copies)]
    with path.open("w") as file:
        for record in read_records(corpus, required=ROLES):
            for copy in range(0 if record.blank else copies):
                extra = f" {rng.choice(words)} {rng.choice(words)}" if copy else ""
                texts = record.source + extra, record.target, record.style
                print(json.dumps(dict(zip(ROLES, texts, strict=True))), file=file)


def _prepare(corpus: str, copies: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        train, data_dir = pathlib.Path(scratch, "train.jsonl"), pathlib.Path(scratch, "data")
        _enlarge(corpus, copies, train)
        flags = [f"--train={train}", f"--data_dir={data_dir}"]
        started = time.monotonic()
        command = [sys.executable, "-m", "shaped_tf.prepare", *flags]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        if status:
            raise ShapedError("prepare failed.")
        stats = json.loads((data_dir / "stats.json").read_text())
    return {
        "pairs": stats["train"]["pairs"] + stats["valid"]["pairs"],
        "seconds": round(seconds, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        # macOS counts bytes, and Linux kibibytes.
        "peak_megabytes": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6),
    }


def _measure(values: cli.Values) -> None:
    once, enlarged = (_prepare(values["input"], n) for n in (1, values.get("copies", 10)))
    growth = {name: round(enlarged[name] / once[name], 2) for name in once}
    cli.print_json({"cores": runtime.cores(), "once": once, "enlarged": enlarged, "growth": growth})


if __name__ == "__main__":
    command = cli.Command("benchmarks/preparation.py", __doc__)
    command.flag("input", "Records with a source, a target and a style.", required=True)
    command.flag("copies", "How many times as large the second corpus is.", int, default=10)
    sys.exit(command.run(_measure, None))
