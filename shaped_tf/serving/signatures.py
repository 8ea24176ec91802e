"""The SavedModel's signatures. Every input and output has the batch as its first dimension."""

import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from shaped_tf.decoding.config import MOST_STRENGTH, MOST_SUGGESTIONS, DecodeOptions
from shaped_tf.inference import request
from shaped_tf.inference.request import Tensors
from shaped_tf.models.card import ModelCard
from shaped_tf.records.record import name_key
from shaped_tf.text import phrases, segments
from shaped_tf.text.values import Units

NAMES = (
    *("serving_default", "styled", "constrained", "blend"),
    *("classify", "score", "alternatives", "check", "suggest"),
)
_WEIGHT = r"= ?(?:[0-9]{1,9}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})"


class Signatures:
    """One method for each signature, whose argument names are the input names.

    Args:
        inference: An `Inference`, live or loaded from an export.
    """

    def __init__(self, inference: Any, card: ModelCard, options: DecodeOptions) -> None:
        self._inference, self._card, self._options = inference, card, options
        self._single = options.replace(n_best=1, suggestions=1)
        self._styles = list(self._card.config.styles)

    def functions(self) -> dict[str, Any]:
        """Makes the `tf.function`s, untraced: saving would trace everything a second time."""
        numeric = {
            "max_chars": ([None], tf.int32),
            "suggestions": ([None], tf.int32),
            "style_strength": ([None], tf.float32),
            "style_weights": ([None, len(self._styles)], tf.float32),
        }

        def function(method: Callable[..., Tensors]) -> Any:
            specs = [
                tf.TensorSpec(*numeric.get(name, ([None], tf.string)), name)
                for name in inspect.signature(method).parameters
            ]
            return tf.function(method, specs, autograph=False)

        return {name: function(getattr(self, name)) for name in NAMES}

    def serving_default(self, text: tf.Tensor) -> Tensors:
        """Writes with the classifier's mixture."""
        return _best(self._generate(text, tf.zeros([tf.size(text), len(self._styles)])))

    def styled(self, text: tf.Tensor, style: tf.Tensor) -> Tensors:
        """Writes in a style. An empty or unknown one gets the mixture."""
        weights, used = self._lookup(style)
        return {**_best(self._generate(text, weights)), "style_used": used}

    def constrained(
        self, text: tf.Tensor, style: tf.Tensor, max_chars: tf.Tensor, prefix: tf.Tensor
    ) -> Tensors:
        """Writes from `prefix`, within `max_chars` if that is above 0."""
        weights, used = self._lookup(style)
        return {**_best(self._generate(text, weights, None, max_chars, prefix)), "style_used": used}

    def blend(self, text: tf.Tensor, style_weights: tf.Tensor) -> Tensors:
        """Writes with the given weights, in the order of `style_names`."""
        return _best(self._generate(text, style_weights))

    def classify(self, text: tf.Tensor) -> Tensors:
        """Gives `p(style | text)`."""
        names = tf.tile([self._styles], [tf.size(text), 1])
        return {"style_probs": self._inference.classify(text), "style_names": names}

    def score(self, text: tf.Tensor, headline: tf.Tensor, style: tf.Tensor) -> Tensors:
        """Gives a headline's log-probability, and its score as search would."""
        weights, _ = self._lookup(style)
        return request.score(self._inference, text, weights, headline, self._options, self._card)

    def check(self, text: tf.Tensor, headline: tf.Tensor, style: tf.Tensor) -> Tensors:
        """Judges anyone's headline."""
        weights, _ = self._lookup(style)
        return request.check(self._inference, text, weights, headline, self._options, self._card)

    def alternatives(self, text: tf.Tensor, style: tf.Tensor) -> Tensors:
        """Gives the n best headlines, each with its tokens and their attention over the source."""
        weights, used = self._lookup(style)
        found = self._generate(text, weights, self._options)
        for values in (found[name] for name in request.RANKED):
            values.set_shape([None, self._options.headlines, *values.shape[2:]])
        return {**self._traced(text, weights, found), "style_used": used}

    def suggest(
        self,
        text: tf.Tensor,
        style: tf.Tensor,
        max_chars: tf.Tensor,
        prefix: tf.Tensor,
        include: tf.Tensor,
        exclude: tf.Tensor,
        suggestions: tf.Tensor,
        style_strength: tf.Tensor,
    ) -> Tensors:
        """Writes with all of an editor's controls.

        An empty string, a count of 0 and a strength below 0 each leave the export's own setting.
        """
        weights, used = self._lookup(style)
        stored = self._options
        controls = {
            "include": tf.where(include == "", request.as_lines(stored.include), include),
            "exclude": request.as_lines(stored.exclude) + phrases.lines(exclude),
            "suggestions": tf.where(
                suggestions > 0, tf.minimum(suggestions, MOST_SUGGESTIONS), stored.suggestions
            ),
            "style_strength": tf.where(
                style_strength >= 0,
                tf.minimum(style_strength, MOST_STRENGTH),
                float(stored.style_strength),
            ),
        }
        limit = tf.where(max_chars > 0, max_chars, stored.max_chars)
        found = request.generate(
            self._inference, text, weights, limit, prefix, self._single, self._card, controls
        )
        traced = self._traced(text, weights, found)
        return {**traced, "headline": found["headline"][:, 0], "style_used": used}

    def _traced(self, text: tf.Tensor, weights: tf.Tensor, found: Tensors) -> Tensors:
        """Gives all of each row's headlines, with their attention."""
        batch, count = tf.size(text), found["headline"].shape[1] or tf.shape(found["headline"])[1]
        ids = tf.reshape(found["ids"], [batch * count, self._options.max_length])
        repeated = tf.repeat(text, count), tf.repeat(weights, count, 0)
        least = tf.constant(self._options.min_style_weight, tf.float32)
        aligned = self._inference.align(*repeated, ids, least)

        def by_lead(values: tf.Tensor) -> tf.Tensor:
            return tf.reshape(values, tf.concat([[batch, count], tf.shape(values)[1:]], 0))

        return {
            "headlines": found["headline"],
            "drafts": found["headline"] + found["draft"],
            "scores": found["score"],
            "found": found["found"],
            "confidence": found["confidence"],
            "unsupported": found["unsupported"],
            "truncated": found["truncated"],
            "unfamiliar": found["unfamiliar"],
            "passage": found["passage"],
            "headline_tokens": by_lead(aligned["headline_tokens"]),
            "source_tokens": aligned["source_tokens"][::count],
            "attention": by_lead(aligned["attention"]),
            "style_probs": found["style_probs"],
            "unmet": found["unmet"],
        }

    def _lookup(self, style: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives the weights of a style or a blend, or zeros, and a style's own name or ""."""
        key = tf.strings.lower(segments.clean(style), encoding="utf-8")
        keys = [name_key(name) for name in self._styles]
        matches = key[:, None] == keys
        used = tf.strings.reduce_join(tf.where(matches, self._styles, ""), axis=1)
        return tf.where(used[:, None] == "", _blend(key, keys), tf.cast(matches, tf.float32)), used

    def _generate(
        self,
        text: tf.Tensor,
        weights: tf.Tensor,
        options: DecodeOptions | None = None,
        max_chars: tf.Tensor | None = None,
        prefix: tf.Tensor | None = None,
    ) -> Tensors:
        options = options or self._single
        return request.generate(
            self._inference, text, weights, max_chars, prefix, options, self._card
        )


def _blend(written: tf.Tensor, keys: list[str]) -> tf.Tensor:
    """Reads `[batch]` blends such as "wire=0.7,tabloid=0.3". Any other part counts for nothing."""
    marked = tf.strings.regex_replace(written + ",", f"({_WEIGHT}) ?,", "\\1\n")
    parts = Units.split(marked, "\n").matching(f".*{_WEIGHT}")
    names = tf.strings.strip(parts.replaced(f"{_WEIGHT}$", "").strings)
    weights = tf.strings.to_number(parts.replaced(".*= ?", "").strings)
    by_style = tf.where(names[:, None] == keys, weights[:, None], 0.0)
    return tf.math.unsorted_segment_sum(by_style, parts.rows, tf.size(written))


def _best(found: Tensors) -> Tensors:
    ranked = ("headline", "draft", "score", "log_prob", "confidence", "unsupported")
    best = {name: found[name][:, 0] for name in ranked}
    return best | {
        name: found[name] for name in ("style_probs", "truncated", "unfamiliar", "unmet")
    }
