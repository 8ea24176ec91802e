"""Finding duplicates and leaks, and splitting off validation pairs, all from hashes."""

import random
from typing import NamedTuple

import numpy as np

from shaped_tf.data.config import PrepareOptions
from shaped_tf.data.spool import Index

DUPLICATE = "duplicate"
LEAK = "leak: a validation source that is also in training"
UNKNOWN_STYLE = "style not in the training data"


class Splits(NamedTuple):
    """Masks over the pairs, and the duplicates and leaks found, whether dropped or not."""

    train: np.ndarray
    valid: np.ndarray
    dropped: dict[str, np.ndarray]
    duplicates: int
    leaks: int
    near_duplicates: int = 0


def split(index: Index, options: PrepareOptions, valid_given: bool) -> Splits:
    """Puts each pair in one split, or drops it. The first of its duplicates is the one kept."""
    train, valid = ~index.valid, index.valid
    unknown = valid & ~np.isin(index.style, np.unique(index.style[train]))
    leaked = valid & ~unknown
    leaked[leaked] = _among(index.source[leaked], index.source[train])
    repeated = _repeated(index.whole, train) | _repeated(index.whole, valid & ~unknown & ~leaked)
    dropped = {UNKNOWN_STYLE: unknown}
    if not options.keep_duplicates:
        dropped |= {DUPLICATE: repeated, LEAK: leaked}
    kept = ~np.any(list(dropped.values()), axis=0)
    valid = valid & kept if valid_given else _split_off(index, kept, options)
    return Splits(kept & ~valid, valid, dropped, int(repeated.sum()), int(leaked.sum()))


def _among(few: np.ndarray, many: np.ndarray) -> np.ndarray:
    many = np.sort(many)
    return np.searchsorted(many, few, "left") < np.searchsorted(many, few, "right")


def _repeated(hashes: np.ndarray, within: np.ndarray) -> np.ndarray:
    rows, repeated = np.flatnonzero(within), within.copy()
    repeated[rows[np.unique(hashes[rows], return_index=True)[1]]] = False
    return repeated


def _split_off(index: Index, kept: np.ndarray, options: PrepareOptions) -> np.ndarray:
    """Picks the same share of each style, leaving each a training pair.

    Pairs with one source go together, so that nothing leaks. Sources are taken in the order of a
    seeded hash, so the order of files and records makes no difference.
    """
    rows = np.flatnonzero(kept)
    share = min(options.valid_share, options.max_valid_pairs / len(rows))
    counts = np.bincount(index.style[rows])
    wanted = np.minimum(np.round(counts * share), np.maximum(counts - 1, 0)).astype(np.int64)
    keys = index.source[rows] * np.uint64(random.Random(options.seed).getrandbits(64) | 1)
    order = np.argsort(keys, kind="stable")
    rows, keys = rows[order], keys[order]
    styles = index.style[rows]
    valid = np.zeros_like(kept)
    start, left = 0, int(wanted.sum())
    while left and start < len(rows):
        # The quota of most styles is soon full, so look ahead for a row of one that is not.
        ahead = wanted[styles[start : start + 4096]] > 0
        if not ahead.any():
            start += len(ahead)
            continue
        key = keys[start + ahead.argmax()]
        first, start = np.searchsorted(keys, key, "left"), int(np.searchsorted(keys, key, "right"))
        needed = np.bincount(styles[first:start], minlength=len(wanted))
        if (needed <= wanted).all():
            valid[rows[first:start]] = True
            wanted -= needed
            left -= needed.sum()
    return valid
