"""The words, values and quotations of a headline that its text lacks."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.decoding import lexicon
from shaped_tf.decoding.lexicon import FRAGMENT, WHOLE, WordSet
from shaped_tf.text import english, stems, values
from shaped_tf.text.values import Units

_PLAIN_WORD = r"[\pL\pM]+(?:'\pL\pL?)?"
_NUMBER_OR_MONTH = english.any_of((*english.NUMBERS, *(m for m in english.MONTHS if m != "may")))


class Lacking(NamedTuple):
    """What some headlines add to their texts. The rows are those of the headlines."""

    facts: Units
    """Numbers, names, addresses and quotations."""
    words: Units


def find(
    texts: tf.Tensor, offered: WordSet, ordinary: WordSet, headlines: tf.Tensor, rows: tf.Tensor
) -> Lacking:
    """Compares clean `[headlines]` with the clean `[batch]` texts at their `rows`.

    Args:
        offered: The texts' `lexicon.of_texts`.
        ordinary: The words that a capital does not make a name.
    """

    def standing(units: Units) -> tf.Tensor:
        strings, row = values.untied(units).strings, tf.gather(rows, units.rows)
        folded = offered.find(lexicon.hashes(values.core(values.fold(strings))), row)
        return tf.minimum(folded, offered.find(lexicon.hashes(strings, exact=True), row))

    def absent(units: Units) -> Units:
        is_filler = stems.is_filler(values.fold(units.strings))
        is_filler &= ~units.matches(f"(?i){english.any_of(english.SAYING)}")
        is_mark = units.matches(r"[\pP\p{Sm}]*")
        return units.where(~lexicon.is_offered(standing(units)) & ~is_filler & ~is_mark)

    tied = values.tied(headlines)
    units = absent(values.parts(absent(values.words(tied))))
    folded = values.fold(units.strings)
    is_ordinary = (units.strings == folded) | (ordinary.find(lexicon.hashes(folded)) == WHOLE)
    is_ordinary &= units.matches(_PLAIN_WORD) & (standing(units) != FRAGMENT)
    is_ordinary &= ~tf.strings.regex_full_match(folded, _NUMBER_OR_MONTH)

    in_texts = stems.bare_words(texts)
    text_stems = stems.by_row(stems.stems(in_texts.strings), in_texts.rows, tf.size(texts))
    own_stems = tf.gather(text_stems, tf.gather(rows, units.rows))
    is_inflected = tf.reduce_any(own_stems == stems.stems(folded)[:, None], axis=1)
    quotations = absent(values.quotations(tied)).replaced(f"^{values.QUOTE}", "")
    return Lacking(
        facts=values.untied(Units.joined(units.where(~is_ordinary), quotations)),
        words=units.where(is_ordinary & ~is_inflected),
    )
