"""Keeping to what the text says: values whole, and no name, number or quotation that it lacks.

It follows the key of the unit being written, so it does not matter how that is cut into tokens.
"""

import itertools
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shaped_tf.decoding.rules.base import Choices, Review, Rule, barred_where
from shaped_tf.decoding.token_table import TokenTable, as_bytes
from shaped_tf.text import keys, lexicon, tokens, values
from shaped_tf.text.keys import ABSENT, KINDS, KeySet
from shaped_tf.text.wording import Wording

_ADDED_WORD_COST, _GUESS_COST = 1.0, 8.0
_GUESS = 0.9
"""An added word costs `_GUESS_COST` more if the model gives it this probability or less."""
_MOST_RAISE = 100.0  # More than any real token needs, and too little to undo a bar.
_NO_WORD = KINDS  # No word begins so, and so a headline cannot start in the middle of one.


class _Standings(NamedTuple):
    """What follows from each way in which a unit can stand, by `_standing`."""

    is_possible: np.ndarray
    is_whole: np.ndarray
    is_added: np.ndarray
    """Whether it has left both the text's words and the fillers."""
    is_copying: np.ndarray
    """Whether it is the unfinished beginning of one of the text's."""

    @classmethod
    def listed(cls) -> "_Standings":
        rows = []
        kinds = range(KINDS)
        for in_text, in_any, is_plain in itertools.product(kinds, kinds, (False, True)):
            is_own = in_text not in (lexicon.FRAGMENT, lexicon.BEGUN, ABSENT)
            is_ordinary = in_any == lexicon.ORDINARY or (is_plain and in_any != lexicon.NUMBER)
            is_whole = is_own or in_any == lexicon.FILLER
            is_whole |= is_ordinary and in_text != lexicon.FRAGMENT
            is_possible = is_whole or in_text != ABSENT or in_any == lexicon.BEGUN or is_plain
            is_added = in_text == ABSENT and in_any != lexicon.FILLER
            rows.append((is_possible, is_whole, is_added, in_text != ABSENT and not is_whole))
        return cls(*np.array(rows, bool).T)


_STANDINGS = _Standings.listed()


def _standing(in_text: tf.Tensor, in_any: tf.Tensor, is_plain: tf.Tensor) -> tf.Tensor:
    return (in_text * KINDS + in_any) * 2 + tf.cast(is_plain, tf.int64)


class Spelling:
    """How each token changes the key of a unit. Make it outside any graph.

    A token is its core and then a tail of closing marks, which a whole unit may have after it. Its
    four `terms` are for going on with a unit and for starting one, each folded and exact.
    """

    def __init__(self, table: TokenTable, wording: Wording) -> None:
        vocabulary, texts = table.vocabulary, table.texts
        bodies = [text.lstrip(" ").lstrip(values.OPENERS) for text in texts]
        tails = [b[len(b.rstrip(values.CLOSERS)) :] * bool(b.strip(values.CLOSERS)) for b in bodies]
        going_on = [text.removesuffix(tail) for text, tail in zip(texts, tails, strict=True)]
        starting = [body.removesuffix(tail) for body, tail in zip(bodies, tails, strict=True)]
        cores = [[core.lower() for core in going_on], going_on]
        cores += [[core.lower() for core in starting], starting]
        self.terms = table.spread(np.stack([keys.of(as_bytes(each)) for each in cores], axis=1))
        self.scales = table.spread(keys.scale(as_bytes(going_on)))[:, None]
        self.tail_terms = table.spread(keys.of(as_bytes(tails)))[:, None]
        self.tail_scales = table.spread(keys.scale(as_bytes(tails)))[:, None]

        self.only_closes = table.each(lambda text: bool(text) and not text.strip(values.CLOSERS))
        self.is_colon = table.matching(".*:")
        self.pieces, self.starts_word = table.pieces, table.starts_word
        pieces = np.arange(vocabulary.size).repeat(tokens.FORMS)
        self.is_byte = tf.constant(np.isin(pieces, vocabulary.byte_pieces))
        self.any_text = lexicon.of_any_text(lexicon.ordinary_words(vocabulary, wording))

        # A GRU's list of ordinary words is too short, so any run of small letters passes for one.
        letters = "[a-z]*" if wording.tells_names else "[a-zA-Z]*"
        self.starts_plain = table.matching(f" ?{letters}") & (not vocabulary.cased)
        self.stays_plain = table.matching(letters) & ~vocabulary.starts_segment[pieces]


