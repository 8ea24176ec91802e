"""Finding the length penalty at which each style's headlines are as long as its real ones."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from shaped_tf.evaluation.rouge import rouge
from shaped_tf.training.validation import Written

ROUNDS = 2
_MIN_PAIRS = 30
_TOLERANCE = math.log(1.06)
_USUAL_SLOPE = 0.35  # Length grows about as this power of the penalty.
_RANGE = (0.2, 1.75)  # Above it, extra length comes from rambling, and ROUGE falls.


class _Trial(NamedTuple):
    penalty: float
    error: float
    """The logarithm of the words written over the words in the references."""
    rouge_l: float
    written: Written


def calibrate(
    first: Written, write: Callable[[Mapping[str, float]], Written]
) -> tuple[dict[str, float], Written]:
    """Runs the secant method for each style whose length is off.

    Args:
        first: Validation headlines written with a penalty of 1.
        write: Writes them again for the styles that it is given penalties for.

    Returns:
        The penalties, and the headlines that they give.
    """
    trials = {style: [trial] for style, trial in _measure(first, {}).items()}
    for _ in range(ROUNDS):
        guesses = {
            style: guess
            for style, tried in trials.items()
            if abs(tried[-1].error) > _TOLERANCE
            and (guess := _next_penalty(tried)) not in [trial.penalty for trial in tried]
        }
        if guesses:
            for style, trial in _measure(write(guesses), guesses).items():
                trials[style].append(trial)
    best = {style: max(tried, key=_merit) for style, tried in trials.items()}
    written = [pair for pair in first if pair[0].style not in best]
    written += [pair for trial in best.values() for pair in trial.written]
    return {style: trial.penalty for style, trial in best.items()}, written


def penalty_for(ratio: float) -> float:
    """Guesses the penalty that makes headlines `ratio` times as long as a penalty of 1 does."""
    return round(float(np.clip(ratio ** (1 / _USUAL_SLOPE), *_RANGE)), 2)


def _merit(trial: _Trial) -> float:
    """Gives up a point of ROUGE-L for every 5% of length that it brings within the tolerance."""
    return trial.rouge_l - 20 * max(abs(trial.error) - _TOLERANCE, 0)


def _next_penalty(tried: list[_Trial]) -> float:
    last, slope = tried[-1], _USUAL_SLOPE
    if len(tried) > 1:
        slope = (last.error - tried[-2].error) / math.log(last.penalty / tried[-2].penalty)
    return round(float(np.clip(last.penalty * math.exp(-last.error / max(slope, 0.1)), *_RANGE)), 2)


def _measure(written: Written, penalties: Mapping[str, float]) -> dict[str, _Trial]:
    trials = {}
    for style in sorted({record.style for record, _ in written}):
        own = [pair for pair in written if pair[0].style == style]
        if len(own) >= _MIN_PAIRS:
            headlines, targets = [headline for _, headline in own], [r.target for r, _ in own]
            ours, theirs = (max(len(" ".join(texts).split()), 1) for texts in (headlines, targets))
            rouge_l = float(rouge(headlines, targets)[:, 2].mean())
            trials[style] = _Trial(penalties.get(style, 1.0), math.log(ours / theirs), rouge_l, own)
    return trials
