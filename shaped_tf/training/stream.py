"""The endless stream of training batches, from any position in it."""

from collections.abc import Iterator

import tensorflow as tf

from shaped_tf.common.errors import ShapedError
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.training.checkpoints import RunState


def batches(
    data: PreparedData,
    shape: pipeline.BatchShape,
    seed: int,
    state: RunState,
    select: pipeline.Filter | None = None,
) -> Iterator[pipeline.Batch]:
    """Yields global batches from the position in `state`, and keeps that position up to date.

    The stream is the same under every strategy: replicas take disjoint rows of each batch.
    """
    epoch = pipeline.training_epochs(data, shape, select)
    while True:
        data.check_unchanged()
        read = 0
        epoch_seed = (seed * 1_000_003 + state.epoch) % (2**31 - 2)
        try:
            for batch in epoch(epoch_seed):
                read += batch["style"].shape[0]
                if read > state.pairs_in_epoch:
                    state.pairs_in_epoch = read
                    yield batch
        except (tf.errors.DataLossError, tf.errors.NotFoundError) as error:
            raise data.damage("train") from error
        if not read:
            raise ShapedError(f"{data.directory} has no training pairs.")
        state.epoch, state.pairs_in_epoch = state.epoch + 1, 0
