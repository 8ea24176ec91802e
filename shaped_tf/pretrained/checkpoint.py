"""A T5 checkpoint in a folder or on the Hugging Face hub. Only safetensors weights are read."""

import os
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from shaped_tf.common import extras, storage
from shaped_tf.common.errors import ShapedError

CONFIG, SUBWORDS, WEIGHTS = "config.json", "spiece.model", "model.safetensors"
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
        if config.get("model_type") != "t5":
            raise ShapedError(f"{name} is of type {config.get('model_type')!r}. Only t5 is read.")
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

    def path(self, file: str) -> str:
        """Gives one of the model's files as a local path."""
        if not os.path.isdir(self.name):
            return self._download(file)
        if not os.path.isfile(path := os.path.join(self.name, file)):
            raise ShapedError(f"{self.name} has no {file}.{_advice(file)}")
        return path

    def _download(self, file: str) -> str:
        if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", self.name):
            raise ShapedError(
                f"{self.name} is neither a folder nor a name like google-t5/t5-small."
            )
        import huggingface_hub

        try:
            return huggingface_hub.hf_hub_download(self.name, file)
        except Exception as error:  # The hub, its HTTP client and the disk each have their own.
            reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
            raise ShapedError(
                f"{self.name} is not a folder, and its {file} could not be downloaded from the "
                f"Hugging Face hub: {reason}. Check the name and the connection, or give a folder "
                f"with {CONFIG}, {SUBWORDS} and {WEIGHTS}."
            ) from error

    def reader(self) -> Callable[[str], np.ndarray]:
        """Makes the function that reads a weight by name, as float32."""
        with extras.needed("pretrained", "Reading pretrained weights"):
            import safetensors
        path = self.path(WEIGHTS)

        def read(name: str) -> np.ndarray:
            try:
                with safetensors.safe_open(path, "np") as file:
                    return file.get_tensor(name).astype(np.float32)
            except (safetensors.SafetensorError, OSError, TypeError) as error:
                raise ShapedError(f"Cannot read {name} from {path}: {error}") from error

        return read


def _advice(file: str) -> str:
    if file != WEIGHTS:
        return ""
    return " Other formats can run code when they are opened, so save it as one safetensors file."
