"""The words, values and quotations of a headline that its text lacks."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import english, keys, lexicon, stems, values
from shaped_tf.text.keys import KeySet
from shaped_tf.text.values import Units

_PLAIN_WORD = r"[\pL\pM]+(?:'\pL\pL?)?"
_NUMBER_OR_MONTH = english.any_of((*english.NUMBERS, *(m for m in english.MONTHS if m != "may")))
_NAMES = r"([^.!?:] )(?:\p{Lu}[\pL\pM]* ?)+"
"""Capitalised words inside a sentence. "Banks" is no inflection of "bank" there."""


class Evidence(NamedTuple):
    """What some texts say.

    Attributes:
        texts: `[batch]`, clean.
        offered: Their `lexicon.of_texts`.
        any_text: `lexicon.of_any_text`, which has the words that a capital does not make a name.
    """

    texts: tf.Tensor
    offered: KeySet
    any_text: KeySet


class Unsupported(NamedTuple):
    """What some headlines add to their texts. The rows are those of the headlines.

    Attributes:
        facts: Numbers, names, addresses, bounds and quotations.
        words: Ordinary words.
        typed: Either, if the user asked for them.
    """

    facts: Units
    words: Units
    typed: Units


def find(evidence: Evidence, headlines: tf.Tensor, rows: tf.Tensor) -> Unsupported:
    """Compares clean `[headlines]` with the texts at their `rows`."""

    def kinds(units: Units) -> tf.Tensor:
        strings = values.untied(units).strings
        both = keys.of(tf.concat([values.fold(strings), strings], axis=0))
        both = tf.reshape(both, [2, -1]) + keys.offset(tf.gather(rows, units.rows))
        both += tf.constant([[0], [lexicon.EXACT]], tf.int64)
        return tf.reduce_min(evidence.offered.find(both), axis=0)

    tied = values.tied(headlines)
    units = values.words(tied)
    units = values.parts(units.where(~lexicon.is_offered(kinds(units))))
    quotations = values.quotations(tied).replaced(f"{values.CLOSING}*$", values.QUOTE)
    units = Units.joined(units, quotations)
    kind, folded = kinds(units), values.fold(units.strings)
    is_filler = stems.is_filler(folded) & ~units.matches(f"(?i){english.any_of(english.SAYING)}")
    is_absent = ~lexicon.is_offered(kind) & ~is_filler & ~units.matches(r"[\pP\p{Sm}]*")

    is_listed = evidence.any_text.find(keys.of(folded)) == lexicon.ORDINARY
    is_ordinary = ((units.strings == folded) | is_listed) & units.matches(_PLAIN_WORD)
    is_ordinary &= kind != lexicon.FRAGMENT
    is_ordinary &= ~tf.strings.regex_full_match(folded, _NUMBER_OR_MONTH)
    is_absent &= ~(is_ordinary & _are_inflections(folded, tf.gather(rows, units.rows), evidence))

    units = values.untied(units).replaced(f"^{values.QUOTE}(.*){values.QUOTE}$", r"\1")
    is_typed = kind == lexicon.TYPED
    return Unsupported(
        facts=units.where(is_absent & ~is_typed & ~is_ordinary),
        words=units.where(is_absent & ~is_typed & is_ordinary),
        typed=units.where(is_absent & is_typed),
    )


def _are_inflections(words: tf.Tensor, rows: tf.Tensor, evidence: Evidence) -> tf.Tensor:
    """Tells which folded words their texts have with another English ending, and not as names."""
    theirs = stems.bare_words(tf.strings.regex_replace(evidence.texts, _NAMES, r"\1"))
    forms = keys.of(stems.uninflected(tf.concat([words, theirs.strings], axis=0)))
    forms += keys.offset(tf.concat([tf.cast(rows, tf.int64), theirs.rows], axis=0))
    return KeySet.of(forms[tf.size(words) :]).find(forms[: tf.size(words)]) != keys.ABSENT
