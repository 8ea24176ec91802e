"""From raw texts to what the model's encoders make of them."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.data import pipeline
from shaped_tf.inference import mixing
from shaped_tf.inference.request import STRINGS, Tensors, shared_part
from shaped_tf.models.directory import Trained
from shaped_tf.models.shaped import Encoded
from shaped_tf.text import segments
from shaped_tf.text.reading.reader import Reader
from shaped_tf.text.tokenizer import Tokenizer

_MAX_BYTES = 2**18  # Enough for the longest source that a model may read.


class Batch(NamedTuple):
    """Texts that have been read and encoded.

    Attributes:
        seen: What `Reader.read` gives.
        lengths: Their tokens before truncation.
        given: The request's `mixing.normalized` weights.
        mixture: Those that the model runs with.
    """

    seen: Tensors
    encoded: Encoded
    lengths: tf.Tensor
    given: tf.Tensor
    mixture: tf.Tensor


class TextEncoder(tf.Module):
    """Reads, tokenizes and encodes for one model."""

    def __init__(self, trained: Trained) -> None:
        super().__init__()
        # Held in a closure: if TensorFlow tracked the Keras model, exports would store it twice.
        self._model = lambda: trained.model
        # Scoring pads every row to the longest headline, so one huge row must not set that.
        self._max_scored = 4 * trained.model.config.max_target_length
        self.tokenizer = Tokenizer(trained.vocabulary)
        reader = Reader(trained.reading)
        self.read = shared_part(reader.read, [STRINGS])
        self.read_headline = shared_part(reader.headline, [STRINGS])
        self.tokenize = shared_part(self._tokenize, [STRINGS])

    def encode(
        self, text: tf.Tensor, style_weights: tf.Tensor, min_style_weight: tf.Tensor
    ) -> Batch:
        """Runs the encoders and the classifier on raw `[batch]` texts."""
        model, seen = self._model(), self.read(text)
        ids, given = self.tokenize(seen["passage"]), mixing.normalized(style_weights)
        encoded = model.encode(pipeline.pack_source(ids, model.config.max_source_length), given)
        style_probs = tf.nn.softmax(encoded.style_logits)
        mixture = mixing.mixture(given, style_probs, min_style_weight, model.config)
        return Batch(seen, encoded, pipeline.lengths(ids), given, mixture)

    def headline_tokens(self, headlines: tf.Tensor) -> tf.Tensor:
        """Gives as many of each headline's tokens as are scored."""
        return self.tokenize(headlines)[:, : self._max_scored]

    def _tokenize(self, text: tf.Tensor) -> tf.Tensor:
        limit = max(self._model().config.max_source_length + 1, self._max_scored)
        ids = self.tokenizer.tokenize(segments.clean(tf.strings.substr(text, 0, _MAX_BYTES)))
        dense = ids.to_tensor(shape=tf.minimum(ids.bounding_shape(), [2**31, limit]))
        return tf.ensure_shape(dense, [None, None])
