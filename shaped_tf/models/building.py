"""Making a `Shaped` whose shared branch is a pretrained model."""

import concurrent.futures
import weakref
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from shaped_tf.common import runtime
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
    twin = _unmerged.get(key)
    read = _sharing(twin) if twin else weights.reader(Checkpoint.pinned(**config.checkpoint))
    # The scope puts off making the weights. Random ones would take seconds, and as much memory
    # again, which TensorFlow never gives back.
    with keras.StatelessScope():
        model = Shaped(config, seed, frozen_dtype, dtype=dtype)
        frozen = model.frozen_weights()
        with concurrent.futures.ThreadPoolExecutor(runtime.concurrent_batches()) as pool:
            values = pool.map(read, frozen)
        for variable, value in zip(frozen, values, strict=True):
            variable._initializer = _giving(value)
    _unmerged.setdefault(key, model)
    return model


def _giving(value: tf.Tensor) -> Callable[..., tf.Tensor]:
    return lambda *_, **__: value


def _sharing(twin: Shaped) -> Callable[[keras.Variable], tf.Tensor]:
    """Reads another model's frozen weights. TensorFlow copies one only when it is changed."""
    by_path = {variable.path: variable for variable in twin.frozen_weights()}
    return lambda variable: tf.convert_to_tensor(by_path[variable.path].value)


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
        read = weights.reader(checkpoint)
        for variable in (*model.embedding.table.weights, *model.shared.weights):
            variable.assign(read(variable))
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
