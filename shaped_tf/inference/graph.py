"""Strings in and strings out, in the graph: the path that prediction and exports share."""

import functools
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import tensorflow as tf

from shaped_tf.checking import confidence
from shaped_tf.data import pipeline
from shaped_tf.decoding import grounding, lexicon, search
from shaped_tf.decoding.banned import Banned
from shaped_tf.decoding.earlier import Earlier
from shaped_tf.decoding.lexicon import FixedWording, WordSet
from shaped_tf.decoding.passes import Order
from shaped_tf.decoding.speller import Speller
from shaped_tf.decoding.tables import Tables
from shaped_tf.decoding.wishes import Wishes
from shaped_tf.inference import finding, mixing
from shaped_tf.inference.choosing import Chooser
from shaped_tf.inference.phrasing import Phrasing
from shaped_tf.inference.request import PENALTIES, REQUEST, SCALAR, STRINGS, TOKENS, WEIGHTS
from shaped_tf.inference.stepper import ModelStepper
from shaped_tf.layers import rounding
from shaped_tf.models.prediction import Routes
from shaped_tf.models.shaped import Encoded, Shaped
from shaped_tf.reading.reader import Reader, Reading
from shaped_tf.reading.titles import SentenceCaser
from shaped_tf.text import bounds, casing, segments, stems, tokens, values
from shaped_tf.text.spelling import KnownWords
from shaped_tf.text.tokenizer import Tokenizer
from shaped_tf.text.values import Units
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
        rounded: Whether search multiplies by a pretrained branch's matrices in bfloat16. Scoring
            and classifying never do.
    """

    def __init__(
        self,
        model: Shaped,
        vocabulary: Vocabulary,
        known_words: KnownWords,
        weights: Callable[[], AbstractContextManager[Any]] = nullcontext,
        wording: Wording | None = None,
        reading: Reading | None = None,
        rounded: bool = False,
    ) -> None:
        super().__init__()
        # Held in a closure: if TensorFlow tracked the Keras model, exports would store it twice.
        self._model = lambda: model
        self._weights = weights
        self._rounded = rounded and model.shared.pretrained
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
        self._initials = lexicon.Initials(wording or Wording(), model.config.styles)
        swaps = lexicon.Swaps(wording.swaps if wording else ())
        self._swaps = lambda: swaps
        self._ranks = bool(reading and reading.ranking)
        reader = Reader(reading or Reading())
        self._sentence_case = None
        if vocabulary.cased and casing.TITLE in model.config.cases.values():
            convert = SentenceCaser(vocabulary, reading or Reading())
            self._sentence_case = _graph(convert, [STRINGS, STRINGS])
        self._restyle = _graph(self._restyled, [_STRING_ROWS, STRINGS, STRINGS, STRINGS])
        self.read = _graph(reader.read, [STRINGS])
        self.read_headline = _graph(reader.headline, [STRINGS])
        self._tokenize = _graph(self._clean_tokens, [STRINGS])
        self._offered = _graph(self._offered_words, [STRINGS, WEIGHTS])
        self._judge = _graph(self._judge_headlines, [STRINGS, _KEYS, _STRING_ROWS, WEIGHTS])
        self.search = _graph(functools.partial(self._generate, finding.by_search), REQUEST)
        self.sample = _graph(functools.partial(self._generate, finding.by_sampling), REQUEST)
        # It has half the operations of `search`, so it starts in half the time.
        self.plain_search = _graph(functools.partial(self._generate, finding.plainly), REQUEST)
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
        added = Units.joined(self._fixed.of_rows(mixture), *self._initials.of_rows(read, mixture))
        return lexicon.of_texts(read, added, self._swaps()).keys

    def _judge_headlines(
        self, read: tf.Tensor, offered: tf.Tensor, headlines: tf.Tensor, log_prob: tf.Tensor
    ) -> Tensors:
        evidence = confidence.Evidence(read, WordSet(offered), self._grounding_tables().ordinary)
        return confidence.judge(evidence, headlines, log_prob, self._model().shared.pretrained)

    def _restyled(
        self, headlines: tf.Tensor, read: tf.Tensor, cases: tf.Tensor, typed: tf.Tensor
    ) -> tf.Tensor:
        def is_ordinary(words: tf.Tensor) -> tf.Tensor:
            standing = self._grounding_tables().ordinary.find(lexicon.hashes(words))
            return (standing == lexicon.WHOLE) | stems.is_filler(words)

        return casing.restyle(headlines, read, cases, typed, is_ordinary)

    def _as_learned(
        self, text: tf.Tensor, style_weights: tf.Tensor, headline: tf.Tensor, least: tf.Tensor
    ) -> tf.Tensor:
        """Reads raw headlines, and puts them in the case that the model itself writes."""
        headline, config = self.read_headline(headline), self._model().config
        if self._sentence_case is None:
            return headline
        given = mixing.normalized(style_weights)
        mixture = tf.cond(
            tf.reduce_all(tf.reduce_any(given > 0, axis=1)) & (not config.borrowing),
            lambda: given,
            lambda: mixing.mixture(given, self.classify(text), least, config),
        )
        converted = self._sentence_case(headline, self.read(text)["passage"])
        return tf.where(mixing.cases(given, mixture, config) == casing.TITLE, converted, headline)

    def _classify(self, text: tf.Tensor) -> tf.Tensor:
        with self._weights():
            return tf.nn.softmax(self._encode(self.read(text)["passage"])[0].style_logits)

    def _generate(
        self,
        find: Callable[[finding.Job], search.Hypotheses],
        text: tf.Tensor,
        style_weights: tf.Tensor,
        max_chars: tf.Tensor,
        prefix: tf.Tensor,
        penalties: tf.Tensor,
        settings: Mapping[str, tf.Tensor],
    ) -> Tensors:
        model, seen = self._model(), self.read(text)
        passage, grounded = seen["passage"], settings["grounded"] & self._grounds
        read = values.first_bytes(passage, _BYTES_PER_TOKEN * model.config.max_source_length)
        phrasing, wishes, order = Phrasing.empty(tf.size(text)), None, None
        if find is not finding.plainly:
            banned = Banned.of(settings["exclude"], read)
            limits = max_chars, settings["max_length"]
            phrasing = Phrasing.of(
                read, prefix, settings["include"], banned, *limits, self._tokenize
            )
            nothing = phrasing.required.ids[:, :0]
            tables = self._grounding_tables()
            wishes = Wishes.of(tables, phrasing.required, banned, Earlier(nothing, nothing))
            order = Order(
                settings["n_best"], settings["suggestions"], phrasing.topic, phrasing.label
            )
        with self._weights(), rounding.to_bfloat16(model.shared, self._rounded):
            encoded, lengths = self._encode(passage, given := mixing.normalized(style_weights))
            inferred = tf.nn.softmax(encoded.style_logits)
            mixture = mixing.mixture(given, inferred, settings["min_style_weight"], model.config)
            pressing = tf.where(tf.reduce_any(given > 0, 1), settings["style_strength"] - 1, 0.0)
            offered = self._offered(read, mixture)
            # Search may write a required phrase, but the text does not support it for that.
            writable = tf.cond(
                tf.reduce_any(phrasing.joined != ""),
                lambda: self._offered(read + " . " + phrasing.joined, mixture),
                lambda: offered,
            )
            rules = search.Constraints(
                tables=search.TokenTables(*self._tables),
                speller=self._speller(encoded, phrasing, mixture, settings["whole_words"]),
                min_length=settings["min_length"],
                max_length=settings["max_length"],
                no_repeat_ngram=settings["no_repeat_ngram"],
                length_penalty=mixing.length_penalty(given, mixture, penalties),
                max_chars=max_chars,
                prefix=phrasing.prefix,
                grounding=grounding.Grounding.of(
                    self._grounding_tables(),
                    WordSet(writable),
                    encoded.source,
                    grounded,
                    settings["caution"],
                ),
                wishes=wishes,
                pressing=pressing if wishes else None,
            )
            rivals = tf.where(pressing[:, None] == 0, mixture, mixing.rivals(encoded, model.config))
            chooser = Chooser(
                model,
                encoded,
                mixture,
                rules.length_penalty,
                self._tokenizer.detokenize,
                lambda *scored: self._judge(read, offered, *scored)["confidence"],
            )
            stepper = ModelStepper(model, encoded, mixture, rivals if wishes else None)
            found = find(finding.Job(text, stepper, rules, settings, chooser, order))
        blank = (lengths == 0) | (grounded & ~stems.has_content(read))
        blank = blank[:, None]
        first = tf.range(tf.shape(found.score)[1]) == 0
        ids = tf.where(blank[..., None], tokens.PAD, found.ids)
        headlines = segments.single_spaced(self._tokenizer.detokenize(ids))
        headlines = tf.where(
            grounded, values.paired_quotes(bounds.corrected(headlines, read)), headlines
        )
        is_long = lengths > model.config.max_source_length
        judged = self._judge(read, offered, headlines, found.log_prob)
        exists = ~blank & (found.score > search.IMPOSSIBLE / 2)
        cases = mixing.cases(given, mixture, model.config)
        cases = tf.where(grounded & (cases == ""), casing.AS_WRITTEN, cases)
        typed = tf.strings.reduce_join(phrasing.asked, axis=1, separator=" ")
        written, headlines = headlines, self._restyle(headlines, read, cases, typed)
        exists &= _repeats(headlines) == _repeats(written)  # Some differed only in case.
        return {
            **judged,
            "headline": headlines,
            "ids": ids,
            "found": first | exists,
            "score": tf.where(blank, 0.0, found.score),
            "log_prob": tf.where(blank, 0.0, found.log_prob),
            "style_probs": inferred,
            "truncated": seen["cut"] | (is_long & (not self._ranks)),
            "unfamiliar": seen["unfamiliar"],
            "passage": passage,
            "unmet": phrasing.unmet(headlines[:, 0]),
        }

    def _speller(
        self, encoded: Encoded, phrasing: Phrasing, mixture: tf.Tensor, enabled: tf.Tensor
    ) -> Speller:
        required = phrasing.required.ids
        batch, phrases, length = tf.unstack(tf.shape(required), 3)
        ids = tf.concat([encoded.source, tf.reshape(required, [batch, phrases * length])], axis=1)
        last = tf.reduce_max(tf.where(mixture > 0, tf.range(tf.shape(mixture)[1]), 0), axis=1)
        words = self._known_words, self._known_since, self._starts_segment, self._unspaced
        return Speller.of(ids // tokens.FORMS, last, *words, enabled)

    def _score(
        self,
        text: tf.Tensor,
        style_weights: tf.Tensor,
        headline: tf.Tensor,
        penalties: tf.Tensor,
        min_style_weight: tf.Tensor,
    ) -> Tensors:
        headline = self._as_learned(text, style_weights, headline, min_style_weight)
        ids = self._tokenize(headline)[:, : self._max_scored]
        aligned = self.align(text, style_weights, ids, min_style_weight)
        log_prob, given = aligned["log_prob"], mixing.normalized(style_weights)
        penalty = mixing.length_penalty(given, aligned["mixture"], penalties)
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
        headline = self._as_learned(text, style_weights, headline, min_style_weight)
        seen = self.read(text)
        whole = seen["whole"]
        ids = self._tokenize(headline)[:, : self._max_scored]
        aligned = self.align(text, style_weights, ids, min_style_weight)
        read = values.first_bytes(whole, confidence.LONGEST_TEXT)
        offered = self._offered(read, aligned["mixture"])
        judged = self._judge(read, offered, headline[:, None], aligned["log_prob"][:, None])
        is_cut = tf.strings.length(whole) > confidence.LONGEST_TEXT
        is_cut |= seen["over_limit"]
        return {**judged, "truncated": is_cut[:, None]}

    def _align(
        self, text: tf.Tensor, style_weights: tf.Tensor, ids: tf.Tensor, min_style_weight: tf.Tensor
    ) -> Tensors:
        """Scores headlines given as tokens, and tells where each token's attention lay."""
        ids = ids[:, : tf.reduce_max(pipeline.lengths(ids))]
        with self._weights():
            encoded, _ = self._encode(
                self.read(text)["passage"], given := mixing.normalized(style_weights)
            )
            inferred = tf.nn.softmax(encoded.style_logits)
            mixture = mixing.mixture(given, inferred, min_style_weight, self._model().config)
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


def _repeats(headlines: tf.Tensor) -> tf.Tensor:
    """Tells which of `[batch, count]` headlines equal an earlier one in their row."""
    ranks = tf.range(tf.shape(headlines)[1])
    is_same = headlines[:, :, None] == headlines[:, None, :]
    return tf.reduce_any(is_same & (ranks[:, None] > ranks), axis=2)


def _graph(function: Callable[..., Any], signature: list[Any]) -> Any:
    # The partial keeps TensorFlow from warning of retracing when several models are loaded.
    return tf.function(functools.partial(function), input_signature=signature, autograph=False)
