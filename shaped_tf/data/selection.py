"""Choosing the training pairs whose text supports their headline. The others teach invention."""

import dataclasses

import numpy as np
import tensorflow as tf

from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.text import stems
from shaped_tf.text.tokenizer import Tokenizer

_SAMPLE = 20_000
_LEAST_SHARE = 0.15
_LEAST_PAIRS = 2000
"""A style keeps this many of its best pairs and `_LEAST_SHARE` of them, however poor they are."""


@dataclasses.dataclass(frozen=True)
class Selection:
    """A filter for batches of training pairs.

    Attributes:
        thresholds: The least support that a pair of each style needs.
        pairs: How many pass. It is an estimate if the corpus is larger than the sample.
    """

    tokenizer: Tokenizer
    thresholds: list[float]
    pairs: int

    @classmethod
    def of(cls, data: PreparedData, min_support: float, max_length: int) -> "Selection | None":
        """Sets the thresholds from a sample. None means that every pair is used.

        Args:
            max_length: The tokens of a source that the model reads.
        """
        totals = list(data.style_pairs("train").values())
        if not min_support or max(totals) <= _LEAST_PAIRS:
            return None
        tokenizer = Tokenizer(data.vocabulary)

        def measure(batch: pipeline.Batch) -> tuple[tf.Tensor, tf.Tensor]:
            read = batch["source"][:, :max_length]
            return _support(tokenizer, read, batch["target"]), batch["style"]

        try:
            sample = list(pipeline.shuffled(data, "train", _SAMPLE).map(measure))
        except tf.errors.DataLossError as error:
            raise data.damage("train") from error
        support, styles = map(np.concatenate, zip(*sample, strict=True))
        thresholds, pairs = [], 0.0
        for style, total in enumerate(totals):
            own = support[styles == style]
            if total <= _LEAST_PAIRS or not own.size:
                thresholds.append(0.0)
                pairs += total
                continue
            droppable = 1 - max(_LEAST_SHARE, _LEAST_PAIRS / total)
            thresholds.append(min(min_support, float(np.quantile(own, droppable, method="lower"))))
            pairs += total * np.mean(own >= thresholds[-1])
        return cls(tokenizer, thresholds, round(pairs))

    def __call__(self, batch: pipeline.Batch) -> pipeline.Batch:
        """Keeps the rows that pass."""
        support = _support(self.tokenizer, batch["source"], batch["target"])
        rows = tf.where(support >= tf.gather(self.thresholds, batch["style"]))[:, 0]
        return {name: tf.gather(values, rows) for name, values in batch.items()}


def _support(tokenizer: Tokenizer, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """Gives the share of each target's telling words that its source has, in any inflection."""
    batch = tf.shape(source)[0]
    text, headline = (stems.bare_words(tokenizer.detokenize(ids)) for ids in (source, target))
    headline = headline.where(~stems.is_filler(headline.strings))
    offered = tf.gather(stems.by_row(stems.stems(text.strings), text.rows, batch), headline.rows)
    found = tf.reduce_any(offered == stems.stems(headline.strings)[:, None], axis=1)
    words = headline.tally(tf.ones_like(found), batch)
    return tf.math.divide_no_nan(headline.tally(found, batch), words)
