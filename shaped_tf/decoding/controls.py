"""What a batch asks of its headlines, ready for search. What cannot be met is left out here."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.data.pipeline import lengths
from shaped_tf.decoding.config import MOST_INCLUDED
from shaped_tf.text import phrases, segments, stems, values
from shaped_tf.text.phrases import PhraseLists, Words

_MAX_BYTES = 2**13
_MOST_LISTED = 4 * MOST_INCLUDED  # As `unmet`. Each is padded to the longest.
_ROOM_AFTER_LABEL = 15  # Characters. With fewer, the phrases stand alone, with no colon.
Tokenize = Callable[[tf.Tensor], tf.Tensor]


class Phrasing(NamedTuple):
    """The words that a batch asks for.

    Attributes:
        asked: `[batch, any]`, the prefix and the phrases to include, padded with "".
        opening: `[batch]`, the prefix, cut to fit. One that has a banned phrase is dropped.
        required: `[batch, any]`, the phrases that fit and are not banned, padded with "".
        required_ids: Their tokens, on a last axis.
        prefix: `[batch, any]`, the tokens of `opening`.
        topic: The same, and then the names among those phrases that the text lacks. Anywhere but
            before a colon, they would be given a part in the story.
        label: The same with all the phrases, for where search finds them no place.
    """

    asked: tf.Tensor
    opening: tf.Tensor
    required: tf.Tensor
    required_ids: tf.Tensor
    prefix: tf.Tensor
    topic: tf.Tensor
    label: tf.Tensor

    @classmethod
    def empty(cls, batch: tf.Tensor) -> "Phrasing":
        """Asks for nothing."""
        ids, strings = tf.zeros([batch, 0], tf.int32), tf.fill([batch, 0], "")
        return cls(strings, tf.fill([batch], ""), strings, ids[..., None], ids, ids, ids)

    def typed(self) -> tf.Tensor:
        """Gives the prefix and the required phrases as one `[batch]` text."""
        return self.opening + " " + tf.strings.reduce_join(self.required, axis=1, separator=" ")


class Controls(NamedTuple):
    """A batch's limits, bans and phrases.

    Attributes:
        max_chars: `[batch]`, 0 for no limit.
        applies: A scalar: whether any row asks for anything.
    """

    max_chars: tf.Tensor
    banned: PhraseLists
    phrasing: Phrasing
    applies: tf.Tensor

    @classmethod
    def of(
        cls,
        texts: tf.Tensor,
        max_chars: tf.Tensor,
        prefix: tf.Tensor,
        include: tf.Tensor,
        exclude: tf.Tensor,
        max_length: tf.Tensor,
        tokenize: Tokenize,
    ) -> "Controls":
        """Reads `[batch]` limits, prefixes and lists of phrases, for clean texts."""
        banned = PhraseLists.of(exclude)
        has_phrases = tf.reduce_any(tf.strings.strip(prefix + include) != "")
        phrasing = tf.cond(
            has_phrases,
            lambda: _read(texts, prefix, include, banned, max_chars, max_length, tokenize),
            lambda: Phrasing.empty(tf.size(prefix)),
        )
        applies = has_phrases | tf.reduce_any(max_chars > 0) | (tf.size(banned.phrases.rows) > 0)
        return cls(max_chars, banned, phrasing, applies)

    def review(self, headlines: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Tells which `[batch, any]` headlines may be given, and which have every phrase too.

        The rules of search see tokens, which only come close to words. This has the last say.
        """

        def compare() -> tuple[tf.Tensor, tf.Tensor]:
            words, limit = Words.with_marks(headlines), self.max_chars[:, None]
            is_allowed = (limit <= 0) | (values.length(headlines) <= limit)
            is_allowed &= ~self.banned.occur_in(words)
            opening, size = self.phrasing.opening[:, None], tf.strings.length(headlines)
            # A prefix of more tokens than a headline may have is cut short.
            start = tf.strings.substr(tf.broadcast_to(opening, tf.shape(size)), 0 * size, size)
            is_allowed &= words.start_with(Words.with_marks(opening)) | (start == headlines)
            lacking = words.lack(Words.with_marks(self.phrasing.required))
            return is_allowed, ~tf.reduce_any(lacking, axis=2)

        yes = tf.ones_like(headlines, tf.bool)
        return tf.cond(self.applies, compare, lambda: (yes, yes))

    def unmet(self, headlines: tf.Tensor) -> tf.Tensor:
        """Lists what `[batch]` headlines lack of `asked`, in at least one column padded with ""."""
        asked = self.phrasing.asked

        def compare() -> tf.Tensor:
            lacking = Words.with_marks(headlines[:, None]).lack(Words.with_marks(asked))
            places = tf.where(lacking[:, 0])
            return stems.by_row(tf.gather_nd(asked, places), places[:, 0], tf.size(headlines))

        return stems.with_a_column(tf.cond(tf.size(asked) > 0, compare, lambda: asked))


