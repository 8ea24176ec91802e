"""Graph functions that find phrases in texts, as whole words and in any case.

A mark counts as a word, so "Smith" is found in "Smith's" and "C++" is not found in "C". A hyphen
counts as a space.
"""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import scripts, segments, stems, values
from shaped_tf.text.values import Units

_LONGEST = 16  # Words. A longer phrase is known by these.
_LONGEST_LIST = 2**18  # Bytes.
_BUCKETS = 2**40


class Words(NamedTuple):
    """The words of some texts as hashes, `[..., words]` and padded with 0."""

    hashes: tf.Tensor

    @classmethod
    def of(cls, words: Units, shape: tf.Tensor) -> "Words":
        """Lays out the words of texts that had some `shape` before they were flattened."""
        hashes = stems.by_row(hashed(words.strings), words.rows, tf.reduce_prod(shape))
        hashes = tf.pad(hashes, [[0, 0], [0, 1]])
        return cls(tf.reshape(hashes, tf.concat([shape, tf.shape(hashes)[1:]], axis=0)))

    @classmethod
    def with_marks(cls, texts: tf.Tensor) -> "Words":
        """Reads valid UTF-8 texts of any shape."""
        return cls.of(Units.split(spaced(tf.reshape(texts, [-1]))), tf.shape(texts))

    @classmethod
    def of_phrases(cls, phrases: tf.Tensor) -> "Words":
        """Reads as much of `[any]` phrases as `key` needs, so that a long one pads no other."""
        starts = tf.strings.regex_replace(
            spaced(phrases), rf"^( *(?:[^ ]+ +){{{_LONGEST}}}).*", r"\1"
        )
        return cls.of(Units.split(starts), tf.shape(phrases))

    def sizes(self) -> tf.Tensor:
        """Counts each text's words."""
        return tf.math.count_nonzero(self.hashes, axis=-1, dtype=tf.int32)

    def runs(self, longest: tf.Tensor) -> tf.Tensor:
        """Gives the key of the 1 to `longest` words from each word on, `[..., words, longest]`."""
        axis, sizes = self.hashes.shape.rank - 1, tf.range(tf.minimum(longest, _LONGEST))
        padded = tf.pad(self.hashes, [[0, 0]] * axis + [[0, _LONGEST]])
        places = tf.range(tf.shape(self.hashes)[-1])[:, None] + sizes
        return tf.cumsum(tf.gather(padded, places, axis=axis) * _weights(tf.size(sizes)), axis + 1)

    def lack(self, keys: tf.Tensor, sizes: tf.Tensor) -> tf.Tensor:
        """Tells which of its row's phrases each of `[batch, any]` texts lacks, on a last axis.

        Args:
            keys: `[batch, phrases]`, their `key`.
            sizes: Their `sizes`.
        """
        runs = self.runs(tf.maximum(tf.reduce_max(sizes), 1))
        found = tf.reduce_any(runs[:, :, None] == keys[:, None, :, None, None], axis=[3, 4])
        return ~found & (keys > 0)[:, None]

    def start_with(self, opening: "Words") -> tf.Tensor:
        """Tells which of `[batch, any]` texts start with all the words of a `[batch, 1]` one."""
        width = tf.shape(opening.hashes)[2]
        first = tf.pad(self.hashes, [[0, 0], [0, 0], [0, width]])[:, :, :width]
        return tf.reduce_all((first == opening.hashes) | (opening.hashes == 0), axis=2)

    def key(self) -> tf.Tensor:
        """Gives each whole text's key among `runs`, or 0 if it has no word."""
        hashes = self.hashes[..., :_LONGEST]
        return tf.reduce_sum(hashes * _weights(tf.shape(hashes)[-1]), axis=-1)


def _weights(count: tf.Tensor) -> tf.Tensor:
    return tf.constant([2**place for place in range(_LONGEST)], tf.int64)[:count]


def hashed(words: tf.Tensor) -> tf.Tensor:
    """Gives the keys of single words."""
    return tf.strings.to_hash_bucket_fast(words, _BUCKETS) + 1


def spaced(texts: tf.Tensor) -> tf.Tensor:
    """Folds texts, and puts spaces round their marks, apart from those inside a number."""
    replace = tf.strings.regex_replace
    texts = replace(values.fold(values.plain_quotes(texts)), r"[-\x{2010}\x{2011}]", " ")
    texts = replace(texts, rf"[^\pL\pN\pM ]|[{scripts.UNSPACED}]", r" \0 ")
    for _ in range(2):  # A digit may end one match and start the next.
        texts = replace(texts, r"(\d) ([.,]) (\d)", r"\1\2\3")
    return texts


def lines(lists: tf.Tensor) -> tf.Tensor:
    """Puts each phrase of `[batch]` lists on a line of its own.

    A list with no line break is parted at its commas, other than those inside a number.
    """
    lists = segments.valid_utf8(tf.strings.substr(lists, 0, _LONGEST_LIST))
    parted = tf.strings.regex_replace(lists, r",(\D|$)", "\n\\1")
    parted = tf.strings.regex_replace(parted, r"(\D|^),", "\\1\n")
    return tf.where(tf.strings.regex_full_match(lists, r"(?s).*\n.*"), lists, parted)


def listed(lists: tf.Tensor) -> Units:
    """Gives the clean phrases of `[batch]` lists."""
    found = Units.split(lines(lists), "\n")
    found = Units(segments.clean(found.strings), found.rows)
    return found.where(tf.strings.strip(spaced(found.strings)) != "")
