"""The SavedModel's signatures. Every input and output has the batch as its first dimension."""

import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.inference import request
from shaped_tf.inference.graph import Inference
from shaped_tf.models.card import AnyCard, ModelCard
from shaped_tf.records.record import name_key
from shaped_tf.text import segments

Tensors = dict[str, tf.Tensor]
NAMES = (
    *("serving_default", "styled", "constrained", "blend"),
    *("classify", "score", "alternatives", "check"),
)


class Signatures:
    """One method for each signature, whose argument names are the input names."""

    def __init__(self, inference: Inference, card: AnyCard, options: DecodeOptions) -> None:
        self._inference, self._card, self._options = inference, ModelCard.of(card), options
        self._styles = list(self._card.config.styles)

    def functions(self) -> dict[str, Any]:
        """Makes the `tf.function`s, untraced: saving would trace everything a second time."""
        numeric = {
            "max_chars": ([None], tf.int32),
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
        return {**_best(self._generate(text, weights, max_chars, prefix)), "style_used": used}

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
        found = self._generate(text, weights, n_best=self._options.n_best)
        batch, count = tf.size(text), self._options.n_best
        ids = tf.reshape(found["ids"], [batch * count, self._options.max_length])
        repeated = tf.repeat(text, count), tf.repeat(weights, count, 0)
        least = tf.constant(self._options.min_style_weight, tf.float32)
        aligned = self._inference.align(*repeated, ids, least)

        def by_lead(values: tf.Tensor) -> tf.Tensor:
            return tf.reshape(values, tf.concat([[batch, count], tf.shape(values)[1:]], 0))

        return {
            "headlines": found["headline"],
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
            "style_used": used,
        }

    def _lookup(self, style: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives one-hot weights and the style's own name, or zeros and "" if there is none."""
        key = tf.strings.lower(segments.clean(style), encoding="utf-8")
        matches = key[:, None] == [name_key(name) for name in self._styles]
        used = tf.strings.reduce_join(tf.where(matches, self._styles, ""), axis=1)
        return tf.cast(matches, tf.float32), used

    def _generate(
        self,
        text: tf.Tensor,
        weights: tf.Tensor,
        max_chars: tf.Tensor | None = None,
        prefix: tf.Tensor | None = None,
        n_best: int = 1,
    ) -> Tensors:
        if max_chars is None:
            max_chars = tf.fill(tf.shape(text), self._options.max_chars)
        if prefix is None:
            prefix = tf.fill(tf.shape(text), "")
        options = self._options.replace(n_best=n_best)
        return request.generate(
            self._inference, text, weights, max_chars, prefix, options, self._card
        )


def _best(found: Tensors) -> Tensors:
    ranked = ("headline", "score", "log_prob", "confidence", "unsupported")
    best = {name: found[name][:, 0] for name in ranked}
    return best | {name: found[name] for name in ("style_probs", "truncated", "unfamiliar")}
