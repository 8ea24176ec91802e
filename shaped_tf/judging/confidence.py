"""From a headline's signals to the probabilities that it is publishable, and that it is wrong.

Each is a logistic model, whose weights `pipelines/judge/fit.py` finds. A GRU and a pretrained model
have their own.
"""

import functools
import json
import pathlib
from typing import Any

import tensorflow as tf

from shaped_tf.judging.signals import Signals

LONGEST_TEXT = 2**16
"""The bytes of a text that are read to check a headline that was written elsewhere."""
WEIGHTS = pathlib.Path(__file__).with_name("weights.json")
BIAS = "bias"
KINDS = {False: "gru", True: "pretrained"}
OUTCOMES = {"publishable": "P", "sound": "PW"}
"""The labels that each model gives the probability of. A sound headline is not false or broken."""

_LEAST_LOG_ODDS = -40.0  # A confidence of 0 is kept for where there is nothing to judge.
VETOES = ("new_facts", "lost_status", "safe_version", "unlike_training")
_VETO = 3.0
"""These faults, and a text unlike any in training, are too rare in verdicts to be weighed. Each
puts the log-odds at least this far below 0, however well the model fares."""


def judge(signals: Signals, pretrained: bool, calibration: float) -> tuple[tf.Tensor, tf.Tensor]:
    """Gives each headline's confidence, and the probability that it is false or broken.

    Args:
        calibration: What is added to the model's log-odds of being publishable and sound.
    """
    is_vetoed = tf.add_n([signals[name] for name in VETOES]) > 0

    def probability(outcome: str) -> tf.Tensor:
        odds = _log_odds(signals, weights()[KINDS[pretrained]][outcome]) + calibration
        odds = tf.where(is_vetoed, tf.minimum(odds, 0.0) - _VETO, odds)
        return tf.sigmoid(tf.maximum(odds, _LEAST_LOG_ODDS))

    confidence = probability("publishable") * signals["is_judged"]
    return confidence, 1 - tf.maximum(probability("sound"), confidence)


def _log_odds(signals: Signals, own: dict[str, float]) -> tf.Tensor:
    names = [name for name in own if name != BIAS]
    values = tf.stack([signals[name] for name in names], axis=1)
    return tf.linalg.matvec(values, [own[name] for name in names]) + own[BIAS]


@functools.cache
def weights() -> dict[str, Any]:
    """Reads the weights by the names of their signals: each kind's, and `calibration`'s."""
    return json.loads(WEIGHTS.read_text(encoding="utf-8"))
