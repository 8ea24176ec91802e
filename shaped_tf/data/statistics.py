"""What `prepare` reports about a split."""

import collections
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shaped_tf.text import tokens
from shaped_tf.text.vocabulary import Vocabulary

_REPEAT_ORDERS = (2, 3, 4, 5, 6)
_MAX_SPELLINGS = 1_000_000
_REPEAT_SAMPLE = 20_000


class SplitStatistics:
    """Running counts over the pairs of one split, in memory that does not grow with it."""

    def __init__(self, vocabulary: Vocabulary, styles: Sequence[str]) -> None:
        self.pairs = 0
        self.target_tokens = np.zeros([vocabulary.size, tokens.FORMS], np.int64)
        self._starts_segment = vocabulary.starts_segment
        self._styles = styles
        self._spellings: collections.Counter[bytes] = collections.Counter()
        self._target_words = np.zeros(len(styles))
        self._lengths: dict[str, list[collections.Counter[int]]] = {
            role: [collections.Counter() for _ in styles] for role in ("source", "target")
        }
        self._repeats: collections.Counter[int] = collections.Counter()

    def add(
        self, styles: np.ndarray, words: np.ndarray, ids: np.ndarray, lengths: np.ndarray
    ) -> None:
        """Counts some pairs.

        Args:
            styles: `[pairs]` numbers.
            words: `[pairs]`, the words in each target.
            ids: The tokens of the first source, the first target, the second source and so on.
            lengths: `[2 * pairs]`, how many of them each text has.
        """
        self._target_words += np.bincount(styles, words, len(self._styles))
        for style in np.unique(styles):
            self._lengths["source"][style].update(lengths[::2][styles == style].tolist())
            self._lengths["target"][style].update(lengths[1::2][styles == style].tolist())
        targets = ids[np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)]
        np.add.at(self.target_tokens.reshape(-1), targets, 1)
        self.target_tokens[tokens.END, 0] += len(styles)
        pieces = (targets // tokens.FORMS).astype(np.int32)
        self._count_spellings(pieces)
        bounds = itertools.pairwise([0, *np.cumsum(lengths[1::2]).tolist()])
        for start, end in itertools.islice(bounds, max(_REPEAT_SAMPLE - self.pairs, 0)):
            repeats = functools.partial(_repeats, pieces[start:end].tolist())
            self._repeats.update(itertools.takewhile(repeats, _REPEAT_ORDERS))
        self.pairs += len(styles)

    def _count_spellings(self, pieces: np.ndarray) -> None:
        starts = np.flatnonzero(self._starts_segment[pieces]) * pieces.itemsize
        packed = pieces.tobytes()
        spans = itertools.pairwise([*starts.tolist(), len(packed)])
        self._spellings.update([packed[start:end] for start, end in spans])
        if len(self._spellings) > _MAX_SPELLINGS:
            kept = self._spellings.most_common(_MAX_SPELLINGS // 2)
            self._spellings = collections.Counter(dict(kept))

    def target_spellings(self) -> dict[tuple[int, ...], int]:
        """Counts the targets' words, by their pieces."""
        return {tuple(memoryview(word).cast("i")): n for word, n in self._spellings.items()}

    def to_dict(self, limits: Mapping[str, int]) -> dict[str, Any]:
        """Returns the figures, ready for JSON.

        Args:
            limits: The most tokens of a "source" and of a "target" that training will read.
        """
        sampled = max(min(self.pairs, _REPEAT_SAMPLE), 1)
        pairs = [counts.total() for counts in self._lengths["source"]]
        present = {style: i for i, style in enumerate(self._styles) if pairs[i]}
        figures: dict[str, Any] = {
            "pairs": self.pairs,
            "styles": {style: pairs[i] for style, i in present.items()},
            "target_words": {
                style: round(float(self._target_words[i]) / pairs[i], 2)
                for style, i in present.items()
            },
            "targets_repeating_ngram": {
                str(n): round(self._repeats[n] / sampled, 4) for n in _REPEAT_ORDERS
            },
        }
        for role, by_style in self._lengths.items():
            counts = sum(by_style, collections.Counter[int]())
            figures[f"{role}_tokens"] = {
                **_lengths(counts, limits[role]),
                "styles": {
                    style: _lengths(by_style[i], limits[role]) for style, i in present.items()
                },
                "histogram": {str(length): counts[length] for length in sorted(counts)},
            }
        return figures


def _repeats(pieces: Sequence[int], n: int) -> bool:
    grams = list(zip(*(pieces[i:] for i in range(n)), strict=False))
    return len(set(grams)) < len(grams)


def _lengths(counts: collections.Counter[int], limit: int) -> dict[str, Any]:
    return {
        "mean": round(sum(n * count for n, count in counts.items()) / max(counts.total(), 1), 2),
        "longest": max(counts, default=0),
        "truncated": sum(count for n, count in counts.items() if n > limit),
        "tokens_cut": sum((n - limit) * count for n, count in counts.items() if n > limit),
    }
