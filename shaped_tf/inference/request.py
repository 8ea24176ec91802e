"""The arguments of the functions of an `Inference`, and calling them, live or from an export."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from shaped_tf.decoding import house_rules
from shaped_tf.decoding.config import MOST_SUGGESTIONS, DecodeOptions
from shaped_tf.inference import house_style
from shaped_tf.models.card import ModelCard

Tensors = dict[str, tf.Tensor]
STRINGS = tf.TensorSpec([None], tf.string)
WEIGHTS = tf.TensorSpec([None, None], tf.float32)
PENALTIES = tf.TensorSpec([None], tf.float32)
TOKENS = tf.TensorSpec([None, None], tf.int32)
SCALAR = tf.TensorSpec([], tf.float32)
_SETTINGS = {
    "beam_size": tf.int32,
    "candidates": tf.int32,
    "samples": tf.int32,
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
"""Those of `DecodeOptions`, and `samples`: how many headlines to draw, or 0 for beam search."""
_CONTROLS = {
    "include": tf.string,
    "exclude": tf.string,
    "suggestions": tf.int32,
    "style_strength": tf.float32,
}
"""The settings that differ from row to row."""
REQUEST = [
    STRINGS,
    WEIGHTS,
    tf.TensorSpec([None], tf.int32),
    STRINGS,
    PENALTIES,
    {name: tf.TensorSpec([], dtype) for name, dtype in _SETTINGS.items()}
    | {name: tf.TensorSpec([None], dtype) for name, dtype in _CONTROLS.items()}
    | {"rules": house_style.SPECS},
]
"""The arguments of `search`. Stored exports depend on them."""
RANKED = (
    *("headline", "draft", "ids", "found"),
    *("score", "log_prob", "confidence", "risk", "unsupported"),
)
"""The outputs that have a place for each of a row's headlines."""


def graph_function(function: Callable[..., Any], signature: list[Any]) -> Any:
    """Makes a `tf.function` that is traced once."""
    # The partial keeps TensorFlow from warning of retracing when several models are loaded.
    return tf.function(functools.partial(function), input_signature=signature, autograph=False)


def shared_part(function: Callable[..., Any], signature: list[Any]) -> Callable[..., Any]:
    """Makes a function that all graphs share one trace of, and that eager callers run eagerly."""
    traced = graph_function(function, signature)
    return lambda *arguments: (function if tf.executing_eagerly() else traced)(*arguments)


def as_lines(phrases: Sequence[str]) -> bytes:
    """Writes a list of phrases as the graph reads it, so that a comma parts nothing."""
    return "".join(f"{phrase}\n" for phrase in phrases).encode(errors="ignore")


def penalties(options: DecodeOptions, card: ModelCard) -> tf.Tensor:
    """Gives each style's length penalty: the one asked for, or else the calibrated one, or 1."""
    styles, calibrated = card.config.styles, card.length_penalties or {}
    calibrated = {**dict.fromkeys(card.config.borrowing, -1.0), **calibrated}  # The mixture's.
    if options.length_penalty is not None:
        calibrated = dict.fromkeys(styles, options.length_penalty)
    return tf.constant([calibrated.get(style, 1.0) for style in styles], tf.float32)


def rules(card: ModelCard) -> Tensors:
    """Gives a model's house rules as `house_style.SPECS` has them."""
    own = [house_rules.of_style(card.rules, style) for style in card.config.styles]
    return {
        "case": tf.constant([each.case for each in own]),
        "max_chars": tf.constant([each.max_chars for each in own]),
        "prefix": tf.constant([each.prefix.encode(errors="ignore") for each in own]),
        "include": tf.constant([as_lines(each.include) for each in own]),
        "exclude": tf.constant([as_lines(each.banned) for each in own]),
    }


