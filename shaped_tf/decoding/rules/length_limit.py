"""Keeping within a number of characters, and stopping only between words."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.decoding.rules.base import LAST_RESORT, Choices, Review, Rule, barred_where
from shaped_tf.decoding.rules.ending import LOOSE_END
from shaped_tf.decoding.token_table import TokenTable
from shaped_tf.text import english

_NO_LIMIT = 2**30
_WORD_CHARACTERS = 12
_FORGIVEN = 0.7
"""Near the limit, this share of the model's reluctance to stop does not count. Otherwise a garbled
headline that fits would beat the beginning of a sound one."""


class Lengths(NamedTuple):
    """Facts about each token, `[tokens]`.

    Attributes:
        characters: How many it adds.
        spaced: Whether the first is a space, which a headline's first token does not write.
        starts_word: Whether a headline may be cut before it.
        is_pause: Whether it is a comma or the like.
        leads_on: Whether a headline that is cut after it is unfinished.
    """

    characters: tf.Tensor
    spaced: tf.Tensor
    starts_word: tf.Tensor
    is_pause: tf.Tensor
    leads_on: tf.Tensor

    @classmethod
    def of(cls, table: TokenTable) -> "Lengths":
        """Reads a vocabulary, outside any graph."""
        return cls(
            characters=tf.constant(table.vocabulary.characters),
            spaced=tf.constant(table.vocabulary.spaced),
            starts_word=table.starts_word,
            is_pause=table.matching("[,:;.]"),
            leads_on=table.matching(f"{LOOSE_END}|.*'s| (?i:{english.any_of(english.UNFINISHED)})"),
        )


class State(NamedTuple):
    """How many characters are left, and whether the last token leads on."""

    room: tf.Tensor
    leads_on: tf.Tensor


class LengthLimit(Rule):
    """The rule for some lanes.

    Args:
        max_chars: `[lanes]`, 0 for no limit.
        grounded: A scalar. Only grounding knows whether a comma ends a word, or is in a number.
    """

    def __init__(self, lengths: Lengths, max_chars: tf.Tensor, grounded: tf.Tensor) -> None:
        self._lengths, self._grounded = lengths, grounded
        self._is_limited = max_chars[:, None, None] > 0
        self._room = tf.where(self._is_limited, max_chars[:, None, None], _NO_LIMIT)

    def start(self, shape: tf.Tensor) -> State:
        return State(tf.broadcast_to(self._room, shape), tf.zeros(shape, tf.bool))

    def costs(self, state: State, choices: Choices) -> Review:
        is_over = self._spent(choices) > state.room
        # A hypothesis whose likeliest token does not fit stops, rather than misspell a word to fit.
        return Review(barred_where(is_over | _at_likeliest(is_over, choices)))

    def advance(self, state: State, chosen: Choices, notes: object) -> State:
        return State(
            state.room - self._spent(chosen), tf.gather(self._lengths.leads_on, chosen.ids)
        )

    def ending_cost(self, state: State, choices: Choices) -> tf.Tensor:
        # A word is whole if the model would rather end, or start another, than go on with it.
        following = _at_likeliest(choices.ids, choices)
        is_whole = tf.gather(self._lengths.starts_word, following)
        is_whole |= tf.gather(self._lengths.is_pause, following) & self._grounded
        is_whole |= choices.end_log_prob >= tf.reduce_max(choices.log_probs, 2, keepdims=True)
        splits_word = choices.own(self._is_limited) & ~is_whole

        near_limit = -_FORGIVEN * choices.end_log_prob
        near_limit = tf.where(state.leads_on & self._grounded, LAST_RESORT, near_limit)
        return barred_where(splits_word) + tf.where(state.room < _WORD_CHARACTERS, near_limit, 0.0)

    def _spent(self, choices: Choices) -> tf.Tensor:
        is_unwritten = tf.gather(self._lengths.spaced, choices.ids) & (choices.step == 0)
        return tf.gather(self._lengths.characters, choices.ids) - tf.cast(is_unwritten, tf.int32)


def _at_likeliest(values: tf.Tensor, choices: Choices) -> tf.Tensor:
    return tf.gather(values, tf.math.top_k(choices.log_probs).indices, batch_dims=2)
