"""Noticing a headline that gives a version as affected, when its text says that it is safe.

Grounding keeps a version with the bound that stands beside it. It cannot see what the rest of the
clause says of them.
"""

import tensorflow as tf

from shaped_tf.text.values import Units

_VERSION = r"(\d+(?:\.\d+)+)"
_CLAUSE_END = r"[.;] |,? (?:but|while|although|whereas) |, and (?:all )?(?:versions?|releases?) "
_THEN_A_FIX = r" (?:and|which) ((?:it )?(?:is|was|has been) (?:fixed|patched|resolved|addressed))"
_DENIAL = (
    r"(?i).*\b(?:not (?:\w+ )?(?:affect|vulnerable|impact)|unaffected"
    r"|(?:is|are) (?:safe|protected|not$)).*"
)
_EXCEPTION = r"(?i).*\b(?:except(?: for)?|exception of|other than|apart from) (?:\w+ ){0,2}v?\d.*"
_FIXES = (
    r"(?:fixed|patched|resolved|addressed|corrected) (?:in|as)|(?:is|are) patched|upgrad\w+ to"
    r"|updat\w+ to (?:\w+ )?v?\d+|(?:resolves?|address(?:es)?) (?:the|this) (?:issue|flaw|problem)"
)
_FIX = rf".*\b(?:fix(?:es)?|(?i:{_FIXES}))\b.*"
"""A capital "Fix" is part of a name."""
_EXCLUDED = rf"(?i)(?:<|before|prior to) ?v?{_VERSION}"
_FAILED_FIX = (
    r"(?i)\b(?:(?:incomplete|insufficient|partial)(?:ly)?|not(?: fully)?) "
    r"(?:fix|patch|resolv|address)\w*"
)


def misstated(texts: tf.Tensor, headlines: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Tells which clean `[headlines]` do so, for the clean `[batch]` texts at their `rows`."""
    texts = tf.strings.regex_replace(texts, _FAILED_FIX, "")
    texts = tf.strings.regex_replace(texts, _THEN_A_FIX, "\n\\1")
    clauses = Units.split(tf.strings.regex_replace(texts, _CLAUSE_END, "\n"), "\n")

    def only_in(pattern: str, stated: Units) -> tf.Tensor:
        """Tells which headlines state a version that stands only in clauses of this pattern."""
        is_such = clauses.matches(pattern)
        here, elsewhere = (_versions(clauses.where(kept)) for kept in (is_such, ~is_such))
        is_alone = _are_among(stated, here, rows) & ~_are_among(stated, elsewhere, rows)
        return stated.tally(is_alone, tf.size(rows)) > 0

    is_wrong = only_in(f"{_DENIAL}|{_EXCEPTION}", _versions(Units.of(headlines)))
    # A fix says that the versions before it are affected, and nothing of any others.
    is_wrong |= only_in(_FIX, _versions(Units.of(headlines).replaced(_EXCLUDED, "")))
    # With a second version, the text may well say where the flaw ends.
    has_several = tf.gather(_versions(Units.of(texts)).count(tf.size(texts)), rows) > 1
    is_open = tf.strings.regex_full_match(headlines, r"[^<]*>= ?v?\d[^<]*")
    return is_wrong | (is_open & has_several)


def _versions(units: Units) -> Units:
    return units.extracted(_VERSION, r"\1")


def _are_among(of_headlines: Units, of_texts: Units, rows: tf.Tensor) -> tf.Tensor:
    """Tells which of the headlines' strings are among those of their own text."""
    is_same = of_headlines.strings[:, None] == of_texts.strings
    is_same &= tf.gather(rows, of_headlines.rows)[:, None] == of_texts.rows
    return tf.reduce_any(is_same, axis=1)
