"""The characters that a headline has left, as an input of its decoders."""

from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer
from shaped_tf.text import tokens

_FEATURES = 12
_UNLIMITED = 10**6
_LIMITED_ONE_IN = 2
_MOST_SLACK = 12  # Characters by which a training budget may exceed its headline.


@keras.saving.register_keras_serializable("shaped_tf")
class LengthInput(ConfiguredLayer):
    """Tells the decoders at each step how much of `max_chars` is left, so that they plan for it.

    The room is coded by overlapping bumps, which are narrowest near 0. They all vanish when the
    room is large, so a headline with no limit gets no input at all.

    Args:
        tokens: The number of tokens.
        width: The width of the decoders' inputs.
        state_width: The width of their outputs.

    Call arguments:
        room: `[rows, steps]` characters.

    Returns:
        What to add to the inputs, `[rows, steps, width]`, and what to add to the outputs.
    """

    def __init__(self, tokens: int, width: int, state_width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tokens, self.width, self.state_width = tokens, width, state_width
        self.to_inputs = self.add_weight((_FEATURES, width), "zeros", name="to_inputs")
        self.to_states = self.add_weight((_FEATURES, state_width), "zeros", name="to_states")
        self.characters = self.add_weight(
            (tokens,), "zeros", name="characters", trainable=False, autocast=False
        )
        self._finish()

    def call(self, room: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        place = tf.sqrt(tf.cast(tf.maximum(room, 0), tf.float32))
        distance = place[..., None] - tf.range(_FEATURES, dtype=tf.float32)
        bumps = self._cast(tf.maximum(1 - tf.abs(distance) / 2, 0.0))
        # Scaled up as the embeddings are.
        inputs = tf.matmul(bumps, self._cast(self.to_inputs)) * (self.width**0.5 / 2)
        return inputs, tf.matmul(bumps, self._cast(self.to_states))

    def spent(self, ids: tf.Tensor) -> tf.Tensor:
        """Counts each token's characters, with the space before it."""
        return tf.cast(tf.gather(self.characters.value, ids), tf.int32)

    @staticmethod
    def first_room(max_chars: tf.Tensor) -> tf.Tensor:
        """Gives the room before the first token, whose space is not written. 0 is no limit."""
        return tf.where(max_chars > 0, max_chars + 1, _UNLIMITED)

    def training_budget(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """Gives some pairs a `max_chars` that their headline just fits, and the others 0.

        The choice is a hash of the pair, so it does not depend on how a batch is shared out.
        """
        key = tf.reduce_sum(source // tokens.FORMS, 1) + tf.reduce_sum(target // tokens.FORMS, 1)
        slack = key // _LIMITED_ONE_IN % (_MOST_SLACK + 1)
        budget = tf.reduce_sum(self.spent(target), axis=1) - 1 + slack
        return tf.where(key % _LIMITED_ONE_IN == 0, budget, 0)
