"""A sample of each style's leads as the classifier sees them, kept in place of the leads.

It is all that `add_style` needs of the old styles. It holds no text.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.models.shaped import Shaped

FILE = "exemplars.npz"
_MOST_VALUES = 2**23
_MOST_READ = 2**18
_BATCH, _PRETRAINED_BATCH = 128, 16


class Exemplars(NamedTuple):
    """`[leads, width]` features of the classifier's first encoders, and each lead's style."""

    features: np.ndarray
    styles: np.ndarray

    @classmethod
    def draw(cls, model: Shaped, data: PreparedData) -> "Exemplars":
        """Encodes a fixed random sample of each style's training leads."""
        assert model.classifier is not None
        count, width = len(data.styles), model.classifier.feature_width
        most = max(min(model.shared.exemplars_per_style, _MOST_VALUES // (count * width)), 8)
        wanted = np.minimum(list(data.style_pairs("train").values()), most)
        leads: list[tuple[np.ndarray, int]] = []
        for batch in pipeline.shuffled(data, "train", _MOST_READ):
            for source, style in zip(batch["source"].numpy(), batch["style"].numpy(), strict=True):
                if wanted[style]:
                    wanted[style] -= 1
                    leads.append((np.trim_zeros(source, "b"), style))
            if not wanted.any():
                break
        leads.sort(key=lambda lead: len(lead[0]))
        features, size = [], _PRETRAINED_BATCH if model.shared.pretrained else _BATCH
        for start in range(0, len(leads), size):
            ids = tf.ragged.stack([ids for ids, _ in leads[start : start + size]]).to_tensor()
            source = pipeline.pack_source(ids, model.config.max_source_length)
            memory = model.encode(source).classified
            features.append(model.classifier.features(memory, pipeline.lengths(source)))
        styles = np.array([style for _, style in leads], np.int32)
        return cls(np.concatenate(features).astype(np.float16), styles)

    @classmethod
    def read(cls, model_dir: storage.PathLike) -> "Exemplars":
        """Reads a model directory's."""
        if not storage.exists(path := storage.join(model_dir, FILE)):
            raise ShapedError(
                f"{model_dir} has no {FILE}, which training writes when it ends. "
                "Run its `train` command again, and let it finish."
            )
        return cls(**storage.read_arrays(path))

    def write(self, model_dir: storage.PathLike) -> None:
        """Stores them in a model directory."""
        storage.write_arrays(storage.join(model_dir, FILE), self._asdict())
