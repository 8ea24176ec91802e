"""Keeping to words that are in the text or in the training headlines.

Left to itself, a subword model drops the end of a name, or fuses it with another word.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shaped_tf.decoding.rules.base import Choices, Review, Rule, barred_where
from shaped_tf.text import keys, spelling, tokens
from shaped_tf.text.keys import KeySet

_FREE = 0
"""The key of a word that is not being checked."""


class Dictionary:
    """The words of the training headlines. Make it outside any graph.

    Args:
        starts_segment: `[pieces]`, as `Vocabulary` defines it.
        unspaced: Likewise. A word that has such a piece is not checked.
    """

    def __init__(
        self, words: spelling.KnownWords, starts_segment: np.ndarray, unspaced: np.ndarray
    ) -> None:
        self.keys = tf.constant(np.append(words.keys, tf.int64.max))
        self.since = tf.constant(np.append(words.since, 0), tf.int32)
        self.starts_segment = tf.constant(starts_segment)
        self.unchecked = tf.constant(unspaced)


class State(NamedTuple):
    """The `spelling` key of the word being written, and whether it may end here."""

    key: tf.Tensor
    is_whole: tf.Tensor


class KnownWords(Rule):
    """The rule for some lanes.

    Args:
        source: `[lanes, length]`, the tokens of the text and of any required phrases.
        style: `[lanes]`, the last style in the mixture. It has no word of a later one's.
        enforced: A scalar.
    """

    def __init__(
        self, dictionary: Dictionary, source: tf.Tensor, style: tf.Tensor, enforced: tf.Tensor
    ) -> None:
        self._dictionary, self._style = dictionary, style[:, None, None]
        self._unchecked = dictionary.unchecked | ~enforced
        own = spelling.keys_of(source // tokens.FORMS, dictionary.starts_segment)
        own = tf.pad(own, [[0, 0], [0, 1]], constant_values=_FREE)
        offsets = keys.offset(tf.range(tf.shape(source)[0]))[:, None]
        self._in_text = KeySet.of(tf.reshape(own * keys.KINDS + offsets, [-1]))
        self._offsets = offsets[:, None]

    def start(self, shape: tf.Tensor) -> State:
        return State(tf.zeros(shape, tf.int64), tf.ones(shape, tf.bool))

    def costs(self, state: State, choices: Choices) -> Review:
        pieces, nothing = choices.ids // tokens.FORMS, tf.constant(_FREE, tf.int64)
        starts = tf.gather(self._dictionary.starts_segment, pieces)
        is_free = tf.gather(self._unchecked, pieces) | choices.is_typed
        is_free |= (state.key == _FREE) & ~starts
        key = spelling.extend(tf.where(starts, nothing, state.key), pieces)
        key = tf.where(is_free, nothing, key)
        is_begun, is_whole = tf.split(self._has(tf.concat([key, -key], 2), choices), 2, axis=2)
        is_allowed = (is_begun & (state.is_whole | ~starts)) | choices.is_wanted
        return Review(barred_where(~is_allowed), State(key, is_whole))

    def advance(self, state: State, chosen: Choices, notes: State) -> State:
        return notes

    def ending_cost(self, state: State, choices: Choices) -> tf.Tensor:
        return barred_where(~state.is_whole)

    def _has(self, wanted: tf.Tensor, choices: Choices) -> tf.Tensor:
        known = self._dictionary
        places = tf.raw_ops.LowerBound(
            sorted_inputs=tf.expand_dims(known.keys, 0), values=tf.reshape(wanted, [1, -1])
        )
        places = tf.reshape(places, tf.shape(wanted))
        is_known = tf.gather(known.keys, places) == wanted
        is_known &= tf.gather(known.since, places) <= choices.own(self._style)
        in_text = self._in_text.find(wanted * keys.KINDS + choices.own(self._offsets))
        return is_known | (in_text != keys.ABSENT)
