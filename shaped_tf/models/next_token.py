"""The mixed distribution of the next token, as search asks about it."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.layers.base import weighted_sums
from shaped_tf.models.config import ModelConfig
from shaped_tf.models.prediction import FormBias, Prediction, Routes

_BLOCK = 32
_NEVER = -1e30


class Contenders(NamedTuple):
    """Where to find each hypothesis's likeliest pieces. None of it changes during a headline.

    A piece is listed once: at its first place in the source if it can be copied, and otherwise in
    its block of the vocabulary. Its other places hold -1.
    """

    starts: tf.Tensor
    """`[routes, beams, 1]`, where each hypothesis's row begins in the flattened softmax."""
    blocks: tf.Tensor
    """`[batch, blocks, _BLOCK]` pieces."""
    source: tf.Tensor | None = None
    """`[batch, beams, length]` pieces."""
    places: tf.Tensor | None = None
    """`[routes, beams, length]`, those pieces in the flattened softmax."""
    same: tf.Tensor | None = None
    """`[batch, 1, length, length]`, 1 where two positions hold the same piece."""

    @staticmethod
    def in_blocks(projection: tf.Tensor) -> tf.Tensor:
        """Fills a `tied_softmax.projection` up to whole blocks, with pieces that never occur."""
        rows, missing = projection.shape[0], -projection.shape[1] % _BLOCK
        if not missing:
            return projection
        never = tf.constant([[0.0] * missing] * (rows - 1) + [[_NEVER] * missing])
        return tf.concat([projection, never], axis=1)

    @staticmethod
    def values_in_blocks(probabilities: tf.Tensor) -> tf.Tensor:
        """Does the same to `[hypotheses, pieces]`, for a projection that is too large to copy."""
        return tf.pad(probabilities, [[0, 0], [0, -probabilities.shape[1] % _BLOCK]])

    @classmethod
    def of(
        cls, source: tf.Tensor | None, routes: Routes, beams: tf.Tensor, config: ModelConfig
    ) -> "Contenders":
        """Lists the contenders, given the `[batch, length]` pieces that can be copied, if any."""
        size, batch = config.vocab_size + -config.vocab_size % _BLOCK, routes.rows
        starts = size * tf.reshape(tf.range(tf.size(routes.row) * beams), [-1, beams, 1])
        pieces = tf.tile(tf.where(tf.range(size) < config.vocab_size, tf.range(size), -1), [batch])
        shape = [batch, size // _BLOCK, _BLOCK]
        if source is None:
            return cls(starts, tf.reshape(pieces, shape))
        position = tf.broadcast_to(tf.range(tf.shape(source)[1]), tf.shape(source))
        place = source + size * tf.range(batch)[:, None]
        first = tf.math.unsorted_segment_min(position, place, batch * size)
        listed = tf.where(tf.equal(tf.gather(first, place), position), source, -1)
        return cls(
            starts,
            tf.reshape(tf.where(first < tf.int32.max, -1, pieces), shape),
            tf.tile(listed[:, None], [1, beams, 1]),
            starts + routes.spread(source)[:, None],
            tf.cast(tf.equal(source[:, :, None], source[:, None]), tf.float32)[:, None],
        )


class NextToken:
    """Eq. 8 for one step. Nothing as wide as the vocabulary is scaled, mixed or sorted.

    Args:
        values: `[routes * beams, pieces in whole blocks]`, the numerators of the softmax.
        totals: `[routes * beams, 1]`, their sums.
    """

    def __init__(
        self,
        prediction: Prediction,
        routes: Routes,
        contenders: Contenders,
        values: tf.Tensor,
        totals: tf.Tensor,
        form_bias: FormBias,
    ) -> None:
        self._prediction, self._routes, self._contenders = prediction, routes, contenders
        self._values, self._form_bias = tf.reshape(values, [-1]), form_bias
        share = tf.expand_dims(prediction.vocabulary_share(), 2)
        self._scale = share / tf.reshape(totals, tf.shape(share))

    def likeliest(self, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives the likeliest pieces and their probabilities, `[batch, beams, count]`.

        They lie in the source or in the `count` blocks with the highest peaks. In a mixture, the
        blocks are ranked by an upper bound: the mixture of each style's peak.
        """
        routes, contenders, mix = self._routes, self._contenders, self._routes.mix
        blocks = tf.reshape(self._values, [-1, contenders.blocks.shape[1], _BLOCK])
        peaks = _by_beam(tf.reduce_max(blocks, axis=2), self._scale)
        wanted = tf.minimum(count, blocks.shape[1])
        best = tf.math.top_k(mix(peaks * self._scale), wanted, sorted=False).indices
        chosen = routes.spread(best) + contenders.starts // _BLOCK
        values = _by_beam(tf.gather(tf.reshape(blocks, [-1, _BLOCK]), chosen), self._scale)
        probs = mix(values * self._scale)
        pieces = tf.reshape(tf.gather(contenders.blocks, best, batch_dims=1), tf.shape(probs))
        if contenders.source is not None:
            written = mix(tf.gather(self._values, contenders.places) * self._scale)
            copied = weighted_sums(mix(self._prediction.copy_shares()), contenders.same)
            probs = tf.concat([probs, written + copied], axis=2)
            pieces = tf.concat([pieces, contenders.source], axis=2)
        probs, best = tf.math.top_k(probs - 2 * tf.cast(pieces < 0, tf.float32), count)
        return tf.gather(pieces, best, batch_dims=2), probs

    def token_probs(self, pieces: tf.Tensor) -> tf.Tensor:
        """Gives each form's probability for `[batch, beams, count]` pieces, on a last axis."""
        return self._routes.mix(self._by_route(pieces))

    def contrast(self, pieces: tf.Tensor) -> tuple[tf.Tensor, Callable[[], tf.Tensor]]:
        """Gives `token_probs`, and a way to get the same under the routes' `rival` mixture."""
        routes, by_route = self._routes, self._by_route(pieces)
        rivals = routes if routes.rival is None else routes._replace(weight=routes.rival)
        return routes.mix(by_route), lambda: rivals.mix(by_route)

    def _by_route(self, pieces: tf.Tensor) -> tf.Tensor:
        pieces = self._routes.spread(pieces)
        chosen = tf.gather(self._values, pieces + self._contenders.starts) * self._scale
        return self._prediction.token_probs(pieces, chosen, self._form_bias)


def _by_beam(values: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """Reshapes to `[routes, beams, any]`, given a tensor of `[routes, beams, 1]`."""
    return tf.reshape(values, tf.shape(like) * [1, 1, -1])
