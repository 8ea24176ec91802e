"""Aligning a headline to its text, to see where true words may have made a false claim.

Each telling word of the headline is matched with one of the text. It *jumps* where two of its
neighbouring matches are not neighbours in the text.
"""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import english, scripts, stems, structure, values
from shaped_tf.text.english import any_of
from shaped_tf.text.structure import NEAR, Outline, following, previous
from shaped_tf.text.values import Units

_END = "\x01"
_NEIGHBOURS = ((1, 1, 4.0), (1, 2, 2.0), (2, 2, 1.0), (1, 3, 1.0))
"""Words apart in the headline and in the text, and how much a match there favours this one."""
_LEAD_WORDS = 40  # A headline is measured against this many of a text's telling words.


class _Words(NamedTuple):
    """The telling words of some texts. All are `[words]`.

    Attributes:
        relation: The stem of the preposition that leads to the word, or 0.
        sentence: How many sentences stand before it in its text.
        place: How many telling words do.
    """

    written: Units
    outline: Outline
    stem: tf.Tensor
    relation: tf.Tensor
    sentence: tf.Tensor
    place: tf.Tensor

    @classmethod
    def of(cls, texts: tf.Tensor) -> "_Words":
        texts = tf.strings.regex_replace(texts, "not including", "excluding")  # It denies nothing.
        spaced = tf.strings.regex_replace(texts, f"[{scripts.UNSPACED}]", r" \0 ")
        words = Units.split(values.plain_quotes(spaced) + f" {_END}").replaced(_END, "")
        outline = Outline.of(words.strings)
        stem = stems.stems(tf.strings.regex_replace(outline.core, "'s$", ""))
        is_relation = tf.strings.regex_full_match(outline.core, any_of(english.RELATIONS))
        relations, leads_to = tf.where(is_relation, stem, 0), previous(outline.number)
        relation = tf.math.unsorted_segment_max(relations, leads_to, tf.size(stem))

        def counted_before(flags: tf.Tensor) -> tf.Tensor:
            counts = tf.cumsum(tf.cast(flags, tf.int32), exclusive=True)
            firsts = tf.math.unsorted_segment_min(counts, words.rows, tf.size(texts))
            return counts - tf.gather(firsts, words.rows)

        sentence = counted_before(outline.pauses & words.matches(r".*[.!?]'?"))
        facts = tf.gather(relation, leads_to), sentence, counted_before(outline.telling)
        return cls(words, outline, stem, *facts).take(tf.where(outline.telling)[:, 0])

    def take(self, places: tf.Tensor) -> "_Words":
        return tf.nest.map_structure(lambda facts: tf.gather(facts, places), self)

    def are(self, pattern: str) -> tf.Tensor:
        return tf.strings.regex_full_match(self.outline.core, pattern)


