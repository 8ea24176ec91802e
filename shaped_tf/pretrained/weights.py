"""Starting a `Shaped` from a checkpoint, so that it predicts just what the checkpoint does."""

from typing import Any

import numpy as np

from shaped_tf.models.shaped import Shaped
from shaped_tf.pretrained import subwords, tensors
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
    checkpoint.check(rows.max() + 1)
    width, knows_bytes = model.config.embedding_width, len(set(rows[subwords.BYTES])) > 1
    for variable in model.weights:
        side, _, name = variable.path.partition("/")
        if side == "shared":
            variable.assign(read(name).T if variable.name == "kernel" else read(name))

    def table(name: str) -> np.ndarray:
        values = read(name)[rows]
        if not knows_bytes:
            # Every byte starts near <unk>, and far enough from the others to be told apart.
            noise = np.random.default_rng(0).normal(0, values.std() / 4, (256, width))
            values[subwords.BYTES] += noise
        return values

    # TokenEmbedding scales its inputs up, where a tied T5 scales its outputs down.
    embedding = model.embedding
    embedding.table.embeddings.assign(table(tensors.EMBEDDINGS) * width**-0.5)
    if not checkpoint.tied:
        scale = width**-0.5 if checkpoint.scales_output else 1.0
        embedding.table.reverse_embeddings.assign(table(tensors.OUTPUT).T * scale)
    silenced = [embedding.form_table, model.output_network.projection.kernel]
    if model.copier:
        silenced.append(model.copier.reader.kernel)
        model.copier.gate.bias.assign([_CLOSED_GATE])
    for variable in silenced:
        variable.assign(np.zeros(variable.shape))
    piece_bias = np.zeros(vocabulary.size)
    piece_bias[tokens.START], piece_bias[subwords.BYTES] = _NEVER, 0 if knows_bytes else _NEVER / 3
    model.output_network.piece_bias.assign(piece_bias)
    model.output_network.form_bias.assign(np.where(vocabulary.writable, 0, _NEVER))
