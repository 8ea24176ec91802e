"""Strings in and strings out, in the graph: the path that prediction and exports share."""

import functools
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import tensorflow as tf

from shaped_tf.checking import confidence
from shaped_tf.data import pipeline
from shaped_tf.decoding import grounding, lexicon, search
from shaped_tf.decoding.beam_search import Beam, beam_search
from shaped_tf.decoding.lexicon import FixedWording, WordSet
from shaped_tf.decoding.sampling import Sampler, sample
from shaped_tf.decoding.speller import Speller
from shaped_tf.decoding.tables import Tables
from shaped_tf.inference.request import PENALTIES, REQUEST, SCALAR, STRINGS, TOKENS, WEIGHTS
from shaped_tf.inference.stepper import ModelStepper
from shaped_tf.models.prediction import Routes
from shaped_tf.models.shaped import Encoded, Shaped
from shaped_tf.reading.reader import MAX_BYTES, Reader, Reading
from shaped_tf.text import bounds, segments, stems, tokens, values
from shaped_tf.text.spelling import KnownWords
from shaped_tf.text.tokenizer import Tokenizer
from shaped_tf.text.vocabulary import Vocabulary
from shaped_tf.text.wording import Wording

Tensors = dict[str, tf.Tensor]

_KEYS = tf.TensorSpec([1, None], tf.int64)
_STRING_ROWS = tf.TensorSpec([None, None], tf.string)
_MAX_BYTES = 2**18  # Enough for the longest source that a model may read.
_BYTES_PER_TOKEN = 12  # More than any text averages.


