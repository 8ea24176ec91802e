"""Training on what the texts support. The rest of the headlines teaches invention."""

import itertools

import numpy as np
import tensorflow as tf

from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.data.trimming import Trimmer
from shaped_tf.text import stems
from shaped_tf.text.tokenizer import Tokenizer
from shaped_tf.text.wording import Wording, habits

_SAMPLE = 20_000
_HABITS_SAMPLE = 5000
_LEAST_SHARE = 0.15
_LEAST_PAIRS = 2000
"""A style keeps this many of its best pairs and `_LEAST_SHARE` of them, however poor they are."""


class Selection:
    """A filter for batches of training pairs: it trims their headlines, and drops the poor ones.

    Args:
        wording: Each style's fixed wording counts as part of its texts.
        max_length: The tokens of a source that the model reads.
        can_write: Whether the model writes headlines already, and so can do without `_LEAST_PAIRS`.

    Attributes:
        thresholds: The least support that a pair of each style needs.
        pairs: How many pass. It is an estimate if the corpus is larger than the sample.
        supported_share: The share of pairs that reach `min_support`, or 0 if none can be dropped.
    """

    def __init__(
        self,
        data: PreparedData,
        wording: Wording,
        min_support: float,
        max_length: int,
        can_write: bool = False,
    ) -> None:
        self._tokenizer, self._trim = Tokenizer(data.vocabulary), Trimmer(data.vocabulary)
        self._fixed = tf.constant([" ".join(wording.fixed.get(s, ())) for s in data.styles])
        self._habits = _habits(data, wording)
        self._max_length, self._least_pairs = max_length, 0 if can_write else _LEAST_PAIRS
        self.thresholds, self.pairs = [0.0] * len(data.styles), data.pairs("train")
        self.supported_share = 0.0
        if max(data.style_pairs("train").values()) > self._least_pairs:
            self._set_thresholds(data, min_support)

    def __call__(self, batch: pipeline.Batch) -> pipeline.Batch:
        """Gives the rows that pass."""
        target, support = self._measure(batch)
        rows = tf.where(support >= tf.gather(self.thresholds, batch["style"]))[:, 0]
        return {name: tf.gather(x, rows) for name, x in {**batch, "target": target}.items()}

    def _set_thresholds(self, data: PreparedData, min_support: float) -> None:
        sample = pipeline.shuffled(data, "train", _SAMPLE)
        try:
            measured = list(sample.map(lambda batch: (self._measure(batch)[1], batch["style"])))
        except tf.errors.DataLossError as error:
            raise data.damage("train") from error
        support, styles = map(np.concatenate, zip(*measured, strict=True))
        self.supported_share = float(np.mean(support >= min_support))
        for style, total in enumerate(data.style_pairs("train").values()):
            own = support[styles == style]
            if total > self._least_pairs and own.size:
                droppable = 1 - max(_LEAST_SHARE, self._least_pairs / total)
                most = float(np.quantile(own, droppable, method="lower"))
                self.thresholds[style] = min(min_support, most)
                self.pairs -= round(total * float(np.mean(own < self.thresholds[style])))

    def _measure(self, batch: pipeline.Batch) -> tuple[tf.Tensor, tf.Tensor]:
        """Trims the targets, and gives the share of each one's telling words that its text has."""
        read = self._tokenizer.detokenize(batch["source"][:, : self._max_length])
        offered = stems.of_texts(read + " " + tf.gather(self._fixed, batch["style"]))
        target = self._trim(batch["target"], offered, tf.gather(self._habits, batch["style"]))
        return target, stems.supported_share(self._tokenizer.detokenize(target), offered)


def _habits(data: PreparedData, wording: Wording) -> tf.Tensor:
    """Lists each style's `habits`, less any that a user has made fixed wording. `[styles, any]`."""
    try:
        sample = itertools.islice(pipeline.records(data, "train"), _HABITS_SAMPLE)
        pairs = [(record.source, record.target, record.style) for record in sample]
    except tf.errors.DataLossError as error:
        raise data.damage("train") from error
    found = habits(pairs)
    rows = [sorted({*found.get(s, ())} - {*wording.fixed.get(s, ())}) for s in data.styles]
    width = max(map(len, rows)) + 1
    return tf.constant([row + [" "] * (width - len(row)) for row in rows])
