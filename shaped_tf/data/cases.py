"""Finding each style's case, and storing titles in the case that a model is to learn."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import tensorflow as tf

from shaped_tf.data.spool import Pair, chunks
from shaped_tf.text import casing, segments
from shaped_tf.text.reading.titles import SentenceCaser

_LEAST_TITLES = 5
_NEARLY_ALL, _MOST = 0.9, 0.5
_LOWER_CASE_OPENINGS = 0.02
"""More titles than this that open in lower case show names, such as packages', that must stay."""


def learn(pairs: Sequence[Pair], styles: Sequence[str], pretrained: bool) -> dict[str, str]:
    """Gives the case of each of `styles` whose titles keep to one.

    Args:
        pretrained: Whether the model could not learn Title Case, so that a style which mostly has
            it is better given it always.
    """
    texts, titles = _clean(pairs)
    matches = tf.strings.regex_full_match
    is_telling = matches(titles, r".*\pL.* .*\p{Ll}.*").numpy()
    opens_low = matches(titles, r"\p{Ll}+(?:[^\pL].*)?").numpy()
    in_title_case = casing.is_title_case(titles).numpy()
    in_sentence_case = ~casing.has_needless_capital(titles, texts).numpy()
    numbers, cases = np.array([pair.style for pair in pairs]), {}
    for number, style in enumerate(styles):
        own = is_telling & (numbers == number)
        opens_with_names = opens_low[own].sum() > max(_LOWER_CASE_OPENINGS * own.sum(), 1)
        if own.sum() < _LEAST_TITLES or opens_with_names:
            continue
        share = in_title_case[own].mean()
        if share >= _NEARLY_ALL or (pretrained and share > _MOST):
            cases[style] = casing.TITLE
        elif in_sentence_case[own].mean() >= _NEARLY_ALL and share < _MOST:
            cases[style] = casing.SENTENCE
    return cases


def in_sentence_case(
    pairs: Iterable[Pair], styles: Collection[int], convert: SentenceCaser
) -> Iterator[Pair]:
    """Yields all the pairs, those of `styles` with their titles in sentence case."""
    for chunk in chunks(pairs):
        texts, titles = _clean(chunk)
        for pair, title in zip(chunk, convert(titles, texts).numpy(), strict=True):
            yield pair._replace(target=title) if title and pair.style in styles else pair


def _clean(pairs: Sequence[Pair]) -> tuple[tf.Tensor, tf.Tensor]:
    texts = tf.constant([pair.source for pair in pairs], tf.string)
    titles = tf.constant([pair.target for pair in pairs], tf.string)
    return segments.clean(texts), segments.clean(titles)
