"""Looking strings up in the graph, with constants alone, so that no initializer has to run."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

_BUCKETS = 2**62


class Table:
    """Maps strings to strings or to floats. Make it outside any graph.

    Args:
        default: The value of a string that is not among the `entries`.
    """

    def __init__(self, entries: Mapping[str, str | float], default: str | float) -> None:
        hashes = _hashed(tf.constant(list(entries), tf.string)).numpy()
        order, values = np.argsort(hashes), list(entries.values())
        self._keys = tf.constant(np.append(hashes[order], _BUCKETS))
        self._values = tf.constant([*(values[place] for place in order), default])
        self._absent = len(values)

    def __call__(self, strings: tf.Tensor) -> tf.Tensor:
        """Gives the value of each of `[any]` strings."""
        wanted = _hashed(strings)
        place = tf.raw_ops.LowerBound(sorted_inputs=self._keys[None], values=wanted[None])[0]
        is_found = tf.gather(self._keys, place) == wanted
        return tf.gather(self._values, tf.where(is_found, place, self._absent))


def _hashed(strings: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(strings, _BUCKETS)
