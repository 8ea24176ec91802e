"""A house's rules in the graph: those of each row's style, and how a headline breaks them."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.decoding.house_rules import AS_LEARNED
from shaped_tf.text import casing, phrases, segments, stems, values
from shaped_tf.text.phrases import PhraseLists, Words
from shaped_tf.text.values import Units

SPECS = {
    name: tf.TensorSpec([None], tf.int32 if name == "max_chars" else tf.string)
    for name in ("case", "max_chars", "prefix", "include", "exclude")
}
"""How a request gives the rules, each `[styles]`. A list has a phrase on each line."""


class RowRules(NamedTuple):
    """The `StyleRules` of a batch, each `[batch]`."""

    case: tf.Tensor
    max_chars: tf.Tensor
    prefix: tf.Tensor
    include: tf.Tensor
    exclude: tf.Tensor

    @classmethod
    def of(cls, rules: Mapping[str, tf.Tensor], given: tf.Tensor, mixture: tf.Tensor) -> "RowRules":
        """Gives each row the rules of its heaviest style: a given one, or else an inferred one."""
        weights = tf.where(tf.reduce_any(given > 0, axis=1, keepdims=True), given, mixture)
        style = tf.math.top_k(weights).indices[:, 0]
        return cls(**{name: tf.gather(rules[name], style) for name in cls._fields})

    def with_request(
        self, max_chars: tf.Tensor, prefix: tf.Tensor, include: tf.Tensor, exclude: tf.Tensor
    ) -> "RowRules":
        """Adds what a request asks. Its prefix follows the house's, unless it starts with that."""
        is_tighter = (max_chars > 0) & ((max_chars < self.max_chars) | (self.max_chars == 0))
        size = tf.strings.length(self.prefix)
        has_own = tf.strings.substr(prefix, 0 * size, size) == self.prefix
        return self._replace(
            max_chars=tf.where(is_tighter, max_chars, self.max_chars),
            prefix=tf.where(has_own, prefix, self.prefix + " " + prefix),
            include=self.include + phrases.lines(include),
            exclude=self.exclude + phrases.lines(exclude),
        )

    def cases(self, learned: tf.Tensor) -> tf.Tensor:
        """Gives each row's case, given the one that the model learned."""
        return tf.where(self.case == AS_LEARNED, learned, self.case)

    def broken_by(self, headlines: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
        """Says how each of clean `[batch]` headlines breaks the rules, `[batch, any]`."""
        words, batch = Words.with_marks(headlines[:, None]), tf.size(headlines)
        is_long = (self.max_chars > 0) & (values.length(headlines) > self.max_chars)
        opens = words.start_with(Words.with_marks(segments.clean(self.prefix)[:, None]))[:, 0]
        is_sentence_case = ~casing.has_needless_capital(headlines, texts)
        is_cased = tf.where(
            self.case == casing.TITLE, casing.is_title_case(headlines), is_sentence_case
        )
        faults = [
            Units.of("over " + tf.strings.as_string(self.max_chars) + " characters").where(is_long),
            Units.of("does not start with: " + self.prefix).where(~opens),
            Units.of("not in " + self.case + " case").where((self.case != AS_LEARNED) & ~is_cased),
        ]
        required = phrases.listed(self.include)
        own = Words(tf.gather(words.hashes, required.rows))
        is_lacking = own.lack(Words.with_marks(required.strings[:, None]))[:, 0, 0]
        faults.append(required.where(is_lacking).replaced("^", "lacks: "))
        faults.append(PhraseLists.of(self.exclude).found_in(words).replaced("^", "has banned: "))
        found = Units.joined(*faults)
        lines = Units.split(tf.strings.unsorted_segment_join(*found, batch, separator="\n"), "\n")
        return stems.with_a_column(stems.by_row(lines.strings, lines.rows, batch))
