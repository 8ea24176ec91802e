"""What grounding knows of a model's tokens and words, worked out once."""

from typing import NamedTuple

import numpy as np
import regex
import tensorflow as tf

from shaped_tf.decoding import lexicon
from shaped_tf.decoding.lexicon import WordSet
from shaped_tf.text import english, tokens, values
from shaped_tf.text.vocabulary import Vocabulary
from shaped_tf.text.wording import Wording, can_be_ordinary

_LOWER_CASE = r"[a-z]+(?:-[a-z]*)*(?:'[a-z][a-z]?)?"
_LETTER = regex.compile(r"[\pL\pN]")
_FLOURISH = regex.compile(rb"[?!]|\.\.|\xe2\x80\xa6")


class Tables(NamedTuple):
    """The tensors are indexed by token."""

    surfaces: tf.Tensor
    """With `values.plain_quotes`."""
    first_surfaces: tf.Tensor
    """The same without the space before them."""
    pieces: tf.Tensor
    """The piece. Of those that differ only in case, as a T5's do, it is always the first."""
    starts_word: tf.Tensor
    starts_claim: tf.Tensor
    """Whether it starts a word, and is not a filler by itself."""
    is_glued: tf.Tensor
    """Whether it starts with a letter, and no space."""
    fuses: tf.Tensor
    """Whether it starts a word of its own, with no space before it."""
    is_pause: tf.Tensor
    """Whether it is a comma or the like, before which a word is whole."""
    is_telling: tf.Tensor
    """Whether it has a letter or a digit, and is not a filler by itself."""
    is_colon: tf.Tensor
    is_flourish: tf.Tensor
    """Whether it is a mark such as "?", with which any run of words passes for a headline."""
    brackets: tf.Tensor
    """How many more it opens than it closes."""
    is_byte: tf.Tensor
    continues: tf.Tensor
    """Whether it is a later byte of a character."""
    fillers: WordSet
    ordinary: WordSet
    unlisted: str
    """The pattern, if any, of words that are ordinary though not listed. `Speller` checks those."""

    @classmethod
    def of(cls, vocabulary: Vocabulary, wording: Wording) -> "Tables":
        marks = regex.compile(values.QUOTE_MARKS)
        surfaces = [
            marks.sub(values.QUOTE, surface.decode(errors="surrogateescape")).encode(
                errors="surrogateescape"
            )
            for surface in vocabulary.surfaces
        ]
        pieces = np.arange(len(surfaces)) // tokens.FORMS
        fillers = {word.encode() for word in english.FUNCTION}
        is_filler = np.array([surface.strip().lower() in fillers for surface in surfaces])
        has_letters = np.array([bool(_LETTER.search(s.decode(errors="ignore"))) for s in surfaces])
        is_glued = np.array([surface[:1].isalpha() for surface in surfaces])
        ordinary, unlisted = set(wording.ordinary), _LOWER_CASE
        if vocabulary.cased:
            ordinary.update(filter(can_be_ordinary, vocabulary.lower_case_words))
            unlisted = ""
        elif not wording.tells_names:
            unlisted = f"(?i:{_LOWER_CASE})"
        return cls(
            surfaces=tf.constant(surfaces),
            first_surfaces=tf.constant([surface.removeprefix(b" ") for surface in surfaces]),
            pieces=tf.constant(_uncased(surfaces) if vocabulary.cased else pieces, tf.int32),
            starts_word=tf.constant(vocabulary.starts_word | (pieces == tokens.END)),
            starts_claim=tf.constant(vocabulary.starts_word & ~is_filler),
            is_glued=tf.constant(is_glued),
            fuses=tf.constant(vocabulary.starts_segment[pieces] & is_glued),
            is_pause=tf.constant([surface in (b",", b":", b";", b".") for surface in surfaces]),
            is_telling=tf.constant(~is_filler & has_letters),
            is_colon=tf.constant([surface.endswith(b":") for surface in surfaces]),
            is_flourish=tf.constant([bool(_FLOURISH.search(surface)) for surface in surfaces]),
            brackets=tf.constant([s.count(b"(") - s.count(b")") for s in surfaces]),
            is_byte=tf.constant(np.isin(pieces, vocabulary.byte_pieces)),
            continues=tf.constant([b"\x80" <= surface[:1] <= b"\xbf" for surface in surfaces]),
            fillers=lexicon.of_fillers(),
            ordinary=lexicon.of_words(sorted(ordinary)),
            unlisted=unlisted,
        )


def _uncased(surfaces: list[bytes]) -> list[int]:
    first: dict[bytes | int, int] = {}
    pieces = enumerate(surfaces[:: tokens.FORMS])
    found = [first.setdefault(surface.lower() or piece, piece) for piece, surface in pieces]
    return np.repeat(found, tokens.FORMS).tolist()
