"""The phrases that a headline must not have."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.decoding.lexicon import WordSet
from shaped_tf.text import phrases, stems, values
from shaped_tf.text.phrases import Words
from shaped_tf.text.values import Units

# How a word that is being written stands among those of the text. The first that holds counts.
_GROWS, _ALLOWED, _DOOMED = range(3)
_LISTED = 0


class Banned(NamedTuple):
    """The bans of a batch.

    Attributes:
        keys: The phrases of each distinct list.
        longest: The most words in one of them.
        beginnings: How each beginning of each text's words stands.
        lists: `[batch]`, each text's row in `keys`.
        rows: `[batch]`, its row in `beginnings`.
        applies: `[batch]`, whether it has any ban.
    """

    keys: WordSet
    longest: tf.Tensor
    beginnings: WordSet
    lists: tf.Tensor
    rows: tf.Tensor
    applies: tf.Tensor

    @classmethod
    def of(cls, exclude: tf.Tensor, texts: tf.Tensor) -> "Banned":
        """Reads `[batch]` lists of phrases, for `[batch]` clean texts."""
        distinct, lists = tf.unique(exclude)
        listed = phrases.listed(distinct)
        words = Words.of_phrases(listed.strings)
        keys = WordSet.of((words.key(), listed.rows, _LISTED))
        applies = tf.gather(listed.tally(listed.rows >= 0, tf.size(distinct)) > 0, lists)

        own = Units.split(phrases.spaced(tf.where(applies, texts, ""))).matching(".{1,60}")
        is_banned = keys.find(phrases.hashed(own.strings), tf.gather(lists, own.rows)) == _LISTED
        allowed = own.where(~is_banned)
        groups = (
            (values.beginnings(allowed.replaced(".$", "")), _GROWS),
            (allowed, _ALLOWED),
            (values.beginnings(own.where(is_banned)), _DOOMED),
        )
        beginnings = WordSet.of(*((phrases.hashed(u.strings), u.rows, kind) for u, kind in groups))
        longest = tf.maximum(tf.reduce_max(words.sizes()), 1)
        return cls(keys, longest, beginnings, lists, tf.range(tf.size(texts)), applies)

    def take(self, rows: tf.Tensor) -> "Banned":
        """Keeps some rows of the batch."""
        return self._replace(
            lists=tf.gather(self.lists, rows),
            rows=tf.gather(self.rows, rows),
            applies=tf.gather(self.applies, rows),
        )

    def occurs(self, words: Words) -> tf.Tensor:
        """Tells which of `[batch, any]` whole texts have a banned phrase."""
        return tf.reduce_any(self._matches(words), axis=[2, 3])

    def bars(self, drafts: tf.Tensor, words: Words) -> tf.Tensor:
        """Tells which of `[batch, any]` unfinished texts have one, or are on their way to one.

        Search has to know at a name's first piece, or every beam goes down the same dead end.
        """
        last = tf.strings.regex_replace(phrases.spaced(drafts), "^.* ", "")
        standing = self.beginnings.find(phrases.hashed(last), self.rows[:, None])
        matches = self._matches(words)
        ends = tf.range(tf.shape(matches)[2])[:, None] + tf.range(tf.shape(matches)[3]) + 1
        is_at_end = ends >= words.sizes()[..., None, None]
        may_grow = is_at_end & (standing == _GROWS)[..., None, None]
        is_doomed = (standing == _DOOMED) & ~stems.is_filler(last)
        return tf.reduce_any(matches & ~may_grow, axis=[2, 3]) | is_doomed

    def _matches(self, words: Words) -> tf.Tensor:
        return self.keys.find(words.runs(self.longest), self.lists[:, None, None, None]) == _LISTED