def generate(
    functions: Any,
    text: tf.Tensor,
    style_weights: tf.Tensor,
    max_chars: tf.Tensor | None,
    prefix: tf.Tensor | None,
    options: DecodeOptions,
    card: ModelCard,
    controls: Mapping[str, tf.Tensor] | None = None,
) -> Tensors:
    """Runs the search that `options` names.

    Args:
        max_chars: Each row's limit. None means that of `options`.
        prefix: Each row's first words, if any row may have some.
        controls: Each row's own `include`, `exclude`, `suggestions` and `style_strength`.

    Returns:
        Those of `RANKED`, each `[batch, headlines]` or `[batch, headlines, any]`; `style_probs`;
        `unmet`, `[batch, any]`; and `passage`, `truncated` and `unfamiliar`, `[batch]`.
    """
    settings = _settings(options, card, has_controls=bool(controls))
    lists = {name: as_lines(getattr(options, name)) for name in ("include", "exclude")}
    by_row = lists | {
        "suggestions": options.suggestions,
        "style_strength": float(options.style_strength),
    }
    settings |= controls or {name: tf.fill(tf.shape(text), by_row[name]) for name in _CONTROLS}
    if max_chars is None:
        max_chars = tf.fill(tf.shape(text), options.max_chars)
    if prefix is None:
        prefix = tf.fill(tf.shape(text), "")
    arguments = text, style_weights, max_chars, prefix, penalties(options, card), settings
    outputs = functions.search(*arguments)
    if not options.sample:
        outputs |= {"score": _never_rising(outputs["score"])}
    return withheld(outputs, options)


def _settings(options: DecodeOptions, card: ModelCard, has_controls: bool) -> dict[str, Any]:
    needs_beam = has_controls or options.suggestions > 1 or options.style_strength != 1
    needs_beam |= bool(options.include) or any(own.include for own in (card.rules or {}).values())
    values = options.to_dict() | {"samples": 0}
    if options.sample:
        suggests = has_controls or options.suggestions > 1
        values["samples"] = 2 * MOST_SUGGESTIONS if suggests else options.n_best
    elif options.beam_size == 1 and not needs_beam:
        values |= {"samples": 1, "top_k": 1}
    if options.beam_size == 1 or not options.grounded:
        values["candidates"] = 1
    settings = {name: tf.constant(values[name], dtype) for name, dtype in _SETTINGS.items()}
    return settings | {"rules": rules(card)}


def _never_rising(scores: tf.Tensor) -> tf.Tensor:
    """Caps each of `[batch, count]` scores at those before it, since they are listed by merit."""
    place = tf.range(tf.shape(scores)[1])
    return tf.reduce_min(tf.where(place[:, None] >= place, scores[:, None], 0.0), axis=2)


def withheld(outputs: dict[str, Any], options: DecodeOptions) -> Tensors:
    """Moves the headlines that are too doubtful to `draft`. Only a row's first stays listed."""
    if options.min_confidence is None:
        kept = (outputs["risk"] <= 0.5) | (not options.grounded)
    else:
        kept = outputs["confidence"] >= options.min_confidence
    is_first = tf.range(tf.shape(kept)[1]) == 0
    return {
        **outputs,
        "headline": tf.where(kept, outputs["headline"], ""),
        "draft": tf.where(kept, "", outputs["headline"]),
        "ids": tf.where(kept[..., None], outputs["ids"], 0),
        "found": outputs["found"] & (kept | is_first),
    }


def score(
    functions: Any,
    text: tf.Tensor,
    style_weights: tf.Tensor,
    headline: tf.Tensor,
    options: DecodeOptions,
    card: ModelCard,
) -> Tensors:
    """Gives each headline's `log_prob`, and its `score` as `generate` would."""
    least = tf.constant(options.min_style_weight, tf.float32)
    return functions.score(text, style_weights, headline, penalties(options, card), least)


def check(
    functions: Any,
    text: tf.Tensor,
    style_weights: tf.Tensor,
    headline: tf.Tensor,
    options: DecodeOptions,
    card: ModelCard,
) -> Tensors:
    """Gives each headline's `confidence`, `unsupported` and `unmet`, and its text's `truncated`."""
    least = tf.constant(options.min_style_weight, tf.float32)
    judged = functions.check(text, style_weights, headline, least, rules(card))
    return {name: values[:, 0] for name, values in judged.items()}
