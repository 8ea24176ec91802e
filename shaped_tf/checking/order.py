"""Where a headline departs from the order of its text, which is how true words make a false claim.

Each telling word of the headline is matched with one of the text. It *jumps* where two of its
neighbouring matches are not neighbours in the text.
"""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import english, scripts, stems, structure, values
from shaped_tf.text.english import any_of
from shaped_tf.text.structure import NEAR, Outline, counted, following, previous
from shaped_tf.text.values import Units

_END = "\x01"
_NEIGHBOURS = ((1, 1, 4.0), (1, 2, 2.0), (2, 2, 1.0), (1, 3, 1.0))
"""Words apart in the headline and in the text, and how much a match there favours this one."""
_RESTART = r".*:|[-|\x{2013}\x{2014}]+"
_PAIRED = r'\([^()]*\)|"[^"]*"|\d"'
_DANGLING = rf"(?i:.* {any_of(english.LINKS)})"


class Departures(NamedTuple):
    """How often each headline does each thing, `[headlines]` float32.

    Attributes:
        skips: Jumps over a detail.
        leaps: Longer jumps forwards, unless over an aside between commas.
        reversals: Jumps backwards.
        torn: Leaps and reversals that leave or enter a phrase in its middle.
        relinked: Words that a preposition leads to, and the text's has another or none.
        restarts: Jumps at a colon or a dash.
        late_start: A start in the middle of a clause.
        cut: An end inside a phrase.
        verbless: An end before the verb.
        broken: An end on a word that leads on, a bracket or a quotation mark without its partner,
            or a participle without its "has".
        repeats: Words of the text that are used twice.
        negations: A negation that is left out though what it governs is kept, or one that is new.
        hedges: A hedge that is left out likewise.
    """

    skips: tf.Tensor
    leaps: tf.Tensor
    reversals: tf.Tensor
    torn: tf.Tensor
    relinked: tf.Tensor
    restarts: tf.Tensor
    late_start: tf.Tensor
    cut: tf.Tensor
    verbless: tf.Tensor
    broken: tf.Tensor
    repeats: tf.Tensor
    negations: tf.Tensor
    hedges: tf.Tensor


class _Words(NamedTuple):
    """The telling words of some texts. All are `[words]`."""

    written: Units
    outline: Outline
    stem: tf.Tensor
    relation: tf.Tensor
    """The stem of the preposition that leads to the word, or 0."""
    restarts: tf.Tensor
    """How many colons and dashes there have been."""

    @classmethod
    def of(cls, texts: tf.Tensor) -> "_Words":
        spaced = tf.strings.regex_replace(texts, f"[{scripts.UNSPACED}]", r" \0 ")
        words = Units.split(values.plain_quotes(spaced) + f" {_END}").replaced(_END, "")
        outline = Outline.of(words.strings)
        stem = stems.stems(tf.strings.regex_replace(outline.core, "'s$", ""))
        is_relation = tf.strings.regex_full_match(outline.core, any_of(english.RELATIONS))
        relations, leads_to = tf.where(is_relation, stem, 0), previous(outline.number)
        relation = tf.math.unsorted_segment_max(relations, leads_to, tf.size(stem))
        places = tf.where(outline.telling)[:, 0]
        restarts = counted(previous(words.matches(_RESTART)))
        return cls(words, outline, stem, tf.gather(relation, leads_to), restarts).take(places)

    def take(self, places: tf.Tensor) -> "_Words":
        return tf.nest.map_structure(lambda facts: tf.gather(facts, places), self)


def compare(texts: tf.Tensor, headlines: tf.Tensor, rows: tf.Tensor) -> tuple[Departures, Units]:
    """Follows clean `[headlines]` through the clean `[batch]` texts at their `rows`.

    Returns:
        The departures, and the words that lose or gain a negation, or lose a hedge.
    """
    text, headline, count = _Words.of(texts), _Words.of(headlines), tf.size(headlines)
    found, places = _match(text, headline, tf.size(texts), rows)
    ours, theirs = headline.take(found), text.take(tf.gather(places, found))
    there, row = theirs.outline, ours.written.rows

    def tally(flags: tf.Tensor) -> tf.Tensor:
        return ours.written.tally(flags, count)

    def lacks(pattern: str) -> tf.Tensor:
        has = tf.strings.regex_full_match(headline.outline.core, pattern)
        return tf.gather(headline.written.tally(has, count), row) == 0

    is_first, is_last = row + 1 != previous(row + 1), row + 1 != following(row + 1)
    restarts = ~is_first & (ours.restarts != previous(ours.restarts))
    goes_on = ~is_first & ~restarts
    gap = there.number - previous(there.number)
    is_near = (gap > 0) & (gap <= NEAR) & (there.clause == previous(there.clause))
    is_aside = (gap > 0) & previous(there.pauses) & ~there.is_late
    is_far = goes_on & (gap != 1) & ~is_near & ~is_aside
    inside = tf.gather(previous(text.outline.goes_on), tf.gather(places, found))
    used = tf.gather(stems.by_row(there.number, row, count), row)
    negated = there.negated & lacks(structure.NEGATION)
    is_negation = tf.strings.regex_full_match(headline.outline.core, structure.NEGATION)
    after_negation = tf.gather(previous(is_negation) & headline.outline.is_late, found)
    negated |= after_negation & ~there.negated
    hedged = there.hedged & lacks(structure.HEDGE)
    dangles = tf.cast(tf.strings.regex_full_match(headlines, _DANGLING), tf.float32)
    alone = tf.strings.regex_replace(headlines, _PAIRED, "")
    unpaired = tf.cast(tf.strings.regex_full_match(alone, r'.*[()"].*'), tf.float32)
    departures = Departures(
        skips=tally(goes_on & (gap != 1) & ~is_far),
        leaps=tally(is_far & (gap > 0)),
        reversals=tally(is_far & (gap <= 0)),
        torn=tally(is_far & (inside | previous(there.goes_on))),
        relinked=tally(goes_on & (ours.relation != theirs.relation)),
        restarts=tally(restarts & (gap != 1)),
        late_start=tally(is_first & there.is_late),
        cut=tally(is_last & there.is_open),
        verbless=tally(is_last & there.awaits_verb),
        broken=tf.maximum(tally(there.is_bound & ~ours.outline.is_bound), unpaired + dangles),
        repeats=tally(tf.math.count_nonzero(used == there.number[:, None], axis=1) > 1) / 2,
        negations=tf.minimum(tally(negated), 1),
        hedges=tf.minimum(tally(hedged), 1),
    )
    asserted = ours.written.where(negated | hedged)
    return departures, asserted.replaced(f"{values.EDGES}|^{values.QUOTE}", "")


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
    starts = tf.cumsum(text.written.tally(text.stem > 0, batch), exclusive=True)
    places = tf.cast(tf.gather(starts, row), tf.int32) + best.indices[:, 0]
    return tf.where(best.values[:, 0] > 0)[:, 0], places
