"""Eq. 10 and its gradient, for a `Shaped` model."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from shaped_tf.data.pipeline import trimmed
from shaped_tf.layers.base import fold
from shaped_tf.text import tokens

METRICS = ("loss", "sequence_loss", "style_loss", "style_accuracy", "tokens")
"""Means over pairs. Only `loss` includes label smoothing."""

Batch = Mapping[str, tf.Tensor]
Figures = dict[str, tf.Tensor]


def count_pairs(batch: Batch) -> tf.Tensor:
    """Counts the rows that have a target. The others only fill the batch."""
    return tf.math.count_nonzero(batch["target"][:, 0], dtype=tf.float32)


def pair_figures(model: keras.Model, batch: Batch, seed: tf.Tensor | None = None) -> Figures:
    """Gives each of `METRICS` for each pair, `[batch]`, and 0 for a row with no target."""
    outputs = model(batch, seed=seed)
    style, logits = tf.cast(batch["style"], tf.int32), outputs["style_logits"]
    written = tf.cast(batch["target"] != tokens.PAD, tf.float32)
    sequence_loss = -tf.reduce_sum(outputs["token_log_probs"], axis=1)
    smoothing_loss = -tf.reduce_sum(outputs["smoothing"], axis=1)
    style_loss = tf.nn.sparse_softmax_cross_entropy_with_logits(style, logits) * written[:, 0]
    correct = tf.argmax(logits, axis=1, output_type=tf.int32) == style
    share = model.config.label_smoothing
    return {
        "loss": style_loss + (1 - share) * sequence_loss + share * smoothing_loss,  # Eq. 10
        "sequence_loss": sequence_loss,
        "style_loss": style_loss,
        "style_accuracy": tf.cast(correct, tf.float32) * written[:, 0],
        "tokens": tf.reduce_sum(written, axis=1),
    }


def share_of(batch: Batch, index: tf.Tensor | int, count: int) -> dict[str, tf.Tensor]:
    """Takes every `count`th row from `index`. If that is none, it gives one row of filler."""

    def rows(values: tf.Tensor) -> tf.Tensor:
        taken = values[index::count]
        filler = tf.maximum(1 - tf.shape(taken)[0], 0)
        return tf.pad(taken, [[0, filler]] + [[0, 0]] * (values.shape.rank - 1))

    return trimmed({name: rows(batch[name]) for name in ("source", "target", "style")})


def _padded(batch: dict[str, tf.Tensor], multiple: int) -> dict[str, tf.Tensor]:
    """Pads the texts' lengths up to a multiple."""
    if multiple == 1:
        return batch
    return batch | {
        name: tf.pad(batch[name], [[0, 0], [0, -tf.shape(batch[name])[1] % multiple]])
        for name in ("source", "target")
    }


def gradients(
    model: keras.Model, batch: Batch, pairs: tf.Tensor, seed: tf.Tensor
) -> tuple[list[tf.Tensor], Figures]:
    """Differentiates the batch's loss, divided by the `pairs` of the global batch."""
    variables = model.trainable_variables
    # Read once, so that a parameter server sends each weight once however many slices use it.
    weights = [tf.convert_to_tensor(variable.value) for variable in variables]
    scale = model.optimizer.scale_loss(1 / tf.maximum(pairs, 1))
    slices = model.accumulation * model.threads

    def of_slice(index: tf.Tensor | int) -> tuple[list[tf.Tensor], Figures]:
        state = list(zip(variables, weights, strict=True))
        with tf.GradientTape(watch_accessed_variables=False) as tape, keras.StatelessScope(state):
            tape.watch(weights)
            share = _padded(share_of(batch, index, slices), model.shared.length_multiple)
            figures = pair_figures(model, share, fold(seed, index))
            sums = {name: tf.reduce_sum(values) for name, values in figures.items()}
            loss = sums["loss"] * scale
        found = tape.gradient(loss, weights, unconnected_gradients="zero")
        dense = [
            tf.ensure_shape(tf.convert_to_tensor(gradient), weight.shape)
            for gradient, weight in zip(found, weights, strict=True)
        ]
        return dense, {name: total / tf.maximum(pairs, 1) for name, total in sums.items()}

    if slices == 1:
        return of_slice(0)

    def add_slice(index: tf.Tensor, total: Any) -> tuple[tf.Tensor, Any]:
        return index + 1, tf.nest.map_structure(tf.add, total, of_slice(index))

    zeros = ([tf.zeros_like(w) for w in weights], {name: tf.zeros([]) for name in METRICS})
    _, total = tf.while_loop(
        lambda index, _: index < slices, add_slice, (0, zeros), parallel_iterations=model.threads
    )
    return total
