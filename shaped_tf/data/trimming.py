"""Taking out of training headlines the parts that their text lacks and their grammar can spare."""

import tensorflow as tf

from shaped_tf.text import segments, stems, tokens, values
from shaped_tf.text.structure import counted, following, previous
from shaped_tf.text.values import Units
from shaped_tf.text.vocabulary import Vocabulary

_LONGEST_LABEL = 3  # Words.


class Trimmer:
    """Drops an opening label, as "Storm latest:", a bracket with the word that it qualifies, and a
    word that the style writes by habit."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._surfaces = tf.constant(vocabulary.surfaces)
        self._starts_word = tf.constant(vocabulary.spaced)

    def __call__(self, target: tf.Tensor, offered: tf.Tensor, habits: tf.Tensor) -> tf.Tensor:
        """Trims `[batch, length]` tokens.

        Args:
            offered: `[batch, any]` stems that each may use.
            habits: `[batch, any]` words of `wording.habits`, padded with " ".
        """
        batch, length = tf.unstack(tf.shape(target), 2)
        flat = tf.reshape(target, [-1])
        row, column = tf.range(batch * length) // length, tf.range(batch * length) % length
        is_special = flat // tokens.FORMS <= tokens.END
        starts = tf.gather(self._starts_word, flat) | (column == 0)
        starts |= is_special & ~previous(is_special)
        word, firsts = counted(starts) - 1, tf.where(starts)[:, 0]
        surfaces = tf.gather(self._surfaces, flat)
        written = tf.strings.unsorted_segment_join(surfaces, word, tf.size(firsts))
        words = Units(tf.strings.strip(segments.valid_utf8(written)), tf.gather(row, firsts))

        is_offered = _is_offered(words, offered)
        spare = _spare(words, is_offered, tf.gather(column, firsts) == 0)
        is_habit = values.fold(words.strings)[:, None] == tf.gather(habits, words.rows)
        spare |= tf.reduce_any(is_habit, axis=1) & ~is_offered
        # A headline that would be left with no words stays as it is.
        spare &= tf.gather(words.tally(~spare & (words.strings != ""), batch) > 0, words.rows)
        places = tf.where((flat != tokens.PAD) & ~tf.gather(spare, word))[:, 0]
        return stems.by_row(tf.gather(flat, places), tf.gather(row, places), batch)


def _is_offered(words: Units, offered: tf.Tensor) -> tf.Tensor:
    """Tells which words have nothing in them but fillers and `offered` stems."""
    parts = stems.bare_words(words.strings)
    own = tf.gather(offered, tf.gather(words.rows, parts.rows))
    found = tf.reduce_any(own == stems.stems(parts.strings)[:, None], axis=1)
    return parts.tally(~found & ~stems.is_filler(parts.strings), tf.size(words.rows)) == 0


def _spare(words: Units, is_offered: tf.Tensor, is_first: tf.Tensor) -> tf.Tensor:
    """Marks the words to drop. A row's END and its padding make one empty word."""
    ends_label = words.matches(".*:") & following(words.strings != "")
    part = Units(words.strings, counted(is_first | previous(ends_label)) - 1)

    def in_part(flags: tf.Tensor) -> tf.Tensor:
        return tf.gather(part.tally(flags, tf.size(flags)), part.rows)

    is_label = (in_part(ends_label) > 0) & (in_part(words.strings != "") <= _LONGEST_LABEL)
    is_bracket = words.matches(r"\([^()]+\)") & ~is_offered
    qualified = following(is_bracket) & ~is_offered & ~is_first
    return (is_label & (in_part(~is_offered) > 0)) | is_bracket | qualified
