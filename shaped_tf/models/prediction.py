"""What the decoders predict, and its mixture over styles."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.layers.base import small_products


class Routes(NamedTuple):
    """The (row, style) pairs that the private decoders run, ordered by row. All `[routes]`.

    A row with a known style has one route (Eq. 6), and a mixed row one for each style (Eq. 8).
    """

    row: tf.Tensor
    style: tf.Tensor
    weight: tf.Tensor
    rows: tf.Tensor
    """The number of rows, a scalar."""
    one_each: bool = False
    """Whether it is known in advance that each row has one route, so that mixing does nothing."""
    rival: tf.Tensor | None = None
    """The weights of a second mixture, which the first is contrasted with."""

    @classmethod
    def known(cls, style: tf.Tensor) -> "Routes":
        """Routes each row through its own `[batch]` style."""
        rows = tf.size(style)
        return cls(tf.range(rows), style, tf.ones([rows]), rows, True)

    @classmethod
    def weighted(cls, weights: tf.Tensor) -> "Routes":
        """Routes each row through the styles that `[batch, styles]` gives a weight above 0."""
        places = tf.cast(tf.where(weights > 0), tf.int32)
        return cls(places[:, 0], places[:, 1], tf.gather_nd(weights, places), tf.shape(weights)[0])

    @classmethod
    def contrasted(cls, weights: tf.Tensor, rivals: tf.Tensor) -> "Routes":
        """Routes each row through the styles of two mixtures."""
        routes = cls.weighted(weights + rivals)
        places = tf.stack([routes.row, routes.style], axis=1)
        weight, rival = tf.gather_nd(weights, places), tf.gather_nd(rivals, places)
        return routes._replace(weight=weight, rival=rival)

    def take(self, rows: tf.Tensor) -> tuple["Routes", tf.Tensor]:
        """Keeps some rows, given in order. Also gives the indices of their routes."""
        new = tf.math.unsorted_segment_max(tf.range(tf.size(rows)), rows, self.rows)
        new = tf.gather(new, self.row)
        kept = tf.cast(tf.where(new >= 0)[:, 0], tf.int32)
        row, style, weight = (tf.gather(values, kept) for values in (new, self.style, self.weight))
        rival = None if self.rival is None else tf.gather(self.rival, kept)
        return Routes(row, style, weight, tf.size(rows), self.one_each, rival), kept

    def spread(self, values: tf.Tensor) -> tf.Tensor:
        """Gives each route its row of `[batch, ...]` values."""
        return values if self.one_each else tf.gather(values, self.row)

    def mix(self, values: tf.Tensor) -> tf.Tensor:
        """Sums `[routes, ...]` values into `[batch, ...]`, by weight. This is Eq. 8."""
        if self.one_each:
            return values
        weight = tf.reshape(self.weight, [-1] + [1] * (values.shape.rank - 1))
        return tf.math.unsorted_segment_sum(values * weight, self.row, self.rows)


class FormBias(NamedTuple):
    """Each piece's bias towards each of its forms, which an added style has its own table of."""

    table: tf.Tensor
    """`[tables * pieces, forms]`."""
    start: tf.Tensor | None = None
    """`[routes]`, where each route's table begins. None if there is only one."""

    def take(self, routes: tf.Tensor) -> "FormBias":
        """Keeps some routes."""
        return self if self.start is None else FormBias(self.table, tf.gather(self.start, routes))

    def at(self, pieces: tf.Tensor) -> tf.Tensor:
        """Looks up `[routes, ...]` pieces, giving `[routes, ..., forms]`."""
        if self.start is not None:
            pieces += tf.reshape(self.start, [-1] + [1] * (pieces.shape.rank - 1))
        return tf.gather(self.table, pieces)


class Pointer(NamedTuple):
    """What the copy mechanism adds to a `Prediction`."""

    gate_logit: tf.Tensor
    """`[routes, queries]`. High means the vocabulary, low a copy."""
    state_forms: tf.Tensor
    """`[routes, queries, forms]`, the softmax of the state's say in a copy's form."""
    source_forms: tf.Tensor
    """`[routes, length, forms]`, the softmax of each source position's say."""
    source_pieces: tf.Tensor
    """`[routes, length]`."""


class Prediction(NamedTuple):
    """Everything that Eq. 14 needs but the logits, which are too large to make for padding."""

    hidden: tf.Tensor
    """`[routes, queries, width]`, the input of the tied projection."""
    form_logits: tf.Tensor
    """`[routes, queries, forms]`."""
    attention: tf.Tensor
    """`[routes, queries, length]`."""
    pointer: Pointer | None

    def vocabulary_share(self) -> tf.Tensor:
        """Gives the probability of not copying, `[routes, queries]`."""
        if self.pointer is None:
            return tf.ones(tf.shape(self.hidden)[:2])
        return tf.sigmoid(self.pointer.gate_logit)

    def copy_shares(self) -> tf.Tensor:
        """Gives the probability of copying each source position, `[routes, queries, length]`."""
        assert self.pointer is not None
        return tf.expand_dims(tf.sigmoid(-self.pointer.gate_logit), 2) * self.attention

    def token_probs(
        self,
        pieces: tf.Tensor,
        vocabulary_probs: tf.Tensor,
        form_bias: FormBias,
    ) -> tf.Tensor:
        """Gives the probability of each form of some pieces, `[routes, queries, count, forms]`.

        Args:
            pieces: `[routes, queries, count]`.
            vocabulary_probs: The softmax's probability of each of them, times `vocabulary_share`.
        """
        forms = tf.nn.softmax(self.form_logits[:, :, None] + form_bias.at(pieces))
        probs = vocabulary_probs[..., None] * forms
        if self.pointer is None:
            return probs
        _, state_forms, source_forms, source_pieces = self.pointer
        # softmax(a + b) = softmax(a) * softmax(b) / their dot product, which saves making a tensor
        # of [routes, queries, length, forms].
        normalizer = small_products(state_forms, source_forms, transpose_b=True)
        shares = self.copy_shares() / tf.maximum(normalizer, 1e-15)
        holds = tf.cast(tf.equal(pieces[..., None], source_pieces[:, None, None]), tf.float32)
        shape = tf.shape(holds)
        copied = tf.reshape(holds * shares[:, :, None], [shape[0], shape[1] * shape[2], shape[3]])
        copied = tf.reshape(small_products(copied, source_forms), tf.shape(probs))
        return probs + copied * state_forms[:, :, None]
