"""A headline's capitals, in the graph: those that its text has, sentence case and Title Case."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import english, stems, values
from shaped_tf.text.english import any_of
from shaped_tf.text.structure import following, previous
from shaped_tf.text.values import Units

TITLE, SENTENCE = "title", "sentence"
AS_WRITTEN = "as written"
"""The case of a style that keeps to neither. Only its names' inner capitals are put right."""

IsOrdinary = Callable[[tf.Tensor], tf.Tensor]
"""Tells which folded words are usually written in lower case."""

_RUN = r"[\pL\pM\pN]+"
_WORD = rf"\w+://\S+|[#@]?{_RUN}(?:[._@]+{_RUN})*"
"""An address, a file's name and "U.S" are one word each."""
_CLITIC = r"(?i:['\x{2019}](?:s|t|d|m|re|ve|ll)\b)"
_PLAIN = r"\p{Ll}[\p{Ll}\pM]*"
_CAPITALIZED = r"\p{Lu}[\p{Ll}\pM]+"
_ALL_CAPITALS = r"\P{Ll}*\p{Lu}\P{Ll}*"
_INNER_CAPITAL = r".*\p{Ll}.*\p{Lu}.*|.*\p{Lu}.*\p{Lu}.*\p{Ll}.*"
"""iPhone, McKay and EBay."""
_BOTH_CASES = r".*\p{Ll}.*\p{Lu}.*|.*\p{Lu}.*\p{Ll}.*"
_QUOTE = r"""["'\x{2018}\x{201c}\x{201e}\x{ab}]"""
_OPENING = rf"(?:[(\[]|{_QUOTE})*"
_BREAK = r".*(?:[.!?:]\S* |[|\x{2013}\x{2014}\x{2026}]|\.\.| - ).*"
"""What stands before a word that may have a capital only because it starts something."""
_ABBREVIATION = rf"(?i)(?:.*\.)?\pL|{any_of(english.ABBREVIATIONS)}s?"
_HEADING = (
    rf"(?:\p{{Lu}}\S* (?:{any_of(english.MINOR)} )*){{7,}}\p{{Lu}}\S*"
    r"|(?:\p{Lu}+,? )+\p{Lu}{2,}\b"
)
"""A run of words in Title Case or in capitals, which tells nothing about any of them."""


class Words(NamedTuple):
    """The words of clean texts in order, each `[words]`. The last word of every text is empty.

    Attributes:
        gaps: What stands before each.
    """

    strings: tf.Tensor
    gaps: tf.Tensor
    rows: tf.Tensor

    @classmethod
    def of(cls, texts: tf.Tensor) -> "Words":
        """Cuts `[batch]` texts."""
        marked = tf.strings.regex_replace(texts, f"({_WORD})({_CLITIC}?)", "\x01\\1\x02\\2")
        parts = Units.split(marked + "\x01", "\x02")
        words, gaps = parts.replaced(".*\x01", ""), parts.replaced("\x01.*", "")
        return cls(words.strings, gaps.strings, parts.rows)

    def joined(self, batch: tf.Tensor) -> tf.Tensor:
        """Puts the texts together again."""
        return tf.strings.unsorted_segment_join(self.gaps + self.strings, self.rows, batch)

    def matches(self, pattern: str) -> tf.Tensor:
        return tf.strings.regex_full_match(self.strings, pattern)

    def follows(self, pattern: str) -> tf.Tensor:
        """Tells which words have a gap that matches."""
        return tf.strings.regex_full_match(self.gaps, pattern)

    def are_first(self) -> tf.Tensor:
        return previous(self.strings) == ""

    def start_sentences(self) -> tf.Tensor:
        """Tells which words come first, or after a full stop, a colon or a dash."""
        after_abbreviation = previous(self.matches(_ABBREVIATION)) & (self.gaps == ". ")
        return self.are_first() | (self.follows(_BREAK) & ~after_abbreviation)

    def respelled(self, where: tf.Tensor, spellings: tf.Tensor) -> "Words":
        return self._replace(strings=tf.where(where, spellings, self.strings))

    def among(self, other: "Words", rows: tf.Tensor) -> tf.Tensor:
        """Tells which words `other` has too, with the same capitals, in their row of `rows`."""
        return _find(_keys(self.strings, rows), _keys(other.strings, other.rows)) >= 0


