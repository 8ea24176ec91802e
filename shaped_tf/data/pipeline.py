"""The tf.data input: interleaved, shuffled, bucketed by length and prefetched.

A batch is a dict of int32 tensors: `source` `[batch, length]`, `target` `[batch, length]` and
`style` `[batch]`. Texts end in the END token and are padded with zeros. A target that was cut has
no END, so that the model does not learn to stop in the middle of a headline.
"""

import dataclasses
from collections.abc import Callable, Iterator

import tensorflow as tf

from shaped_tf.data.lengths import quantile
from shaped_tf.data.prepared import PreparedData
from shaped_tf.records.record import Record
from shaped_tf.text import tokens
from shaped_tf.text.tokenizer import Tokenizer

Batch = dict[str, tf.Tensor]
Filter = Callable[[Batch], Batch]
BATCH_SPEC = {
    "source": tf.TensorSpec([None, None], tf.int32),
    "target": tf.TensorSpec([None, None], tf.int32),
    "style": tf.TensorSpec([None], tf.int32),
}

_END = tokens.END * tokens.FORMS
# The quantiles of source length and of target length at which buckets meet, finest first.
_BUCKET_CUTS = (
    ((0.25, 0.5, 0.75, 0.93), (0.35, 0.7, 0.93)),
    ((0.4, 0.85), (0.7,)),
    ((0.7,), ()),
    ((), ()),
)
_SHUFFLE_BUFFER = 2**18
_PARSE_BATCH = 256


@dataclasses.dataclass(frozen=True)
class BatchShape:
    """Pairs in a batch, and the most tokens of a source and of a target, END not counted."""

    size: int
    max_source_length: int
    max_target_length: int


def lengths(ids: tf.Tensor) -> tf.Tensor:
    """Counts the tokens of `[..., length]` texts that are padded with zeros."""
    return tf.math.count_nonzero(ids, axis=-1, dtype=tf.int32)


def pack_source(ids: tf.Tensor, max_length: int) -> tf.Tensor:
    """Cuts each padded row to `max_length` tokens and ends it, so that no source is empty."""
    return _ended(ids[:, :max_length])


def pack_target(ids: tf.Tensor, max_length: int) -> tf.Tensor:
    """Ends each padded row, and cuts it to `max_length` tokens and the one after."""
    return _ended(ids)[:, : max_length + 1]


def _ended(ids: tf.Tensor) -> tf.Tensor:
    ids = tf.pad(ids, [[0, 0], [0, 1]])
    return tf.where(tf.range(tf.shape(ids)[1]) == lengths(ids)[:, None], _END, ids)


def parse(serialized: tf.Tensor) -> Batch:
    """Parses `[batch]` examples into whole, padded texts and their styles."""
    text = tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True)
    spec = {"source": text, "target": text, "style": tf.io.FixedLenFeature([], tf.int64)}
    return {k: tf.cast(v, tf.int32) for k, v in tf.io.parse_example(serialized, spec).items()}


def _parsed(serialized: tf.data.Dataset, data: PreparedData) -> tf.data.Dataset:
    """Parses examples into batches of any size, with the styles that `data` asks for."""

    def chosen(examples: tf.Tensor) -> Batch:
        batch = parse(examples)
        batch["style"] = tf.gather(data.style_numbers(), batch["style"])
        rows = tf.where(batch["style"] >= 0)[:, 0]
        return {name: tf.gather(values, rows) for name, values in batch.items()}

    return serialized.batch(_PARSE_BATCH).map(chosen)


def _pairs(
    serialized: tf.data.Dataset, data: PreparedData, shape: BatchShape, select: Filter | None = None
) -> tf.data.Dataset:
    def pack(batch: Batch) -> Batch:
        packed = {
            "source": pack_source(batch["source"], shape.max_source_length),
            "target": pack_target(batch["target"], shape.max_target_length),
            "style": batch["style"],
        }
        return select(packed) if select else packed

    return _parsed(serialized, data).map(pack).unbatch()


def trimmed(batch: Batch) -> Batch:
    """Drops the columns that are padding in every row."""
    texts = {
        name: batch[name][:, : tf.maximum(tf.reduce_max(lengths(batch[name])), 1)]
        for name in ("source", "target")
    }
    return {**batch, **texts}


