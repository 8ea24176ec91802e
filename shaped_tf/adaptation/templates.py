"""Telling whether a house has changed the way that it writes its titles."""

import collections
import re
from collections.abc import Sequence

import numpy as np
from sklearn import feature_extraction, linear_model, model_selection, pipeline

LEAST_TITLES = 20
_TEMPLATE_SHARE = 0.25
_TOLD_APART = 0.9


def has_changed(old: Sequence[str], new: Sequence[str]) -> bool:
    """Tells whether a classifier knows nearly every new title from an old one, by its form alone.

    Only the words that many titles share are kept, so a week's subjects do not count.
    """
    if min(len(old), len(new)) < LEAST_TITLES:
        return False
    common = _common_words(old) | _common_words(new)
    outlines = [_outline(title, common) for title in (*old, *new)]
    is_new = np.arange(len(outlines)) >= len(old)
    classifier = pipeline.make_pipeline(
        feature_extraction.text.CountVectorizer(
            token_pattern=r"\S+", ngram_range=(1, 3), lowercase=False, binary=True
        ),
        linear_model.LogisticRegression(class_weight="balanced", max_iter=500),
    )
    recalls = model_selection.cross_val_score(
        classifier, outlines, is_new, scoring="balanced_accuracy"
    )
    return bool(recalls.mean() >= _TOLD_APART)


def _parts(title: str) -> list[str]:
    return re.findall(r"\w+|[^\w\s]", title)


def _common_words(titles: Sequence[str]) -> set[str]:
    counts = collections.Counter(word for title in titles for word in set(_parts(title)))
    return {word for word, count in counts.items() if count >= _TEMPLATE_SHARE * len(titles)}


def _outline(title: str, common: set[str]) -> str:
    def shape(word: str) -> str:
        if word[0].isdigit():
            return "0"
        if word in common or not word[0].isalpha():
            return word
        return "XX" if word.isupper() else "Xx" if word[0].isupper() else "xx"

    return " ".join(["^", *map(shape, _parts(title)), "$"])
