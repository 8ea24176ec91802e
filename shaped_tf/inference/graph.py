"""Strings in and strings out, in the graph: the path that prediction and exports share."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any

import tensorflow as tf

from shaped_tf.data import pipeline
from shaped_tf.decoding import ranking
from shaped_tf.decoding.beam_search import penalized
from shaped_tf.decoding.candidates import CandidateSearch, Writer
from shaped_tf.decoding.controls import Controls
from shaped_tf.decoding.ranking import Candidates, Verdicts
from shaped_tf.decoding.rulebook import Rulebook, Texts
from shaped_tf.inference import house_style, mixing
from shaped_tf.inference.encoding import Batch, TextEncoder
from shaped_tf.inference.house_style import RowRules
from shaped_tf.inference.judge import Judge
from shaped_tf.inference.request import (
    PENALTIES,
    REQUEST,
    SCALAR,
    STRINGS,
    TOKENS,
    WEIGHTS,
    Tensors,
    graph_function,
)
from shaped_tf.inference.stepper import Contrast, ModelStepper
from shaped_tf.inference.style_lengths import StyleLengths
from shaped_tf.judging import confidence, signals
from shaped_tf.judging.signals import Signals
from shaped_tf.layers import rounding
from shaped_tf.models.directory import Trained
from shaped_tf.text import casing, keys, lexicon, segments, stems, values
from shaped_tf.text.keys import KeySet
from shaped_tf.text.wording import Wording

_BYTES_PER_TOKEN = 12  # More than any text averages.


class Inference(tf.Module):
    """The graph functions of a model. A loaded export has the same ones.

    `style_weights` is `[batch, styles]` everywhere. A row is scaled to sum to 1, and a row with
    no finite weight above 0 takes the classifier's, less those under `min_style_weight`. The
    styles' length penalties are mixed by the same weights.

    Args:
        trained: The model. If it has no wording, `grounded` does nothing.
        weights: Makes the scope in which the model's weights are read, for exports that store
            them in another form.
        rounded: Whether search multiplies by a pretrained branch's matrices in bfloat16. Scoring
            and classifying never do.
    """

    def __init__(
        self,
        trained: Trained,
        weights: Callable[[], AbstractContextManager[Any]] = nullcontext,
        rounded: bool = False,
    ) -> None:
        super().__init__()
        rulebook = Rulebook(trained.vocabulary, trained.known_words, trained.wording or Wording())
        # Held in closures: if TensorFlow tracked the Keras model, exports would store it twice.
        self._trained, self._rulebook = (lambda: trained), (lambda: rulebook)
        self._weights = weights
        self._rounded = rounded and trained.model.shared.pretrained
        self._encoder = TextEncoder(trained)
        self._judge = Judge(trained, self._encoder, rulebook)

        self.read = graph_function(self._encoder.read, [STRINGS])
        self.read_headline = graph_function(self._encoder.read_headline, [STRINGS])
        self.search = graph_function(self._search, REQUEST)
        self.classify = graph_function(self._classify, [STRINGS])
        self.score = graph_function(self._score, [STRINGS, WEIGHTS, STRINGS, PENALTIES, SCALAR])
        self.check = graph_function(
            self._check, [STRINGS, WEIGHTS, STRINGS, SCALAR, house_style.SPECS]
        )
        self.align = graph_function(self._align, [STRINGS, WEIGHTS, TOKENS, SCALAR])

    def untraced(self) -> SimpleNamespace:
        """Gives the same functions, run eagerly. For one batch that is quicker than tracing."""
        return SimpleNamespace(
            search=self._search, score=self._score, check=self._check, align=self._align
        )

    def signals(
        self, text: tf.Tensor, style_weights: tf.Tensor, headlines: tf.Tensor, rows: tf.Tensor
    ) -> Signals:
        """Gives what `check` goes by, for some headlines with the `rows` of their texts."""
        with self._weights():
            batch = self._encoder.encode(text, style_weights, tf.constant(1.0))
            return self._judge.examine(batch, headlines, rows, tf.fill(tf.shape(text), ""))[0]

    def _search(
        self,
        text: tf.Tensor,
        style_weights: tf.Tensor,
        max_chars: tf.Tensor,
        prefix: tf.Tensor,
        penalties: tf.Tensor,
        settings: Mapping[str, Any],
    ) -> Tensors:
        trained = self._trained()
        config, grounded = trained.model.config, settings["grounded"] & bool(trained.wording)
        settings = {**settings, "grounded": grounded}
        with self._weights(), rounding.to_bfloat16(trained.model.shared, self._rounded):
            batch = self._encoder.encode(text, style_weights, settings["min_style_weight"])
            read = values.first_bytes(
                batch.seen["passage"], _BYTES_PER_TOKEN * config.max_source_length
            )
            asked = RowRules.of(settings["rules"], batch.given, batch.mixture)
            asked = asked.with_request(max_chars, prefix, settings["include"], settings["exclude"])
            controls = Controls.of(read, *asked[1:], settings["max_length"], self._encoder.tokenize)
            texts = self._texts(batch, read, controls)
            penalty = mixing.length_penalty(batch.given, batch.mixture, penalties)
            writer = self._writer(batch, texts, controls, penalty, text, settings)
            has_text = (batch.lengths > 0) & (~grounded | stems.has_content(read))
            search = CandidateSearch(writer, self._rulebook(), texts, controls, settings)
            found = search.run(has_text)

        cases = asked.cases(mixing.cases(batch.given, batch.mixture, config))
        cases = tf.where(grounded & (cases == ""), casing.AS_WRITTEN, cases)
        typed = tf.strings.reduce_join(controls.phrasing.asked, axis=1, separator=" ")
        written = tf.where(grounded, values.paired_quotes(found.written), found.written)
        headlines = casing.restyle(written, read, cases, typed, self._is_ordinary)
        is_cut = (batch.lengths > config.max_source_length) & (not trained.reading.ranking)
        return {
            **_ranked(found, headlines, penalty),
            "style_probs": tf.nn.softmax(batch.encoded.style_logits),
            "truncated": batch.seen["cut"] | is_cut,
            "unfamiliar": batch.seen["unfamiliar"],
            "passage": batch.seen["passage"],
            "unmet": controls.unmet(headlines[:, 0]),
        }

    def _texts(self, batch: Batch, read: tf.Tensor, controls: Controls) -> Texts:
        """Gives the rules the texts, with the bounds and the phrases that they may copy too."""
        typed, bounds = controls.phrasing.typed(), values.bounds(read)
        others = tf.strings.unsorted_segment_join(*bounds, tf.size(read), separator=" ")
        others = tf.strings.strip(others + " " + typed)
        extra = tf.cond(
            tf.reduce_any(others != ""),
            lambda: self._encoder.tokenize(others),
            lambda: batch.encoded.source[:, :0],
        )
        styles = tf.range(tf.shape(batch.mixture)[1])
        return Texts(
            read=read,
            offered=KeySet(self._judge.offered(read, batch.mixture, typed)),
            source=tf.concat([batch.encoded.source, extra], axis=1),
            last_style=tf.reduce_max(tf.where(batch.mixture > 0, styles, 0), axis=1),
        )

    def _writer(
        self,
        batch: Batch,
        texts: Texts,
        controls: Controls,
        penalty: tf.Tensor,
        raw: tf.Tensor,
        settings: Mapping[str, Any],
    ) -> Writer:
        trained, rulebook = self._trained(), self._rulebook()
        model, has_style = trained.model, tf.reduce_any(batch.given > 0, axis=1)
        power = tf.where(
            has_style & (settings["samples"] == 0), settings["style_strength"] - 1, 0.0
        )
        rivals = mixing.rivals(batch.encoded, model.config)
        lengths = StyleLengths.of(trained)

        def stepper(rows: tf.Tensor, limit: tf.Tensor, plan: tf.Tensor) -> ModelStepper:
            mixture = lengths.within(tf.gather(batch.mixture, rows), limit)
            own_power = tf.gather(power, rows)
            own_rivals = tf.where(own_power[:, None] == 0, mixture, tf.gather(rivals, rows))
            contrast = Contrast(own_rivals, own_power, rulebook.table.is_telling)
            return ModelStepper(model, batch.encoded.take(rows), mixture, plan, contrast)

        def judge(
            rows: tf.Tensor, limit: tf.Tensor, ids: tf.Tensor, written: tf.Tensor
        ) -> Verdicts:
            mixture = lengths.within(tf.gather(batch.mixture, rows), limit)
            forced = self._judge.force(batch, ids, rows, controls.phrasing.label, mixture)
            return self._judge.verdicts(batch, texts, forced, written, rows)

        seed = tf.strings.to_hash_bucket_fast(
            segments.single_spaced(segments.valid_utf8(raw)), 2**62
        )
        return Writer(
            stepper=stepper,
            write=lambda ids: segments.single_spaced(self._encoder.tokenizer.detokenize(ids)),
            judge=judge,
            usual_chars=lengths.usual(batch.mixture),
            length_penalty=penalty,
            seeds=tf.stack([seed, tf.zeros_like(seed) + settings["seed"]], axis=1),
        )

    def _classify(self, text: tf.Tensor) -> tf.Tensor:
        no_style = tf.zeros([tf.size(text), len(self._trained().model.config.styles)])
        with self._weights():
            batch = self._encoder.encode(text, no_style, tf.constant(0.0))
        return tf.nn.softmax(batch.encoded.style_logits)

    def _score(
        self,
        text: tf.Tensor,
        style_weights: tf.Tensor,
        headline: tf.Tensor,
        penalties: tf.Tensor,
        min_style_weight: tf.Tensor,
    ) -> Tensors:
        with self._weights():
            batch, rows = self._encoder.encode(text, style_weights, min_style_weight), _rows(text)
            ids = self._encoder.headline_tokens(self._judge.as_learned(batch, headline, rows))
            log_prob = self._judge.force(batch, ids, rows).log_prob
        penalty = mixing.length_penalty(batch.given, batch.mixture, penalties)
        return {"log_prob": log_prob, "score": penalized(log_prob, pipeline.lengths(ids), penalty)}

    def _check(
        self,
        text: tf.Tensor,
        style_weights: tf.Tensor,
        headline: tf.Tensor,
        min_style_weight: tf.Tensor,
        rules: Mapping[str, tf.Tensor],
    ) -> Tensors:
        """Judges one headline for each text, as `search` judges `[batch, 1]` of its own."""
        with self._weights():
            batch = self._encoder.encode(text, style_weights, min_style_weight)
            own = RowRules.of(rules, batch.given, batch.mixture)
            typed = segments.clean(own.prefix + " " + own.include)
            found, unsupported = self._judge.examine(batch, headline, _rows(text), typed)
        is_cut = tf.strings.length(batch.seen["whole"]) > confidence.LONGEST_TEXT
        clean = self._encoder.read_headline(headline)
        return {
            "confidence": self._judge.confidence_and_risk(found)[0][:, None],
            "unsupported": signals.as_lists(unsupported[:, None]),
            "truncated": (is_cut | batch.seen["over_limit"])[:, None],
            "unmet": own.broken_by(clean, batch.seen["passage"])[:, None],
        }

    def _align(
        self, text: tf.Tensor, style_weights: tf.Tensor, ids: tf.Tensor, min_style_weight: tf.Tensor
    ) -> Tensors:
        """Tells where the attention lay for each token of some headlines."""
        ids = ids[:, : tf.reduce_max(pipeline.lengths(ids))]
        with self._weights():
            batch = self._encoder.encode(text, style_weights, min_style_weight)
            attention = self._judge.force(batch, ids, _rows(text)).attention
        return {
            "attention": attention,
            "source_tokens": self._encoder.tokenizer.surfaces(batch.encoded.source),
            "source_length": pipeline.lengths(batch.encoded.source),
            "headline_tokens": self._encoder.tokenizer.surfaces(ids),
        }

    def _is_ordinary(self, words: tf.Tensor) -> tf.Tensor:
        kinds = self._rulebook().spelling.any_text.find(keys.of(words))
        return (kinds == lexicon.ORDINARY) | stems.is_filler(words)


def _ranked(found: Candidates, headlines: tf.Tensor, penalty: tf.Tensor) -> Tensors:
    """Gives the outputs that have a place for each of a row's headlines."""
    place, verdicts = tf.range(tf.shape(headlines)[1]), found.verdicts
    exists = found.grade > ranking.ABSENT
    # Some differed only in their case.
    exists &= ranking.are_repeats(headlines) == ranking.are_repeats(found.written)
    score = penalized(verdicts.log_prob, pipeline.lengths(found.ids), penalty[:, None])
    return {
        "headline": headlines,
        "ids": found.ids,
        "found": exists | (place == 0),
        "score": score,
        "log_prob": verdicts.log_prob,
        "confidence": verdicts.confidence,
        "risk": verdicts.risk,
        "unsupported": signals.as_lists(verdicts.unsupported),
    }


def _rows(text: tf.Tensor) -> tf.Tensor:
    return tf.range(tf.size(text, tf.int64))
