"""Running a `GRUBank`'s weights through `keras.layers.GRU`, which uses cuDNN on a GPU."""

import functools

import keras
import tensorflow as tf


def preferred() -> bool:
    """Tells whether training should take this path. On a CPU it is the slower one."""
    if tf.distribute.has_strategy():  # The chief traces the step, but its workers run it.
        return any(
            "GPU" in device for device in tf.distribute.get_strategy().extended.worker_devices
        )
    return bool(tf.config.get_visible_devices("GPU"))


def run(
    inputs: tf.Tensor, state: tf.Tensor, lengths: tf.Tensor | None, weights: list[tf.Tensor]
) -> tf.Tensor:
    """Does what `GRUBank.call` does, one branch and direction at a time."""
    branches, directions, width, _ = weights[0].shape
    layer = _weightless_gru(width, state.shape[-1], inputs.dtype.name)

    def one(branch: int, direction: int) -> tf.Tensor:
        def ordered(values: tf.Tensor) -> tf.Tensor:
            return tf.reverse_sequence(values, lengths, 1, 0) if direction else values

        own = [(v, w[branch, direction]) for v, w in zip(layer.weights, weights, strict=True)]
        with keras.StatelessScope(own):
            sequences = ordered(inputs[0 if inputs.shape[0] == 1 else branch])
            return ordered(layer(sequences, initial_state=state[branch, direction]))

    return tf.stack(
        [tf.concat([one(b, d) for d in range(directions)], axis=-1) for b in range(branches)]
    )


@functools.cache
def _weightless_gru(width: int, units: int, dtype: str) -> keras.layers.GRU:
    with tf.init_scope(), keras.StatelessScope(initialize_variables=False):
        layer = keras.layers.GRU(units, return_sequences=True, dtype=dtype)
        layer.build((None, None, width))
    return layer
