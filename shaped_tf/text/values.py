"""Graph functions that list what a headline may take from a text, and in which spellings.

A *unit* is what is copied whole or left out: a word without the punctuation round it, an amount
with its scale, a day with its month, a version with its bound, or a quotation with its marks.
"""

import re
from typing import NamedTuple

import tensorflow as tf

from shaped_tf.text import english, scripts, segments, versions
from shaped_tf.text.english import any_of

QUOTE = "'"
QUOTE_MARKS = '["\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d`]'
"""All are read as `QUOTE`."""
OPENERS = "([{\u00bf\u00a1\uff08\u3010"
CLOSERS = ".,;:!?)]}>*\u2026\uff0c\u3002\u3001\uff1b\uff1a\uff01\uff1f\uff09\u3011"
OPENING = f"[{re.escape(OPENERS)}~*]"
CLOSING = f"[{re.escape(CLOSERS)}']"
EDGES = f"^{OPENING}+|{CLOSING}+$"

_LONGEST = 200  # Characters. A longer word cannot be written, and a longer quotation is cut.
_TIE = "\x01"  # Stands for a space inside a unit. Clean text has no control characters.
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_MONTH = any_of(tuple(month.title() for month in english.MONTHS))
_SCALE = f"(?i:{any_of((*english.SCALES, 'hundred', 'dozen', 'mn', 'mln', 'bn', 'bln', 'tn'))})"
_TIED = (
    rf"(\d|\b(?i:{any_of(english.NUMBERS)})) ({_SCALE}\b|%|per ?cent\b)",
    # Twice, because a group of digits ends one match and starts the next.
    *[r"(\d) (\d{3,4}\b|\d/\d|\p{No})"] * 2,
    rf"\b({_DAY}) ({_MONTH})\b",
    rf"\b({_MONTH}) ({_DAY})\b",
)
_ADDRESS = r".*(?:[#@_=]|://|\pL\pL\.\pL\pL|\d\.\pL|\pL\.\d|\.\pL+/)(?s:.*)|/.*"
_WEB_ADDRESS = r".*(?:@|://).*|[\pL\pN-]+(?:\.[\pL\pN-]+){2,}(?:/.*)?"
_PATH = r"^[^:?]*[/\\]([^/\\?:]+\.\pL\w*)(?:\?.*)?$"
"""A path on a disk, whose file's name is a value by itself."""
_INDIVISIBLE = (
    rf"{_ADDRESS}|.*\d\.\d.*-(?:.*\d|alpha|beta|rc|dev|pre).*"
    rf"|(?i:{any_of(english.NUMBERS)}-{any_of(english.NUMBERS)}).*"
)
_JOINTS = (
    rf"()(?:--+|\.\.+|[\x{{2014}}\x{{2026}}()\[\];]|'s$|{_TIE}per$)()",
    r"(\pL)[/,:\x{2013}](\pL)",
    r"([^-])-(\p{Ll})",
    r"((?:^| )\p{Ll}+)[-'](\pL)",
)
"""Where a word divides into others: Leeds-based, 23-year-old, ex-Tory, but not Smith-Jones."""
_UNSPACED = (
    rf"(?:[\d.,]+[\x{{4e07}}\x{{4ebf}}\x{{5104}}\x{{5343}}\x{{767e}}]+|[{scripts.UNSPACED}]"
    r"|[\x{3001}\x{3002}\x{ff01}\x{ff0c}\x{ff1a}\x{ff1b}\x{ff1f}])"
)
_QUOTATION = rf"(?:^|[ (\[:])'([^ ].*?)'(?:$| |{CLOSING})"


class Units(NamedTuple):
    """Strings from a batch of texts, and the row of each. Both are `[any]`."""

    strings: tf.Tensor
    rows: tf.Tensor

    @classmethod
    def split(cls, texts: tf.Tensor, separator: str | bytes = " ") -> "Units":
        """Cuts `[batch]` texts at a character."""
        parts = tf.raw_ops.StringSplit(input=texts, delimiter=separator, skip_empty=True)
        return cls(parts.values, parts.indices[:, 0])

    @classmethod
    def of(cls, texts: tf.Tensor) -> "Units":
        """Takes `[batch]` texts whole."""
        return cls(texts, tf.range(tf.size(texts, tf.int64)))

    @classmethod
    def joined(cls, *parts: "Units") -> "Units":
        return cls(*(tf.concat(values, axis=0) for values in zip(*parts, strict=True)))

    def where(self, kept: tf.Tensor) -> "Units":
        places = tf.where(kept)[:, 0]
        return Units(tf.gather(self.strings, places), tf.gather(self.rows, places))

    def tally(self, counted: tf.Tensor, batch: tf.Tensor) -> tf.Tensor:
        """Counts the strings of each row where `counted` is true. `[batch]` float32."""
        return tf.math.unsorted_segment_sum(tf.cast(counted, tf.float32), self.rows, batch)

    def count(self, batch: tf.Tensor) -> tf.Tensor:
        """Counts the strings of each row. `[batch]` float32."""
        return self.tally(tf.ones_like(self.rows), batch)

    def matches(self, pattern: str) -> tf.Tensor:
        return tf.strings.regex_full_match(self.strings, pattern)

    def matching(self, pattern: str) -> "Units":
        return self.where(self.matches(pattern))

    def replaced(self, pattern: str, by: str) -> "Units":
        return Units(tf.strings.regex_replace(self.strings, pattern, by), self.rows)

    def extracted(self, pattern: str, groups: str) -> "Units":
        """Lists the matches of a pattern in clean strings, each as `groups` rewrites it."""
        parts = Units.split(self.replaced(pattern, f"\x02\x03{groups}\x02").strings, "\x02")
        found = parts.matching("\x03.*").replaced("\x03", "")
        return Units(found.strings, tf.gather(self.rows, found.rows))

    def resplit(self) -> "Units":
        """Cuts each string at its spaces."""
        parts = Units.split(self.strings)
        return Units(parts.strings, tf.gather(self.rows, parts.rows))


