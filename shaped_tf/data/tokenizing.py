"""The work of `prepare` that takes every core: counting segments, and writing pairs as tokens.

No segment crosses a space, so a text's tokens are those of its words in turn. Each chunk of text
is therefore cleaned and cut only once for each distinct word in it.
"""

import collections
import concurrent.futures
import contextlib
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from shaped_tf.common import runtime
from shaped_tf.common.iterables import batched
from shaped_tf.data.spool import Pair, chunks
from shaped_tf.data.statistics import SplitStatistics
from shaped_tf.text import segments
from shaped_tf.text.tokenizer import Tokenizer
from shaped_tf.text.vocabulary import Vocabulary

_MAX_SEGMENT_TYPES = 1_000_000
_MAX_THREADS = 16
_TEXT = [tf.TensorSpec([], tf.string)]


def _in_threads(function: Any, pairs: Iterable[Pair]) -> Iterator[tuple[list[Pair], Any, Any]]:
    """Yields chunks of `pairs` in order, with the two arrays that a graph makes of their text.

    Graphs run outside Python's lock, so they keep the other cores busy while this thread reads
    the next chunks and uses the last ones.
    """
    graph: Callable[[tf.Tensor], Sequence[tf.Tensor]] = function.get_concrete_function()

    def run(chunk: list[Pair]) -> tuple[list[Pair], Any, Any]:
        first, second = graph(tf.constant(b" ".join(text for pair in chunk for text in pair[:2])))
        return chunk, first.numpy(), second.numpy()

    threads = min(runtime.cores(), _MAX_THREADS)
    pending: collections.deque[concurrent.futures.Future[Any]] = collections.deque()
    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        for chunk in chunks(pairs):
            pending.append(pool.submit(run, chunk))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _words(text: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.StringSplitV2(input=[text], sep=" ").values


@tf.function(input_signature=_TEXT, autograph=False)
def _segment_counts(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    words, _, counts = tf.unique_with_counts(_words(text))
    parts = segments.split(segments.clean(words))
    distinct, index = tf.unique(parts.values)
    counts = tf.gather(counts, parts.value_rowids())
    return segments.fold(distinct), tf.math.unsorted_segment_sum(counts, index, tf.size(distinct))


def count_segments(pairs: Iterable[Pair]) -> collections.Counter[str]:
    """Counts the folded segments of sources and targets. Of very many, it forgets the rarest."""
    total: collections.Counter[bytes] = collections.Counter()
    for _, folded, counts in _in_threads(_segment_counts, pairs):
        for segment, count in zip(folded, counts.tolist(), strict=True):
            total[segment] += count
        if len(total) > _MAX_SEGMENT_TYPES:
            total = collections.Counter(dict(total.most_common(_MAX_SEGMENT_TYPES // 2)))
    return collections.Counter({segment.decode(): count for segment, count in total.items()})


class Encoder:
    """Makes serialized examples.

    Args:
        numbers: The number that examples give to each of the pairs' styles.
    """

    def __init__(self, vocabulary: Vocabulary, numbers: dict[int, int]) -> None:
        tokenizer = Tokenizer(vocabulary)

        def tokenize(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            words, index = tf.unique(_words(text))
            ids = tf.gather(tokenizer.tokenize(segments.clean(words)), index)
            return ids.values, ids.row_splits

        self._tokenize = tf.function(tokenize, _TEXT, autograph=False)
        self._numbers = numbers

    def examples(self, pairs: Iterable[Pair], figures: SplitStatistics) -> Iterator[bytes]:
        """Yields an example for each pair, in order, and adds it to `figures`."""
        for chunk, ids, word_bounds in _in_threads(self._tokenize, pairs):
            styles = [self._numbers[pair.style] for pair in chunk]
            words = np.array([text.count(b" ") + 1 for pair in chunk for text in pair[:2]])
            bounds = word_bounds[np.append(0, np.cumsum(words))]
            figures.add(np.array(styles), words[1::2], ids, np.diff(bounds))
            values = ids.tolist()
            rows = (values[start:end] for start, end in itertools.pairwise(bounds.tolist()))
            for source, target, style in zip(rows, rows, styles, strict=True):
                example = tf.train.Example()
                features = example.features.feature
                features["source"].int64_list.value.extend(source)
                features["target"].int64_list.value.extend(target)
                features["style"].int64_list.value.append(style)
                yield example.SerializeToString(deterministic=True)


def deal(examples: Iterable[bytes], paths: list[str], seed: int) -> None:
    """Spreads examples evenly over the shards, so that each samples the whole corpus."""
    rng = random.Random(seed)
    with contextlib.ExitStack() as stack:
        writers = [stack.enter_context(tf.io.TFRecordWriter(path)) for path in paths]
        for hand in batched(examples, len(writers)):
            for writer, example in zip(rng.sample(writers, len(hand)), hand, strict=True):
                writer.write(example)