def _read(
    texts: tf.Tensor,
    prefix: tf.Tensor,
    include: tf.Tensor,
    banned: PhraseLists,
    max_chars: tf.Tensor,
    max_length: tf.Tensor,
    tokenize: Tokenize,
) -> Phrasing:
    prefix = segments.clean(tf.strings.substr(prefix, 0, _MAX_BYTES))
    listed = phrases.listed(tf.strings.substr(include, 0, _MAX_BYTES))
    wanted = stems.by_row(listed.strings, listed.rows, tf.size(prefix))[:, :_MOST_LISTED]
    asked = tf.concat([prefix[:, None], wanted], axis=1)
    allowed = tf.where(banned.occur_in(Words.with_marks(asked)), "", asked)
    prefix = _whole_words_within(allowed[:, 0], max_chars)
    wanted = allowed[:, 1 : 2 * MOST_INCLUDED + 1]  # A house's and a request's.

    room = tf.where(max_chars > 0, max_chars, _MAX_BYTES) - values.length(prefix)
    room += tf.cast(prefix == "", tf.int32)  # The first phrase then needs no space.
    wanted = tf.where(_fit(values.length(wanted) + 1, wanted, room), wanted, "")
    ids = _tokenized(tf.concat([prefix[:, None], wanted], axis=1), tokenize)
    prefix_ids, wanted_ids = ids[:, 0], ids[:, 1:]
    tokens_left = max_length - lengths(prefix_ids)
    fits = _fit(lengths(wanted_ids), wanted, tokens_left)
    wanted, wanted_ids = tf.where(fits, wanted, ""), tf.where(fits[..., None], wanted_ids, 0)

    known = Words.with_marks((prefix + " " + texts)[:, None])
    is_foreign = known.lack(Words.with_marks(wanted))[:, 0]
    is_foreign &= tf.strings.regex_full_match(wanted, r".*[\p{Lu}\pN].*")
    # `[batch, 2, phrases]`: those of the topic, and those of the label.
    named = tf.stack([tf.where(is_foreign, wanted, ""), wanted], axis=1)
    listing = tf.strings.reduce_join(tf.where(named == "", "", named + ", "), axis=2)
    labels = tf.strings.regex_replace(listing, ", $", ":")
    label_tokens = tf.reduce_sum(tf.where(named == "", 0, lengths(wanted_ids)[:, None] + 1), axis=2)
    has_room = values.length(labels) + _ROOM_AFTER_LABEL <= room[:, None]
    has_room &= label_tokens < tokens_left[:, None]
    bare = segments.single_spaced(tf.strings.reduce_join(named, axis=2, separator=" "))
    labels = tf.where(has_room, labels, bare)
    openings = tf.where(prefix[:, None] == "", _capitalised(labels), prefix[:, None] + " " + labels)
    topic, label = tf.unstack(_tokenized(openings, tokenize), 2, axis=1)
    return Phrasing(asked, prefix, wanted, wanted_ids, prefix_ids, topic, label)


def _tokenized(strings: tf.Tensor, tokenize: Tokenize) -> tf.Tensor:
    """Gives the tokens of `[batch, any]` strings, on a last axis."""
    ids = tokenize(tf.reshape(strings, [-1]))
    return tf.reshape(ids, [tf.shape(strings)[0], tf.shape(strings)[1], tf.shape(ids)[1]])


def _fit(sizes: tf.Tensor, wanted: tf.Tensor, room: tf.Tensor) -> tf.Tensor:
    """Tells which `[batch, any]` phrases fit in `[batch]` room, alone and after the others."""
    fits = (wanted != "") & (sizes <= room[:, None])
    return fits & (tf.cumsum(tf.where(fits, sizes, 0), axis=1) <= room[:, None])


def _capitalised(texts: tf.Tensor) -> tf.Tensor:
    first = tf.strings.regex_replace(texts, "^(.).*", r"\1")
    raised = tf.strings.upper(first, "utf-8") + tf.strings.regex_replace(texts, "^.(.*)", r"\1")
    return tf.where(tf.strings.regex_full_match(texts, r"\p{Ll}+(?:[ ,:].*)?"), raised, texts)


def _whole_words_within(text: tf.Tensor, max_chars: tf.Tensor) -> tf.Tensor:
    over = (max_chars > 0) & (values.length(text) > max_chars)
    room = tf.where(over, max_chars + 1, 0)
    head = tf.strings.substr(text, tf.zeros_like(room), room, "UTF8_CHAR")
    return tf.where(over, tf.strings.regex_replace(head, " ?[^ ]*$", ""), text)
