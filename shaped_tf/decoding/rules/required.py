"""The phrases that a headline must have."""

import tensorflow as tf

from shaped_tf.data.pipeline import lengths
from shaped_tf.decoding.rules.base import Choices, Review, Rule, barred_where


class RequiredPhrases(Rule):
    """The rule for some lanes.

    Its state is `[lanes, beams, phrases]`: how many of each phrase's tokens the hypothesis ends
    with, and one more than all of them once another word has followed.

    Args:
        ids: `[lanes, phrases, length]` tokens, padded with 0.
        pieces: `[tokens]`, as in `TokenTable`.
        starts_word: `[tokens]`, whether a token leaves the word before it whole.
    """

    def __init__(self, ids: tf.Tensor, pieces: tf.Tensor, starts_word: tf.Tensor) -> None:
        self._ids = tf.pad(ids, [[0, 0], [0, 0], [0, 2]])
        self._lengths = lengths(ids)[:, None]
        self._pieces, self._starts_word = pieces, starts_word
        self._first = tf.gather(pieces, self._ids[:, None, None, :, 0])

    def start(self, shape: tf.Tensor) -> tf.Tensor:
        return tf.zeros(shape, tf.int32) * self._lengths

    def wanted(self, state: tf.Tensor, lanes: tf.Tensor) -> tf.Tensor:
        """Gives the token that starts or goes on with each phrase, or 0 if that is written."""
        following = tf.gather(tf.gather(self._ids, lanes), _swapped(state), batch_dims=2)
        return _swapped(following)

    def costs(self, state: tf.Tensor, choices: Choices) -> Review:
        written = tf.minimum(self._after(state, choices), choices.own(self._lengths)[:, None])
        return Review(0.0, progress=tf.reduce_sum(written, axis=3))

    def advance(self, state: tf.Tensor, chosen: Choices, notes: object) -> tf.Tensor:
        return self._after(state, chosen)[:, :, 0]

    def ending_cost(self, state: tf.Tensor, choices: Choices) -> tf.Tensor:
        return barred_where(tf.reduce_any(state < choices.own(self._lengths), 2, keepdims=True))

    def _after(self, state: tf.Tensor, choices: Choices) -> tf.Tensor:
        """Gives the state after each choice, `[lanes, beams, count, phrases]`."""
        piece = tf.gather(self._pieces, choices.ids)[..., None]
        expected = tf.gather(self._pieces, self.wanted(state, choices.lanes))[:, :, None]
        written, length = state[:, :, None], choices.own(self._lengths)[:, None]
        is_whole = tf.gather(self._starts_word, choices.ids)[..., None]
        goes_on = tf.where(written == length, is_whole, piece == expected)
        restarted = tf.cast(piece == choices.own(self._first), tf.int32)
        return tf.where(written > length, written, tf.where(goes_on, written + 1, restarted))


def _swapped(values: tf.Tensor) -> tf.Tensor:
    """Swaps the axes of the beams and the phrases."""
    return tf.transpose(values, [0, 2, 1])
