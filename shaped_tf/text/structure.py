"""A rough outline of sentences, in the graph, from their punctuation and English function words."""

from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import english, stems, values
from shaped_tf.text.english import any_of

NEAR = 3
"""A jump over fewer telling words than this, within a clause, only leaves out a detail."""

NEGATION = rf"{any_of(english.NEGATIONS)}|.*n't"
HEDGE = any_of(english.HEDGES)

_SCOPE = 2  # How many telling words after it a negation or a hedge governs.
_PAUSE = r".*[,.;:!?)\x{2013}\x{2014}\x{3002}\x{ff0c}]'?|[-|]*"
_ABBREVIATION = rf"(?:\pL\.)+|{any_of(english.ABBREVIATIONS)}\."


class Outline(NamedTuple):
    """Facts about each of a run of words, `[words]`.

    Attributes:
        core: The word in lower case, without its punctuation.
        telling: Whether it is neither a filler nor a mark.
        number: How many telling words there have been, with it.
        clause: How many clauses have begun.
        pauses: Whether punctuation follows it.
        is_late: Whether a telling word stands before it in its clause.
        is_bound: Whether it needs the word before it, which then counts as telling.
        awaits_verb: Whether the verb of its clause, or the main clause, is yet to come.
        negated: Whether a negation governs it.
        hedged: Whether a hedge does.
    """

    core: tf.Tensor
    telling: tf.Tensor
    number: tf.Tensor
    clause: tf.Tensor
    pauses: tf.Tensor
    is_late: tf.Tensor
    is_bound: tf.Tensor
    awaits_verb: tf.Tensor
    negated: tf.Tensor
    hedged: tf.Tensor

    @classmethod
    def of(cls, words: tf.Tensor) -> "Outline":
        """Reads words as they are written, with `values.plain_quotes`. An empty one ends a text."""
        matches = tf.strings.regex_full_match
        words = values.fold(words)
        core = tf.strings.regex_replace(values.core(words), f"^{values.QUOTE}", "")
        telling = ~stems.is_filler(core) & ~matches(core, r"[\pP|]*")
        is_bound = matches(core, any_of(english.PARTICIPLES)) & previous(matches(core, "has|have"))
        telling |= following(is_bound)
        pauses = matches(words, _PAUSE) & ~matches(words, _ABBREVIATION)
        is_joint = matches(core, any_of(english.CLAUSE_STARTS))
        opens_clause = previous(pauses) | is_joint
        clause, number = counted(opens_clause), counted(telling)

        def same_clause_before(marked: tf.Tensor, scope: int) -> tf.Tensor:
            """Tells where one of the last `scope` telling words is marked, and in this clause."""
            clauses = tf.gather(tf.where(marked, clause, -1), tf.where(telling)[:, 0])
            clauses = tf.pad(clauses, [[scope + 1, 0]], constant_values=-1)
            latest = tf.gather(clauses, number[:, None] + tf.range(scope))
            return tf.reduce_any(latest == clause[:, None], axis=1)

        return cls(
            core=core,
            telling=telling,
            number=number,
            clause=clause,
            pauses=pauses,
            is_late=same_clause_before(telling, 1),
            is_bound=is_bound,
            awaits_verb=_is_subject(core, pauses, is_joint) | _is_fronted(words, core, pauses),
            negated=same_clause_before(matches(core, NEGATION), _SCOPE),
            hedged=same_clause_before(matches(core, HEDGE), _SCOPE),
        )


def _is_subject(core: tf.Tensor, pauses: tf.Tensor, is_joint: tf.Tensor) -> tf.Tensor:
    """Marks what stands before an auxiliary, back to a pause or to another clause."""
    is_verb = tf.strings.regex_full_match(core, any_of(english.AUXILIARIES))
    is_barrier = tf.strings.regex_full_match(core, f"{any_of(english.PRONOUNS)}|")
    is_barrier |= previous(pauses) & ~is_verb
    is_barrier |= is_joint & ((core != "and") | following(is_verb))
    turns = is_verb | is_barrier
    verb_at_turn = tf.pad(tf.gather(is_verb, tf.where(turns)[:, 0]), [[0, 1]])
    return tf.gather(verb_at_turn, counted(turns))


def _is_fronted(words: tf.Tensor, core: tf.Tensor, pauses: tf.Tensor) -> tf.Tensor:
    """Marks an opening such as "After the vote on Monday,", which is no sentence by itself."""
    matches = tf.strings.regex_full_match
    stretch = counted(previous(pauses))
    starts_sentence = ~previous(~(pauses & matches(words, r"(?:.*[.!?]'?)?")))

    def in_stretch(flags: tf.Tensor) -> tf.Tensor:
        found = tf.math.unsorted_segment_sum(tf.cast(flags, tf.int32), stretch, tf.size(words))
        return tf.gather(found, stretch) > 0

    opens = starts_sentence & matches(core, any_of(english.FRONTINGS))
    return in_stretch(opens) & in_stretch(matches(words, ".*,"))


def previous(flat: tf.Tensor) -> tf.Tensor:
    """Gives the value before each. That of the first is 0 or false."""
    return tf.pad(flat, [[1, 0]])[:-1]


def following(flat: tf.Tensor) -> tf.Tensor:
    """Gives the value after each. That of the last is 0 or false."""
    return tf.pad(flat, [[0, 1]])[1:]


def counted(flags: tf.Tensor) -> tf.Tensor:
    """Counts the flags that are true, up to and with each."""
    return tf.cumsum(tf.cast(flags, tf.int32))