class State(NamedTuple):
    """Where each hypothesis stands.

    Attributes:
        key: That of the unit being written, folded and exact, and then two zeros, on a last axis.
        is_whole: Whether the unit may end here.
        is_plain: Whether it is only small letters.
        is_added: Whether it has left the text's words, and has paid for that.
        run: For each token of the text, how many of the latest pieces repeat those that end there.
        guide: The text's token after the longest such run, if a value needs it, or else 0.
        is_skipped: Whether the guide is a byte that the model would pass over unasked.
    """

    key: tf.Tensor
    is_whole: tf.Tensor
    is_plain: tf.Tensor
    is_added: tf.Tensor
    run: tf.Tensor
    guide: tf.Tensor
    is_skipped: tf.Tensor


class _Notes(NamedTuple):
    key: tf.Tensor
    in_text: tf.Tensor
    standing: tf.Tensor
    is_plain: tf.Tensor
    is_closed: tf.Tensor


class Grounding(Rule):
    """The rule for some lanes.

    Args:
        offered: The texts' `lexicon.of_texts`.
        rows: `[lanes]`, each one's row in that.
        source: `[lanes, length]`, the tokens that a value is copied from.
        enforced: A scalar. If false, nothing is barred or costs anything.
        caution: Scales the cost of an ordinary word that the text lacks.
    """

    def __init__(
        self,
        spelling: Spelling,
        offered: KeySet,
        rows: tf.Tensor,
        source: tf.Tensor,
        enforced: tf.Tensor,
        caution: tf.Tensor,
    ) -> None:
        self._spelling, self._offered, self._enforced = spelling, offered, enforced
        self._offsets = keys.offset(rows)[:, None, None, None] + [0, lexicon.EXACT] * 2
        self._caution = caution
        self._pieces = tf.gather(spelling.pieces, source)[:, None]
        following = tf.pad(source[:, 1:], [[0, 0], [0, 1]])
        self._following = tf.where(
            (following // tokens.FORMS > tokens.END) & enforced, following, 0
        )

    def start(self, shape: tf.Tensor) -> State:
        no, zeros = tf.zeros(shape, tf.bool), tf.zeros(shape, tf.int32)
        key = tf.zeros(shape, tf.int64)[..., None] + [_NO_WORD, _NO_WORD, 0, 0]
        return State(key, ~no, no, no, zeros * self._pieces, zeros, no)

    def wanted(self, state: State, lanes: tf.Tensor) -> tf.Tensor:
        """The guide lets a value be finished where the model cannot spell it, or would not."""
        return state.guide

    def costs(self, state: State, choices: Choices) -> Review:
        is_fresh, notes = self._follow(state, choices)
        is_possible = tf.gather(_STANDINGS.is_possible, notes.standing) | notes.is_closed
        pays = tf.gather(_STANDINGS.is_added, notes.standing) & ~notes.is_closed
        pays &= is_fresh | ~state.is_added
        # A word that the model is sure of is a style's synonym, and costs little.
        guessed = tf.minimum(choices.log_probs / np.log(_GUESS), 1.0)
        price = self._caution * (_ADDED_WORD_COST + _GUESS_COST * guessed)
        costs = barred_where(~is_possible) - tf.where(pays, price, 0.0)
        costs += self._raise_guide(state, choices, is_possible)
        return Review(tf.where(self._enforced, costs, 0.0), notes)

    def advance(self, state: State, chosen: Choices, notes: _Notes) -> State:
        spelling, token, standing = self._spelling, chosen.ids, notes.standing
        key = notes.key * tf.gather(spelling.tail_scales, token)
        key += tf.gather(spelling.tail_terms, token)
        is_over = notes.in_text == lexicon.CHARACTER
        is_over |= chosen.is_typed & (notes.in_text == ABSENT)
        key = tf.pad(tf.where(is_over[..., None], key * 0, key), [[0, 0]] * 3 + [[0, 2]])

        is_added = tf.where(
            notes.is_closed, state.is_added, tf.gather(_STANDINGS.is_added, standing)
        )
        is_whole = tf.gather(_STANDINGS.is_whole, standing) | notes.is_closed
        # Before a colon, a word names the topic.
        is_whole &= ~(is_added & tf.gather(spelling.is_colon, token))

        is_same = tf.gather(spelling.pieces, token) == chosen.own(self._pieces)
        run = (tf.roll(state.run, 1, axis=2) + 1) * tf.cast(is_same, tf.int32)
        longest, place = tf.math.top_k(run)
        guide = tf.gather(chosen.own(self._following), place, batch_dims=1)
        is_byte = tf.gather(spelling.is_byte, guide)
        is_copying = tf.gather(_STANDINGS.is_copying, standing) & ~notes.is_closed
        return State(
            key=key,
            is_whole=is_whole | chosen.is_typed,
            is_plain=notes.is_plain,
            is_added=is_added & ~chosen.is_typed,
            run=run,
            guide=tf.where((is_copying | is_byte) & (longest > 0), guide, 0),
            is_skipped=is_byte & (longest > 1),
        )

    def ending_cost(self, state: State, choices: Choices) -> tf.Tensor:
        return barred_where(self._enforced & ~state.is_whole)

    def _follow(self, state: State, choices: Choices) -> tuple[tf.Tensor, _Notes]:
        """Looks up the unit after each choice. Also tells which choices start a new one."""
        spelling, ids = self._spelling, choices.ids
        tried = state.key * tf.gather(spelling.scales, ids) + tf.gather(spelling.terms, ids)
        kinds = tf.unstack(self._offered.find(tried + choices.own(self._offsets)), 4, axis=3)
        going_on, starting = tf.minimum(*kinds[:2]), tf.minimum(*kinds[2:])
        # Even a space goes on with a unit that the text has in that form: "$42" and " million".
        is_fresh = state.is_whole & tf.gather(spelling.starts_word, ids) & (going_on == ABSENT)
        is_fresh |= state.key[..., 0] == 0
        key = tf.where(is_fresh[..., None], *reversed(tf.split(tried, 2, axis=3)))
        in_text = tf.where(is_fresh, starting, going_on)

        stays_plain = state.is_plain & tf.gather(spelling.stays_plain, ids)
        is_plain = tf.where(is_fresh, tf.gather(spelling.starts_plain, ids), stays_plain)
        standing = _standing(in_text, spelling.any_text.find(key[..., 0]), is_plain)
        is_closed = state.is_whole & tf.gather(spelling.only_closes, ids)
        return is_fresh, _Notes(key, in_text, standing, is_plain, is_closed)

    def _raise_guide(self, state: State, choices: Choices, is_possible: tf.Tensor) -> tf.Tensor:
        """Gives the guide the probability of everything that may not be written."""
        is_guide = choices.ids == state.guide
        others = tf.where(is_possible & ~is_guide, tf.exp(choices.log_probs), 0.0)
        taken = tf.reduce_sum(others, axis=2, keepdims=True)
        taken += tf.where(state.is_whole, tf.exp(choices.end_log_prob), 0.0)
        left = tf.math.log(tf.maximum(1 - tf.where(state.is_skipped, 0.0, taken), 1e-30))
        raised = tf.minimum(tf.nn.relu(left - choices.log_probs), _MOST_RAISE)
        return tf.where(is_guide, raised, 0.0)
