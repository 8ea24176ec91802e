"""Reading a checkpoint's weights for the shared branch and the embeddings."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from shaped_tf.pretrained import subwords, tensors
from shaped_tf.pretrained.checkpoint import Checkpoint


def model_options(checkpoint: Checkpoint) -> dict[str, Any]:
    """Gives the fields of `ModelConfig` that the checkpoint fixes."""
    return {
        "backbone": checkpoint.architecture,
        "embedding_width": checkpoint.architecture["hidden_dim"],
        "tied": checkpoint.tied,
    }


def reader(checkpoint: Checkpoint) -> Callable[[keras.Variable], tf.Tensor]:
    """Makes the function that reads a weight of a `T5Branch`'s backbone, or an embedding table."""
    read, converted = checkpoint.reader(), subwords.convert(checkpoint)
    checkpoint.check(converted.rows.max() + 1)
    width = checkpoint.architecture["hidden_dim"]

    def table(name: str) -> np.ndarray:
        values = read(name)[converted.rows]
        if not converted.knows_bytes:
            # Every byte starts near <unk>, and far enough from the others to be told apart. These
            # rows are not stored with low-rank changes, so they take NumPy's frozen generator.
            noise = np.random.RandomState(0).normal(0, values[::16].std() / 4, (256, width))
            values[subwords.BYTES] += noise
        return values

    def value_of(variable: keras.Variable) -> tf.Tensor:
        name = variable.path.partition("/")[2]
        if name == "pieces/embeddings":
            # TokenEmbedding scales its inputs up, where a tied T5 scales its outputs down.
            values = table(tensors.EMBEDDINGS) * width**-0.5
        elif name == "pieces/reverse_embeddings":
            scale = width**-0.5 if checkpoint.scales_output else 1.0
            values = tf.transpose(table(tensors.OUTPUT) * scale)
        elif variable.name == "kernel":
            values = tf.transpose(read(name))
            if any(missing := np.subtract(variable.shape, values.shape)):  # See `backbone.padded`.
                values = tf.pad(values, [[0, count] for count in missing])
        else:
            values = read(name)
        return tf.cast(values, variable.dtype)

    return value_of
