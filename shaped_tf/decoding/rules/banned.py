"""The phrases that a headline must not have."""

from typing import NamedTuple

import regex
import tensorflow as tf

from shaped_tf.decoding.rules.base import Choices, Review, Rule, barred_where
from shaped_tf.decoding.token_table import TokenTable, as_bytes
from shaped_tf.text import keys, phrases, scripts
from shaped_tf.text.keys import Keys, KeySet
from shaped_tf.text.phrases import PhraseLists
from shaped_tf.text.values import Units

# How a word that is being written stands among those of the text. The first that holds counts.
_GROWS, _ALLOWED, _DOOMED = range(3)
_LISTED = 0
_MARK = regex.compile(rf"[^\pL\pN\pM \udc80-\udcff]|[{scripts.UNSPACED}]")
_HYPHEN = regex.compile(r"[-\u2010\u2011]")


class WordParts:
    """What each token adds to the words that `phrases.parted` finds. Make it outside any graph."""

    def __init__(self, table: TokenTable) -> None:
        parted = [_MARK.sub(r" \g<0> ", _HYPHEN.sub(" ", text.lower())) for text in table.texts]
        words = as_bytes([" ".join(text.split()) for text in parted])
        self.terms = table.spread(keys.of(words))[:, None]
        self.scales = table.spread(keys.scale(words))[:, None]
        self.has_words = table.spread([bool(text) for text in words])
        self.starts_word = table.spread([text.startswith(" ") for text in parted])
        self.ends_word = table.spread([text.endswith(" ") for text in parted])
        self.is_telling = table.is_telling
        self.space_scale, self.space_term = keys.scale([" "]), keys.of([" "])


class Bans(NamedTuple):
    """The banned phrases of a batch.

    Attributes:
        listed: The phrases of each distinct list, in its row.
        lists: `[batch]`, each text's row in that.
        longest: The most words in one of them.
        beginnings: How each beginning of each text's words stands, in its row.
    """

    listed: KeySet
    lists: tf.Tensor
    longest: tf.Tensor
    beginnings: KeySet

    @classmethod
    def of(cls, banned: PhraseLists, texts: tf.Tensor) -> "Bans":
        """Takes the bans of `[batch]` clean texts."""
        parted, lists = phrases.parted(banned.phrases.strings), banned.lists
        listed = KeySet.of(keys.of(parted) + keys.offset(banned.phrases.rows) + _LISTED)
        spaces = tf.strings.length(tf.strings.regex_replace(parted, "[^ ]", ""))
        longest = tf.clip_by_value(tf.reduce_max(spaces), 0, phrases.LONGEST - 1) + 1

        words = Units.split(phrases.parted(tf.where(tf.size(parted) > 0, texts, "")))
        found, offsets = Keys.of(words.strings), keys.offset(words.rows)
        in_list = found.whole + keys.offset(tf.gather(lists, words.rows))
        is_banned = tf.gather(listed.find(in_list) == _LISTED, found.owners)
        is_whole = found.beginnings == tf.gather(found.whole, found.owners)
        kinds = tf.where(is_banned, _DOOMED, tf.where(is_whole, _ALLOWED, _GROWS))
        entries = found.beginnings + tf.gather(offsets, found.owners) + tf.cast(kinds, tf.int64)
        return cls(listed, lists, longest, KeySet.of(entries))


class State(NamedTuple):
    """Where each hypothesis stands.

    Attributes:
        keys: Those of its last word, its last two, and so on, on a last axis.
        is_parted: Whether its last word is over.
        is_banned: Whether it ends with a banned phrase.
    """

    keys: tf.Tensor
    is_parted: tf.Tensor
    is_banned: tf.Tensor


class BannedPhrases(Rule):
    """The rule for some lanes, given the `[lanes]` row of each, and whether it applies there."""

    def __init__(self, parts: WordParts, bans: Bans, rows: tf.Tensor, applies: tf.Tensor) -> None:
        self._parts, self._bans, self._applies = parts, bans, applies
        self._lists = keys.offset(tf.gather(bans.lists, rows))[:, None, None, None]
        self._rows = keys.offset(rows)[:, None, None]

    def start(self, shape: tf.Tensor) -> State:
        none = tf.zeros(tf.concat([shape, [self._bans.longest]], axis=0), tf.int64)
        return State(tf.ensure_shape(none, [None] * 4), *(tf.fill(shape, x) for x in (True, False)))

    def costs(self, state: State, choices: Choices) -> Review:
        """Search has to know at a name's first piece, or every beam goes down the same dead end."""
        after = self.advance(state, choices, ())
        standing = self._bans.beginnings.find(after.keys[..., 0] + choices.own(self._rows))
        is_doomed = (standing == _DOOMED) & tf.gather(self._parts.is_telling, choices.ids)
        is_left = state.is_banned & tf.gather(self._parts.starts_word, choices.ids)
        is_barred = is_doomed | is_left | (after.is_banned & (standing != _GROWS))
        return Review(barred_where(is_barred & self._applies))

    def advance(self, state: State, chosen: Choices, notes: object) -> State:
        parts, ids = self._parts, chosen.ids
        has_words = tf.gather(parts.has_words, ids)
        is_new = (state.is_parted | tf.gather(parts.starts_word, ids)) & has_words
        spaced = state.keys[..., :-1] * parts.space_scale + parts.space_term
        before = tf.where(is_new[..., None], tf.pad(spaced, [[0, 0]] * 3 + [[1, 0]]), state.keys)
        after = before * tf.gather(parts.scales, ids) + tf.gather(parts.terms, ids)
        is_listed = self._bans.listed.find(after + chosen.own(self._lists)) == _LISTED
        is_parted = tf.gather(parts.ends_word, ids) | (state.is_parted & ~has_words)
        return State(after, is_parted, tf.reduce_any(is_listed, axis=3))

    def ending_cost(self, state: State, choices: Choices) -> tf.Tensor:
        return barred_where(state.is_banned & self._applies)
