"""The SentencePiece vocabulary: learning it, and what each of its tokens looks like."""

import collections
import contextlib
import functools
import hashlib
import io
import tempfile
from collections.abc import Iterator, Mapping

import numpy as np
import regex
import sentencepiece
from sentencepiece import sentencepiece_model_pb2

from shaped_tf.common.errors import ShapedError
from shaped_tf.text import scripts, tokens

CASED = "cased"
"""The `model_prefix` that marks a pretrained model's vocabulary."""

_RESERVED = 4 + 256 + 1  # Special pieces, bytes, and the mark that starts a segment.
_SEGMENT_MARK = "\u2581"
_CJK_FIRST_BYTES = slice(0xE3, 0xEA)  # Of Chinese and Japanese characters, in UTF-8.
_LOWER_CASE_WORD = regex.compile(rb" [a-z]{2,}")
_UNSPACED_SCRIPT = regex.compile(f"[{scripts.UNSPACED}]")


class Vocabulary:
    """A SentencePiece model over folded segments, and tables indexed by token.

    Attributes:
        cased: Whether it is a pretrained model's: its pieces cut whole texts and keep their case,
            so each has one form.
        size: The number of pieces.
        surfaces: `[tokens]` bytes, with the space before the token if it has one.
        canonical: `[tokens]`, the lowest token of the same piece that is written the same way.
        characters: `[tokens]`, how many characters the token adds.
        spaced: `[tokens]`, whether the first of them is a space.
        starts_word: `[tokens]`, whether text may be cut before the token.
        starts_segment: `[pieces]`, whether the piece is special or the first of its segment.
        unspaced: `[pieces]`, whether it is in a script that has no spaces between words.
        byte_pieces: `[256]`, the piece that stands for each byte.
        mark_piece: The piece that starts a segment and holds no text.
    """

    def __init__(self, proto: bytes) -> None:
        self.proto = proto
        self.fingerprint = fingerprint(proto)
        model = sentencepiece.SentencePieceProcessor(model_proto=proto)
        spec = sentencepiece_model_pb2.ModelProto.FromString(proto).trainer_spec
        self.cased = spec.model_prefix == CASED
        self.size = int(model.get_piece_size())
        self.mark_piece = int(model.piece_to_id(_SEGMENT_MARK))
        self.byte_pieces = np.array(
            [model.piece_to_id(f"<0x{byte:02X}>") for byte in range(256)], np.int32
        )
        forms = [_written_forms(model, piece, self.cased) for piece in range(self.size)]
        self.surfaces = [surface for row in forms for surface in row]
        self.canonical = np.array(
            [piece * tokens.FORMS + row.index(s) for piece, row in enumerate(forms) for s in row],
            np.int32,
        )
        self.characters = np.array(
            [sum(byte & 0xC0 != 0x80 for byte in surface) for surface in self.surfaces], np.int32
        )
        self.spaced = np.array([surface[:1] == b" " for surface in self.surfaces])
        texts = [model.id_to_piece(piece) for piece in range(self.size)]
        self.starts_segment = np.array([text.startswith(_SEGMENT_MARK) for text in texts])
        self.starts_segment[: tokens.END + 1] = True
        self.unspaced = np.array([bool(_UNSPACED_SCRIPT.search(text)) for text in texts])
        self.unspaced[self.byte_pieces[_CJK_FIRST_BYTES]] = True
        self.starts_word = self.spaced | self.unspaced.repeat(tokens.FORMS)

    @property
    def writable(self) -> np.ndarray:
        """`[pieces, forms]`, false for a form that is written like an earlier one."""
        return (self.canonical == np.arange(self.canonical.size)).reshape(self.size, tokens.FORMS)

    @functools.cached_property
    def lower_case_words(self) -> dict[str, int]:
        """The pieces that start a word in lower case, unless it is commoner with a capital."""
        pieces = {text: piece for piece, text in enumerate(self.surfaces[:: tokens.FORMS])}
        return {
            text[1:].decode(): piece
            for text, piece in pieces.items()
            if _LOWER_CASE_WORD.fullmatch(text) and piece <= pieces.get(text.title(), piece)
        }


def fingerprint(proto: bytes) -> str:
    """Identifies a vocabulary, so that data and models built on different ones are told apart."""
    return hashlib.sha256(proto).hexdigest()


def without_normalization(proto: bytes) -> bytes:
    """Makes a SentencePiece model keep every character. T5's own turns 10\u2079 into 109."""
    model = sentencepiece_model_pb2.ModelProto.FromString(proto)
    sentencepiece.set_min_log_level(2)  # Or it logs that it reads the rules.
    with _no_rules() as rules:
        normalizer = sentencepiece.SentencePieceNormalizer(rule_tsv=rules)
    plain = sentencepiece_model_pb2.ModelProto.FromString(normalizer.serialized_model_proto())
    model.normalizer_spec.precompiled_charsmap = plain.normalizer_spec.precompiled_charsmap
    return model.SerializeToString(deterministic=True)


@contextlib.contextmanager
def _no_rules() -> Iterator[str]:
    """Gives a file of rules that change no text. tensorflow-text logs a line if there are none."""
    with tempfile.NamedTemporaryFile("w") as rules:
        print("FFFE\tFFFF", file=rules, flush=True)
        yield rules.name


def _written_forms(
    model: sentencepiece.SentencePieceProcessor, piece: int, cased: bool
) -> list[bytes]:
    text = model.id_to_piece(piece)
    if piece <= tokens.END:
        return [b""] * tokens.FORMS
    if model.is_byte(piece):
        return [bytes([int(text[1:-1], 16)])] * tokens.FORMS
    if cased:
        return [text.replace(_SEGMENT_MARK, " ").encode()] * tokens.FORMS
    body = text.removeprefix(_SEGMENT_MARK)
    cases = [body, body[:1].upper() + body[1:], body.upper()]
    space = " " if body != text else ""
    return [(before + form).encode() for before in (space, "") for form in cases]


def character_counts(counts: Mapping[str, int]) -> collections.Counter[str]:
    """Counts characters, given the counts of segments."""
    characters: collections.Counter[str] = collections.Counter()
    for segment, count in counts.items():
        for character in segment:
            characters[character] += count
    return characters


def learn(counts: Mapping[str, int], size: int) -> Vocabulary:
    """Learns at most `size` pieces from the counts of folded segments.

    A corpus too small for `size` gives a smaller vocabulary. Characters take at most half of the
    free places, and the rarest beyond that are spelled in bytes.
    """
    characters = character_counts(counts)
    del characters[_SEGMENT_MARK]
    kept = {character for character, _ in characters.most_common((size - _RESERVED) // 2)}
    lines = [
        f"{text}\t{count}"
        for segment, count in sorted(counts.items())
        if (text := "".join(c if c in kept else " " for c in segment[:256]).strip())
    ]
    if not lines:
        raise ShapedError("The training records hold no text to learn a vocabulary from.")
    proto = io.BytesIO()
    with _no_rules() as rules:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=proto,
            input_format="tsv",
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            byte_fallback=True,
            normalization_rule_tsv=rules,
            split_by_unicode_script=False,
            pad_id=tokens.PAD,
            unk_id=tokens.UNKNOWN,
            bos_id=tokens.START,
            eos_id=tokens.END,
            minloglevel=2,
        )
    # Without the temporary file's name, the same corpus always gives the same bytes.
    model = sentencepiece_model_pb2.ModelProto.FromString(proto.getvalue())
    model.normalizer_spec.ClearField("normalization_rule_tsv")
    return Vocabulary(model.SerializeToString(deterministic=True))
