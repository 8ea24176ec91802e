"""Drawing tokens at random. Greedy decoding is drawing with `top_k` 1.

A sample is a search with one beam, in which the drawn token counts as the likeliest. So only a rule
can displace it, and then the likeliest token that the rules allow takes its place.
"""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.decoding.rules.base import BARRED
from shaped_tf.decoding.stepper import Distribution, log
from shaped_tf.text import tokens


class Sampler(NamedTuple):
    """How to draw. The filters apply to the piece, and then to its form.

    Attributes:
        is_on: A scalar. If it is false, the lanes are beam searches.
        noise: `[steps, lanes, 2]` uniform numbers.
    """

    is_on: tf.Tensor
    temperature: tf.Tensor
    top_k: tf.Tensor
    top_p: tf.Tensor
    noise: tf.Tensor

    def draw(
        self, distribution: Distribution, writable: tf.Tensor, step: tf.Tensor, lanes: tf.Tensor
    ) -> tf.Tensor:
        """Gives a token for each hypothesis, `[lanes, 1, 1]`.

        Args:
            writable: `[pieces, forms]`, false for a form that only repeats another.
        """
        for_piece, for_form = tf.unstack(tf.gather(tf.gather(self.noise, step), lanes), 2, axis=1)
        pieces, probs = distribution.likeliest(self._most(writable.shape[0]))
        piece = tf.gather(pieces, self._pick(probs, for_piece), batch_dims=2)
        by_form = tf.where(tf.gather(writable, piece), distribution.token_probs(piece), -1.0)
        return piece * tokens.FORMS + self._pick(by_form[:, :, 0], for_form)

    def _most(self, choices: tf.Tensor | int) -> tf.Tensor:
        """Says how many of some choices are left by `top_k`."""
        return tf.where(self.top_k > 0, tf.minimum(self.top_k, choices), choices)

    def _pick(self, probs: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
        """Picks an index into `[lanes, 1, choices]` weights. Negative ones are barred."""
        top, places = tf.math.top_k(probs, self._most(tf.shape(probs)[2]))
        logits = log(tf.maximum(top, 0.0)) / self.temperature
        weights = tf.nn.softmax(tf.where(top >= 0, logits, BARRED))
        weights = tf.where(tf.cumsum(weights, axis=2, exclusive=True) < self.top_p, weights, 0.0)
        cumulative = tf.cumsum(weights, axis=2)
        is_below = cumulative < uniform[:, None, None] * cumulative[..., -1:]
        picked = tf.math.count_nonzero(is_below, axis=2, keepdims=True)
        return tf.gather(places, picked, batch_dims=2)


def noise(seeds: tf.Tensor, count: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    """Gives a `Sampler` its noise for `count` lanes of each of `[rows, 2]` int64 seeds.

    A row's noise depends on its own seed alone, and a higher count only adds to it.
    """
    by_row = tf.map_fn(
        lambda seed: tf.random.stateless_uniform([count, steps, 2], seed),
        seeds,
        fn_output_signature=tf.TensorSpec([None, None, 2], tf.float32),
    )
    return tf.transpose(tf.reshape(by_row, [-1, steps, 2]), [1, 0, 2])
