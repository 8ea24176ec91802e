"""Records, the rows that they are picked from, and the options of reading them."""

import dataclasses
import re
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

from shaped_tf.common.errors import ShapedError
from shaped_tf.common.options import Options, option

ROLES = ("source", "target", "style")
MAX_RECORD_CHARACTERS = 16 * 2**20
_ZERO_FRACTION = re.compile(r"^(-?\d+)\.0+$")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Fields(Options):
    """How to find records in the user's files. Case and outer spaces in names are ignored."""

    source_field: str = option(
        "",
        "The column with the text to rewrite, if not source, article, text or the like. "
        "Dots lead into a nested one, as in fields.body.",
    )
    target_field: str = option(
        "", "The column with the headline, if not target, title, headline or the like."
    )
    style_field: str = option(
        "", "The column with the style's name, if not style, publisher, domain or the like."
    )
    sheet: str = option("", "The sheet to read, of a workbook that has several tables.")
    encoding: str = option("", "The encoding of text that is not Unicode or Windows-1252.")
    strip_html: bool = option(False, "Take tags out of sources and targets, and decode entities.")
    lead_sentences: int = option(0, "Keep this many sentences of each source. 0: all.", least=0)
    entity_tags: str = option(
        "", "A spaCy pipeline, such as en_core_web_sm, that turns entities and nouns into tags."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise ShapedError(
                f"encoding must be a name such as cp1251 or shift_jis, not {self.encoding!r}."
            ) from None


@dataclasses.dataclass(frozen=True)
class Record:
    """One line or row of input. A field that is absent is empty.

    Attributes:
        where: The file and line, for messages.
        fields: Everything that the record holds, as it was read.
        other_targets: More references for `evaluate`.
        error: Why the record could not be read, if it only keeps the place of one.
        source_lines: The source before its white space was made single, if it had line ends.
    """

    source: str = ""
    target: str = ""
    style: str = ""
    where: str = ""
    fields: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    other_targets: tuple[str, ...] = ()
    error: str = ""
    source_lines: str = dataclasses.field(default="", compare=False, repr=False)

    @property
    def text(self) -> str:
        """The source as a model is given it. Its line ends tell headings from the story."""
        return self.source_lines or self.source

    def as_pair(self, style: str) -> "Record":
        """Gives only its texts and its place, in a style."""
        return Record(self.source, self.target, style, self.where, source_lines=self.source_lines)

    def rewritten(self, source: str, target: str) -> "Record":
        """Gives the record with other texts."""
        return dataclasses.replace(self, source=source, target=target, source_lines="")

    @property
    def blank(self) -> bool:
        """Whether the line held nothing at all."""
        return not (self.source or self.fields)

    def with_results(self, results: Mapping[str, Any]) -> dict[str, Any]:
        """Gives `fields` and then `results`. A field with a result's name becomes `input_NAME`."""
        results = {**results, "error": self.error} if self.error else results
        own = self.fields.whole() if isinstance(self.fields, Values) else self.fields
        names = {name: name for name in own}
        for name in own.keys() & results.keys():
            while names[name] in own or names[name] in results:
                names[name] = f"input_{names[name]}"
        return {names[name]: value for name, value in own.items()} | dict(results)


class Values(dict[str, Any]):
    """A row's values by name, where the row may have others with no name."""

    def whole(self) -> Mapping[str, Any]:
        """Gives them all, under names that are made up where they have none."""
        return self


class UnsavedFormula(str):
    """A workbook's formula, in place of the value that no spreadsheet has worked out yet."""


class Row(NamedTuple):
    """What a format's reader finds: values that JSON could hold, by name. A blank line has none."""

    where: str
    values: Mapping[str, Any]


class BadRecord(ShapedError):
    """A record that cannot be read, though those after it can. Readers yield it as a row.

    Attributes:
        reason: The kind of fault, in the same words for every record that has it.
        values: What could be read of it, if anything.
    """

    def __init__(self, where: str, reason: str, detail: str = "") -> None:
        super().__init__(where, reason, detail)
        self.where, self.reason, self.detail = where, reason, detail
        self.values: Mapping[str, Any] = {}

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}{f' ({self.detail})' if self.detail else ''}."


def too_long(where: str) -> ShapedError:
    """Makes the error for a record past the limit."""
    return ShapedError(f"{where}: the record is longer than {MAX_RECORD_CHARACTERS:,} characters.")


def name_key(name: str) -> str:
    """Reduces a style's or a column's name to what tells it from others: `BBC` is `bbc `."""
    return tidy(name).lower()


def style_name(text: str) -> str:
    """Gives a numbered style one name. Spreadsheets and pandas write 7 as 7.0."""
    return _ZERO_FRACTION.sub(r"\1", text) if text.endswith("0") else text


def tidy(text: str) -> str:
    """Composes accents and makes white space single."""
    text = unicodedata.normalize("NFC", text)
    # Most text is tidy already, and the only white space that is printable is the space.
    if text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(text.split())
