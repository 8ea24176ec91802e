"""The rules of search, put together for one model."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.data.pipeline import lengths
from shaped_tf.decoding.controls import Controls
from shaped_tf.decoding.rules.banned import BannedPhrases, Bans, WordParts
from shaped_tf.decoding.rules.base import AllOf, OnlyIf, Rule
from shaped_tf.decoding.rules.ending import CleanEnding, Endings
from shaped_tf.decoding.rules.grounding import Grounding, Spelling
from shaped_tf.decoding.rules.jumps import KeepOrder, Landmarks
from shaped_tf.decoding.rules.known_words import Dictionary, KnownWords
from shaped_tf.decoding.rules.length_limit import LengthLimit, Lengths
from shaped_tf.decoding.rules.opening import OtherOpening
from shaped_tf.decoding.rules.prefix import Joints, WholePrefix
from shaped_tf.decoding.rules.repeats import NoRepeats
from shaped_tf.decoding.rules.required import RequiredPhrases
from shaped_tf.decoding.token_table import TokenTable
from shaped_tf.text import spelling
from shaped_tf.text.keys import KeySet
from shaped_tf.text.vocabulary import Vocabulary
from shaped_tf.text.wording import Wording


class Texts(NamedTuple):
    """What the rules know of a batch.

    Attributes:
        read: `[batch]`, the clean texts.
        offered: Their `lexicon.of_texts`.
        source: `[batch, length]`, the tokens that words and values are copied from.
        last_style: `[batch]`, the last style in each one's mixture.
    """

    read: tf.Tensor
    offered: KeySet
    source: tf.Tensor
    last_style: tf.Tensor


class Lanes(NamedTuple):
    """Some searches of a batch. All but `is_controlled` have a row for each.

    Attributes:
        rows: Each one's text.
        plan: The characters that the model is told that it has, or 0.
        skipped: How many of the likeliest openings it passes over.
        prefix: Its first tokens, padded with 0.
        is_controlled: A scalar: whether they keep to the limits, the bans and the required phrases.
    """

    rows: tf.Tensor
    plan: tf.Tensor
    skipped: tf.Tensor
    prefix: tf.Tensor
    is_controlled: tf.Tensor


class Rulebook:
    """Holds each rule's tables for a vocabulary. Make it outside any graph."""

    def __init__(
        self, vocabulary: Vocabulary, known_words: spelling.KnownWords, wording: Wording
    ) -> None:
        self.table = table = TokenTable(vocabulary)
        self.writable = tf.constant(vocabulary.writable)
        self.spelling = Spelling(table, wording)
        self._dictionary = Dictionary(known_words, vocabulary.starts_segment, vocabulary.unspaced)
        self._endings, self._lengths = Endings(table), Lengths.of(table)
        self._landmarks = Landmarks(table)
        self._joints, self._word_parts = Joints(table), WordParts(table)

    def rule(
        self, texts: Texts, controls: Controls, lanes: Lanes, settings: Mapping[str, tf.Tensor]
    ) -> Rule:
        """Makes all the rules for some lanes."""
        rows, grounded = lanes.rows, settings["grounded"]
        source, style = tf.gather(texts.source, rows), tf.gather(texts.last_style, rows)
        is_controlled, caution = lanes.is_controlled, tf.where(grounded, settings["caution"], 0.0)
        limit = tf.where(is_controlled, tf.gather(controls.max_chars, rows), 0)
        phrases = tf.where(is_controlled, tf.int32.max, 0)
        required = tf.gather(controls.phrasing.required_ids, rows)[:, :phrases]
        bans = Bans.of(controls.banned, texts.read)
        asked = [
            WholePrefix(self._joints),
            LengthLimit(self._lengths, limit, grounded),
            RequiredPhrases(required, self.table.pieces, self._word_parts.starts_word),
            BannedPhrases(self._word_parts, bans, rows, is_controlled),
        ]
        return AllOf(
            [
                Grounding(self.spelling, texts.offered, rows, source, grounded, caution),
                KeepOrder(self._landmarks, source, caution),
                KnownWords(self._dictionary, source, style, settings["whole_words"]),
                NoRepeats(settings["no_repeat_ngram"]),
                CleanEnding(self._endings, grounded, limit),
                OtherOpening(lanes.skipped, lengths(lanes.prefix)),
                OnlyIf(controls.applies, asked),
            ]
        )
