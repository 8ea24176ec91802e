"""Trains under each strategy on this machine, and reports quality and the bytes moved per step.

Traffic is all that crosses the loopback interface, so nothing else should be using it.
"""

import json
import sys
import tempfile
from typing import Any

import psutil

from shaped_tf import api
from shaped_tf.common import cli

RUNS: dict[str, dict[str, Any]] = {
    "one_process": {},
    "multi_worker": {"local_workers": 2, "strategy": "multi_worker"},
    "parameter_server": {"local_workers": 2, "local_ps": 2, "strategy": "parameter_server"},
}


def _loopback_bytes() -> int:
    counters = psutil.net_io_counters(pernic=True)
    return counters["lo" if "lo" in counters else "lo0"].bytes_sent


def _measure(values: cli.Values) -> None:
    steps = values.get("max_steps", 800)
    for name, cluster in RUNS.items():
        with tempfile.TemporaryDirectory() as model_dir:
            before = _loopback_bytes()
            run = api.train(
                values["data_dir"], model_dir, preset="tiny", max_steps=steps, **cluster
            )
            moved = (_loopback_bytes() - before) / steps
            report = api.evaluate(model_dir, values["input"], style_leads=0)
        figures = {
            "run": name,
            "rougeL": round(report["rougeL"], 2),
            "minutes": run["minutes"],
            "bytes_per_step": round(moved),
            "weight_bytes": 4 * run["parameters"],
        }
        print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    command = cli.Command("benchmarks/clusters.py", __doc__)
    command.flag("data_dir", "What `prepare` wrote.", required=True)
    command.flag("input", "Records to score each model on.", required=True)
    command.flag("max_steps", "Steps of preset tiny.", int, default=800)
    sys.exit(command.run(_measure, None))
