"""Making a `Shaped` whose shared branch is a pretrained model."""

import functools
import weakref

import keras
import numpy as np
import tensorflow as tf

from shaped_tf.models.config import ModelConfig
from shaped_tf.models.shaped import Shaped
from shaped_tf.pretrained import subwords, weights
from shaped_tf.pretrained.checkpoint import Checkpoint
from shaped_tf.text import tokens

_NEVER = -30.0
_CLOSED_GATE = 10.0
"""Copying starts with a share of e^-10. Adam opens it quickly, however small the gradient."""
_unmerged = weakref.WeakValueDictionary[tuple[str, str], Shaped]()
"""A live model for each checkpoint and type, whose frozen weights the next one shares."""


def build(
    config: ModelConfig, seed: int = 0, dtype: str = "float32", rounded: bool = False
) -> Shaped:
    """Makes a model with any frozen weights in place. Its other weights are random.

    Args:
        rounded: Whether a frozen backbone is held in bfloat16, which halves its memory.
    """
    frozen_dtype = "bfloat16" if rounded else "float32"
    if not config.checkpoint:
        return Shaped(config, seed, frozen_dtype, dtype=dtype)
    key = config.checkpoint["sha256"], frozen_dtype
    if twin := _unmerged.get(key):
        # The scope puts off making the weights. Random ones would take as much memory again,
        # which TensorFlow never gives back. It copies a shared value only when that is changed.
        with keras.StatelessScope():
            model = Shaped(config, seed, frozen_dtype, dtype=dtype)
            for own, theirs in zip(model.frozen_weights(), twin.frozen_weights(), strict=True):
                own._initializer = functools.partial(_value_of, theirs)
        return model
    checkpoint = Checkpoint.pinned(**config.checkpoint)
    model = Shaped(config, seed, frozen_dtype, dtype=dtype)
    weights.copy_into(model.frozen_weights(), checkpoint)
    _unmerged[key] = model
    return model


def _value_of(variable: keras.Variable, *_: object, **__: object) -> tf.Tensor:
    return tf.convert_to_tensor(variable.value)


def merge(model: Shaped) -> None:
    """Adds any low-rank changes into the frozen weights, for a model that will not train."""
    for key in [key for key, twin in _unmerged.items() if twin is model]:
        del _unmerged[key]
    model.shared.merge_changes()


def start(model: Shaped, checkpoint: Checkpoint) -> None:
    """Makes a model from `build` predict just what the checkpoint does."""
    if model.config.rank:
        model.shared.scale_changes()
    else:
        weights.copy_into([*model.embedding.table.weights, *model.shared.weights], checkpoint)
    silenced = [model.embedding.form_table, model.output_network.projection.kernel]
    if model.copier:
        silenced.append(model.copier.reader.kernel)
        model.copier.gate.bias.assign([_CLOSED_GATE])
    for variable in silenced:
        variable.assign(np.zeros(variable.shape))
    converted = subwords.convert(checkpoint)
    piece_bias = np.zeros(converted.vocabulary.size)
    piece_bias[tokens.START] = _NEVER
    piece_bias[subwords.BYTES] = 0 if converted.knows_bytes else _NEVER / 3
    model.output_network.piece_bias.assign(piece_bias)
    model.output_network.form_bias.assign(np.where(converted.vocabulary.writable, 0, _NEVER))
