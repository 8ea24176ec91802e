"""Calling the search functions of an `Inference`, live or loaded from an export."""

from typing import Any

import tensorflow as tf

from shaped_tf.checking.confidence import LONGEST_TEXT
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.inference import format_1
from shaped_tf.models.card import AnyCard, ModelCard

STRINGS = tf.TensorSpec([None], tf.string)
WEIGHTS = tf.TensorSpec([None, None], tf.float32)
PENALTIES = tf.TensorSpec([None], tf.float32)
TOKENS = tf.TensorSpec([None, None], tf.int32)
SCALAR = tf.TensorSpec([], tf.float32)
_SETTINGS = {
    "count": tf.int32,
    "n_best": tf.int32,
    "beam_patience": tf.int32,
    "min_style_weight": tf.float32,
    "min_length": tf.int32,
    "max_length": tf.int32,
    "no_repeat_ngram": tf.int32,
    "whole_words": tf.bool,
    "temperature": tf.float32,
    "top_k": tf.int32,
    "top_p": tf.float32,
    "seed": tf.int64,
    "grounded": tf.bool,
    "caution": tf.float32,
}
REQUEST = [
    STRINGS,
    WEIGHTS,
    tf.TensorSpec([None], tf.int32),
    STRINGS,
    PENALTIES,
    {name: tf.TensorSpec([], dtype) for name, dtype in _SETTINGS.items()},
]
"""The arguments of `search` and `sample`. Stored exports depend on them."""


def penalties(options: DecodeOptions, card: AnyCard) -> tf.Tensor:
    """Gives each style's length penalty: the one asked for, or else the calibrated one, or 1."""
    card = ModelCard.of(card)
    styles, calibrated = card.config.styles, card.length_penalties or {}
    if options.length_penalty is not None:
        calibrated = dict.fromkeys(styles, options.length_penalty)
    return tf.constant([calibrated.get(style, 1.0) for style in styles], tf.float32)


def generate(
    functions: Any,
    text: tf.Tensor,
    style_weights: tf.Tensor,
    max_chars: tf.Tensor,
    prefix: tf.Tensor,
    options: DecodeOptions,
    card: AnyCard,
) -> dict[str, tf.Tensor]:
    """Runs the search that `options` names, on an `Inference` or a loaded export.

    Returns:
        `headline`, `score`, `log_prob`, `confidence` and `found`, each `[batch, n_best]`; `ids` and
        `unsupported`, `[batch, n_best, any]`; `style_probs`; and `truncated` and `unfamiliar`,
        `[batch]`.
    """
    beam = options.beam_size > 1 and not options.sample
    values = {
        **options.to_dict(),
        "count": options.beam_size if beam else options.n_best,
        "top_k": options.top_k if options.sample else 1,
    }
    settings = {name: tf.constant(values[name], dtype) for name, dtype in _SETTINGS.items()}
    if is_format_1 := format_1.is_format_1(functions):
        settings = {k: v for k, v in settings.items() if k not in format_1.SETTINGS_LACKED}
    find = functions.search if beam else functions.sample
    outputs = find(text, style_weights, max_chars, prefix, penalties(options, card), settings)
    if is_format_1:
        outputs = {**outputs, **format_1.judge(text, outputs["headline"], outputs["log_prob"])}
        outputs["unfamiliar"] = tf.zeros_like(outputs["truncated"])
    ranked = ("headline", "ids", "found", "score", "log_prob", "confidence", "unsupported")
    outputs = {**outputs, **{name: outputs[name][:, : options.n_best] for name in ranked}}
    return _withheld(outputs, options.min_confidence) if options.min_confidence else outputs


def _withheld(outputs: dict[str, tf.Tensor], least: float) -> dict[str, tf.Tensor]:
    """Empties the headlines whose confidence is too low. Only the first of a row stays listed."""
    kept = outputs["confidence"] >= least
    is_first = tf.range(tf.shape(kept)[1]) == 0
    return {
        **outputs,
        "headline": tf.where(kept, outputs["headline"], ""),
        "ids": tf.where(kept[..., None], outputs["ids"], 0),
        "found": outputs["found"] & (kept | is_first),
    }


def score(
    functions: Any,
    text: tf.Tensor,
    style_weights: tf.Tensor,
    headline: tf.Tensor,
    options: DecodeOptions,
    card: AnyCard,
) -> dict[str, tf.Tensor]:
    """Gives each headline's `log_prob`, and its `score` as `generate` would."""
    least = tf.constant(options.min_style_weight, tf.float32)
    return functions.score(text, style_weights, headline, penalties(options, card), least)


def check(
    functions: Any,
    text: tf.Tensor,
    style_weights: tf.Tensor,
    headline: tf.Tensor,
    options: DecodeOptions,
    card: AnyCard,
) -> dict[str, tf.Tensor]:
    """Gives each headline's `confidence` and `unsupported`, and its text's `truncated`."""
    if format_1.is_format_1(functions):
        log_prob = score(functions, text, style_weights, headline, options, card)["log_prob"]
        judged = format_1.judge(text, headline[:, None], log_prob[:, None])
        judged = {**judged, "truncated": tf.strings.length(text)[:, None] > LONGEST_TEXT}
    else:
        least = tf.constant(options.min_style_weight, tf.float32)
        judged = functions.check(text, style_weights, headline, least)
    return {name: values[:, 0] for name, values in judged.items()}
