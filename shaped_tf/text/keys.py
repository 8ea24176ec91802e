"""Strings as numbers that can be extended a token at a time, so that search needs no strings.

A string's *key* is a polynomial hash of its bytes, which wraps round at 64 bits. The key of two
strings together is `key(first) * scale(second) + key(second)`, and that of the empty string is 0.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

KINDS = 8
"""Every key is a multiple of this, which leaves room to store a kind with it."""
ABSENT = KINDS - 1

_BASE = 0x1F3D5B79A2C4E681
_LONGEST = 1024  # Bytes. The keys of longer strings cannot be extended.
_ROW = KINDS * 0x0123456789ABCDEF
_SENTINELS = [ABSENT - 2**62, ABSENT, ABSENT + 2**62, 2**63 - 1]
"""Every key has one of these above it, near enough for the difference to fit in 64 bits."""


def _powers(base: int) -> np.ndarray:
    return np.array([pow(base, n, 2**64) for n in range(_LONGEST)], np.uint64).view(np.int64)


_POWERS, _INVERSE_POWERS = _powers(_BASE), _powers(pow(_BASE, -1, 2**64))


class Keys(NamedTuple):
    """The keys of some strings.

    Attributes:
        whole: `[strings]`.
        beginnings: `[bytes]`, those of each string's first byte, its first two, and so on.
        owners: `[bytes]`, the string that each beginning is of.
    """

    whole: tf.Tensor
    beginnings: tf.Tensor
    owners: tf.Tensor

    @classmethod
    def of(cls, strings: tf.Tensor) -> "Keys":
        """Hashes `[strings]`."""
        sizes = tf.strings.length(strings)
        ends = tf.cumsum(sizes)
        starts = ends - sizes
        codes = tf.io.decode_raw(tf.strings.reduce_join(strings), tf.uint8)
        index = tf.range(tf.size(codes))
        owners = tf.raw_ops.LowerBound(sorted_inputs=ends[None], values=index[None] + 1)[0]
        places = tf.minimum(index - tf.gather(starts, owners), _LONGEST - 1)

        # One running sum serves all strings, since each byte is divided by the power of its place.
        terms = (tf.cast(codes, tf.int64) + 1) * KINDS * tf.gather(_INVERSE_POWERS, places)
        sums = tf.cumsum(tf.pad(terms, [[1, 0]]))
        before = tf.gather(tf.gather(sums, starts), owners)
        beginnings = (sums[1:] - before) * tf.gather(_POWERS, places)
        last = tf.gather(tf.pad(beginnings, [[1, 0]]), tf.where(sizes > 0, ends, 0))
        return cls(last, beginnings, owners)


def of(strings: tf.Tensor | list[str] | list[bytes]) -> tf.Tensor:
    """Gives the key of each of `[strings]`."""
    return Keys.of(tf.convert_to_tensor(strings, tf.string)).whole


def scale(strings: tf.Tensor | list[str] | list[bytes]) -> tf.Tensor:
    """Gives what each of `[strings]` multiplies the key of what stands before it by."""
    return tf.gather(_POWERS, tf.strings.length(strings))


def offset(rows: tf.Tensor | int) -> tf.Tensor:
    """Gives what is added to a key to keep it apart from those of other rows."""
    return tf.cast(rows, tf.int64) * _ROW


class KeySet(NamedTuple):
    """Keys that each have a kind below `ABSENT`, as one sorted `[any]` tensor."""

    entries: tf.Tensor

    @classmethod
    def of(cls, *entries: tf.Tensor) -> "KeySet":
        """Makes a set from `[any]` keys, each with its kind and its row's `offset` added."""
        distinct = tf.unique(tf.concat([*entries, tf.constant(_SENTINELS, tf.int64)], axis=0)).y
        return cls(tf.reverse(tf.math.top_k(distinct, tf.size(distinct)).values, [0]))

    def find(self, keys: tf.Tensor) -> tf.Tensor:
        """Gives the lowest kind that each key has, or `ABSENT`."""
        sorted_row, wanted = tf.expand_dims(self.entries, 0), tf.reshape(keys, [1, -1])
        places = tf.raw_ops.LowerBound(sorted_inputs=sorted_row, values=wanted)
        found = tf.gather(self.entries, tf.reshape(places, tf.shape(keys)))
        return tf.minimum(found - keys, ABSENT)
