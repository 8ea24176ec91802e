"""Comparing words apart from their case and their endings."""

from collections.abc import Sequence

import tensorflow as tf

from shaped_tf.text import english, scripts, values
from shaped_tf.text.values import Units

_LETTERS = 5
_ENDING = r"^(\pL{3,}?)(?:ed|ing|es|e|s)$"
_ENDING_OF_Y = r"^(\pL{2,})ie[sd]$"
_DOUBLED = "(?:(b)b|(g)g|(m)m|(n)n|(p)p|(t)t)$"
_FILLER = english.any_of(english.FUNCTION)


def bare_words(texts: tf.Tensor, marks: str = "") -> Units:
    """Lists the runs of letters and digits in `[batch]` texts, folded, and any of `marks`."""
    spaced = tf.strings.regex_replace(values.fold(texts), f"[{scripts.UNSPACED}]", r" \0 ")
    return Units.split(tf.strings.regex_replace(spaced, rf"[^\pL\pN\pM{marks}]+", " "))


def is_filler(words: tf.Tensor) -> tf.Tensor:
    """Tells which folded words claim nothing by themselves."""
    return tf.strings.regex_full_match(words, _FILLER)


def uninflected(words: tf.Tensor) -> tf.Tensor:
    """Gives `[any]` folded words the form that their English inflections share."""
    irregular = tf.where(tf.strings.regex_full_match(words, english.any_of(english.PAST_TENSES)))
    found = tf.where(tf.gather(words, irregular) == list(english.PAST_TENSES))[:, 1]
    presents = tf.gather(list(english.PAST_TENSES.values()), found)
    words = tf.tensor_scatter_nd_update(words, irregular, presents)
    words = tf.strings.regex_replace(words, _ENDING_OF_Y, r"\1y")
    words = tf.strings.regex_replace(words, _ENDING, r"\1")
    return tf.strings.regex_replace(words, _DOUBLED, r"\1\2\3\4\5\6")


def roots(words: tf.Tensor) -> tf.Tensor:
    """Gives folded words the form that related words share, in any language.

    It tells where a word comes from. It is too loose to tell that two words mean the same.
    """
    return tf.strings.regex_replace(uninflected(words), rf"^(\pL{{{_LETTERS}}})\pL+$", r"\1")


def stems(words: tf.Tensor) -> tf.Tensor:
    """Gives the `roots` of words as int64 above 0."""
    return tf.strings.to_hash_bucket_fast(roots(words), 2**58) + 1


def by_row(flat: tf.Tensor, rows: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """Lays values whose rows are in order out as `[count, any]`, padded with 0 or ""."""
    count = tf.cast(count, rows.dtype)
    return tf.RaggedTensor.from_value_rowids(flat, rows, count, validate=False).to_tensor()


def with_a_column(strings: tf.Tensor) -> tf.Tensor:
    """Pads `[batch, any]` strings to at least one column, since REST cannot send none."""
    return tf.pad(strings, [[0, 0], [0, tf.maximum(1 - tf.shape(strings)[1], 0)]])


def listed(texts: Sequence[str]) -> list[list[int]]:
    """Gives the stems of each text's words in order, outside any graph."""
    words = bare_words(tf.constant([text.encode(errors="ignore") for text in texts], tf.string))
    distinct, places = tf.unique(words.strings)
    found: list[list[int]] = [[] for _ in texts]
    each = tf.gather(stems(distinct), places).numpy().tolist()
    for row, stem in zip(words.rows.numpy().tolist(), each, strict=True):
        found[row].append(stem)
    return found


def supported_share(titles: tf.Tensor, offered: tf.Tensor) -> tf.Tensor:
    """Gives the share of each of `[batch]` titles' telling words that its row of `of_texts` has."""
    words = bare_words(titles)
    words = words.where(~is_filler(words.strings))
    found = tf.reduce_any(tf.gather(offered, words.rows) == stems(words.strings)[:, None], axis=1)
    return tf.math.divide_no_nan(words.tally(found, tf.size(titles)), words.count(tf.size(titles)))


def of_texts(texts: tf.Tensor) -> tf.Tensor:
    """Gives the stems of each of `[batch]` texts, `[batch, any]`."""
    words = bare_words(texts)
    return by_row(stems(words.strings), words.rows, tf.size(texts))


def has_content(texts: tf.Tensor) -> tf.Tensor:
    """Tells which clean `[batch]` texts have two words that are not fillers or placeholders."""
    words = bare_words(texts)
    telling = ~is_filler(words.strings) & ~words.matches(english.any_of(english.PLACEHOLDERS))
    return words.tally(telling, tf.size(texts)) > 1
