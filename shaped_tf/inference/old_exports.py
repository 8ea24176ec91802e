"""Exports of formats 1 and 2, behind the functions that today's `Inference` has."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from shaped_tf.common.errors import ShapedError
from shaped_tf.inference.request import STRINGS, Tensors
from shaped_tf.judging import confidence, signals
from shaped_tf.judging.unsupported import Evidence
from shaped_tf.text import lexicon, values
from shaped_tf.text.values import Units

_RANKED = ("headline", "ids", "found", "score", "log_prob", "confidence", "unsupported")


def is_old(functions: Any) -> bool:
    """Tells whether an export's `inference` is of an earlier format."""
    return hasattr(functions, "sample")


def adapted(functions: Any) -> Any:
    """Gives an export's `inference` as it is, unless it is of an earlier format."""
    return _OldExport(functions) if is_old(functions) else functions


class _OldExport:
    """It searches as it always did. Format 1 cannot judge, so that is done for it here."""

    def __init__(self, functions: Any) -> None:
        self._functions, self._can_judge = functions, hasattr(functions, "check")
        self.classify, self.score, self.align = functions.classify, functions.score, functions.align
        self.read = getattr(functions, "read", lambda text: {"whole": text})
        self.read_headline = getattr(functions, "read_headline", lambda headline: headline)

    def search(self, text: tf.Tensor, *others: Any) -> Tensors:
        *arguments, settings = others
        find = self._functions.sample if settings["samples"] else self._functions.search
        known = find.input_signature[-1]
        _refuse_rules(settings["rules"])
        if "include" not in known and _has_controls(settings):
            raise ShapedError(
                "This export is too old for include, exclude, suggestions and style_strength. "
                "Export its model again."
            )
        count = settings["n_best"] if settings["samples"] else settings["beam_size"]
        settings = {**settings, "count": count}
        outputs = find(text, *arguments, {name: settings[name] for name in known})
        if not self._can_judge:
            outputs |= _judge(text, outputs["headline"], outputs["log_prob"])
        most = tf.maximum(settings["n_best"], tf.reduce_max(settings["suggestions"]))
        outputs |= {name: outputs[name][:, :most] for name in _RANKED}
        absent = {"unmet": tf.fill([tf.size(text), 1], ""), "unfamiliar": text != text}
        return absent | outputs | {"risk": tf.zeros_like(outputs["confidence"])}

    def check(
        self,
        text: tf.Tensor,
        weights: tf.Tensor,
        headline: tf.Tensor,
        least: tf.Tensor,
        rules: Mapping[str, tf.Tensor],
    ) -> Tensors:
        _refuse_rules(rules)
        unmet = {"unmet": tf.fill([tf.size(text), 1, 1], "")}
        if self._can_judge:
            return self._functions.check(text, weights, headline, least) | unmet
        log_prob = self.score(text, weights, headline, tf.ones_like(weights[0]), least)["log_prob"]
        is_cut = tf.strings.length(text)[:, None] > confidence.LONGEST_TEXT
        return _judge(text, headline[:, None], log_prob[:, None]) | unmet | {"truncated": is_cut}


def _has_controls(settings: Mapping[str, tf.Tensor]) -> bool:
    has_phrases = settings["include"] + settings["exclude"] != ""
    return bool(
        tf.reduce_any(
            has_phrases | (settings["suggestions"] > 1) | (settings["style_strength"] != 1)
        )
    )


def _refuse_rules(rules: Mapping[str, tf.Tensor]) -> None:
    has_phrases = rules["prefix"] + rules["include"] + rules["exclude"] != ""
    if tf.reduce_any(has_phrases | (rules["max_chars"] > 0) | (rules["case"] != "learned")):
        raise ShapedError("This export is too old for rules. Export its model again.")


@tf.function(
    input_signature=[
        STRINGS,
        tf.TensorSpec([None, None], tf.string),
        tf.TensorSpec([None, None], tf.float32),
    ],
    autograph=False,
)
def _judge(text: tf.Tensor, headlines: tf.Tensor, log_prob: tf.Tensor) -> Tensors:
    """Judges with no fixed wording, with any capital making a name, and with even surprise."""
    read, shape = values.first_bytes(text, confidence.LONGEST_TEXT), tf.shape(headlines)
    with tf.init_scope():
        any_text = lexicon.of_any_text([])
    nothing = tf.fill(tf.shape(read), "")
    evidence = Evidence(read, lexicon.of_texts(read, Units.split(nothing), nothing), any_text)
    rows = tf.cast(tf.range(tf.size(headlines)) // shape[1], tf.int64)
    found, unsupported = signals.of_words(evidence, tf.reshape(headlines, [-1]), rows)

    count = tf.cast(found["words"], tf.int32) + 1
    target = tf.sequence_mask(count, dtype=tf.int32)
    each = tf.reshape(log_prob, [-1, 1]) / tf.cast(count[:, None], tf.float32)
    found |= signals.of_writer(each * tf.cast(target, tf.float32), target, target == 0)
    found |= signals.of_text(count < 0, count < 0, pretrained=False)
    return {
        "confidence": tf.reshape(confidence.judge(found, False, 0.0)[0], shape),
        "unsupported": signals.as_lists(tf.reshape(unsupported, shape)),
    }