def _bucketed(pairs: tf.data.Dataset, data: PreparedData, split: str, size: int) -> tf.data.Dataset:
    """Batches pairs whose sources are about as long, and whose targets are too."""
    # A small corpus gets few buckets, so that its batches still vary from epoch to epoch.
    affordable = data.pairs(split) // (8 * size)
    cuts = next(c for c in _BUCKET_CUTS if (len(c[0]) + 1) * (len(c[1]) + 1) <= max(affordable, 1))

    def bucket(pair: Batch) -> tf.Tensor:
        key = tf.constant(0, tf.int64)
        for name, shares in zip(("source", "target"), cuts, strict=True):
            seen = data.stats["train"][f"{name}_tokens"]
            bounds = tf.constant([quantile(seen, s) + 1 for s in shares], tf.int32)
            key = key * (len(shares) + 1) + tf.math.count_nonzero(lengths(pair[name]) > bounds)
        return key

    batches = pairs.group_by_window(bucket, lambda _, window: window.padded_batch(size), size)
    # Full batches pass through unchanged, and what is left in the buckets at the end is pooled.
    batches = batches.unbatch().padded_batch(size).map(trimmed).prefetch(4)
    # There is nothing to tune, and the tuner can spend many seconds on the windows' many nodes.
    options = tf.data.Options()
    options.autotune.enabled = False
    return batches.with_options(options)


def training_batches(data: PreparedData, shape: BatchShape, seed: int = 0) -> tf.data.Dataset:
    """Gives every training pair once, in an order that depends on `seed` alone."""
    return _batched(_shuffled_shards(data, seed), data, shape)


def training_epochs(
    data: PreparedData, shape: BatchShape, select: Filter | None = None
) -> Callable[[int], tf.data.Dataset]:
    """Gives `training_batches`, of the pairs that `select` keeps, as a function of the seed.

    It traces the pipeline once, which takes longer than a small corpus's whole epoch.
    """
    batched = tf.function(lambda examples: _batched(examples, data, shape, select), autograph=False)
    return lambda seed: batched(_shuffled_shards(data, seed))


def _shuffled_shards(data: PreparedData, seed: int) -> tf.data.Dataset:
    shards = data.shards("train")
    files = tf.data.Dataset.from_tensor_slices(shards).shuffle(
        len(shards), seed, reshuffle_each_iteration=False
    )
    serialized = files.interleave(tf.data.TFRecordDataset, cycle_length=min(len(shards), 16))
    # Seed 0 is the one that TensorFlow does not treat as a seed of its own.
    return serialized.shuffle(_SHUFFLE_BUFFER, seed + 1, reshuffle_each_iteration=False)


def _batched(
    serialized: tf.data.Dataset, data: PreparedData, shape: BatchShape, select: Filter | None = None
) -> tf.data.Dataset:
    return _bucketed(_pairs(serialized, data, shape, select), data, "train", shape.size)


def _examples(data: PreparedData, split: str) -> tf.data.Dataset:
    """Gives a split's serialized pairs in a fixed random order."""
    serialized = tf.data.TFRecordDataset(data.shards(split))
    return serialized.shuffle(_SHUFFLE_BUFFER, 1, reshuffle_each_iteration=False)


def validation_batches(
    data: PreparedData, shape: BatchShape, limit: int = -1, select: Filter | None = None
) -> tf.data.Dataset:
    """Batches the first `limit` of the validation `records` that `select` keeps."""
    pairs = _pairs(_examples(data, "valid"), data, shape, select).take(limit)
    return _bucketed(pairs, data, "valid", shape.size)


def shuffled(data: PreparedData, split: str, limit: int = -1) -> tf.data.Dataset:
    """Gives a split's whole, padded texts and their styles, in a fixed random order."""
    return _parsed(_examples(data, split).take(limit), data)


def records(data: PreparedData, split: str) -> Iterator[Record]:
    """Gives the `shuffled` pairs as text."""
    tokenizer = Tokenizer(data.vocabulary)
    for batch in shuffled(data, split):
        sources, targets = (tokenizer.detokenize(batch[k]).numpy() for k in ("source", "target"))
        for source, target, style in zip(sources, targets, batch["style"].numpy(), strict=True):
            yield Record(source.decode(), target.decode(), data.styles[style])
