"""Graph functions that find phrases in texts, as whole words and in any case.

A mark counts as a word, so "Smith" is found in "Smith's" and "C++" is not found in "C". A hyphen
counts as a space.
"""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import keys, scripts, segments, stems, values
from shaped_tf.text.keys import KeySet
from shaped_tf.text.values import Units

LONGEST = 16  # Words. A longer phrase is known by these.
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
            spaced(phrases), rf"^( *(?:[^ ]+ +){{{LONGEST}}}).*", r"\1"
        )
        return cls.of(Units.split(starts), tf.shape(phrases))

    def sizes(self) -> tf.Tensor:
        """Counts each text's words."""
        return tf.math.count_nonzero(self.hashes, axis=-1, dtype=tf.int32)

    def runs(self, longest: tf.Tensor) -> tf.Tensor:
        """Gives the key of the 1 to `longest` words from each word on, `[..., words, longest]`."""
        axis, sizes = self.hashes.shape.rank - 1, tf.range(tf.minimum(longest, LONGEST))
        padded = tf.pad(self.hashes, [[0, 0]] * axis + [[0, LONGEST]])
        places = tf.range(tf.shape(self.hashes)[-1])[:, None] + sizes
        return tf.cumsum(tf.gather(padded, places, axis=axis) * _weights(tf.size(sizes)), axis + 1)

    def lack(self, phrases: "Words") -> tf.Tensor:
        """Tells which of `[batch, phrases]` each of `[batch, any]` texts lacks, on a last axis."""
        runs, wanted = self.runs(tf.maximum(tf.reduce_max(phrases.sizes()), 1)), phrases.key()
        found = tf.reduce_any(runs[:, :, None] == wanted[:, None, :, None, None], axis=[3, 4])
        return ~found & (wanted > 0)[:, None]

    def start_with(self, opening: "Words") -> tf.Tensor:
        """Tells which of `[batch, any]` texts start with all the words of a `[batch, 1]` one."""
        width = tf.shape(opening.hashes)[2]
        first = tf.pad(self.hashes, [[0, 0], [0, 0], [0, width]])[:, :, :width]
        return tf.reduce_all((first == opening.hashes) | (opening.hashes == 0), axis=2)

    def key(self) -> tf.Tensor:
        """Gives each whole text's key among `runs`, or 0 if it has no word."""
        hashes = self.hashes[..., :LONGEST]
        return tf.reduce_sum(hashes * _weights(tf.shape(hashes)[-1]), axis=-1)


class PhraseLists(NamedTuple):
    """A list of phrases for each row of a batch. Rows mostly share one, which may be long.

    Attributes:
        phrases: Those of each distinct list, in its row.
        lists: `[batch]`, each row's list.
        keys: Each phrase's `Words.key`, in its list's row.
        longest: The most words in a phrase, and at least 1.
    """

    phrases: Units
    lists: tf.Tensor
    keys: tf.Tensor
    longest: tf.Tensor

    @classmethod
    def of(cls, written: tf.Tensor) -> "PhraseLists":
        """Reads `[batch]` lists."""
        distinct, lists = tf.unique(written)
        found = listed(distinct)
        words = Words.of_phrases(found.strings)
        own = words.key() * keys.KINDS + keys.offset(found.rows)
        longest = tf.clip_by_value(tf.reduce_max(words.sizes()), 1, LONGEST)
        return cls(found, lists, own, longest)

    def occur_in(self, words: Words) -> tf.Tensor:
        """Tells which of `[batch, any]` texts have a phrase of their row."""
        return tf.reduce_any(KeySet.of(self.keys).find(self._runs(words)) != keys.ABSENT, [2, 3])

    def found_in(self, words: Words) -> Units:
        """Lists the phrases that `[batch, 1]` texts have."""
        runs = tf.reshape(self._runs(words), [tf.size(self.lists), -1])
        places = tf.where(KeySet.of(self.keys).find(runs) != keys.ABSENT)
        pairs = tf.where(tf.gather_nd(runs, places)[:, None] == self.keys)
        rows = tf.gather(places[:, 0], pairs[:, 0])
        return Units(tf.gather(self.phrases.strings, pairs[:, 1]), rows)

    def _runs(self, words: Words) -> tf.Tensor:
        return words.runs(self.longest) * keys.KINDS + keys.offset(self.lists)[:, None, None, None]


def _weights(count: tf.Tensor) -> tf.Tensor:
    return tf.constant([2**place for place in range(LONGEST)], tf.int64)[:count]


def hashed(words: tf.Tensor) -> tf.Tensor:
    """Gives the keys of single words."""
    return tf.strings.to_hash_bucket_fast(words, _BUCKETS) + 1


def parted(texts: tf.Tensor) -> tf.Tensor:
    """Folds texts, and puts one space between each of their words and marks."""
    replace = tf.strings.regex_replace
    texts = replace(values.fold(values.plain_quotes(texts)), r"[-\x{2010}\x{2011}]", " ")
    return segments.single_spaced(replace(texts, rf"[^\pL\pN\pM ]|[{scripts.UNSPACED}]", r" \0 "))


def spaced(texts: tf.Tensor) -> tf.Tensor:
    """Does what `parted` does, but keeps a number's marks in it."""
    texts = parted(texts)
    for _ in range(2):  # A digit may end one match and start the next.
        texts = tf.strings.regex_replace(texts, r"(\d) ([.,]) (\d)", r"\1\2\3")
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
