"""Teaching the classifier a new style, from its leads and the old styles' exemplars."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special
from sklearn import linear_model, model_selection

from shaped_tf.models.exemplars import Exemplars

_FOLDS = 5


class Odds(NamedTuple):
    """The new style's probability is `sigmoid(features @ weights + bias)`.

    Attributes:
        recall: The share of its own leads on which that is over a half, cross-validated.
        takeover: Its mean on the old styles' leads, cross-validated.
    """

    weights: np.ndarray
    bias: float
    recall: float
    takeover: float


def fit(old: Exemplars, new: np.ndarray, max_takeover: float) -> Odds:
    """Fits a logistic regression, and lowers its bias until it takes little from the old styles."""
    features = np.concatenate([old.features, new]).astype(np.float64)
    is_new = np.arange(len(features)) >= len(old.features)
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-4
    features = (features - mean) / spread
    model = linear_model.LogisticRegression(C=0.1, class_weight="balanced", max_iter=1000)
    folds = model_selection.StratifiedKFold(
        min(_FOLDS, len(old.features)), shuffle=True, random_state=0
    )
    scores = model_selection.cross_val_predict(
        model, features, is_new, cv=folds, method="decision_function"
    )

    def takeover(shift: float) -> float:
        return float(special.expit(scores[~is_new] + shift).mean())

    shift = 0.0
    if takeover(0) > max_takeover:
        shift = optimize.brentq(lambda s: takeover(s) - max_takeover, -scores.max() - 20, 0)
    weights = model.fit(features, is_new).coef_[0] / spread
    bias = float(model.intercept_[0] - mean @ weights + shift)
    return Odds(weights, bias, float((scores[is_new] + shift > 0).mean()), takeover(shift))


def never(width: int) -> Odds:
    """Makes the odds of a style that is used only when it is asked for."""
    return Odds(np.zeros(width), -30.0, 0.0, 0.0)