class Alignment:
    """Follows clean `[headlines]` through the clean `[batch]` texts at their `rows`.

    Its methods give signals: `[headlines]` float32, which count how often each thing happens.
    """

    def __init__(self, texts: tf.Tensor, headlines: tf.Tensor, rows: tf.Tensor) -> None:
        self._rows, self._batch, self._count = rows, tf.size(texts), tf.size(headlines)
        self._text, self._headline = _Words.of(texts), _Words.of(headlines)
        self._found, places = _match(self._text, self._headline, self._batch, rows)
        # The matched words, as the headlines have them and as the texts do.
        self._ours = self._headline.take(self._found)
        self._theirs = self._text.take(tf.gather(places, self._found))
        row = self._ours.written.rows + 1
        self._is_first, self._is_last = row != previous(row), row != following(row)

    def departures(self) -> dict[str, tf.Tensor]:
        """Says how the headlines leave their texts' order and grammar."""
        ours, theirs, there = self._ours, self._theirs, self._theirs.outline
        gap = there.number - previous(there.number)
        jumps = ~self._is_first & (gap != 1)
        changes_clause = there.clause != previous(there.clause)
        used = stems.by_row(there.number, ours.written.rows, self._count)
        uses = tf.gather(used, ours.written.rows) == there.number[:, None]
        flags = {
            "skips": jumps & (gap > 0) & (gap <= NEAR) & ~changes_clause,
            "clause_jumps": jumps & changes_clause,
            "reversals": jumps & (gap <= 0),
            "repeats": tf.math.count_nonzero(uses, axis=1) > 1,
            "other_preposition": ~self._is_first & (ours.relation != theirs.relation),
            "ends_before_verb": self._is_last & there.awaits_verb,
            "lost_auxiliary": there.is_bound & ~ours.outline.is_bound,
        }
        return {name: self._tally(flag) for name, flag in flags.items()}

    def coverage(self) -> dict[str, tf.Tensor]:
        """Says how much of their texts they tell, and which part."""
        text, theirs, share = self._text, self._theirs, tf.math.divide_no_nan
        in_lead, matched = text.place < _LEAD_WORDS, self._ours.written.count(self._count)
        lead, opening = self._in_text(in_lead), self._in_text(in_lead & (text.sentence == 0))
        is_name = theirs.written.matches(r"\W*\p{Lu}.*") & (theirs.place > 0)
        return {
            "text_words": lead,
            "coverage": tf.minimum(share(matched, lead), 1),
            "first_sentence": tf.minimum(share(self._tally(theirs.sentence == 0), opening), 1),
            "later_sentences": share(self._tally(theirs.sentence > 0), matched),
            "first_word": tf.minimum(self._tally(theirs.place == 0), 1),
            "start": self._tally(tf.where(self._is_first, tf.minimum(theirs.place, 10), 0)),
            "names": tf.minimum(self._tally(is_name), 4),
        }

    def assertions(self) -> tuple[dict[str, tf.Tensor], Units]:
        """Says whether they lose or gain a negation, or lose a hedge, and lists the words."""
        headline, there, row = self._headline, self._theirs.outline, self._ours.written.rows
        is_negation = headline.are(structure.NEGATION)
        lacks_negation = headline.written.tally(is_negation, self._count) == 0
        lacks_hedge = headline.written.tally(headline.are(structure.HEDGE), self._count) == 0
        after_negation = tf.gather(previous(is_negation) & headline.outline.is_late, self._found)
        negated = tf.where(there.negated, tf.gather(lacks_negation, row), after_negation)
        hedged = there.hedged & tf.gather(lacks_hedge, row)
        hedges = self._in_text(self._text.are(structure.HEDGE) & (self._text.place < _LEAD_WORDS))
        signals = {
            "lost_negation": tf.minimum(self._tally(negated), 1),
            "lost_hedge": tf.minimum(self._tally(hedged), 1),
            "unhedged": tf.cast(lacks_hedge & (hedges > 0), tf.float32),
        }
        words = self._ours.written.where(negated | hedged)
        return signals, words.replaced(f"{values.EDGES}|^{values.QUOTE}", "")

    def _tally(self, flags: tf.Tensor) -> tf.Tensor:
        return self._ours.written.tally(flags, self._count)

    def _in_text(self, flags: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._text.written.tally(flags, self._batch), self._rows)


def _match(
    text: _Words, headline: _Words, batch: tf.Tensor, rows: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Lists the headlines' words that their texts have, and gives every word its best place."""
    row, text_rows = tf.gather(rows, headline.written.rows), text.written.rows
    same = tf.gather(stems.by_row(text.stem, text_rows, batch), row) == headline.stem[:, None]
    # `[headline words, text length]`, and a column of zeros for where there is no text.
    same = tf.pad(tf.cast(same, tf.float32), [[0, 0], [0, 1]])
    padded, size = tf.pad(same, [[NEAR, NEAR]] * 2), tf.shape(same)
    own_rows = tf.pad(headline.written.rows + 1, [[NEAR, NEAR]])
    fit = tf.ones_like(same)
    for here, there, weight in _NEIGHBOURS:
        for side in (-1, 1):
            start = [NEAR + side * here, NEAR + side * there]
            is_own = tf.slice(own_rows, start[:1], size[:1]) == headline.written.rows + 1
            fit += tf.where(is_own[:, None], weight * tf.slice(padded, start, size), 0.0)
    best = tf.math.top_k(same * fit)  # Among equals, the earliest.
    starts = tf.cumsum(text.written.count(batch), exclusive=True)
    places = tf.cast(tf.gather(starts, row), tf.int32) + best.indices[:, 0]
    return tf.where(best.values[:, 0] > 0)[:, 0], places
