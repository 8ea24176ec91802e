"""Reading a title in Title Case as a pretrained model learns and writes it: in sentence case.

To such a model "Urges" and "urges" are unrelated subwords, so it could copy few of a text's words
into a title in Title Case. The capitals are put back after search.
"""

import tensorflow as tf

from shaped_tf.text import casing
from shaped_tf.text.reading.lookup import Table
from shaped_tf.text.reading.reader import Reading
from shaped_tf.text.vocabulary import Vocabulary


class SentenceCaser:
    """Knows the ordinary words of a vocabulary and of training texts. Make it outside graphs."""

    def __init__(self, vocabulary: Vocabulary, reading: Reading) -> None:
        pieces = set(vocabulary.surfaces)
        words = set(vocabulary.lower_case_words)
        # Few verbs are a piece with the "s" that headlines give them.
        words |= {f"{word}s" for word in words if f" {word.title()}s".encode() not in pieces}
        words |= {word for word, form in reading.forms.items() if word == form}
        self._ordinary = Table(dict.fromkeys(sorted(words), 1.0), 0.0)

    def __call__(self, titles: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
        """Maps clean `[batch]` titles, given the passages that the model reads for them."""
        return casing.sentence_case(titles, texts, lambda words: self._ordinary(words) > 0)
