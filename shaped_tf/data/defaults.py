"""The settings that suit a corpus's language and lengths."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shaped_tf.data.lengths import quantile
from shaped_tf.data.spool import Pair
from shaped_tf.text import inflection, vocabulary

_USUAL_SUBWORDS = 4000
_COVERAGE = 0.999
_SUBWORDS_A_CHARACTER = 3
_PAIRS = 5000
_MANY_SWAPS = 10
_LENGTHS = {"source": (128, 0.5, 256), "target": (48, 0.98, 144)}
"""Preset `small`'s limit, the share of texts that it is raised to hold, and the most it can be."""


def vocab_size(segments: Mapping[str, int]) -> int:
    """Gives more subwords to a script that has thousands of characters."""
    counts = vocabulary.character_counts(segments)
    covered = np.cumsum([count for _, count in counts.most_common()])
    needed = _SUBWORDS_A_CHARACTER * np.searchsorted(covered, _COVERAGE * counts.total())
    return max(_USUAL_SUBWORDS, 1000 * math.ceil(needed / 1000))


def whole_words(pairs: Sequence[Pair]) -> bool:
    """Tells whether known words will do. In a language of many endings, most forms are unseen."""
    texts = [(pair.source.decode(), pair.target.decode()) for pair in pairs[:_PAIRS]]
    return len(inflection.swaps(texts)) < _MANY_SWAPS


def lengths(train: Mapping[str, Any], ranked: bool) -> dict[str, int]:
    """Gives the limits that are too low for the training pairs, each with a better value.

    Args:
        ranked: Whether the sources are chosen sentences, of which the last matter least.
    """
    raised = {}
    for role, (usual, share, most) in _LENGTHS.items():
        needed = 8 * math.ceil(quantile(train[f"{role}_tokens"], share) / 8)
        if needed > usual and not (ranked and role == "source"):
            raised[f"max_{role}_length"] = min(needed, most)
    return raised
