"""Starting a `Shaped` from a checkpoint, so that it predicts just what the checkpoint does."""

from typing import Any

import numpy as np

from shaped_tf.common.errors import ShapedError
from shaped_tf.models.shaped import Shaped
from shaped_tf.pretrained import subwords
from shaped_tf.pretrained.checkpoint import Checkpoint
from shaped_tf.text import tokens

_NEVER = -30.0
_CLOSED_GATE = 10.0
"""Copying starts with a share of e^-10. Adam opens it quickly, however small the gradient."""


def model_options(checkpoint: Checkpoint) -> dict[str, Any]:
    """Gives the fields of `ModelConfig` that the checkpoint fixes."""
    return {
        "backbone": checkpoint.architecture,
        "embedding_width": checkpoint.architecture["hidden_dim"],
        "tied": checkpoint.tied,
    }


def start(model: Shaped, checkpoint: Checkpoint) -> None:
    """Loads the shared branch and the embeddings, and silences everything else."""
    read, (vocabulary, rows) = checkpoint.reader(), subwords.convert(checkpoint)
    width = model.config.embedding_width
    for variable in model.weights:
        side, _, name = variable.path.partition("/")
        if side == "shared":
            value = read(name).T if variable.name == "kernel" else read(name)
            if value.shape != tuple(variable.shape):
                raise ShapedError(f"{checkpoint.name}: {name} does not fit its config.json.")
            variable.assign(value)

    def table(name: str) -> np.ndarray:
        values = read(name)
        if values.ndim != 2 or len(values) <= rows.max() or values.shape[1] != width:
            raise ShapedError(f"{checkpoint.name}: {name} does not fit its vocabulary.")
        values = values[rows]
        # Every byte starts near <unk>, and far enough from the others to be told apart.
        noise = np.random.default_rng(0).normal(0, values.std() / 4, (256, width))
        values[subwords.BYTES] += noise
        return values

    # TokenEmbedding scales its inputs up, where a tied T5 scales its outputs down.
    embedding = model.embedding
    embedding.table.embeddings.assign(table("shared.weight") * width**-0.5)
    if not checkpoint.tied:
        scale = width**-0.5 if checkpoint.scales_output else 1.0
        embedding.table.reverse_embeddings.assign(table("lm_head.weight").T * scale)
    silenced = [embedding.form_table, model.output_network.projection.kernel]
    if model.copier:
        silenced.append(model.copier.reader.kernel)
        model.copier.gate.bias.assign([_CLOSED_GATE])
    for variable in silenced:
        variable.assign(np.zeros(variable.shape))
    piece_bias = np.zeros(vocabulary.size)
    piece_bias[tokens.START], piece_bias[subwords.BYTES] = _NEVER, _NEVER / 3
    model.output_network.piece_bias.assign(piece_bias)
    model.output_network.form_bias.assign(np.where(vocabulary.writable, 0, _NEVER))
