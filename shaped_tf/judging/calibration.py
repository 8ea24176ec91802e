"""Fitting the confidence to one model: finding what to add to its log-odds.

Editors' verdicts say outright which headlines were publishable. A model that has just been trained
has none, so the house's own titles stand in: the nearer a headline is to the title, the likelier.
"""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from shaped_tf.judging import confidence

_PRIOR_WEIGHT = 1.0
"""The precision of a normal prior. A few headlines cannot move the calibration far."""
_MOST = 6.0
_NEAR = 0.8
_SURE = 1e-4


def log_odds(confidences: Sequence[float] | np.ndarray) -> np.ndarray:
    """Gives the log-odds of confidences, kept finite."""
    return special.logit(np.clip(np.asarray(confidences, float), _SURE, 1 - _SURE))


def from_verdicts(confidences: Sequence[float], publishable: Sequence[float] | np.ndarray) -> float:
    """Gives the likeliest shift, given whether, or how likely, each headline was publishable."""
    odds, total = log_odds(confidences), float(np.sum(publishable))

    def slope(shift: float) -> float:
        return total - special.expit(odds + shift).sum() - _PRIOR_WEIGHT * shift

    if slope(-_MOST) * slope(_MOST) > 0:
        return _MOST * float(np.sign(slope(0.0)))
    return round(float(optimize.brentq(slope, -_MOST, _MOST)), 3)


def from_titles(confidences: Sequence[float], rouge_l: np.ndarray) -> float:
    """Does the same from each one's ROUGE-L, up to 100, against a title that its text supports."""
    weights, figures = confidence.weights()["like_title"], likeness(rouge_l / 100)
    figures |= {"log_odds": log_odds(confidences), confidence.BIAS: np.ones(len(rouge_l))}
    odds = np.sum([weights[name] * values for name, values in figures.items()], axis=0)
    return from_verdicts(confidences, special.expit(odds))


def likeness(rouge_l: np.ndarray) -> dict[str, np.ndarray]:
    """Gives the figures for a ROUGE-L from 0 to 1. Only a near match shows that little is wrong."""
    return {"rouge": rouge_l, "near_match": np.maximum(rouge_l - _NEAR, 0)}