class Inference(tf.Module):
    """The graph functions of a model. A loaded export has the same ones.

    `style_weights` is `[batch, styles]` everywhere. A row is scaled to sum to 1, and a row with
    no finite weight above 0 takes the classifier's, less those under `min_style_weight`. The
    styles' length penalties are mixed by the same weights.

    Args:
        weights: Makes the scope in which the model's weights are read, for exports that store
            them in another form.
        wording: What the model may add to a text's words. Without it, `grounded` does nothing.
        reading: What is done to a raw text first. Without it, texts are only made clean.
    """

    def __init__(
        self,
        model: Shaped,
        vocabulary: Vocabulary,
        known_words: KnownWords,
        weights: Callable[[], AbstractContextManager[Any]] = nullcontext,
        wording: Wording | None = None,
        reading: Reading | None = None,
    ) -> None:
        super().__init__()
        # Held in a closure: if TensorFlow tracked the Keras model, exports would store it twice.
        self._model = lambda: model
        self._weights = weights
        # Scoring pads every row to the longest headline, so one huge row must not set that.
        self._max_scored = 4 * model.config.max_target_length
        self._tokenizer = Tokenizer(vocabulary)
        self._tables = [
            tf.constant(getattr(vocabulary, name).reshape(vocabulary.size, tokens.FORMS))
            for name in search.TokenTables._fields
        ]
        self._starts_segment = tf.constant(vocabulary.starts_segment)
        self._unspaced = tf.constant(vocabulary.unspaced)
        self._known_words = tf.constant(known_words.keys)
        self._known_since = tf.constant(known_words.since)
        self._grounds = wording is not None
        tables = Tables.of(vocabulary, wording or Wording())
        self._grounding_tables = lambda: tables
        self._fixed = FixedWording(wording or Wording(), model.config.styles)
        swaps = lexicon.Swaps(wording.swaps if wording else ())
        self._swaps = lambda: swaps
        self._ranks = bool(reading and reading.ranking)
        reader = Reader(reading or Reading())
        self.read = _graph(reader.read, [STRINGS])
        self.read_headline = _graph(reader.headline, [STRINGS])
        self._tokenize = _graph(self._clean_tokens, [STRINGS])
        self._offered = _graph(self._offered_words, [STRINGS, WEIGHTS])
        self._judge = _graph(self._judge_headlines, [STRINGS, _KEYS, _STRING_ROWS, WEIGHTS])
        self.search = _graph(self._search, REQUEST)
        self.sample = _graph(self._sample, REQUEST)
        self.classify = _graph(self._classify, [STRINGS])
        self.score = _graph(self._score, [STRINGS, WEIGHTS, STRINGS, PENALTIES, SCALAR])
        self.check = _graph(self._check, [STRINGS, WEIGHTS, STRINGS, SCALAR])
        self.align = _graph(self._align, [STRINGS, WEIGHTS, TOKENS, SCALAR])

    def _clean_tokens(self, text: tf.Tensor) -> tf.Tensor:
        limit = max(self._model().config.max_source_length + 1, self._max_scored)
        ids = self._tokenizer.tokenize(segments.clean(tf.strings.substr(text, 0, _MAX_BYTES)))
        dense = ids.to_tensor(shape=tf.minimum(ids.bounding_shape(), [2**31, limit]))
        return tf.ensure_shape(dense, [None, None])

    def _encode(self, text: tf.Tensor, given: tf.Tensor | None = None) -> tuple[Encoded, tf.Tensor]:
        """Encodes passages, and counts their tokens before truncation."""
        ids = self._tokenize(text)
        source = pipeline.pack_source(ids, self._model().config.max_source_length)
        return self._model().encode(source, given), pipeline.lengths(ids)

    def _offered_words(self, read: tf.Tensor, mixture: tf.Tensor) -> tf.Tensor:
        return lexicon.of_texts(read, self._fixed.of_rows(mixture), self._swaps()).keys

    def _judge_headlines(
        self, read: tf.Tensor, offered: tf.Tensor, headlines: tf.Tensor, log_prob: tf.Tensor
    ) -> Tensors:
        evidence = confidence.Evidence(read, WordSet(offered), self._grounding_tables().ordinary)
        return confidence.judge(evidence, headlines, log_prob, self._model().shared.pretrained)

    def _classify(self, text: tf.Tensor) -> tf.Tensor:
        with self._weights():
            return tf.nn.softmax(self._encode(self.read(text)["passage"])[0].style_logits)

    def _search(self, *request: Any) -> Tensors:
        beam = Beam(*(request[-1][name] for name in ("count", "n_best", "beam_patience")))

        def find(stepper: search.Stepper, rules: search.Constraints) -> search.Hypotheses:
            return beam_search(stepper, rules, beam).first(beam.n_best).by_score()

        return self._generate(find, *request)

    def _sample(self, *request: Any) -> Tensors:
        text, settings = request[0], request[-1]
        keys = tf.strings.to_hash_bucket_fast(
            segments.single_spaced(segments.valid_utf8(text)), 2**62
        )
        seeds = tf.stack([keys, tf.zeros_like(keys) + settings["seed"]], axis=1)
        sampler = Sampler(settings["temperature"], settings["top_k"], settings["top_p"], seeds)
        draw = functools.partial(sample, sampler=sampler, count=settings["count"])
        return self._generate(draw, *request)

    def _generate(
        self,
        find: Callable[..., search.Hypotheses],
        text: tf.Tensor,
        style_weights: tf.Tensor,
        max_chars: tf.Tensor,
        prefix: tf.Tensor,
        penalties: tf.Tensor,
        settings: Mapping[str, tf.Tensor],
    ) -> Tensors:
        model, seen = self._model(), self.read(text)
        passage = seen["passage"]
        with self._weights():
            encoded, lengths = self._encode(passage, given := _normalized(style_weights))
            mixture = _mixture(given, encoded, settings["min_style_weight"])
            last = tf.reduce_max(tf.where(mixture > 0, tf.range(tf.shape(mixture)[1]), 0), axis=1)
            words = last, self._known_words, self._known_since, self._starts_segment, self._unspaced
            speller = Speller.of(encoded.source // tokens.FORMS, *words, settings["whole_words"])
            grounded = settings["grounded"] & self._grounds
            read = values.first_bytes(passage, _BYTES_PER_TOKEN * model.config.max_source_length)
            offered = self._offered(read, mixture)
            rules = search.Constraints(
                search.TokenTables(*self._tables),
                speller,
                settings["min_length"],
                settings["max_length"],
                settings["no_repeat_ngram"],
                tf.linalg.matvec(mixture, penalties),
                max_chars,
                tf.cond(
                    tf.reduce_any(prefix != ""),
                    lambda: self._tokenize(_whole_words_within(prefix, max_chars)),
                    lambda: tf.zeros([tf.size(prefix), 0], tf.int32),
                ),
                grounding.Grounding.of(
                    self._grounding_tables(),
                    WordSet(offered),
                    encoded.source,
                    grounded,
                    settings["caution"],
                ),
            )
            found = find(ModelStepper(model, encoded, mixture), rules)
        blank = (lengths == 0) | (grounded & ~stems.has_content(read))
        blank = blank[:, None]
        first = tf.range(tf.shape(found.score)[1]) == 0
        ids = tf.where(blank[..., None], tokens.PAD, found.ids)
        headlines = segments.single_spaced(self._tokenizer.detokenize(ids))
        headlines = tf.where(grounded, bounds.corrected(headlines, read), headlines)
        is_long = lengths > model.config.max_source_length
        return {
            **self._judge(read, offered, headlines, found.log_prob),
            "headline": headlines,
            "ids": ids,
            "found": first | (~blank & (found.score > search.IMPOSSIBLE / 2)),
            "score": tf.where(blank, 0.0, found.score),
            "log_prob": tf.where(blank, 0.0, found.log_prob),
            "style_probs": tf.nn.softmax(encoded.style_logits),
            "truncated": seen["cut"] | (is_long & (not self._ranks)),
            "unfamiliar": seen["unfamiliar"],
            "passage": passage,
        }

    def _score(
        self,
        text: tf.Tensor,
        style_weights: tf.Tensor,
        headline: tf.Tensor,
        penalties: tf.Tensor,
        min_style_weight: tf.Tensor,
    ) -> Tensors:
        ids = self._tokenize(self.read_headline(headline))[:, : self._max_scored]
        aligned = self.align(text, style_weights, ids, min_style_weight)
        log_prob, penalty = aligned["log_prob"], tf.linalg.matvec(aligned["mixture"], penalties)
        score = search.penalized(log_prob, pipeline.lengths(ids), penalty)
        return {"log_prob": log_prob, "score": score}

    def _check(
        self,
        text: tf.Tensor,
        style_weights: tf.Tensor,
        headline: tf.Tensor,
        min_style_weight: tf.Tensor,
    ) -> Tensors:
        """Judges one headline for each text, as `search` judges `[batch, 1]` of its own."""
        headline, whole = self.read_headline(headline), self.read(text)["whole"]
        ids = self._tokenize(headline)[:, : self._max_scored]
        aligned = self.align(text, style_weights, ids, min_style_weight)
        read = values.first_bytes(whole, confidence.LONGEST_TEXT)
        offered = self._offered(read, aligned["mixture"])
        judged = self._judge(read, offered, headline[:, None], aligned["log_prob"][:, None])
        is_cut = tf.strings.length(whole) > confidence.LONGEST_TEXT
        is_cut |= tf.strings.length(text) > MAX_BYTES
        return {**judged, "truncated": is_cut[:, None]}

    def _align(
        self, text: tf.Tensor, style_weights: tf.Tensor, ids: tf.Tensor, min_style_weight: tf.Tensor
    ) -> Tensors:
        """Scores headlines given as tokens, and tells where each token's attention lay."""
        ids = ids[:, : tf.reduce_max(pipeline.lengths(ids))]
        with self._weights():
            encoded, _ = self._encode(
                self.read(text)["passage"], given := _normalized(style_weights)
            )
            mixture = _mixture(given, encoded, min_style_weight)
            target = pipeline.pack_target(ids, tf.shape(ids)[1])
            forced = self._model().force(encoded, Routes.weighted(mixture), target)
        return {
            "log_prob": tf.reduce_sum(forced["token_log_probs"], axis=1),
            "mixture": mixture,
            "attention": tf.where(ids[..., None] == tokens.PAD, 0.0, forced["attention"][:, :-1]),
            "source_tokens": self._tokenizer.surfaces(encoded.source),
            "source_length": pipeline.lengths(encoded.source),
            "headline_tokens": self._tokenizer.surfaces(ids),
        }


def _graph(function: Callable[..., Any], signature: list[Any]) -> Any:
    # The partial keeps TensorFlow from warning of retracing when several models are loaded.
    return tf.function(functools.partial(function), input_signature=signature, autograph=False)


def _mixture(given: tf.Tensor, encoded: Encoded, least: tf.Tensor) -> tf.Tensor:
    inferred = tf.nn.softmax(encoded.style_logits)
    least = tf.minimum(least, tf.reduce_max(inferred, axis=1, keepdims=True))
    inferred = tf.where(inferred < least, 0.0, inferred)
    inferred /= tf.reduce_sum(inferred, axis=1, keepdims=True)
    return tf.where(tf.reduce_sum(given, axis=1, keepdims=True) > 0, given, inferred)


def _normalized(weights: tf.Tensor) -> tf.Tensor:
    """Scales rows to sum to 1, or makes them 0 if they have no usable weight."""
    weights = tf.where(tf.math.is_finite(weights) & (weights > 0), weights, 0.0)
    weights = tf.math.divide_no_nan(weights, tf.reduce_max(weights, axis=1, keepdims=True))
    return tf.math.divide_no_nan(weights, tf.reduce_sum(weights, axis=1, keepdims=True))


def _whole_words_within(text: tf.Tensor, max_chars: tf.Tensor) -> tf.Tensor:
    text = segments.clean(tf.strings.substr(text, 0, _MAX_BYTES))
    over = (max_chars > 0) & (tf.strings.length(text, "UTF8_CHAR") > max_chars)
    room = tf.where(over, max_chars + 1, 0)
    head = tf.strings.substr(text, tf.zeros_like(room), room, "UTF8_CHAR")
    return tf.where(over, tf.strings.regex_replace(head, " ?[^ ]*$", ""), text)
