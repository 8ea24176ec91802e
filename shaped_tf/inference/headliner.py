"""A loaded model, as Python programs use it."""

import dataclasses
import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any, Unpack, overload

import numpy as np
import tensorflow as tf

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.decoding import house_rules
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.inference import batching, request, reranking
from shaped_tf.inference.batching import as_texts, in_batches, one_each, strings
from shaped_tf.inference.result import Alternative, Attention, Result, Verdict
from shaped_tf.keywords import GenerateKeywords
from shaped_tf.models.card import ModelCard
from shaped_tf.records.record import name_key, style_name

Style = str | Mapping[str, float] | None
"""A style's name, weights for a blend of styles, or None for the classifier's mixture."""

UNJUDGED: GenerateKeywords = {"candidates": 1, "min_confidence": 0}
"""The options that show what the writer does by itself, with no help from the judge."""

BATCH_SIZE = batching.BATCH_SIZE
_GRU_BATCH, _PRETRAINED_BATCH = (576, 64), (96, 24)
"""The most hypotheses and the most leads in a batch. A pretrained model's take far more memory."""
logger = logging.getLogger(__name__)


class Headliner:
    """Writes, scores and classifies, with a model directory's graph or an export's.

    Attributes:
        styles: The names of the styles that the model knows.
        options: The model's own decoding defaults.
        model_card: What is known of the model: configuration, data and validation scores.
        card: The same as it is stored, in dicts.
    """

    def __init__(
        self,
        functions: Any,
        card: ModelCard,
        stored_card: dict[str, Any] | None = None,
        owner: object = None,
        untraced: Any = None,
    ) -> None:
        self._functions = functions
        self._untraced = untraced  # `Inference.untraced`, if the model is loaded for one job.
        self._owner = owner  # A loaded export's variables live only as long as its root.
        self.model_card = card
        self.card = stored_card or card.to_dict()
        self.styles = self.model_card.config.styles
        self.options = self.model_card.decoding
        self._index = {name_key(style): i for i, style in enumerate(self.styles)}
        for key, index in list(self._index.items()):  # Style 7 is also 7.0.
            for alias in (style_name(key), *[f"{key}.0"] * key.isdecimal()):
                self._index.setdefault(alias, index)
        self._warned: set[str] = set()
        self._warned_of_language = False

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
                or one each; `attention`, true to fill that field; `verifier`, the name of an
                entailment model that reranks the beam; and `batch_size`.
        """
        text = "" if batching.is_missing(text) else text
        texts = as_texts(text)
        prefixes = one_each(options.pop("prefix", None), len(texts), "prefix")
        with_attention = options.pop("attention", False)
        batch_size = options.pop("batch_size", None)
        verifier = options.pop("verifier", None)
        asked = self.options.for_request(**options)
        settings = reranking.whole_beam(asked) if verifier else asked
        weights = self._weights(style, len(texts))
        reranker = reranking.Reranker(verifier, asked) if verifier else None
        most = self._batch_size(settings) if batch_size is None else batch_size
        functions = self._functions_for(len(texts), most)

        def run(rows: list[int]) -> list[Result]:
            batch = strings(texts, rows), tf.constant(weights[rows])
            budget = tf.fill([len(rows)], settings.max_chars)
            outputs = request.generate(
                functions, *batch, budget, strings(prefixes, rows), settings, self.model_card
            )
            found = {name: value.numpy() for name, value in outputs.items()}
            if reranker:
                found = reranker.rerank(self.clean([texts[row] for row in rows]), found)
            results = [self._result(found, i, weights[row]) for i, row in enumerate(rows)]
            if with_attention:
                least = tf.constant(settings.min_style_weight, tf.float32)
                aligned = functions.align(*batch, found["ids"][:, 0], least)
                results = _with_attention(results, aligned)
            return results

        if batch_size is None and functions is self._functions:
            most = batching.spread_size(len(texts), most)
        results = in_batches(run, texts, most)
        self._warn_of_language(texts, results)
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
        texts = as_texts(text)
        headlines = one_each(headline, len(texts), "headline")
        weights = self._weights(style, len(texts))
        functions = self._functions_for(len(texts), batch_size or BATCH_SIZE)

        def run(rows: list[int]) -> list[float]:
            arguments = strings(texts, rows), tf.constant(weights[rows]), strings(headlines, rows)
            scored = request.score(functions, *arguments, settings, self.model_card)
            return scored["log_prob"].numpy().tolist()

        scores = in_batches(run, texts, batch_size)
        return scores[0] if isinstance(text, str) else scores

    @overload
    def check(  # type: ignore[overload-overlap]
        self,
        text: str,
        headline: str,
        style: Style = None,
        *,
        verifier: str | None = None,
        batch_size: int | None = None,
    ) -> Verdict: ...

    @overload
    def check(
        self,
        text: Sequence[str],
        headline: str | Sequence[str],
        style: Style | Sequence[Style] = None,
        *,
        verifier: str | None = None,
        batch_size: int | None = None,
    ) -> list[Verdict]: ...

    def check(
        self,
        text: str | Sequence[str],
        headline: str | Sequence[str],
        style: Style | Sequence[Style] = None,
        *,
        verifier: str | None = None,
        batch_size: int | None = None,
    ) -> Verdict | list[Verdict]:
        """Judges anyone's headline for a text, or one for each of several.

        Args:
            verifier: The name of an entailment model that revises the confidence.
        """
        texts = as_texts(text)
        headlines = one_each(headline, len(texts), "headline")
        weights = self._weights(style, len(texts))
        functions = self._functions_for(len(texts), batch_size or BATCH_SIZE)

        def run(rows: list[int]) -> list[Verdict]:
            arguments = strings(texts, rows), tf.constant(weights[rows]), strings(headlines, rows)
            judged = request.check(functions, *arguments, self.options, self.model_card)
            columns = (judged[field.name].numpy() for field in dataclasses.fields(Verdict))
            return [
                Verdict(float(confidence), _listed(unsupported), bool(truncated), _listed(unmet))
                for confidence, unsupported, truncated, unmet in zip(*columns, strict=True)
            ]

        verdicts = in_batches(run, texts, batch_size)
        if verifier:
            verdicts = reranking.revised(
                verifier, self.clean(texts), self.clean(headlines, headlines=True), verdicts
            )
        return verdicts[0] if isinstance(text, str) else verdicts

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
        texts = as_texts(text)

        def run(rows: list[int]) -> list[dict[str, float]]:
            return [self._named(p) for p in self._functions.classify(strings(texts, rows)).numpy()]

        probs = in_batches(run, texts, batch_size)
        return probs[0] if isinstance(text, str) else probs

    def clean(self, texts: Sequence[str], *, headlines: bool = False) -> list[str]:
        """Gives whole texts, or else headlines, without the markup that the model takes out."""
        texts = as_texts(texts)

        def run(rows: list[int]) -> list[str]:
            raw, graph = strings(texts, rows), self._functions
            cleaned = graph.read_headline(raw) if headlines else graph.read(raw)["whole"]
            return [text.decode() for text in cleaned.numpy()]

        return in_batches(run, texts, None)

    def with_rules(self, path: storage.PathLike) -> "Headliner":
        """Gives the same model with the house rules of a file, in place of any that it stores."""
        card = dataclasses.replace(self.model_card, rules=house_rules.read(path, self.styles))
        stored = self.card | {"rules": card.to_dict().get("rules")}
        return Headliner(self._functions, card, stored, self._owner, self._untraced)

    def known_style(self, name: str) -> str | None:
        """Gives the model's own spelling of a style, or None if it has no such style."""
        index = self._index.get(name_key(name))
        return None if index is None else self.styles[index]

    def _functions_for(self, count: int, batch_size: int) -> Any:
        """Keeps to any untraced functions until a call has more than one batch."""
        if count > batch_size:
            self._untraced = None
        return self._untraced or self._functions

    def _batch_size(self, options: DecodeOptions) -> int:
        """Gives as many leads as have the hypotheses that the kind of model runs best with."""
        is_pretrained = self.model_card.config.backbone
        hypotheses, most = _PRETRAINED_BATCH if is_pretrained else _GRU_BATCH
        each = options.n_best if options.sample else options.beam_size
        if options.grounded and options.candidates > 1 and not options.sample:
            each = each * options.candidates * 3 // 4
        return int(np.clip(hypotheses / each, 1, most))

    def _warn_of_language(self, texts: list[str], results: list[Result]) -> None:
        foreign = [text for text, result in zip(texts, results, strict=True) if result.unfamiliar]
        if foreign and not self._warned_of_language:
            self._warned_of_language = True
            logger.warning(
                "%r is not in the script or language that the model was trained on, so do not "
                "trust its headline. `unfamiliar` marks each such result.",
                foreign[0][:60],
            )

    def _weights(self, style: Style | Sequence[Style], count: int) -> np.ndarray:
        weights = np.zeros([count, len(self.styles)], np.float32)
        for row, wanted in zip(weights, one_each(style, count, "style"), strict=True):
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
            Alternative(
                headline=found["headline"][i, rank].decode(),
                score=float(found["score"][i, rank]),
                log_prob=float(found["log_prob"][i, rank]),
                confidence=float(found["confidence"][i, rank]),
                unsupported=_listed(found["unsupported"][i, rank]),
            )
            for rank in np.flatnonzero(found["found"][i])
        ]
        return Result(
            **vars(alternatives[0]),
            style_probs=self._named(found["style_probs"][i]),
            style_used=self.styles[weights.argmax()] if np.count_nonzero(weights) == 1 else "",
            truncated=bool(found["truncated"][i]),
            alternatives=alternatives,
            unfamiliar=bool(found["unfamiliar"][i]),
            unmet=_listed(found["unmet"][i]),
            draft=found["draft"][i, 0].decode(),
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


def _listed(padded: np.ndarray) -> list[str]:
    return [string.decode() for string in padded if string]