class Evidence(NamedTuple):
    """How their texts write the words of some headlines. All are `[words]`.

    Attributes:
        as_written: Whether the text has the word as the headline does, anywhere.
        in_lower_case: Whether it has the word in lower case.
        inflected: Whether it has the word or another inflection of it in lower case.
        name: The word with the capitals that it has inside a sentence, or "" if it has none.
        in_name: Whether the headline has it beside the same capitalised word as the text does.
        alone: Whether it is capitalised in the text where neither neighbour is.
    """

    as_written: tf.Tensor
    in_lower_case: tf.Tensor
    inflected: tf.Tensor
    name: tf.Tensor
    in_name: tf.Tensor
    alone: tf.Tensor

    @classmethod
    def of(cls, words: Words, texts: tf.Tensor, rows: tf.Tensor) -> "Evidence":
        """Looks each word up in its row, given by `rows`, of clean `[batch]` texts."""
        text = Words.of(tf.strings.regex_replace(texts, _HEADING, "|"))
        text_folded, folded = values.fold(text.strings), values.fold(words.strings)
        is_lower = text.strings == text_folded
        starts = text.start_sentences() | text.follows(f".*(?:^| ){_OPENING}{_QUOTE}")
        is_name = ~is_lower & ~(starts & text.matches(f"{_CAPITALIZED}|{_ALL_CAPITALS}"))
        has_next = ~is_lower & following(~is_lower & text.follows("[ -]"))
        has_previous = previous(has_next)

        def find(ours: tf.Tensor, theirs: tf.Tensor, counted: tf.Tensor) -> tf.Tensor:
            return _find(_keys(ours, rows), tf.where(counted, _keys(theirs, text.rows), ""))

        pairs = folded + " " + following(folded), text_folded + " " + following(text_folded)
        starts_name = find(*pairs, has_next) >= 0
        place = find(folded, text_folded, is_name)
        stands_alone = is_name & ~has_next & ~has_previous & text.matches(_CAPITALIZED)
        return cls(
            as_written=words.among(Words.of(texts), rows),
            in_lower_case=find(folded, text_folded, is_lower) >= 0,
            inflected=find(stems.uninflected(folded), stems.uninflected(text_folded), is_lower)
            >= 0,
            name=tf.gather(tf.pad(text.strings, [[1, 0]]), place + 1),
            in_name=starts_name | previous(starts_name),
            alone=find(folded, text_folded, stands_alone) >= 0,
        )


def restyle(
    headlines: tf.Tensor,
    texts: tf.Tensor,
    cases: tf.Tensor,
    typed: tf.Tensor,
    is_ordinary: IsOrdinary,
) -> tf.Tensor:
    """Gives a model's `[batch, count]` headlines their texts' spelling, and then their case.

    A word in capitals stays so, unless the text gives it inner capitals.

    Args:
        cases: `[batch]`, each `TITLE`, `SENTENCE`, `AS_WRITTEN` or "", which changes nothing.
        typed: `[batch]`, the user's own words, which stay as they are.
    """
    flat = tf.reshape(headlines, [-1])
    words = Words.of(flat)
    rows = words.rows // tf.shape(headlines, tf.int64)[1]
    case, is_typed = tf.gather(cases, rows), words.among(Words.of(typed), rows)
    has_case = (case == TITLE) | (case == SENTENCE)
    # A style that is all in capitals, or has none, writes names that way too.
    is_mixed = tf.gather(tf.strings.regex_full_match(flat, _BOTH_CASES), words.rows)
    may_change = (has_case | ((case == AS_WRITTEN) & is_mixed)) & ~is_typed
    words = _with_inner_capitals(words, Words.of(texts), rows, may_change)

    folded = values.fold(words.strings)
    text, ordinary = Evidence.of(words, texts, rows), is_ordinary(folded)
    is_free = has_case & ~is_typed & ~words.matches(_ALL_CAPITALS)
    is_doubtful = is_free & ~text.as_written

    # The "police" of "Kent Police" is a name only beside "Kent".
    is_name = (text.name != "") & ~text.in_lower_case & (~ordinary | text.in_name | text.alone)
    is_common = text.in_lower_case | ((text.inflected | ordinary) & words.matches(_CAPITALIZED))
    is_common &= (text.name == "") & (case == SENTENCE) & ~words.start_sentences()
    spelled = words.respelled(is_doubtful & is_name, text.name)
    spelled = spelled.respelled(is_doubtful & is_common, folded)

    wants_capital = tf.where(case == TITLE, _are_major(words), _open_sentence_case(words))
    cased = _capitalized(spelled, is_free & wants_capital)
    return tf.reshape(cased.joined(tf.size(headlines)), tf.shape(headlines))


