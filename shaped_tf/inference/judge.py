"""Scoring and judging headlines for an encoded batch, whether search or anyone else wrote them.

Headlines are `[headlines]`, and `rows` has the place of each one's text in the batch.
"""

import tensorflow as tf

from shaped_tf.decoding.ranking import Verdicts
from shaped_tf.decoding.rulebook import Rulebook, Texts
from shaped_tf.inference import forcing, mixing
from shaped_tf.inference.encoding import Batch, TextEncoder
from shaped_tf.inference.request import STRINGS, WEIGHTS, shared_part
from shaped_tf.judging import confidence, signals
from shaped_tf.judging.signals import Signals
from shaped_tf.judging.unsupported import Evidence
from shaped_tf.models.directory import Trained
from shaped_tf.text import casing, lexicon, values
from shaped_tf.text.keys import KeySet
from shaped_tf.text.reading.titles import SentenceCaser
from shaped_tf.text.wording import Wording

_NUMBERS = tf.TensorSpec([None], tf.int64)


class Judge(tf.Module):
    """Gathers the signals of one model's confidence.

    Attributes:
        offered: Gives the entries of the `KeySet` of the words that each text offers, from the
            clean texts, their style weights and the user's own words.
    """

    def __init__(self, trained: Trained, encoder: TextEncoder, rulebook: Rulebook) -> None:
        super().__init__()
        self._trained, self._rulebook = (lambda: trained), (lambda: rulebook)  # Not tracked.
        self._encoder, self._sentence_case = encoder, None
        if trained.vocabulary.cased and casing.TITLE in trained.model.config.cases.values():
            convert = SentenceCaser(trained.vocabulary, trained.reading)
            self._sentence_case = shared_part(convert, [STRINGS, STRINGS])
        self.offered = shared_part(self._offered, [STRINGS, WEIGHTS, STRINGS])
        self._compare = shared_part(self._compare_words, [STRINGS, _NUMBERS, STRINGS, _NUMBERS])

    def verdicts(
        self,
        batch: Batch,
        texts: Texts,
        forced: forcing.Forced,
        headlines: tf.Tensor,
        rows: tf.Tensor,
    ) -> Verdicts:
        """Judges search's own headlines, by the part of each text that it read."""
        found, unsupported = self._compare(texts.read, texts.offered.entries, headlines, rows)
        found |= forced.signals | self._of_text(batch, rows)
        return Verdicts(forced.log_prob, *self.confidence_and_risk(found), unsupported)

    def examine(
        self, batch: Batch, headlines: tf.Tensor, rows: tf.Tensor, typed: tf.Tensor
    ) -> tuple[Signals, tf.Tensor]:
        """Gives the signals of raw headlines and what is unsupported, by the whole of each text.

        Args:
            typed: `[batch]`, the user's own words.
        """
        passage, whole = batch.seen["passage"], batch.seen["whole"]
        size = tf.strings.length(passage)
        opens_with_it = tf.strings.substr(whole, 0 * size, size) == passage
        read = tf.where(opens_with_it, whole, passage + " " + whole)
        read = values.first_bytes(read, confidence.LONGEST_TEXT)
        headlines = self.as_learned(batch, headlines, rows)
        ids = self._encoder.headline_tokens(headlines)
        forced = self.force(batch, ids, rows, self._encoder.tokenize(typed))
        offered = self.offered(read, batch.mixture, typed)
        found, unsupported = self._compare(read, offered, headlines, rows)
        return found | forced.signals | self._of_text(batch, rows), unsupported

    def confidence_and_risk(self, found: Signals) -> tuple[tf.Tensor, tf.Tensor]:
        """Weighs some signals, with the model's own calibration."""
        trained = self._trained()
        return confidence.judge(
            found, trained.model.shared.pretrained, trained.card.calibration or 0.0
        )

    def force(
        self,
        batch: Batch,
        ids: tf.Tensor,
        rows: tf.Tensor,
        typed: tf.Tensor | None = None,
        mixture: tf.Tensor | None = None,
    ) -> forcing.Forced:
        """Scores tokens. `typed` has a row for each text, and `mixture` one for each headline."""
        typed = ids[:, :0] if typed is None else tf.gather(typed, rows)
        mixture = tf.gather(batch.mixture, rows) if mixture is None else mixture
        model, table = self._trained().model, self._rulebook().table
        return forcing.force(model, table, batch.encoded.take(rows), mixture, ids, typed)

    def as_learned(self, batch: Batch, headlines: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """Reads raw headlines, and puts them in the case that the model itself writes."""
        headlines = self._encoder.read_headline(headlines)
        if self._sentence_case is None:
            return headlines
        cases = mixing.cases(batch.given, batch.mixture, self._trained().model.config)
        converted = self._sentence_case(headlines, tf.gather(batch.seen["passage"], rows))
        return tf.where(tf.gather(cases, rows) == casing.TITLE, converted, headlines)

    def _of_text(self, batch: Batch, rows: tf.Tensor) -> Signals:
        unfamiliar = tf.gather(batch.seen["unfamiliar"], rows)
        other_subject = tf.gather(batch.seen["other_subject"], rows)
        return signals.of_text(unfamiliar, other_subject, self._trained().model.shared.pretrained)

    def _offered(self, read: tf.Tensor, mixture: tf.Tensor, typed: tf.Tensor) -> tf.Tensor:
        wording, styles = self._trained().wording or Wording(), self._trained().model.config.styles
        added = lexicon.added_by_styles(wording, styles, read, mixture)
        return lexicon.of_texts(read, added, typed, wording.swaps).entries

    def _compare_words(
        self, read: tf.Tensor, offered: tf.Tensor, headlines: tf.Tensor, rows: tf.Tensor
    ) -> tuple[Signals, tf.Tensor]:
        evidence = Evidence(read, KeySet(offered), self._rulebook().spelling.any_text)
        return signals.of_words(evidence, headlines, rows)
