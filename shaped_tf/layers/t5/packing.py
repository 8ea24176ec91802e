"""Leaving a batch's padding out of T5's products."""

import tensorflow as tf

MASKED = -1e9
# oneDNN takes a millisecond or two, and half a megabyte, for each new shape of product. So that
# shapes recur, the tokens and the positions are filled up to multiples of these.
TOKENS, POSITIONS = 32, 8


class Packing:
    """Lays out the real tokens of `[rows, length]` texts as one list.

    Only attention needs the rows. Where they are restored, padding repeats a row's last token.

    Args:
        lengths: `[rows]`, each at least 1.
        heads: The number of attention heads.

    Attributes:
        length: The positions that attention runs over, which may be more than the texts have.
        bias: `[rows, 1, 1, length]`, which keeps attention off the padding.
    """

    def __init__(self, lengths: tf.Tensor, length: tf.Tensor, heads: int) -> None:
        self._given_length, self._heads = length, heads
        self.length = length + -length % POSITIONS
        is_real = tf.sequence_mask(lengths, self.length)
        self.bias = tf.where(is_real, 0.0, MASKED)[:, None, None]
        places = tf.cast(tf.where(is_real), tf.int32)  # [tokens, 2]
        self._places = tf.pad(places, [[0, -tf.shape(places)[0] % TOKENS], [0, 0]])
        first_token = tf.cumsum(lengths, exclusive=True)[:, None]
        self._tokens = first_token + tf.minimum(tf.range(self.length), lengths[:, None] - 1)
        head = tf.range(heads)
        self._by_head = self._tokens[:, None] * heads + head[:, None]  # [rows, heads, length]
        row, position = tf.split(self._places, 2, axis=1)
        self._by_token = (row * heads + head) * self.length + position  # [tokens, heads]

    def pack(self, values: tf.Tensor) -> tf.Tensor:
        """Makes `[rows, length, width]` into `[tokens, width]`."""
        return tf.gather_nd(values, self._places)

    def spread(self, values: tf.Tensor) -> tf.Tensor:
        """Gives each token its row of `[rows, ...]` values."""
        return tf.gather(values, self._places[:, 0])

    def unpack(self, values: tf.Tensor) -> tf.Tensor:
        """Makes `[tokens, width]` into `[rows, length, width]`."""
        return tf.gather(values, self._tokens[:, : self._given_length])

    def to_heads(self, values: tf.Tensor) -> tf.Tensor:
        """Makes `[tokens, heads * head_width]` into `[rows, heads, length, head_width]`."""
        return tf.gather(tf.reshape(values, [-1, values.shape[1] // self._heads]), self._by_head)

    def from_heads(self, values: tf.Tensor) -> tf.Tensor:
        """Undoes `to_heads`."""
        width = values.shape[3]
        by_token = tf.gather(tf.reshape(values, [-1, width]), self._by_token)
        return tf.reshape(by_token, [-1, self._heads * width])