class Offer(NamedTuple):
    """What some texts offer a headline."""

    units: Units
    """In any case."""
    addresses: Units
    """URLs, hashtags and the like, whose case must be kept."""
    endings: Units
    """Possessives and inflections of `units`."""
    fragments: Units
    """Remains of values that would pass for ordinary words, as "tickets" of tickets.example.org."""


def plain_quotes(texts: tf.Tensor) -> tf.Tensor:
    """Gives every quotation mark and apostrophe one shape."""
    return tf.strings.regex_replace(texts, QUOTE_MARKS, QUOTE)


def paired_quotes(texts: tf.Tensor) -> tf.Tensor:
    """Closes a quotation with the mark that opened it, where one is single and one double."""
    for opening, other in ("'\"", "\"'"):
        mixed = rf"((?:^| ){opening}[^'\"]*[^'\" ]){other}([.,:;!?]*(?: [^'\"]*)?)$"
        texts = tf.strings.regex_replace(texts, mixed, rf"\1{opening}\2")
    return texts


def core(words: tf.Tensor) -> tf.Tensor:
    """Takes the punctuation off both ends of words, apart from an opening quotation mark."""
    return tf.strings.regex_replace(words, EDGES, "")


def fold(words: tf.Tensor) -> tf.Tensor:
    """Takes the case off words."""
    return tf.strings.lower(words, encoding="utf-8")


def tied(texts: tf.Tensor) -> tf.Tensor:
    """Prepares clean `[batch]` texts for `words` and `quotations`, so that spaces part units."""
    texts = plain_quotes(texts)
    for pattern in _TIED:
        texts = tf.strings.regex_replace(texts, pattern, rf"\1{_TIE}\2")
    for pattern, groups in versions.PHRASES.items():
        texts = tf.strings.regex_replace(texts, pattern, groups.replace(" ", _TIE))
    return texts


def words(texts: tf.Tensor) -> Units:
    """Lists the units of `tied` texts in order, with no regard to quotations."""
    found = Units.split(tf.strings.regex_replace(texts, _UNSPACED, r" \0 "))
    found = found.replaced(f"^(?:{OPENING}|')+|{CLOSING}+$", "").replaced(r"^[<=>]+(\pL)", r"\1")
    return found.where((found.strings != "") & (length(found.strings) <= _LONGEST))


def parts(units: Units) -> Units:
    """Lists the words that compound `words` are made of, and the others as they are."""
    indivisible = units.matches(_INDIVISIBLE)
    divided = units
    for pattern in _JOINTS:
        divided = divided.replaced(pattern, r"\1 \2")
    divided = Units(tf.where(indivisible, units.strings, divided.strings), units.rows).resplit()
    return divided.replaced(f"^'+|{CLOSING}+$", "")


def quotations(texts: tf.Tensor) -> Units:
    """Lists the quotations of `tied` texts, each with its opening mark."""
    return Units.of(texts).extracted(_QUOTATION, rf"{QUOTE}\1")


def bounds(texts: tf.Tensor) -> Units:
    """Lists the ways in which a headline may give the versions and roles that clean texts bound."""
    written = []
    for pattern, signs in versions.SIGNS.items():
        found = Units.of(texts).extracted(pattern, r"\1\2").replaced("^[vV]", "")
        written += [found.replaced("^", f"{sign} ".lstrip()) for sign in signs]
    roles = Units.of(texts).extracted(versions.ROLE_AND_ABOVE, r"\1+")
    return Units.joined(*written, roles)


def untied(units: Units) -> Units:
    """Restores the spaces inside units."""
    return units.replaced(_TIE, " ")


def length(strings: tf.Tensor) -> tf.Tensor:
    """Counts characters."""
    return tf.strings.length(strings, "UTF8_CHAR")


