"""Gibbs sampling of stems and suffixes under the adaptor."""

import itertools
from collections.abc import Mapping

import numpy as np
import tqdm

from shaped_tf.common import extras
from shaped_tf.common.errors import ShapedError
from shaped_tf.morphology.config import SegmentOptions

with extras.needed("segment", "Segmenting"):
    from shaped_tf.morphology import kernel

MAX_TOKENS = 20_000_000


class Sampler:
    """A chain over seatings and analyses. A stem is any prefix of a word, but not an empty one."""

    def __init__(self, counts: Mapping[str, int], options: SegmentOptions) -> None:
        self._words, self._options = list(counts), options
        self._rng = np.random.default_rng(options.seed)
        # With one table for each type, the counts make no difference.
        by_type = options.discount == options.strength == 0
        tokens = [1] * len(counts) if by_type else list(counts.values())
        if sum(tokens) > MAX_TOKENS:
            raise ShapedError(
                f"The counts add up to {sum(tokens):,}, and the most that can be seated is "
                f"{MAX_TOKENS:,}. Scale them down, or pass --discount=0."
            )
        self.state = _start(self._words, tokens, options, self._rng)

    def sweep(self) -> None:
        """Resamples every token's table and every table's analysis."""
        o = self._options
        priors = float(o.class_prior), float(o.stem_prior), float(o.suffix_prior)
        kernel.sweep(self.state, float(o.discount), float(o.strength), priors, self._rng)

    def run(self) -> dict[str, str]:
        """Gives each word the suffix that its tokens had most often in the last half of the run."""
        sweeps = self._options.sweeps
        for done in tqdm.trange(sweeps, unit="sweep", leave=False, disable=None):
            if done == sweeps // 2:
                self.state.votes[:] = 0
            self.sweep()
        votes = np.split(self.state.votes, self.state.first_split[1:-1])
        return {w: w[1 + own.argmax() :] for w, own in zip(self._words, votes, strict=True)}

    @property
    def tables(self) -> int:
        """Counts the tables, which is how many words the generator sees."""
        return int(self.state.class_tables.sum())


def _start(
    words: list[str], tokens: list[int], options: SegmentOptions, rng: np.random.Generator
) -> kernel.State:
    """Seats each word's tokens as if it were the only word, and analyses each table at random."""
    letters = np.array([len(word) for word in words])
    first_token, first_split = (np.append(0, np.cumsum(sizes)) for sizes in (tokens, letters))
    stem = _numbered([word[:n] for word in words for n in range(1, len(word) + 1)])
    suffix = _numbered([word[n:] for word in words for n in range(1, len(word) + 1)])
    table = np.arange(first_token[-1], dtype=np.int32)
    for start, end in itertools.pairwise(first_token.tolist()):
        own = 1
        for earlier, (opens, joins) in enumerate(rng.random((end - start - 1, 2)), 1):
            if opens * earlier < own * options.discount:
                own += 1
            else:
                table[start + earlier] = table[start + int(joins * earlier)]
    size = np.bincount(table, minlength=len(table)).astype(np.int32)
    split = np.repeat(first_split[:-1], tokens) + rng.integers(np.repeat(letters, tokens))
    kind = rng.integers(options.classes, size=len(table), dtype=np.int32)

    def tally(parts: np.ndarray) -> np.ndarray:
        counted = np.zeros((parts.max() + 1, options.classes))
        np.add.at(counted, (parts[split[size > 0]], kind[size > 0]), 1)
        return counted

    counted = tally(stem).sum(axis=0), tally(stem), tally(suffix)
    votes = np.zeros(len(stem), np.int64)
    return kernel.State(
        first_token, first_split, stem, suffix, table, size, split, kind, *counted, votes
    )


def _numbered(parts: list[str]) -> np.ndarray:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(part, len(numbers)) for part in parts])
