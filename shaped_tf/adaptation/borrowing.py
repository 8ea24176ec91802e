"""A style that borrows the mixture's words, and has only its own length and case.

It is what a few pairs, or titles that follow no template, can teach without doing harm.
"""

import re
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shaped_tf.evaluation.rouge import rouge
from shaped_tf.inference.headliner import UNJUDGED, Headliner
from shaped_tf.models.card import ModelCard
from shaped_tf.records.record import Record
from shaped_tf.text import templates
from shaped_tf.training.length_penalty import penalty_for

_MOST_PAIRS = 200
_AMPLE_PAIRS = 1000
_TEMPLATED = 0.15


class Borrowed(NamedTuple):
    """Its `ModelConfig.borrowing`, and its length penalty unless that is the mixture's too."""

    case: str
    length_penalty: float | None


def follow_a_template(titles: Sequence[str]) -> bool:
    """Tells whether much of the titles is words and marks that many of them share."""
    return templates.shared_share(titles) >= _TEMPLATED


def from_titles(titles: Sequence[str], card: ModelCard) -> Borrowed:
    """Takes the titles' case, and their length beside that of the old styles'."""
    words = [
        word for title in titles for word in title.split()[1:] if re.fullmatch(r"\w{5,}", word)
    ]
    is_title_case = sum(word.istitle() for word in words) >= 0.85 * max(len(words), 1)
    length = statistics.fmean(len(title.split()) for title in titles)
    usual = statistics.fmean([*card.data.target_words.values()] or [length])
    return Borrowed("title" if is_title_case else "plain", penalty_for(length / usual))


def from_pairs(model: Headliner, pairs: Sequence[Record]) -> tuple[Borrowed, dict[str, float]]:
    """Does the same, unless that length scores worse. Also gives its ROUGE-L and the mixture's."""
    borrowed, sample = from_titles([p.target for p in pairs], model.model_card), pairs[:_MOST_PAIRS]
    mixture = float(scores(model, sample).mean())
    own = float(scores(model, sample, length_penalty=borrowed.length_penalty).mean())
    if own < mixture:
        borrowed, own = borrowed._replace(length_penalty=None), mixture
    return borrowed, {"style": own, "mixture": mixture}


def is_beaten(own: np.ndarray, mixture: np.ndarray, training_pairs: int) -> bool:
    """Tells whether a branch's scores beat the mixture's, and after few pairs not by chance."""
    gains = own - mixture
    noise = 0 if training_pairs >= _AMPLE_PAIRS else np.std(gains) / np.sqrt(max(len(gains) - 1, 1))
    return bool(gains.mean() > noise)


def scores(
    model: Headliner,
    pairs: Sequence[Record],
    style: str | None = None,
    length_penalty: float | None = None,
) -> np.ndarray:
    """Gives each pair's ROUGE-L."""
    texts = [pair.text for pair in pairs]
    results = model.generate(texts, style, **UNJUDGED | {"length_penalty": length_penalty})
    return rouge([result.headline for result in results], [p.target for p in pairs])[:, 2]
