"""A request's prefix and phrases, made ready for search. What cannot be met is left out here."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.data.pipeline import lengths
from shaped_tf.decoding.banned import Banned
from shaped_tf.decoding.config import MOST_INCLUDED
from shaped_tf.decoding.required import Required
from shaped_tf.text import phrases, segments, stems, values
from shaped_tf.text.phrases import Words

_MAX_BYTES = 2**13
_MOST_LISTED = 4 * MOST_INCLUDED  # As `unmet`. Each is padded to the longest.
_ROOM_AFTER_LABEL = 15  # Characters. With fewer, the phrases stand alone, with no colon.
Tokenize = Callable[[tf.Tensor], tf.Tensor]


class Phrasing(NamedTuple):
    """The words that a batch asks for.

    Attributes:
        asked: `[batch, any]`, the prefix and the phrases to include, padded with "".
        prefix: `[batch, any]` tokens, cut to fit. A prefix that has a banned phrase is dropped.
        required: The phrases that fit and are not banned.
        joined: `[batch]`, those phrases as one text.
        topic: `[batch, any]` tokens: the prefix, and then the names among those phrases that the
            text lacks. Anywhere but before a colon, they would be given a part in the story.
        label: The same with all the phrases.
    """

    asked: tf.Tensor
    prefix: tf.Tensor
    required: Required
    joined: tf.Tensor
    topic: tf.Tensor
    label: tf.Tensor

    @classmethod
    def of(
        cls,
        texts: tf.Tensor,
        prefix: tf.Tensor,
        include: tf.Tensor,
        banned: Banned,
        max_chars: tf.Tensor,
        max_length: tf.Tensor,
        tokenize: Tokenize,
    ) -> "Phrasing":
        """Reads `[batch]` prefixes and lists of phrases, for clean texts."""
        given = texts, prefix, include, banned, max_chars, max_length, tokenize
        return tf.cond(
            tf.reduce_any((prefix != "") | (include != "")),
            lambda: _read(*given),
            lambda: cls.empty(tf.size(prefix)),
        )

    @classmethod
    def empty(cls, batch: tf.Tensor) -> "Phrasing":
        """Asks for nothing."""
        none = tf.zeros([batch, 0], tf.int32)
        required = Required(tf.cast(none, tf.int64), none, tf.zeros([batch, 0, 1], tf.int32))
        return cls(tf.fill([batch, 0], ""), none, required, tf.fill([batch], ""), none, none)

    def unmet(self, headlines: tf.Tensor) -> tf.Tensor:
        """Lists what `[batch]` headlines lack of `asked`, in at least one column padded with ""."""

        def compare() -> tf.Tensor:
            words = Words.with_marks(self.asked)
            written = Words.with_marks(headlines[:, None])
            places = tf.where(written.lack(words.key(), words.sizes())[:, 0])
            return stems.by_row(tf.gather_nd(self.asked, places), places[:, 0], tf.size(headlines))

        listed = tf.cond(tf.size(self.asked) > 0, compare, lambda: self.asked)
        return tf.pad(listed, [[0, 0], [0, tf.maximum(1 - tf.shape(listed)[1], 0)]])


def _read(
    texts: tf.Tensor,
    prefix: tf.Tensor,
    include: tf.Tensor,
    banned: Banned,
    max_chars: tf.Tensor,
    max_length: tf.Tensor,
    tokenize: Tokenize,
) -> Phrasing:
    prefix = segments.clean(tf.strings.substr(prefix, 0, _MAX_BYTES))
    listed = phrases.listed(tf.strings.substr(include, 0, _MAX_BYTES))
    wanted = stems.by_row(listed.strings, listed.rows, tf.size(prefix))[:, :_MOST_LISTED]
    asked = tf.concat([prefix[:, None], wanted], axis=1)
    allowed = tf.where(banned.occurs(Words.with_marks(asked)), "", asked)
    prefix, wanted = (
        _whole_words_within(allowed[:, 0], max_chars),
        allowed[:, 1 : MOST_INCLUDED + 1],
    )
    prefix_ids = tokenize(prefix)

    room = tf.where(max_chars > 0, max_chars, _MAX_BYTES) - values.length(prefix)
    room += tf.cast(prefix == "", tf.int32)  # The first phrase then needs no space.
    wanted = _fitting(wanted, values.length(wanted) + 1, room)
    pieces = lengths(Required.of(wanted, tokenize).ids)
    wanted = _fitting(wanted, pieces, max_length - lengths(prefix_ids))

    def opening(some: tf.Tensor) -> tf.Tensor:
        listed = tf.strings.reduce_join(tf.where(some == "", "", some + ", "), axis=1)
        label = tf.strings.regex_replace(listed, ", $", ":")
        has_room = values.length(label) + _ROOM_AFTER_LABEL <= room
        has_room &= lengths(tokenize(label)) + lengths(prefix_ids) < max_length
        label = tf.where(has_room, label, _joined(some))
        return tokenize(tf.where(prefix == "", _capitalised(label), prefix + " " + label))

    required = Required.of(wanted, tokenize)
    is_foreign = required.lacking(Words.with_marks((prefix + " " + texts)[:, None]))[:, 0]
    is_foreign &= tf.strings.regex_full_match(wanted, r".*[\p{Lu}\pN].*")
    topic = opening(tf.where(is_foreign, wanted, ""))
    return Phrasing(asked, prefix_ids, required, _joined(wanted), topic, opening(wanted))


def _joined(strings: tf.Tensor) -> tf.Tensor:
    return segments.single_spaced(tf.strings.reduce_join(strings, axis=1, separator=" "))


def _fitting(wanted: tf.Tensor, sizes: tf.Tensor, room: tf.Tensor) -> tf.Tensor:
    """Empties the `[batch, any]` phrases that `[batch]` room lacks, alone or after the others."""
    fits = (wanted != "") & (sizes <= room[:, None])
    fits &= tf.cumsum(tf.where(fits, sizes, 0), axis=1) <= room[:, None]
    return tf.where(fits, wanted, "")


def _capitalised(texts: tf.Tensor) -> tf.Tensor:
    first = tf.strings.regex_replace(texts, "^(.).*", r"\1")
    raised = tf.strings.upper(first, "utf-8") + tf.strings.regex_replace(texts, "^.(.*)", r"\1")
    return tf.where(tf.strings.regex_full_match(texts, r"\p{Ll}+(?:[ ,:].*)?"), raised, texts)


def _whole_words_within(text: tf.Tensor, max_chars: tf.Tensor) -> tf.Tensor:
    over = (max_chars > 0) & (values.length(text) > max_chars)
    room = tf.where(over, max_chars + 1, 0)
    head = tf.strings.substr(text, tf.zeros_like(room), room, "UTF8_CHAR")
    return tf.where(over, tf.strings.regex_replace(head, " ?[^ ]*$", ""), text)