def offer(texts: tf.Tensor) -> Offer:
    """Lists what a headline may copy from `tied` texts, quotations aside."""
    whole = words(texts)
    units = Units.joined(whole, parts(whole.matching(r".*[^\pL\pN\pM].*")))
    is_address = units.matches(_ADDRESS) & ~units.matches(f".*{_TIE}.*")
    addresses, units = units.where(is_address), units.where(~is_address)
    file_names = addresses.matching(_PATH).replaced(_PATH, r"\1")
    functions = addresses.matching(r"\w+\(?").replaced(r"\($", "")  # With or without its "()".
    addresses = Units.joined(addresses, file_names, functions, functions.replaced("$", "("))
    # An address on the web says nothing by its parts. Of a name in code, only the first is at risk.
    on_the_web = addresses.matching(_WEB_ADDRESS).replaced(r"[^\pL]+", " ").resplit()
    before_a_symbol = addresses.replaced(r"^[^\pL]*(\pL*).*", r"\1")
    less_accents = units.matching(r"[ -~]+[^ -~].*|[^ -~]+[a-z].*").replaced(r"[^ -~]", "")
    verbs = units.matching("[a-z]{3,}").replaced("^(...+?)(?:ed|ing|es|e|s)$", r"\1")
    names = units.matching(r".*[\pL\pM]")
    endings = [Units(verbs.strings + end, verbs.rows) for end in ("s", "es", "ed", "ing")]
    possessives = names.replaced("s$", "s'"), names.replaced("$", "'s")
    return Offer(
        units=untied(Units.joined(units, _respellings(units))),
        addresses=addresses,
        endings=untied(Units.joined(*endings, *possessives)),
        fragments=Units.joined(on_the_web, before_a_symbol, less_accents),
    )


def _respellings(units: Units) -> Units:
    """Lists other ways to write the same values."""
    folded = Units(fold(units.strings), units.rows)
    numbers = folded.matching(r".*\d.*")
    found = [
        numbers.matching(r"v\d.*").replaced("^v", ""),
        numbers.matching(r"\d+\.\d+\..*").replaced("^", "v"),
        numbers.matching(f".*{_TIE}(?:%|per.*)").replaced(f"{_TIE}.*", "%"),
        numbers.matching(f".*(?i:{_MONTH}).*").replaced(f"^(.*){_TIE}(.*)$", rf"\2{_TIE}\1"),
        numbers.matching(f".*(?i:{_MONTH}).*").replaced(f"{_TIE}?{_DAY}{_TIE}?", ""),
        folded.matching(r"(?:\pL\.)+\pL").replaced(r"\.", ""),
    ]
    for scale, short in english.SCALES.items():
        # Without a currency, 5m may be metres, so only the full word is shortened.
        written = rf".*\d{_TIE}{scale}|.*\p{{Sc}}.*\d{_TIE}?{any_of(short)}"
        amounts = numbers.matching(written).replaced(f"{_TIE}?[a-z]+$", "")
        endings = [scale, *(_TIE + name for name in (scale, *short)), *short]
        spelled = tf.reshape(amounts.strings[:, None] + endings, [-1])
        found.append(Units(spelled, tf.repeat(amounts.rows, len(endings))))
    figures = [str(value) for value in range(len(english.DIGITS))]
    places = tf.where(folded.strings[:, None] == [*english.DIGITS, *figures])
    other = tf.gather([*figures, *english.DIGITS], places[:, 1])
    return Units.joined(*found, Units(other, tf.gather(folded.rows, places[:, 0])))


def excerpts(quoted: Units) -> tuple[Units, Units]:
    """Gives `quotations` from each of their words on, and each of those cut after every word."""
    inside = quoted.replaced(f"^{QUOTE}", "")
    starts = Units.joined(inside, _around_spaces(inside)[1])
    starts = Units(QUOTE + tf.strings.substr(starts.strings, 0, _LONGEST, "UTF8_CHAR"), starts.rows)
    cut = Units.joined(starts.where(length(starts.strings) <= _LONGEST), _around_spaces(starts)[0])
    return untied(starts), untied(Units(core(cut.strings), cut.rows))


def first_bytes(texts: tf.Tensor, limit: int) -> tf.Tensor:
    """Cleans the start of `[batch]` texts. It ends before any value that the limit would cut."""
    start = segments.clean(tf.strings.substr(texts, 0, limit))
    ended = tf.strings.regex_replace(start, rf"(?:[^ {scripts.UNSPACED}]+ ?){{1,2}}$", "")
    return tf.where(tf.strings.length(texts) > limit, ended, start)


def _around_spaces(units: Units) -> tuple[Units, Units]:
    """Gives what stands before each space of the units, and what stands after it."""
    owner, place = counting(tf.strings.length(units.strings))
    strings = tf.gather(units.strings, owner)
    spaces = tf.where(tf.strings.substr(strings, place, tf.ones_like(place)) == " ")[:, 0]
    strings, place, owner = (tf.gather(values, spaces) for values in (strings, place, owner))
    rows = tf.gather(units.rows, owner)
    before = tf.strings.substr(strings, 0 * place, place)
    after = tf.strings.substr(strings, place + 1, tf.strings.length(strings))
    return Units(before, rows), Units(after, rows)


def counting(counts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Counts from 0 to below each of `counts`. Gives which count each number is of, and it."""
    places = tf.cast(tf.where(tf.sequence_mask(counts)), tf.int32)
    return places[:, 0], places[:, 1]
