"""Calling the search functions of an `Inference`, live or loaded from an export."""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from shaped_tf.checking.confidence import LONGEST_TEXT
from shaped_tf.common.errors import ShapedError
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.inference import format_1
from shaped_tf.models.card import ModelCard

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
    | {name: tf.TensorSpec([None], dtype) for name, dtype in _CONTROLS.items()},
]
"""The arguments of `search` and `sample`. Stored exports depend on them."""
RANKED = ("headline", "ids", "found", "score", "log_prob", "confidence", "unsupported")
"""Their outputs that have a place for each of a row's headlines."""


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


def generate(
    functions: Any,
    text: tf.Tensor,
    style_weights: tf.Tensor,
    max_chars: tf.Tensor | None,
    prefix: tf.Tensor | None,
    options: DecodeOptions,
    card: ModelCard,
    controls: Mapping[str, tf.Tensor] | None = None,
) -> dict[str, tf.Tensor]:
    """Runs the search that `options` names, on an `Inference` or a loaded export.

    Args:
        max_chars: Each row's limit. None means that of `options`.
        prefix: Each row's first words, if any row may have some.
        controls: Each row's own `include`, `exclude`, `suggestions` and `style_strength`.

    Returns:
        `headline`, `score`, `log_prob`, `confidence` and `found`, each `[batch, headlines]`; `ids`
        and `unsupported`, `[batch, headlines, any]`; `style_probs`; `unmet`, `[batch, any]`; and
        `truncated` and `unfamiliar`, `[batch]`.
    """
    needs_beam = bool(controls or options.include or options.suggestions > 1)
    needs_beam |= options.style_strength != 1
    beam = (options.beam_size > 1 or needs_beam) and not options.sample
    values = {
        **options.to_dict(),
        "count": options.beam_size if beam else options.n_best,
        "top_k": options.top_k if options.sample else 1,
    }
    settings = {name: tf.constant(values[name], dtype) for name, dtype in _SETTINGS.items()}
    values |= {name: as_lines(values[name]) for name in ("include", "exclude")}
    values["style_strength"] = float(options.style_strength)
    settings |= {name: tf.fill(tf.shape(text), values[name]) for name in _CONTROLS}
    settings |= controls or {}
    find = functions.search if beam else functions.sample
    is_plain = not (needs_beam or options.exclude or options.max_chars)
    if beam and is_plain and _is_free(max_chars, prefix):
        find = getattr(functions, "plain_search", find)
    known = find.input_signature[-1]  # An export of an earlier release has fewer.
    if "include" not in known and (needs_beam or options.exclude):
        raise ShapedError(
            "This export is too old for include, exclude, suggestions and style_strength. "
            "Export its model again."
        )
    settings = {name: settings[name] for name in known}
    if max_chars is None:
        max_chars = tf.fill(tf.shape(text), options.max_chars)
    if prefix is None:
        prefix = tf.fill(tf.shape(text), "")
    outputs = find(text, style_weights, max_chars, prefix, penalties(options, card), settings)
    if format_1.is_format_1(functions):
        outputs = {**outputs, **format_1.judge(text, outputs["headline"], outputs["log_prob"])}
        outputs["unfamiliar"] = tf.zeros_like(outputs["truncated"])
    outputs = {"unmet": tf.fill([tf.size(text), 1], ""), **outputs}
    if not controls:
        outputs |= {name: outputs[name][:, : options.headlines] for name in RANKED}
    return _withheld(outputs, options.min_confidence) if options.min_confidence else outputs


def _is_free(max_chars: tf.Tensor | None, prefix: tf.Tensor | None) -> bool:
    """Tells whether it is known by now, even in a graph, that no row has a limit or a prefix."""
    if max_chars is None or prefix is None:
        return max_chars is None and prefix is None
    return tf.executing_eagerly() and not tf.reduce_any((max_chars > 0) | (prefix != ""))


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
    card: ModelCard,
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
    card: ModelCard,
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
