"""T5's vocabulary, numbered as ours are, and with bytes for the text that it cannot spell."""

import dataclasses
import functools
import re
from typing import Any

import numpy as np
from google.protobuf import message
from sentencepiece import sentencepiece_model_pb2

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.pretrained import location
from shaped_tf.pretrained.checkpoint import SUBWORDS, Checkpoint
from shaped_tf.text import tokens, vocabulary

BYTES = slice(tokens.END + 1, tokens.END + 257)
"""The pieces that spell bytes, which mT5 has and T5 does not."""
_TOKENIZER = "tokenizer.json"
_NOT_TEXT = re.compile(r"\u2581?<extra_id_\d+>|<0x[0-9A-F]{2}>")
_Piece = sentencepiece_model_pb2.ModelProto.SentencePiece


@dataclasses.dataclass(frozen=True)
class Subwords:
    """A vocabulary converted from the file at `path`, and the checkpoint's row for each piece."""

    path: str
    proto: bytes
    rows: np.ndarray

    @functools.cached_property
    def vocabulary(self) -> vocabulary.Vocabulary:
        """Its tables, which take half a second to make."""
        try:
            return vocabulary.Vocabulary(self.proto)
        except RuntimeError as error:
            raise ShapedError(f"{self.path} is not a usable vocabulary: {error}") from error

    @property
    def knows_bytes(self) -> bool:
        """Whether the checkpoint has rows of its own for `BYTES`."""
        return len(set(self.rows[BYTES])) > 1


def convert(checkpoint: Checkpoint) -> Subwords:
    """Cuts text as T5 does, except that where T5 has `<unk>` this has the text's bytes."""
    path, model = _read(checkpoint)
    spec = model.trainer_spec
    if not model.pieces or min(spec.pad_id, spec.eos_id) < 0:
        raise ShapedError(f"{path} is not T5's kind of vocabulary: it lacks <pad> or </s>.")
    # T5's decoder starts from the padding token.
    special = {"<pad>": spec.pad_id, "<unk>": spec.unk_id, "<s>": spec.pad_id, "</s>": spec.eos_id}
    kept = [
        row
        for row, piece in enumerate(model.pieces)
        if piece.type == _Piece.NORMAL and not _NOT_TEXT.fullmatch(piece.piece)
    ]
    row_of = {piece.piece: row for row, piece in enumerate(model.pieces)}
    byte_pieces = [f"<0x{byte:02X}>" for byte in range(256)]
    pieces = [
        *(
            _Piece(piece=p, type=_Piece.UNKNOWN if p == "<unk>" else _Piece.CONTROL)
            for p in special
        ),
        *(_Piece(piece=piece, type=_Piece.BYTE) for piece in byte_pieces),
        *(model.pieces[row] for row in kept),
    ]
    ours = sentencepiece_model_pb2.ModelProto(pieces=pieces, normalizer_spec=model.normalizer_spec)
    ours.trainer_spec.MergeFrom(
        sentencepiece_model_pb2.TrainerSpec(
            model_prefix=vocabulary.CASED,
            model_type=spec.model_type,
            byte_fallback=True,
            pad_id=tokens.PAD,
            unk_id=tokens.UNKNOWN,
            bos_id=tokens.START,
            eos_id=tokens.END,
        )
    )
    rows = np.array([*special.values(), *(row_of.get(p, spec.unk_id) for p in byte_pieces), *kept])
    return Subwords(path, ours.SerializeToString(deterministic=True), rows)


def _read(checkpoint: Checkpoint) -> tuple[str, Any]:
    """Gives the vocabulary's file, and what it holds as a SentencePiece model."""
    if path := location.find(checkpoint.name, SUBWORDS):
        try:
            return path, sentencepiece_model_pb2.ModelProto.FromString(storage.read_bytes(path))
        except message.DecodeError as error:
            raise ShapedError(f"{path} is not a SentencePiece model.") from error
    if not (path := location.find(checkpoint.name, _TOKENIZER)):
        raise ShapedError(f"{checkpoint.name} has no {SUBWORDS} and no {_TOKENIZER}.")
    try:
        return path, _from_tokenizer(storage.read_json(path))
    except (KeyError, TypeError, ValueError) as error:
        raise ShapedError(f"{path} is not T5's kind of tokenizer: {error!r}.") from error


def _from_tokenizer(tokenizer: dict[str, Any]) -> Any:
    """Converts the file that Transformers 5 saves."""
    if (kind := tokenizer["model"]["type"]) != "Unigram":
        raise ValueError(f"its model is {kind}, not Unigram")
    listed = tokenizer["model"]["vocab"]
    rows = {text: row for row, (text, _) in enumerate(listed)}
    spec = {"pad_id": rows["<pad>"], "eos_id": rows["</s>"], "unk_id": rows["<unk>"]}
    special = {"<pad>", "</s>", "<unk>", "<s>"}
    special |= {token["content"] for token in tokenizer.get("added_tokens", ()) if token["special"]}
    pieces = [
        _Piece(piece=text, score=score, type=_Piece.CONTROL if text in special else _Piece.NORMAL)
        for text, score in listed
    ]
    return sentencepiece_model_pb2.ModelProto(pieces=pieces, trainer_spec=spec)
