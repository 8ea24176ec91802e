"""A loaded model, as Python programs use it."""

import concurrent.futures
import dataclasses
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, Unpack, overload

import numpy as np
import tensorflow as tf

from shaped_tf.common import runtime
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.iterables import batched
from shaped_tf.inference import request
from shaped_tf.inference.result import Alternative, Attention, Result
from shaped_tf.keywords import GenerateKeywords
from shaped_tf.models.card import AnyCard, ModelCard
from shaped_tf.records.record import name_key

Style = str | Mapping[str, float] | None
"""A style's name, weights for a blend of styles, or None for the classifier's mixture."""

T = TypeVar("T")
BATCH_SIZE = 32
logger = logging.getLogger(__name__)


class Headliner:
    """Writes, scores and classifies, with a model directory's graph or an export's.

    Attributes:
        styles: The names of the styles that the model knows.
        options: The model's own decoding defaults.
        model_card: What is known of the model: configuration, data and validation scores.
        card: The same as it is stored, in dicts.
    """

    def __init__(self, functions: Any, card: AnyCard, owner: object = None) -> None:
        self._functions = functions
        self._owner = owner  # A loaded export's variables live only as long as its root.
        self.model_card = ModelCard.of(card)
        self.card = card.to_dict() if isinstance(card, ModelCard) else card
        self.styles = self.model_card.config.styles
        self.options = self.model_card.decoding
        self._index = {name_key(style): i for i, style in enumerate(self.styles)}
        self._warned: set[str] = set()

    @overload
    def generate(  # type: ignore[overload-overlap]  # A string is a sequence of strings.
        self, text: str, style: Style = None, **options: Unpack[GenerateKeywords]
    ) -> Result: ...

    @overload
    def generate(
        self,
        text: Sequence[str],
        style: Style | Sequence[Style] = None,
        **options: Unpack[GenerateKeywords],
    ) -> list[Result]: ...

    def generate(
        self,
        text: str | Sequence[str],
        style: Style | Sequence[Style] = None,
        **options: Unpack[GenerateKeywords],
    ) -> Result | list[Result]:
        """Writes a headline for one lead, or for each of several.

        Args:
            style: One `Style` for all leads, or one each. An unknown name gets the mixture.
            **options: Fields of `DecodeOptions`; `prefix`, the words to start with, for all leads
                or one each; `attention`, true to fill that field; and `batch_size`.
        """
        texts = _texts(text)
        prefixes = _each(options.pop("prefix", None) or "", len(texts), "prefix")
        with_attention = options.pop("attention", False)
        batch_size = options.pop("batch_size", None)
        settings = self.options.replace(**options)
        weights = self._weights(style, len(texts))

        def run(rows: list[int]) -> list[Result]:
            batch = _strings(texts, rows), tf.constant(weights[rows])
            budget = tf.fill([len(rows)], settings.max_chars)
            outputs = request.generate(
                self._functions, *batch, budget, _strings(prefixes, rows), settings, self.model_card
            )
            found = {name: value.numpy() for name, value in outputs.items()}
            results = [self._result(found, i, weights[row]) for i, row in enumerate(rows)]
            if with_attention:
                least = tf.constant(settings.min_style_weight, tf.float32)
                aligned = self._functions.align(*batch, found["ids"][:, 0], least)
                results = _with_attention(results, aligned)
            return results

        results = _in_batches(run, texts, batch_size)
        return results[0] if isinstance(text, str) else results

    @overload
    def score(  # type: ignore[overload-overlap]
        self,
        text: str,
        headline: str,
        style: Style = None,
        batch_size: int | None = None,
        *,
        min_style_weight: float | None = None,
    ) -> float: ...

    @overload
    def score(
        self,
        text: Sequence[str],
        headline: str | Sequence[str],
        style: Style | Sequence[Style] = None,
        batch_size: int | None = None,
        *,
        min_style_weight: float | None = None,
    ) -> list[float]: ...

    def score(
        self,
        text: str | Sequence[str],
        headline: str | Sequence[str],
        style: Style | Sequence[Style] = None,
        batch_size: int | None = None,
        *,
        min_style_weight: float | None = None,
    ) -> float | list[float]:
        """Gives the log-probability of a headline for a lead, or a list of them for several.

        Args:
            min_style_weight: As in `generate`. It is the only option that a score depends on.
        """
        settings = self.options.replace(min_style_weight=min_style_weight)
        texts = _texts(text)
        headlines = _each(headline, len(texts), "headline")
        weights = self._weights(style, len(texts))

        def run(rows: list[int]) -> list[float]:
            arguments = _strings(texts, rows), tf.constant(weights[rows]), _strings(headlines, rows)
            scored = request.score(self._functions, *arguments, settings, self.model_card)
            return scored["log_prob"].numpy().tolist()

        scores = _in_batches(run, texts, batch_size)
        return scores[0] if isinstance(text, str) else scores

    @overload
    def classify(  # type: ignore[overload-overlap]
        self, text: str, batch_size: int | None = None
    ) -> dict[str, float]: ...

    @overload
    def classify(
        self, text: Sequence[str], batch_size: int | None = None
    ) -> list[dict[str, float]]: ...

    def classify(
        self, text: str | Sequence[str], batch_size: int | None = None
    ) -> dict[str, float] | list[dict[str, float]]:
        """Gives each style's probability for a lead, or a list of such dicts for several."""
        texts = _texts(text)

        def run(rows: list[int]) -> list[dict[str, float]]:
            return [self._named(p) for p in self._functions.classify(_strings(texts, rows)).numpy()]

        probs = _in_batches(run, texts, batch_size)
        return probs[0] if isinstance(text, str) else probs

    def known_style(self, name: str) -> str | None:
        """Gives the model's own spelling of a style, or None if it has no such style."""
        index = self._index.get(name_key(name))
        return None if index is None else self.styles[index]

    def _weights(self, style: Style | Sequence[Style], count: int) -> np.ndarray:
        weights = np.zeros([count, len(self.styles)], np.float32)
        for row, wanted in zip(weights, _each(style, count, "style"), strict=True):
            if isinstance(wanted, Mapping):
                row[:] = self._blend(wanted)
            elif (key := name_key("" if wanted is None else str(wanted))) in self._index:
                row[self._index[key]] = 1
            elif key and key not in self._warned:
                self._warned.add(key)
                logger.warning(
                    "Unknown style %r: using the mixture. The model knows %s.",
                    wanted,
                    ", ".join(self.styles),
                )
        return weights

    def _blend(self, weights: Mapping[str, float]) -> np.ndarray:
        row = np.zeros(len(self.styles))
        for name, weight in weights.items():
            if name_key(name) not in self._index:
                raise ShapedError(
                    f"Cannot blend {name!r}. The model knows {', '.join(self.styles)}."
                )
            if not (math.isfinite(weight) and weight >= 0):
                raise ShapedError(f"The weight of {name!r} must be 0 or more, not {weight}.")
            row[self._index[name_key(name)]] += weight
        if not row.any():
            raise ShapedError("A blend needs at least one style with a weight above 0.")
        return row / row.max()

    def _named(self, probs: np.ndarray) -> dict[str, float]:
        return dict(zip(self.styles, probs.tolist(), strict=True))

    def _result(self, found: Mapping[str, np.ndarray], i: int, weights: np.ndarray) -> Result:
        alternatives = [
            Alternative(headline.decode(), float(score), float(log_prob))
            for headline, score, log_prob, real in zip(
                *(found[name][i] for name in ("headline", "score", "log_prob", "found")),
                strict=True,
            )
            if real
        ]
        return Result(
            **vars(alternatives[0]),
            style_probs=self._named(found["style_probs"][i]),
            style_used=self.styles[weights.argmax()] if np.count_nonzero(weights) == 1 else "",
            truncated=bool(found["truncated"][i]),
            alternatives=alternatives,
        )


