"""A checkpoint's weights, in one safetensors file or in shards."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
import numpy as np
import safetensors

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.pretrained import location

WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"
EMBEDDINGS, OUTPUT = "shared.weight", "lm_head.weight"
_FLOATS = ("F16", "BF16", "F32", "F64")


class Tensors:
    """Reads the files' headers at once, and each weight when it is asked for.

    Attributes:
        shapes: Those of the weights, by name.
    """

    def __init__(self, name: str) -> None:
        self.shapes: dict[str, tuple[int, ...]] = {}
        self._places: dict[str, tuple[str, str]] = {}
        for path in files(name):
            with _opened(path) as file:
                for key in file.keys():  # noqa: SIM118  It is not a dict.
                    tensor = file.get_slice(key)
                    if (kind := tensor.get_dtype()) not in _FLOATS:
                        raise ShapedError(f"{path}: {key} is {kind}. Only floats are read.")
                    self._places[key], self.shapes[key] = (path, key), tuple(tensor.get_shape())
        # A table that serves in several places is stored under only one of their names.
        others = ("encoder.embed_tokens.weight", "decoder.embed_tokens.weight", OUTPUT)
        for absent, keys in ((EMBEDDINGS, others), (OUTPUT, (EMBEDDINGS,))):
            if absent not in self.shapes and (stored := [k for k in keys if k in self.shapes]):
                self._places[absent] = self._places[stored[0]]
                self.shapes[absent] = self.shapes[stored[0]]

    def read(self, name: str) -> np.ndarray:
        """Gives a weight as float32."""
        path, key = self._places[name]
        with _opened(path) as file:
            return np.asarray(file.get_tensor(key), np.float32)


def files(name: str) -> list[str]:
    """Gives the local paths of a checkpoint's weights."""
    if path := location.find(name, WEIGHTS):
        return [path]
    if not (index := location.find(name, INDEX)):
        raise ShapedError(
            f"{name} has no {WEIGHTS}, whole or in shards. Other formats can run code when they "
            "are opened. If you trust it, open it in Transformers, and give the folder that "
            "save_pretrained writes."
        )
    listed = storage.read_json(index).get("weight_map")
    shards = sorted(set(map(str, listed.values()))) if isinstance(listed, dict) else []
    if not shards or any(shard != os.path.basename(shard) for shard in shards):
        raise ShapedError(f"{index}: weight_map must name a file beside it for each weight.")
    paths = []
    for shard in shards:
        if not (path := location.find(name, shard)):
            raise ShapedError(f"{name} has no {shard}, which its {INDEX} lists.")
        paths.append(path)
    return paths


@contextlib.contextmanager
def _opened(path: str) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, "np") as file:
            yield file
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise ShapedError(f"Cannot read {path}: {error}") from error
