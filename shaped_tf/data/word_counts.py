"""What the vocabulary is learned from: the adaptor's table counts, and a lexicon's words."""

import functools
import logging
from collections.abc import Iterable, Mapping

from shaped_tf import pitman_yor
from shaped_tf.data import tokenizing
from shaped_tf.data.config import PrepareOptions
from shaped_tf.data.spool import MAX_CHARACTERS, Pair
from shaped_tf.records import word_lists

_PARTS = 100  # SentencePiece takes whole counts, so fractions of a table go in as hundredths.
logger = logging.getLogger(__name__)


def read(options: PrepareOptions) -> set[str]:
    """Gives the lexicon's segments, cut and folded as the corpus's are."""
    if not options.lexicon:
        return set()
    names = word_lists.read_names(options.lexicon, options.lexicon_field, options.encoding)
    pairs = (Pair(name[:MAX_CHARACTERS].encode(), b"", b"", 0) for name in names)
    return set(tokenizing.count_segments(pairs))


def table_counts(
    tokens: Mapping[str, int], discount: float, lexicon: Iterable[str] = ()
) -> dict[str, int]:
    """Weighs each segment by its expected tables. One that only the lexicon has gets one table."""
    parts = 1 if discount in (0, 1) else _PARTS
    weigh = functools.cache(lambda n: round(parts * pitman_yor.expected_tables(n, discount)))
    listed = set(lexicon)
    added = sorted(listed - tokens.keys())
    if listed:
        logger.info(
            "The lexicon has %s words, of which %s are not in the corpus.",
            *(f"{len(listed):,}", f"{len(added):,}"),
        )
    return {segment: weigh(n) for segment, n in tokens.items()} | dict.fromkeys(added, parts)