def _with_attention(results: list[Result], aligned: Mapping[str, tf.Tensor]) -> list[Result]:
    arrays = {name: value.numpy() for name, value in aligned.items()}
    filled = []
    for i, result in enumerate(results):
        length = arrays["source_length"][i]
        steps = np.count_nonzero(arrays["attention"][i].any(axis=1))
        attention = Attention(
            [token.decode() for token in arrays["source_tokens"][i, :length]],
            [token.decode() for token in arrays["headline_tokens"][i, :steps]],
            arrays["attention"][i, :steps, :length].tolist(),
        )
        filled.append(dataclasses.replace(result, attention=attention))
    return filled


def _texts(text: str | Sequence[str]) -> list[str]:
    texts = [text] if isinstance(text, str) else list(text)
    for number, lead in enumerate(texts, 1):
        if not isinstance(lead, str):
            raise ShapedError(f"Lead {number} must be a string, not {lead!r}.")
    return texts


def _each(value: Any, count: int, name: str) -> list[Any]:
    if value is None or isinstance(value, str | int | Mapping):
        return [value] * count
    if len(value) != count:
        raise ShapedError(
            f"Give one {name}, or one for each of the {count} leads, not {len(value)}."
        )
    return list(value)


def _strings(texts: Sequence[str], rows: list[int]) -> tf.Tensor:
    return tf.constant([texts[row].encode(errors="ignore") for row in rows], tf.string)


def _in_batches(run: Callable[[list[int]], list[T]], texts: list[str], size: int | None) -> list[T]:
    """Runs batches of leads of like length, one to a core, and restores the order."""
    if size is not None and size < 1:
        raise ShapedError(f"batch_size must be at least 1, not {size}.")
    order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
    batches = list(batched(order, size or BATCH_SIZE))
    if len(batches) == 1:
        outputs = [run(batches[0])]
    else:
        with concurrent.futures.ThreadPoolExecutor(runtime.concurrent_batches()) as pool:
            outputs = list(pool.map(run, batches))
    by_row = dict(zip(order, (item for output in outputs for item in output), strict=True))
    return [by_row[row] for row in range(len(texts))]
