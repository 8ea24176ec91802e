"""Reading the histograms of lengths in `stats.json`."""

from typing import Any

import numpy as np


def histogram(lengths: dict[str, Any]) -> np.ndarray:
    """Reads the "source_tokens" or "target_tokens" of a split as counts indexed by length."""
    counts = lengths["histogram"]
    return np.bincount([int(length) for length in counts], list(counts.values())).astype(np.int64)


def quantile(lengths: dict[str, Any], share: float) -> int:
    """Gives the least length that `share` of the texts do not exceed."""
    cumulative = np.cumsum(histogram(lengths))
    return int(np.searchsorted(cumulative, share * cumulative[-1]))
