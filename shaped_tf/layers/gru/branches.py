"""Branches that are made of GRUs."""

from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import fold
from shaped_tf.layers.branches import Branches, BranchStep
from shaped_tf.layers.gru.decoder import GRUDecoder
from shaped_tf.layers.gru.encoder import GRUEncoder


@keras.saving.register_keras_serializable("shaped_tf")
class GRUBranches(Branches):
    """`Branches` made of a bidirectional GRU encoder and a GRU decoder.

    Each decoder layer starts from the final state of the same layer of its own encoder.

    Args:
        branches: How many there are.
        input_width: The width of what the encoders and the decoders read.
        units: The width of each direction of the encoder.
        depth: The layers in each encoder and each decoder.
        bridge: How the two directions become the decoder's state. "concat" makes the decoder
            `2 * units` wide, and "sum" `units` wide.
        dropout_rate: Applies between layers.
    """

    def __init__(
        self,
        branches: int,
        input_width: int,
        units: int,
        depth: int = 1,
        bridge: str = "concat",
        dropout_rate: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.branches, self.input_width, self.units = branches, input_width, units
        self.depth, self.bridge, self.dropout_rate = depth, bridge, dropout_rate
        self.memory_width = 2 * units
        self.output_width = 2 * units if bridge == "concat" else units
        common = {"depth": depth, "dropout_rate": dropout_rate, "dtype": self.dtype_policy}
        with keras.name_scope(self.name):
            self.encoder = GRUEncoder(branches, input_width, units, name="encoder", **common)
            self.decoder = GRUDecoder(
                branches, input_width, self.output_width, name="decoder", **common
            )
        self._finish()

    def call(
        self, inputs: tf.Tensor, lengths: tf.Tensor, seed: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        memory, finals = self.encoder(inputs, lengths, fold(seed, 0))
        return memory, self._bridged(finals)

    def encode_each(
        self, inputs: tf.Tensor, lengths: tf.Tensor, branch: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Does `encode` with only the encoder that each row names, so with no axis of branches."""
        memory, finals = self.encoder.each_in_its_own(inputs, lengths, branch, fold(seed, 0))
        return memory, self._bridged(finals)

    def encoder_paths(self) -> list[str]:
        return [f"{self.name}/encoder/{gru.name}/" for gru in self.encoder.grus]

    def _bridged(self, finals: tf.Tensor) -> tf.Tensor:
        forward, backward = tf.unstack(finals, 2, axis=-2)
        return tf.concat([forward, backward], -1) if self.bridge == "concat" else forward + backward

    def decode(
        self, inputs: tf.Tensor, state: tf.Tensor, branch: tf.Tensor | None, seed: tf.Tensor | None
    ) -> tf.Tensor:
        return self.decoder(inputs, state, branch, fold(seed, 1))

    def start(self, state: tf.Tensor, beams: tf.Tensor) -> list[tf.Tensor]:
        layers = tf.unstack(state, self.depth, axis=1)
        return [tf.tile(layer[:, None], [1, beams, 1]) for layer in layers]

    def stepper(self, state: tf.Tensor, branch: tf.Tensor | None, beams: tf.Tensor) -> BranchStep:
        advance = self.decoder.stepper(branch, tf.shape(state)[0], beams)

        def step(inputs: tf.Tensor, state: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
            state = advance(inputs, state)
            return state[-1], state

        return step
