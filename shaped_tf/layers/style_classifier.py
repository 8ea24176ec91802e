"""The classifier that weighs the styles when none is given."""

from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer, dropout


@keras.saving.register_keras_serializable("shaped_tf")
class StyleClassifier(ConfiguredLayer):
    """`p(z | x)` of Fig. 3, from the concatenated outputs of all private encoders.

    Each encoder's outputs are summed up by their mean over the text and over its two ends.

    Args:
        styles: How many styles there are.
        memory_width: The width of an encoder's outputs.
        units: The width of the hidden layer.
        dropout_rate: Applies to the summed-up outputs.
        added: How many of the last styles were added to a trained model. Each of them takes a
            share of the probability by one linear score, and leaves the earlier ones' ratios alone.
        encoders: How many encoders it reads, if not one for each style.

    Call arguments:
        memory: `[encoders, batch, length, memory_width]`.
        lengths: `[batch]`. Positions past them are ignored.
        trains: `[encoders, batch]`, where the gradient may reach an encoder. None means everywhere.
        seed: Seeds dropout. None turns it off.

    Returns:
        Float32 logits, `[batch, styles]`.
    """

    def __init__(
        self,
        styles: int,
        memory_width: int,
        units: int,
        dropout_rate: float = 0.0,
        added: int = 0,
        encoders: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.styles, self.memory_width = styles, memory_width
        self.units, self.dropout_rate, self.added = units, dropout_rate, added
        self.encoders = encoders
        self.feature_width = 2 * (encoders or styles) * memory_width
        self.hidden = self._dense("hidden", self.feature_width, units, activation="relu")
        self.logits = self._dense("logits", units, styles - added)
        if added:
            self.odds = self._dense("odds", self.feature_width, added)
        self._finish()

    def call(
        self,
        memory: tf.Tensor,
        lengths: tf.Tensor,
        trains: tf.Tensor | None = None,
        seed: tf.Tensor | None = None,
    ) -> tf.Tensor:
        features = dropout(self.features(memory, lengths, trains), self.dropout_rate, seed, 0)
        logits = tf.cast(self.logits(self.hidden(features)), tf.float32)
        if self.added:
            for odds in tf.split(tf.cast(self.odds(features), tf.float32), self.added, axis=1):
                earlier = tf.reduce_logsumexp(logits, axis=1, keepdims=True)
                logits = tf.concat([logits, earlier + odds], axis=1)
        return logits

    def features(
        self, memory: tf.Tensor, lengths: tf.Tensor, trains: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Sums up each text as `[batch, feature_width]`, one encoder after another."""
        length = tf.shape(memory)[2]
        mean = tf.sequence_mask(lengths, length, tf.float32) / tf.cast(lengths, tf.float32)[:, None]
        ends = tf.one_hot(lengths - 1, length) + tf.one_hot(tf.zeros_like(lengths), length)
        pooling = self._cast(tf.stack([mean, ends / 2], axis=1))  # [batch, 2, length]
        pooled = tf.matmul(pooling[None], memory)
        if trains is not None:
            pooled = tf.where(trains[:, :, None, None], pooled, tf.stop_gradient(pooled))
        features = tf.transpose(pooled, [1, 0, 2, 3])
        return tf.reshape(features, [-1, self.feature_width])
