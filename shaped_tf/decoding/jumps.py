"""What it costs a headline to leave one place in its text and go on at another.

Most false or broken headlines are made of true words, joined across a jump.
"""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import tokens
from shaped_tf.text.structure import NEAR, Outline, previous

# Costs, in log-probability.
_SKIP = 0.5  # Over a few words, within a clause.
_LEAP = 3.0
_REVERSAL = 4.0
_INSIDE_PHRASE = 1.0  # More, for each end of a jump that lies there.
_AT_PAUSE = 1.0  # Less, likewise.
_GOVERNED = 8.0  # Past a negation, a hedge or a needed "has", to the word that it governs.
_REPEAT = 8.0
_LATE_START = 2.0
_CUT_END = 4.0
_VERBLESS_END = 5.0

_NO_MATCH = 1e4


class Jumps(NamedTuple):
    """Facts about each token of some texts, `[batch, length]`. Place 0 is before the text.

    Attributes:
        pieces: The piece, or -1 in a word that is a filler or a mark.
        words: How many telling words have begun.
        clauses: How many clauses have.
        opening: The cost of starting a headline here, or what follows its colon.
        entry: What a jump costs more if it lands here.
        exit: What it costs more if it leaves from here.
        ending: The cost of ending here.
    """

    pieces: tf.Tensor
    words: tf.Tensor
    clauses: tf.Tensor
    opening: tf.Tensor
    entry: tf.Tensor
    exit: tf.Tensor
    ending: tf.Tensor

    @classmethod
    def of(
        cls, source: tf.Tensor, pieces: tf.Tensor, surfaces: tf.Tensor, starts_word: tf.Tensor
    ) -> "Jumps":
        """Reads `[batch, length]` tokens and their pieces, with two of the `Tables`."""
        flat = tf.reshape(source, [-1])
        starts = tf.gather(starts_word, flat) | (flat == tokens.START * tokens.FORMS)
        word = tf.cumsum(tf.cast(starts, tf.int32))
        written = tf.strings.unsorted_segment_join(
            tf.gather(surfaces, flat), word, tf.reduce_max(tf.pad(word, [[1, 0]])) + 1
        )
        outline = Outline.of(tf.strings.strip(written))

        def by_token(by_word: tf.Tensor) -> tf.Tensor:
            return tf.reshape(tf.gather(by_word, word), tf.shape(source))

        def cost(amount: float, flags: tf.Tensor) -> tf.Tensor:
            return amount * tf.cast(by_token(flags), tf.float32)

        asserting = cost(_GOVERNED, outline.negated | outline.hedged | outline.is_bound)
        entering = cost(_INSIDE_PHRASE, previous(outline.goes_on)) - cost(
            _AT_PAUSE, ~outline.is_late
        )
        return cls(
            pieces=tf.where(by_token(outline.telling), pieces, -1),
            words=by_token(outline.number),
            clauses=by_token(outline.clause),
            opening=asserting + cost(_LATE_START, outline.is_late),
            entry=asserting + entering,
            exit=cost(_INSIDE_PHRASE, outline.goes_on) - cost(_AT_PAUSE, outline.pauses),
            ending=cost(_CUT_END, outline.is_open) + cost(_VERBLESS_END, outline.awaits_verb),
        )

    def take(self, rows: tf.Tensor) -> "Jumps":
        """Keeps some rows of the batch."""
        return Jumps(*(tf.gather(facts, rows) for facts in self))

    def landing(self, place: tf.Tensor, used: tf.Tensor) -> tf.Tensor:
        """Gives the cost of going on from `[batch, beams]` places at each token, on a last axis.

        Args:
            used: On that axis, the tokens that have been copied already.
        """

        def here(facts: tf.Tensor) -> tf.Tensor:
            return tf.gather(facts, place[..., None], batch_dims=1)

        gap = self.words[:, None] - here(self.words)
        is_near = (gap <= NEAR) & (self.clauses[:, None] == here(self.clauses))
        far = tf.where(gap > 0, _LEAP, _REVERSAL) + here(self.exit)
        jump = tf.where(is_near & (gap > 0), _SKIP, far) + self.entry[:, None]
        jump = tf.where(gap == 1, 0.0, tf.maximum(jump, 0.0))
        jump = tf.where(place[..., None] == 0, self.opening[:, None], jump)
        return tf.where(used, _REPEAT, jump)

    def costs(self, landing: tf.Tensor, pieces: tf.Tensor) -> tf.Tensor:
        """Gives the least that each of `[batch, beams, count]` pieces costs as a word's first."""
        same = pieces[..., None] == self.pieces[:, None, None]
        least = tf.reduce_min(tf.where(same, landing[:, :, None], _NO_MATCH), axis=3)
        return tf.where(least < _NO_MATCH, least, 0.0)

    def follow(
        self, place: tf.Tensor, landing: tf.Tensor, run: tf.Tensor, starts_word: tf.Tensor
    ) -> tf.Tensor:
        """Gives each hypothesis's place after a token, which has left it with `run`.

        A token inside a word moves it only if the one before matches there too.
        """
        least_run = tf.where(starts_word, 1, 2)[..., None]
        matched = (run >= least_run) & (self.pieces[:, None] >= 0)
        fit = tf.where(matched, _NO_MATCH + tf.cast(run, tf.float32) - landing / 100, 0.0)
        best = tf.math.top_k(fit)
        return tf.where(best.values[..., 0] > 0, best.indices[..., 0], place)
