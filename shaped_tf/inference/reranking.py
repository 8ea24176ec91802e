"""Letting a verifier revise confidences and choose among a beam's headlines."""

import dataclasses
import threading
from collections.abc import Sequence

import numpy as np

from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.inference import request
from shaped_tf.inference.result import Verdict
from shaped_tf.judging import verifier

_LEAD = 0.05
"""How much more confidence a headline needs to pass the one that search ranked just above it."""


def revised(
    name: str, texts: Sequence[str], headlines: Sequence[str], verdicts: Sequence[Verdict]
) -> list[Verdict]:
    """Gives verdicts the confidence that a verifier leaves them."""
    own = [verdict.confidence for verdict in verdicts]
    found = verifier.load(name).confidence(texts, headlines, own)
    return [dataclasses.replace(v, confidence=c) for v, c in zip(verdicts, found, strict=True)]


def whole_beam(options: DecodeOptions) -> DecodeOptions:
    """Gives the options under which search hands over every headline that it holds."""
    if options.suggestions > 1:
        return options.replace(min_confidence=0.0)
    return options.replace(n_best=max(options.beam_size, options.n_best), min_confidence=0.0)


class Reranker:
    """Turns the outputs of a search for the `whole_beam` into those that `options` ask for."""

    def __init__(self, name: str, options: DecodeOptions) -> None:
        self._verifier, self._options = verifier.load(name), options
        self._lock = threading.Lock()  # The verifier uses every core for one batch.

    def rerank(self, texts: Sequence[str], found: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Revises `request.generate`'s outputs for some texts."""
        rows, ranks = np.nonzero(found["found"])
        headlines = [headline.decode() for headline in found["headline"][rows, ranks]]
        own, confidence = found["confidence"][rows, ranks], np.zeros_like(found["confidence"])
        with self._lock:
            confidence[rows, ranks] = self._verifier.confidence(
                [texts[row] for row in rows.tolist()], headlines, own.tolist()
            )
        merit = np.where(found["found"], confidence - _LEAD * np.arange(confidence.shape[1]), -1e9)
        best = np.argsort(-merit, axis=1, kind="stable")[:, : self._options.headlines]
        found = {**found, "confidence": confidence}
        found |= {
            name: found[name][np.arange(len(texts))[:, None], best] for name in request.RANKED
        }
        found["risk"] = np.minimum(found["risk"], 1 - found["confidence"])
        return {name: np.array(x) for name, x in request.withheld(found, self._options).items()}