def title_case(titles: tf.Tensor) -> tf.Tensor:
    """Gives clean `[batch]` titles the capitals of Title Case."""
    words = Words.of(titles)
    return _capitalized(words, _are_major(words)).joined(tf.size(titles))


def is_title_case(titles: tf.Tensor) -> tf.Tensor:
    """Tells which `[batch]` titles are in Title Case. Houses differ on words such as "over"."""
    words = Words.of(titles)
    is_optional = words.matches(any_of((*english.LINKS, *english.PREPOSITIONS)))
    lacks_capital = _are_major(words) & words.matches(_PLAIN) & (words.are_first() | ~is_optional)
    return Units(words.strings, words.rows).tally(lacks_capital, tf.size(titles)) == 0


def sentence_case(titles: tf.Tensor, texts: tf.Tensor, is_ordinary: IsOrdinary) -> tf.Tensor:
    """Takes the capitals of Title Case off clean `[batch]` titles, as their texts would.

    A word that the text lacks keeps its capital unless it is ordinary, since it may be a name.
    """
    words = Words.of(titles)
    text, folded = Evidence.of(words, texts, words.rows), values.fold(words.strings)
    is_name = (text.name != "") & (text.in_name | ~text.in_lower_case)
    is_common = (text.inflected | is_ordinary(folded)) & words.matches(_CAPITALIZED) & ~is_name
    is_article = (words.strings == "A") & (following(words.gaps) == " ") & ~text.in_name
    lowered = words.respelled((is_common | is_article) & ~words.start_sentences(), folded)
    return lowered.joined(tf.size(titles))


def has_needless_capital(titles: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
    """Tells which `[batch]` titles capitalise an inner word that their text never does."""
    words = Words.of(titles)
    text = Evidence.of(words, texts, words.rows)
    is_needless = words.matches(_CAPITALIZED) & ~words.start_sentences()
    is_needless &= text.in_lower_case & ~text.as_written
    return Units(words.strings, words.rows).tally(is_needless, tf.size(titles)) > 0


def _with_inner_capitals(words: Words, text: Words, rows: tf.Tensor, where: tf.Tensor) -> Words:
    """Spells as the text does each word that has an inner capital, there or in the headline."""
    ours, theirs = values.fold(words.strings), values.fold(text.strings)
    is_shouted = text.matches(_ALL_CAPITALS)
    place = _find(_keys(ours, rows), tf.where(is_shouted, "", _keys(theirs, text.rows)))
    spelling = tf.gather(tf.pad(text.strings, [[1, 0]]), place + 1)
    has_one = words.matches(_INNER_CAPITAL) | tf.strings.regex_full_match(spelling, _INNER_CAPITAL)
    is_wrong = where & has_one & (spelling != "") & ~words.among(text, rows)
    return _capitalized(words.respelled(is_wrong, spelling), is_wrong & words.matches(r"\p{Lu}.*"))


def _open_sentence_case(words: Words) -> tf.Tensor:
    return words.are_first() & words.follows(_OPENING)


def _are_major(words: Words) -> tf.Tensor:
    """Tells which words Title Case gives a capital."""
    is_minor = words.matches(any_of(english.MINOR)) & words.follows("(?:.*[^:])?[ -]")
    is_minor &= following(words.follows("[ -].*"))
    is_apart = words.follows(rf".*(?:[ \-\x{{2013}}\x{{2014}}\x{{2026}}]|\.\.){_OPENING}")
    return _open_sentence_case(words) | (is_apart & ~is_minor)


def _capitalized(words: Words, where: tf.Tensor) -> Words:
    """Gives a capital to words that have none. "iPhone" and "example.org" stay as they are."""
    first, rest = (tf.strings.regex_replace(words.strings, "^(.)(.*)", p) for p in (r"\1", r"\2"))
    return words.respelled(where & words.matches(_PLAIN), tf.strings.upper(first, "utf-8") + rest)


def _keys(strings: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    return tf.strings.as_string(rows) + " " + strings


def _find(wanted: tf.Tensor, listed: tf.Tensor) -> tf.Tensor:
    """Gives the last place of each of `wanted` in `listed`, or -1."""
    count = tf.size(listed)
    distinct, numbers = tf.unique(tf.concat([listed, wanted], axis=0))
    last = tf.math.unsorted_segment_max(tf.range(count), numbers[:count], tf.size(distinct))
    return tf.maximum(tf.gather(last, numbers[count:]), -1)
