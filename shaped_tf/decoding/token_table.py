"""Facts about each token of a vocabulary, for the rules to gather."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import regex
import tensorflow as tf

from shaped_tf.text import english, tokens, values
from shaped_tf.text.vocabulary import Vocabulary

_AS_TEXT = {"errors": "surrogateescape"}  # A part of a character stays one byte.


class TokenTable:
    """Makes `[tokens]` tensors from what each token writes. Make it outside any graph.

    Attributes:
        texts: What the distinct tokens write, with `values.plain_quotes`.
        pieces: Each token's piece. Of those that differ only in case, it is always the first.
        starts_word: Whether a headline may be cut before it.
        is_telling: Whether it has a letter or a digit, and is not a filler by itself.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        distinct, self._places = np.unique(vocabulary.canonical, return_inverse=True)
        marks = regex.compile(values.QUOTE_MARKS)
        surfaces = (vocabulary.surfaces[token].decode(**_AS_TEXT) for token in distinct)
        self.texts = [marks.sub(values.QUOTE, surface) for surface in surfaces]

        pieces = distinct // tokens.FORMS
        if vocabulary.cased:
            first: dict[str | int, int] = {}
            names = (text.lower() or piece for text, piece in zip(self.texts, pieces, strict=True))
            pieces = np.array([first.setdefault(name, len(first)) for name in names])
        self.pieces = self.spread(pieces.astype(np.int32))
        self.starts_word = tf.constant(vocabulary.starts_word)
        fillers = english.any_of(english.FUNCTION)
        self.is_telling = self.matching(rf"(?i)(?! ?{fillers}$).*[\pL\pN].*")

    def spread(self, facts: Sequence[Any] | np.ndarray | tf.Tensor) -> tf.Tensor:
        """Gives every token its fact, from one for each of `texts`."""
        return tf.constant(np.asarray(facts)[self._places])

    def each(self, fact: Callable[[str], Any]) -> tf.Tensor:
        """Works a fact out from each token's text."""
        return self.spread([fact(text) for text in self.texts])

    def matching(self, pattern: str) -> tf.Tensor:
        """Tells which tokens' whole texts match a pattern."""
        matches = regex.compile(pattern).fullmatch
        return self.each(lambda text: matches(text) is not None)


def as_bytes(texts: Sequence[str]) -> list[bytes]:
    """Encodes strings that were made from `TokenTable.texts`."""
    return [text.encode(**_AS_TEXT) for text in texts]
