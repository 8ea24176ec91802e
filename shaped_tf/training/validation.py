"""Scoring weights on the validation pairs."""

import collections
import dataclasses
import hashlib
import itertools
import time
from collections.abc import Collection, Mapping

import numpy as np
import tensorflow as tf

from shaped_tf.common import memory
from shaped_tf.common.iterables import batched
from shaped_tf.common.storage import Arrays
from shaped_tf.data import pipeline, samples
from shaped_tf.data.prepared import PreparedData
from shaped_tf.data.selection import Selection
from shaped_tf.evaluation.rouge import NAMES, rouge
from shaped_tf.inference.graph import Inference
from shaped_tf.inference.headliner import UNJUDGED, Headliner
from shaped_tf.judging import calibration
from shaped_tf.models import building, directory, objective
from shaped_tf.models.card import ModelCard
from shaped_tf.records.record import Record
from shaped_tf.text import stems
from shaped_tf.text.reading.reader import Reading
from shaped_tf.text.spelling import KnownWords
from shaped_tf.text.wording import Wording

Written = list[tuple[Record, str]]

_CHUNK = 256
_BATCH, _PRETRAINED_BATCH = 64, 4
_COMPARABLE = 0.7
"""A title that has less support in its text tells nothing of a headline that differs from it."""
_TRACING_SECONDS = 6.0
_ROUGE_SHARE = "rouge_share"
"""Among the figures only if the deadline left some pairs out of ROUGE: the share that are in."""


@dataclasses.dataclass(frozen=True)
class Validation:
    """A validation's figures, overall and by style, and each pair that was headlined."""

    overall: dict[str, float]
    styles: dict[str, dict[str, float]]
    written: Written


def is_better(figures: Mapping[str, float], best: Mapping[str, float], metric: str) -> bool:
    """Compares validations by `metric`, or by loss, which is always whole, if a ROUGE is not."""
    if not best:
        return True
    whole = all("rougeL" in each and _ROUGE_SHARE not in each for each in (figures, best))
    if metric == "rougeL" and whole:
        return figures["rougeL"] > best["rougeL"]
    return figures["loss"] < best["loss"]


class Validator:
    """Holds a float32 copy of the model on this machine, whatever the strategy.

    Args:
        selection: Chooses the pairs that the loss is taken on. On the others, a model that invents
            would do better.

    Attributes:
        digest: Tells these validation pairs from any others, whose figures are not comparable.
    """

    def __init__(
        self,
        data: PreparedData,
        words: KnownWords,
        card: ModelCard,
        pairs: int,
        wording: Wording | None = None,
        selection: Selection | None = None,
    ) -> None:
        config = card.config
        rounded = card.training.get("precision") == "mixed_bfloat16"
        self.model = building.build(config, rounded=rounded)
        # The pairs have been read already, and their headlines are judged with no calibration.
        uncalibrated = dataclasses.replace(card, calibration=None, rules=None)
        trained = directory.Trained(
            self.model, data.vocabulary, words, wording, Reading(), uncalibrated
        )
        self._fixed = wording.fixed if wording else {}
        self._card, self._inference = uncalibrated, Inference(trained, rounded=rounded)
        self._figures = tf.function(
            lambda batch: objective.pair_figures(self.model, batch),
            [pipeline.BATCH_SPEC],
            autograph=False,
        )
        self._confidences: dict[tuple[str, str, str], float] = {}
        self._is_traced, self._seconds_per_lead = False, 0.0
        rows = _PRETRAINED_BATCH if config.backbone else _BATCH
        self._search = UNJUDGED | {"batch_size": rows if config.backbone else None}
        shape = pipeline.BatchShape(rows, config.max_source_length, config.max_target_length)
        try:
            self._batches = list(pipeline.validation_batches(data, shape, pairs, selection))
            if not self._batches:
                self._batches = list(pipeline.validation_batches(data, shape, pairs))
            self._records = list(itertools.islice(pipeline.records(data, "valid"), pairs))
        except tf.errors.DataLossError as error:
            raise data.damage("valid") from error
        thresholds = str(selection.thresholds).encode() if selection else b""
        self.digest = hashlib.sha256(samples.to_jsonl(self._records) + thresholds).hexdigest()

    def load(self, weights: Arrays) -> None:
        """Sets the weights to score."""
        directory.assign(directory.named_weights(self.model), weights, "The training model")

    def run(self, deadline: float) -> Validation:
        """Gives the losses, and ROUGE on as many pairs as there is time to decode."""
        memory.release()
        styles = self.model.config.styles
        rows = collections.defaultdict(list)
        for batch in self._batches:
            for name, values in {**self._figures(batch), "style": batch["style"]}.items():
                rows[name].append(values.numpy())
        figures = {name: np.concatenate(parts) for name, parts in rows.items()}

        memory.release()  # Training, scoring and search cannot reuse what the others free.
        written = self.write(self.model.config.styles, {}, deadline)
        memory.release()
        scores = rouge([headline for _, headline in written], [r.target for r, _ in written])

        def summary(wanted: list[str]) -> dict[str, float]:
            chosen = np.isin(figures["style"], [styles.index(style) for style in wanted])
            means = {name: float(values[chosen].mean()) for name, values in figures.items()}
            result = {
                "loss": means["sequence_loss"] / means["tokens"],
                "style_loss": means["style_loss"],
                "style_accuracy": means["style_accuracy"],
            }
            if any(decoded := [record.style in wanted for record, _ in written]):
                result |= dict(zip(NAMES, scores[decoded].mean(axis=0).tolist(), strict=True))
            return result

        present = [styles[i] for i in np.unique(figures["style"])]
        overall = summary(list(styles))
        if 0 < len(written) < len(self._records):
            overall[_ROUGE_SHARE] = len(written) / len(self._records)
        return Validation(overall, {style: summary([style]) for style in present}, written)

    def write(
        self, styles: Collection[str], penalties: Mapping[str, float], deadline: float
    ) -> Written:
        """Headlines the pairs of some styles, for as long as there is time."""
        card = dataclasses.replace(self._card, length_penalties=penalties)
        headliner = Headliner(self._inference, card)
        written: Written = []
        for chunk in batched((r for r in self._records if r.style in styles), _CHUNK):
            needed = self._seconds_per_lead * len(chunk) if self._is_traced else _TRACING_SECONDS
            if time.monotonic() + needed > deadline:
                break
            leads, wanted = [r.source for r in chunk], [r.style for r in chunk]
            if not self._is_traced:  # Or tracing would count as the leads' time.
                headliner.generate(leads[0], wanted[0], **UNJUDGED)
                self._is_traced = True
            started, results = time.monotonic(), headliner.generate(leads, wanted, **self._search)
            written += zip(chunk, (result.headline for result in results), strict=True)
            for record, result in zip(chunk, results, strict=True):
                self._confidences[record.source, record.style, result.headline] = result.confidence
            self._seconds_per_lead = (time.monotonic() - started) / len(chunk)
        return written

    def calibration(self, written: Written) -> float:
        """Fits the confidence to some of what `write` gave."""
        records, headlines = [r for r, _ in written], [headline for _, headline in written]
        texts = [" ".join([r.source, *self._fixed.get(r.style, ())]) for r in records]
        titles = [record.target for record in records]
        support = stems.supported_share(tf.constant(titles), stems.of_texts(tf.constant(texts)))
        confidences = np.array([self._confidences[r.source, r.style, h] for r, h in written])
        is_used = (support.numpy() >= _COMPARABLE) & (confidences > 0)
        rouge_l = rouge(headlines, titles)[is_used, 2]
        return calibration.from_titles(confidences[is_used], rouge_l)
