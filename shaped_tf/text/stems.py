"""Graph functions that compare words apart from their case and their endings."""

import tensorflow as tf

from shaped_tf.text import english, scripts, values
from shaped_tf.text.values import Units

_LETTERS = 5
_ENDING = r"^(\pL{3,}?)(?:ed|ing|es|e|s|ies|ied|y)$"
_DOUBLED = "(?:(b)b|(g)g|(m)m|(n)n|(p)p|(t)t)$"
_FILLER = english.any_of(english.FUNCTION)


def bare_words(texts: tf.Tensor, marks: str = "") -> Units:
    """Lists the runs of letters and digits in `[batch]` texts, folded, and any of `marks`."""
    spaced = tf.strings.regex_replace(values.fold(texts), f"[{scripts.UNSPACED}]", r" \0 ")
    return Units.split(tf.strings.regex_replace(spaced, rf"[^\pL\pN\pM{marks}]+", " "))


def is_filler(words: tf.Tensor) -> tf.Tensor:
    """Tells which folded words claim nothing by themselves."""
    return tf.strings.regex_full_match(words, _FILLER)


def stems(words: tf.Tensor) -> tf.Tensor:
    """Gives folded words an int64 above 0 that their inflections share."""
    irregular = tf.where(tf.strings.regex_full_match(words, english.any_of(english.PAST_TENSES)))
    found = tf.where(tf.gather(words, irregular) == list(english.PAST_TENSES))[:, 1]
    presents = tf.gather(list(english.PAST_TENSES.values()), found)
    words = tf.tensor_scatter_nd_update(words, irregular, presents)
    uninflected = tf.strings.regex_replace(words, _ENDING, r"\1")
    uninflected = tf.strings.regex_replace(uninflected, _DOUBLED, r"\1\2\3\4\5\6")
    cut = tf.strings.regex_replace(uninflected, rf"^(\pL{{{_LETTERS}}})\pL+$", r"\1")
    return tf.strings.to_hash_bucket_fast(cut, 2**58) + 1


def by_row(flat: tf.Tensor, rows: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """Lays values whose rows are in order out as `[count, any]`, padded with 0 or ""."""
    count = tf.cast(count, rows.dtype)
    return tf.RaggedTensor.from_value_rowids(flat, rows, count, validate=False).to_tensor()


def has_content(texts: tf.Tensor) -> tf.Tensor:
    """Tells which clean `[batch]` texts have two words that are not fillers or placeholders."""
    words = bare_words(texts)
    telling = ~is_filler(words.strings) & ~words.matches(english.any_of(english.PLACEHOLDERS))
    return words.tally(telling, tf.size(texts)) > 1
