"""Turning a caller's leads into batches, and running those on every core."""

import concurrent.futures
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import tensorflow as tf

from shaped_tf.common import runtime
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.iterables import batched

T = TypeVar("T")
BATCH_SIZE = 32


def is_missing(value: Any) -> bool:
    """Tells whether a value is what pandas, NumPy or Polars has for an empty cell."""
    if isinstance(value, numbers.Real):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_texts(text: str | Sequence[str]) -> list[str]:
    """Lists one lead or several. One that is missing from a column is blank."""
    if len(getattr(text, "shape", ())) > 1:  # Listing a DataFrame would give its columns' names.
        raise ShapedError('Give one column of leads, such as frame["text"], not a whole table.')
    texts = [text] if isinstance(text, str) else ["" if is_missing(t) else t for t in text]
    for number, lead in enumerate(texts, 1):
        if not isinstance(lead, str):
            raise ShapedError(f"Lead {number} must be a string, not {lead!r}.")
    return texts


def one_each(value: Any, count: int, name: str) -> list[Any]:
    """Gives a value for each of `count` leads, from one for all or one each. Missing is blank."""
    if is_missing(value):
        return [""] * count
    if isinstance(value, str | int | Mapping):
        return [value] * count
    if len(value) != count:
        raise ShapedError(
            f"Give one {name}, or one for each of the {count} leads, not {len(value)}."
        )
    return ["" if is_missing(each) else each for each in value]


def strings(texts: Sequence[str], rows: list[int]) -> tf.Tensor:
    """Makes a tensor of some of `texts`."""
    return tf.constant([texts[row].encode(errors="ignore") for row in rows], tf.string)


def spread_size(count: int, most: int) -> int:
    """Gives the size of batch that shares `count` leads evenly among the cores, up to `most`."""
    cores = runtime.concurrent_batches()
    batches = cores * math.ceil(count / (most * cores))
    return math.ceil(count / batches) if count else most


def in_batches(run: Callable[[list[int]], list[T]], texts: list[str], size: int | None) -> list[T]:
    """Runs batches of leads of like length, one to a core, and restores the order."""
    runtime.refuse_if_forked()
    if size is not None and size < 1:
        raise ShapedError(f"batch_size must be at least 1, not {size}.")
    # The longest go first, so that the cores finish together.
    order = sorted(range(len(texts)), key=lambda row: -len(texts[row]))
    batches = list(batched(order, size or BATCH_SIZE))
    if len(batches) == 1:
        outputs = [run(batches[0])]
    else:
        with concurrent.futures.ThreadPoolExecutor(runtime.concurrent_batches()) as pool:
            outputs = list(pool.map(run, batches))
    by_row = dict(zip(order, (item for output in outputs for item in output), strict=True))
    return [by_row[row] for row in range(len(texts))]
