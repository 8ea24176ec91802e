"""T5's vocabulary, numbered as ours are, and with bytes for the text that it cannot spell."""

from typing import NamedTuple

import numpy as np
from google.protobuf import message
from sentencepiece import sentencepiece_model_pb2

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.pretrained.checkpoint import SUBWORDS, Checkpoint
from shaped_tf.text import tokens, vocabulary

BYTES = slice(tokens.END + 1, tokens.END + 257)
"""The pieces that spell bytes, which T5 does not have."""
_Piece = sentencepiece_model_pb2.ModelProto.SentencePiece


class Subwords(NamedTuple):
    """A converted vocabulary, and the checkpoint's row for each of its pieces."""

    vocabulary: vocabulary.Vocabulary
    rows: np.ndarray


def convert(checkpoint: Checkpoint) -> Subwords:
    """Cuts text as T5 does, except that where T5 has `<unk>` this has the text's bytes."""
    path = checkpoint.path(SUBWORDS)
    try:
        model = sentencepiece_model_pb2.ModelProto.FromString(storage.read_bytes(path))
    except message.DecodeError as error:
        raise ShapedError(f"{path} is not a SentencePiece model.") from error
    spec = model.trainer_spec
    if not model.pieces or min(spec.pad_id, spec.eos_id) < 0:
        raise ShapedError(f"{path} is not T5's kind of vocabulary: it lacks <pad> or </s>.")
    # T5's decoder starts from the padding token.
    special = {"<pad>": spec.pad_id, "<unk>": spec.unk_id, "<s>": spec.pad_id, "</s>": spec.eos_id}
    kept = [row for row, piece in enumerate(model.pieces) if piece.type == _Piece.NORMAL]
    pieces = [
        *(
            _Piece(piece=p, type=_Piece.UNKNOWN if p == "<unk>" else _Piece.CONTROL)
            for p in special
        ),
        *(_Piece(piece=f"<0x{byte:02X}>", type=_Piece.BYTE) for byte in range(256)),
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
    rows = np.array([*special.values(), *[spec.unk_id] * 256, *kept])
    return Subwords(vocabulary.Vocabulary(ours.SerializeToString(deterministic=True)), rows)
