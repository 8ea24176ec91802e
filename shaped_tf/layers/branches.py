"""What a branch computes, apart from routing, attention, mixing and search."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer

BranchStep = Callable[[tf.Tensor, Any], tuple[tf.Tensor, Any]]
"""`outputs, state = step(inputs, state)`, where every tensor is `[rows, beams, ...]`."""


class Branches(ConfiguredLayer):
    """Encoder-decoders of one kind: the shared branch alone, or every style's private one.

    The model asks its shared branch for all that differs from kind to kind.

    Attributes:
        memory_width: The width of an encoder's outputs.
        output_width: The width of a decoder's outputs.
        decoder_layers: How many layers take a `StyleBias`, if the branch has `with_style`.
        stacked: Whether the rest of the model builds on this branch instead of running beside it.
            Both widths must then be that of the embeddings.
        pretrained: Whether its weights, and the embeddings, start from another model's.
        exemplars_per_style: How many leads of each style it can encode when training ends.
        length_multiple: Training pads texts up to a multiple of this, so that shapes recur. It
            suits a branch that skips padding.
    """

    memory_width: int
    output_width: int
    decoder_layers: int
    stacked = False
    pretrained = False
    exemplars_per_style = 512
    length_multiple = 1

    def encode(
        self, inputs: tf.Tensor, lengths: tf.Tensor, seed: tf.Tensor | None
    ) -> tuple[tf.Tensor, Any]:
        """Runs every encoder on `[batch, length, width]` inputs.

        Returns:
            The memory, `[branches, batch, length, memory_width]`, and what each decoder starts
            from: a `[branches, batch, ...]` tensor, or for the shared branch any nest of them.
        """
        return self(inputs, lengths, seed)

    def decode(
        self, inputs: tf.Tensor, state: Any, branch: tf.Tensor | None, seed: tf.Tensor | None
    ) -> tf.Tensor:
        """Runs `[rows, time, width]` inputs through the decoder that each row names.

        Returns:
            `[rows, time, output_width]`.
        """
        raise NotImplementedError

    def decode_within(
        self, inputs: tf.Tensor, lengths: tf.Tensor, state: Any, seed: tf.Tensor | None
    ) -> tf.Tensor:
        """Does the shared branch's `decode`, and may skip what lies past `[rows]` lengths."""
        return self.decode(inputs, state, None, seed)

    def start(self, state: Any, beams: tf.Tensor) -> Any:
        """Makes the state of a `BranchStep` from `[rows, ...]` first states."""
        raise NotImplementedError

    def stepper(self, state: Any, branch: tf.Tensor | None, beams: tf.Tensor) -> BranchStep:
        """Does `decode` a token at a time, with all that does not change worked out first."""
        raise NotImplementedError

    def with_style(self, state: Any, bias: tf.Tensor) -> Any:
        """Gives a first state from which the decoder adds `[rows, layers, width]` biases."""
        raise NotImplementedError

    def frozen_weights(self) -> list[keras.Variable]:
        """Lists the weights that stay a checkpoint's, beneath low-rank changes."""
        return []

    def scale_changes(self) -> None:
        """Fits the low-rank changes to the size of those weights, once they are loaded."""

    def merge_changes(self) -> None:
        """Adds the changes into those weights. The branch is then quicker, but cannot train."""

    def encoder_paths(self) -> list[str]:
        """Tells how the weights' paths begin in each encoder layer, the lowest first."""
        return []

    def private_inputs(self, inputs: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        """Gives what the private branches read, from this branch's own inputs and outputs."""
        return outputs if self.stacked else inputs

    def add_prediction(self, hidden: tf.Tensor, states: tf.Tensor) -> tf.Tensor:
        """Adds a stacked branch's own prediction, so that the output network only corrects it.

        Args:
            hidden: `[routes, queries, width]`, the output network's result.
            states: `[routes, queries, any]`, the decoders' outputs, which end in this branch's.
        """
        return hidden + states[:, :, -self.output_width :] if self.stacked else hidden
