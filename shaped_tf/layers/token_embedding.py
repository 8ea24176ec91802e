"""The one embedding table, which encoders, decoders and the output projection share."""

from typing import Any

import keras
import tensorflow as tf

from shaped_tf.layers.base import ConfiguredLayer


@keras.saving.register_keras_serializable("shaped_tf")
class TokenEmbedding(ConfiguredLayer):
    """`E` of section 4. A token's vector is its piece's plus its form's.

    Args:
        pieces: The size of the vocabulary.
        forms: The number of ways to write a piece.
        width: The width of a token's vector.
        tied: False gives the output projection a table of its own, as some pretrained models have.

    Call arguments:
        ids: Tokens of any shape, numbered `piece * forms + form`.

    Returns:
        `[..., width]`.
    """

    def __init__(
        self, pieces: int, forms: int, width: int, tied: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.pieces, self.forms, self.width, self.tied = pieces, forms, width, tied
        self.table = keras.layers.ReversibleEmbedding(
            pieces,
            width,
            tie_weights=tied,
            embeddings_initializer=keras.initializers.RandomNormal(stddev=0.5 * width**-0.5),
            name="pieces",
            dtype=self.dtype_policy,
        )
        with keras.name_scope(self.name):
            self.table.build(None)
        # Keras would cast the whole table to the compute type, to read a few of its rows.
        self.table.embeddings._autocast = False
        self.form_table = self.add_weight(
            (forms, width), keras.initializers.RandomNormal(stddev=0.25 * width**-0.5), name="forms"
        )
        self._finish()

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        forms = tf.gather(self._cast(self.form_table), ids % self.forms)
        # Once a variable has been gathered from, TensorFlow copies it whole for every other read.
        table = tf.convert_to_tensor(self.table.embeddings.value)
        pieces = self._cast(tf.gather(table, ids // self.forms))
        # The table is small enough to give logits near 0; inputs are scaled back up.
        return (pieces + forms) * self.width**0.5

    def projection(self) -> tf.Tensor:
        """Gives the table as the output projection, `[pieces, width]`."""
        if self.tied:
            return self._cast(self.table.embeddings)
        return tf.transpose(self.kernel())

    def kernel(self) -> tf.Tensor:
        """Gives the transpose of `projection`. An untied one is not copied."""
        if self.tied:
            return tf.transpose(self.projection())
        return self._cast(self.table.reverse_embeddings)
