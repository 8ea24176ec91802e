"""A T5 or mT5 checkpoint in a folder or on the Hugging Face hub."""

import functools
import hashlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.pretrained import location, tensors

CONFIG, SUBWORDS, WEIGHTS = "config.json", "spiece.model", tensors.WEIGHTS
_SIZES = {
    "num_layers": "num_layers",
    "num_heads": "num_heads",
    "hidden_dim": "d_model",
    "intermediate_dim": "d_ff",
    "key_value_dim": "d_kv",
}
_FIXED = {"relative_attention_num_buckets": 32, "relative_attention_max_distance": 128}
"""What keras-nlp's T5 cannot vary."""
_ACTIVATIONS = {"relu": ("relu", False), "gated-gelu": ("gelu", True), "gated-relu": ("relu", True)}


class Checkpoint:
    """The files of a pretrained model, each downloaded when it is first needed.

    Attributes:
        architecture: The arguments of `T5Backbone`.
        tied: Whether the output projection is the embedding table.
        scales_output: Whether the decoder's output is divided by the root of its width.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        path = self.path(CONFIG)
        config = storage.read_json(path)
        if (family := config.get("model_type")) not in ("t5", "mt5"):
            raise ShapedError(f"{name} is of type {family!r}. Only t5 and mt5 are read.")
        if family == "mt5":
            config = {"feed_forward_proj": "gated-gelu", **config, "scale_decoder_outputs": False}
        for key in _SIZES.values():
            if not (isinstance(config.get(key), int) and config[key] > 0):
                raise ShapedError(f"{path}: {key} must be a number above 0.")
        for key, only in {**_FIXED, "num_decoder_layers": config["num_layers"]}.items():
            if config.get(key) not in (only, None):
                raise ShapedError(f"{path}: {key} is {config[key]}, and only {only} is supported.")
        if (kind := str(config.get("feed_forward_proj", "relu"))) not in _ACTIVATIONS:
            raise ShapedError(f"{path}: feed_forward_proj {kind!r} is not supported.")
        self.architecture: dict[str, Any] = {
            **{ours: config[theirs] for ours, theirs in _SIZES.items()},
            "activation": _ACTIVATIONS[kind][0],
            "use_gated_activation": _ACTIVATIONS[kind][1],
            "layer_norm_epsilon": config.get("layer_norm_epsilon", 1e-6),
        }
        # Transformers 5 saves every T5 as tied, and marks one that is not by its lack of scaling.
        tied = bool(config.get("tie_word_embeddings", True))
        self.scales_output = bool(config.get("scale_decoder_outputs", tied))
        self.tied = tied and self.scales_output

    @classmethod
    def pinned(cls, name: str, sha256: str) -> "Checkpoint":
        """Opens the checkpoint that `pin` described, and refuses any other."""
        try:
            checkpoint, paths = cls(name), tensors.files(name)
        except ShapedError as error:
            raise location.unavailable(name, [CONFIG, SUBWORDS, WEIGHTS], error) from error
        if _digest(paths) != sha256:
            raise ShapedError(
                f"{paths[0]} is not the file that this model was trained on: its checksum differs. "
                + ("Put that one back." if os.path.isdir(name) else "Delete it to fetch it again.")
            )
        return checkpoint

    def pin(self) -> dict[str, str]:
        """Tells how to find these very weights again."""
        name = location.fixed_name(self.name, self.path(CONFIG))
        return {"name": name, "sha256": _digest(tensors.files(name))}

    def path(self, file: str) -> str:
        """Gives one of the model's files as a local path."""
        if not (path := location.find(self.name, file)):
            raise ShapedError(f"{self.name} has no {file}.")
        return path

    def reader(self) -> Callable[[str], np.ndarray]:
        """Makes the function that reads a weight by name, as float32."""
        return self._tensors.read

    def check(self, rows: int = 0) -> None:
        """Raises unless every weight is there, and fits the configuration and `rows` subwords."""
        shapes, width = self._tensors.shapes, self.architecture["hidden_dim"]
        for name, shape in self._layer_shapes():
            if name not in shapes:
                raise ShapedError(f"{self.name} has no weight {name}.")
            if shapes[name] != shape:
                raise ShapedError(
                    f"{self.name}: {name} does not fit its config.json: it is {shapes[name]}, "
                    f"not {shape}."
                )
        for name in (tensors.EMBEDDINGS, tensors.OUTPUT):
            if name not in shapes:
                raise ShapedError(f"{self.name} has no weight {name}.")
            if shapes[name][1:] != (width,) or shapes[name][0] < rows:
                raise ShapedError(f"{self.name}: {name} does not fit its vocabulary.")

    @functools.cached_property
    def _tensors(self) -> tensors.Tensors:
        return tensors.Tensors(self.name)

    def _layer_shapes(self) -> Iterator[tuple[str, tuple[int, ...]]]:
        sizes = self.architecture
        width, heads = sizes["hidden_dim"], sizes["num_heads"]
        attention = ("qkv", "o", heads * sizes["key_value_dim"])
        inputs = ("wi_0", "wi_1") if sizes["use_gated_activation"] else ("wi",)
        feed_forward = ("DenseReluDense", inputs, "wo", sizes["intermediate_dim"])
        own, cross = ("SelfAttention", *attention), ("EncDecAttention", *attention)
        for side, parts in (("encoder", [own]), ("decoder", [own, cross])):
            yield f"{side}.final_layer_norm.weight", (width,)
            yield (
                f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
                (32, heads),
            )
            for i in range(sizes["num_layers"]):
                for j, (kind, names, output, inner) in enumerate([*parts, feed_forward]):
                    at = f"{side}.block.{i}.layer.{j}"
                    yield f"{at}.layer_norm.weight", (width,)
                    yield from ((f"{at}.{kind}.{name}.weight", (inner, width)) for name in names)
                    yield f"{at}.{kind}.{output}.weight", (width, inner)


def _digest(paths: list[str]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with storage.explained(f"read {path}"), open(path, "rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
