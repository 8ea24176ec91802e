"""Measures whether sharper or flatter classifier probabilities make a better mixture.

Each temperature's weights are given to the model as a blend. 0 is the likeliest style alone, and
inf is the uniform mixture. Use validation records.
"""

import random
import sys

import numpy as np

from shaped_tf import api
from shaped_tf.common import cli
from shaped_tf.evaluation.rouge import rouge
from shaped_tf.evaluation.significance import paired
from shaped_tf.records.readers import read_records


def _tempered(probs: np.ndarray, temperature: float) -> np.ndarray:
    relative = probs / probs.max(axis=1, keepdims=True)
    return relative ** (1 / temperature) if temperature else (relative == 1).astype(float)


def _measure(values: cli.Values) -> None:
    records = list(read_records(values["input"]))
    records = random.Random(0).sample(records, min(values.get("pairs", 2000), len(records)))
    leads, targets = [r.source for r in records], [r.target for r in records]
    model = api.load(values["model"])
    probs = np.array([list(row.values()) for row in model.classify(leads)])
    cli.print_json({"confidence": float(probs.max(axis=1).mean())})
    plain = None
    for temperature in ["1", *values.get("temperatures", "0,3,inf").split(",")]:
        weights = _tempered(probs, float(temperature)).tolist()
        blends = [dict(zip(model.styles, row, strict=True)) for row in weights]
        written = model.generate(leads, blends, min_confidence=0)
        scores = rouge([result.headline for result in written], targets)[:, 2]
        loss = -float(np.mean(model.score(leads, targets, blends)))
        row = {"temperature": temperature, "rougeL": float(scores.mean()), "loss": loss}
        if plain is None:
            plain = scores
        else:
            row |= paired(scores, plain, 1000, 0)
        cli.print_json(row)


if __name__ == "__main__":
    command = cli.Command("benchmarks/mixture.py", __doc__)
    command.flag("model", "A model directory or an export.", required=True)
    command.flag("input", "Records with targets.", required=True)
    command.flag("pairs", "How many of them to use.", int, default=2000)
    command.flag("temperatures", "Those to compare with 1.", default="0,3,inf")
    sys.exit(command.run(_measure, None))
