"""The in-graph tokenizer that preparation, prediction and exports all run."""

import tensorflow as tf
import tensorflow_text as tf_text

from shaped_tf.text import segments, tokens
from shaped_tf.text.vocabulary import Vocabulary, without_normalization


class Tokenizer(tf.Module):
    """Turns UTF-8 text into tokens and back, exactly. See `tokens` for the numbering.

    A segment is folded, cut into pieces and given forms. If writing those tokens out would not give
    the segment back, as with a letter that has no one-to-one case mapping, it is spelled in bytes.
    A `cased` vocabulary cuts text its own way, and spells in bytes what it lacks.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        proto = without_normalization(vocabulary.proto) if vocabulary.cased else vocabulary.proto
        self._pieces = tf_text.SentencepieceTokenizer(proto)
        self._cased, self._mark_piece = vocabulary.cased, vocabulary.mark_piece
        self._byte_pieces = tf.constant(vocabulary.byte_pieces)
        self._surfaces = tf.constant(vocabulary.surfaces)
        self._canonical = tf.constant(vocabulary.canonical)

    def tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """Maps `[batch]` valid UTF-8 strings to `[batch, None]` int32 tokens."""
        if self._cased:
            # T5 knows the ellipsis only as three stops.
            dotted = tf.strings.regex_replace(
                tf.convert_to_tensor(texts, tf.string), "\u2026", "..."
            )
            return self._pieces.tokenize(dotted) * tokens.FORMS
        parts = segments.split(tf.convert_to_tensor(texts, tf.string))
        distinct, index = tf.unique(parts.values)
        spelled = self._spell(distinct)
        exact = self._write(spelled) == distinct
        inexact = tf.where(exact, "", distinct)
        spelled = tf.concat([_rows_where(exact, spelled), self._spell_bytes(inexact)], axis=1)
        spelled = tf.gather(spelled, index)
        splits = tf.gather(spelled.row_splits, parts.row_splits)
        return tf.RaggedTensor.from_row_splits(spelled.values, splits, validate=False)

    def detokenize(self, ids: tf.Tensor | tf.RaggedTensor) -> tf.Tensor:
        """Maps `[..., length]` tokens to `[...]` valid UTF-8 strings. Special pieces are empty."""
        if isinstance(ids, tf.RaggedTensor):
            ids = ids.to_tensor()
        text = tf.strings.reduce_join(tf.gather(self._surfaces, ids), axis=-1)
        return tf.strings.regex_replace(segments.valid_utf8(text), "^ ", "", replace_global=False)

    def surfaces(self, ids: tf.Tensor) -> tf.Tensor:
        """Writes each token by itself, for display. A part of a character is empty."""
        return segments.valid_utf8(tf.gather(self._surfaces, ids))

    def _spell(self, parts: tf.Tensor) -> tf.RaggedTensor:
        pieces = self._pieces.tokenize(segments.fold(parts))
        row = pieces.value_rowids()
        flat = pieces.values
        upper = tf.gather(tf.strings.regex_full_match(parts, r" ?\p{Lu}{2,}"), row)
        capital = tf.gather(tf.strings.regex_full_match(parts, r" ?\p{Lu}.*"), row)
        # The capital goes on the first piece that holds text.
        start = tf.gather(pieces.row_starts(), row)
        first_text = start + tf.cast(tf.gather(flat, start) == self._mark_piece, tf.int64)
        capital &= tf.range(tf.size(flat, tf.int64)) == first_text
        case = tf.where(upper, tokens.UPPER, tf.where(capital, tokens.CAPITAL, tokens.LOWER))
        ids = flat * tokens.FORMS + case + tf.gather(_spacing(parts), row)
        return pieces.with_values(tf.gather(self._canonical, ids))

    def _spell_bytes(self, parts: tf.Tensor) -> tf.RaggedTensor:
        body = tf.strings.bytes_split(tf.strings.regex_replace(parts, "^ ", ""))
        codes = tf.cast(tf.reshape(tf.io.decode_raw(body.values, tf.uint8), [-1]), tf.int32)
        marks = tf.RaggedTensor.from_row_lengths(
            tf.boolean_mask(self._mark_piece * tokens.FORMS + _spacing(parts), parts != ""),
            tf.cast(parts != "", tf.int64),
            validate=False,
        )
        spelled = body.with_values(tf.gather(self._byte_pieces, codes) * tokens.FORMS)
        return tf.concat([marks, spelled], axis=1)

    def _write(self, ids: tf.RaggedTensor) -> tf.Tensor:
        return tf.strings.unsorted_segment_join(
            tf.gather(self._surfaces, ids.values), ids.value_rowids(), ids.nrows()
        )


def _spacing(parts: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.strings.substr(parts, 0, 1) == " ", 0, tokens.GLUED)


def _rows_where(keep: tf.Tensor, rows: tf.RaggedTensor) -> tf.RaggedTensor:
    """Empties the rows where `keep` is false."""
    return tf.RaggedTensor.from_row_lengths(
        tf.boolean_mask(rows.values, tf.gather(keep, rows.value_rowids())),
        rows.row_lengths() * tf.cast(keep, tf.int64),
        validate=False,
    )
