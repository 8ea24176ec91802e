"""Which headlines are supported, and how well their confidence picks those out."""

from collections.abc import Sequence

import numpy as np

from shaped_tf.records.record import Record
from shaped_tf.results import Coverage

ENTAILED = 0.9
_STEPS = 10


def entailed(name: str, headlines: Sequence[str], records: Sequence[Record]) -> np.ndarray:
    """Tells which headlines a verifier finds entailed by their records' sources."""
    from shaped_tf.judging import verifier  # The other scores need no TensorFlow.

    texts = [record.source for record in records]
    return verifier.load(name).entailment(texts, headlines) > ENTAILED


def coverage(confidences: Sequence[float], supported: np.ndarray) -> list[Coverage]:
    """Gives what `min_confidence` would keep, at each tenth of the headlines. Ties go together."""
    values = np.array(confidences)
    shares = np.arange(1, _STEPS + 1) / _STEPS
    places = np.ceil(shares * len(values) - 1e-9).astype(int) - 1
    return [
        {
            "min_confidence": float(least),
            "coverage": 100 * float(np.mean(values >= least)),
            "precision": 100 * float(supported[values >= least].mean()),
            "mean_confidence": 100 * float(values[values >= least].mean()),
        }
        for least in dict.fromkeys(np.sort(values)[::-1][places])
    ]
