"""Which column holds the source, the target and the style, and picking records out of rows."""

import functools
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from shaped_tf.common.errors import ShapedError
from shaped_tf.records import nesting
from shaped_tf.records.record import (
    MAX_RECORD_CHARACTERS,
    ROLES,
    BadRecord,
    Fields,
    Record,
    Row,
    UnsavedFormula,
    name_key,
    style_name,
    tidy,
    too_long,
)
from shaped_tf.text.reading import strings

COMMON_NAMES = {
    "source": ("source", "article", "text", "description", "lead", "body", "content", "document"),
    "target": ("target", "title", "headline", "summary"),
    "style": ("style", "publisher", "domain", "publication", "outlet"),
}
_LAST_SOURCES = ("plaintext", "html")
"""Ghost's names, which count only where there is no common one, and then in this order."""
_UNDECODED = re.compile("[\udc00\udc80-\udcff]")  # A NUL or a byte, as `lines` leaves them.
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JavaScript cuts texts in the middle of an emoji.
_ERROR_CELLS = {
    *("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#ERROR!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#UNKNOWN!", "#BUSY!", "#GETTING_DATA"),
    *("#NV", "#BEZUG!", "#WERT!", "#VALEUR!", "#NOM?", "#N/D", "#N/D!", "#ADR!", "#ARG!"),
}
"""What a formula that failed shows. A CSV file has it in the language of its Excel."""
logger = logging.getLogger(__name__)


def _given_names(fields: Fields) -> dict[str, str]:
    """Gives the key of each role's column, where a flag names it."""
    names = {role: name_key(getattr(fields, f"{role}_field")) for role in COMMON_NAMES}
    return {role: name for role, name in names.items() if name}


def count_known(names: Iterable[str], fields: Fields) -> int:
    """Counts the distinct `names` that could be a role's column, which tells a header from data."""
    known = {name for common in COMMON_NAMES.values() for name in common}
    for given in _given_names(fields).values():
        known |= {given, given.partition(".")[0]}
    return len(known.intersection(map(name_key, names)))


def source_names(names: Iterable[str], fields: Fields) -> list[str]:
    """Lists those of `names` that could be the source's column."""
    if given := name_key(fields.source_field):
        return [name for name in names if name_key(name) in (given, given.partition(".")[0])]
    known = (*COMMON_NAMES["source"], *_LAST_SOURCES)
    return [name for name in names if name_key(name) in known]


def with_style_column(fields: Fields, column: str, sample: Sequence[Row]) -> Fields:
    """Names `column` as the style's, if some rows have it and no flag says otherwise."""
    key = name_key(column)
    if not key or fields.style_field or key in _given_names(fields).values():
        return fields
    names = {name_key(name) for row in sample for name in nesting.opened(row, [key]).values}
    return fields.replace(style_field=column) if key in names else fields


class Picker:
    """Makes the records of one file. A role keeps its column from the first row that has one.

    Args:
        required: The roles that every row must have.
        optional: The roles to read where they are present.
        sample: The file's first rows.
    """

    def __init__(
        self,
        fields: Fields,
        required: Sequence[str],
        optional: Sequence[str],
        sample: Sequence[Row],
    ) -> None:
        self._fields, self._required = fields, required
        self._roles = [role for role in COMMON_NAMES if role in required or role in optional]
        self._given = _given_names(fields)
        self._paths = [name for name in self._given.values() if "." in name]
        self._sample = [nesting.opened(row, self._paths) for row in sample]
        self._chosen: dict[str, str] = {}
        self._columns = functools.lru_cache(256)(self._find_columns)
        self._where = ""

    def pick(self, row: Row) -> Record:
        """Makes a record, or raises `BadRecord`."""
        if not row.values:
            return Record(where=row.where, fields=row.values)
        self._where = row.where
        values = nesting.opened(row, self._paths).values
        found = {}
        for role, name in self._columns(tuple(values)).items():
            text = _text(values[name], role, name, row.where)
            is_unsaved = isinstance(text, UnsavedFormula)
            if not is_unsaved and text.strip() not in _ERROR_CELLS:
                found[role] = text
            elif role == "target" and role not in self._required:
                continue
            elif is_unsaved:
                advice = f"{name!r} is {text[:40]}; open the workbook in a spreadsheet and save it"
                raise BadRecord(row.where, "formula with no saved value", advice)
            else:
                raise BadRecord(row.where, "spreadsheet error", f"{name!r} is {text.strip()}")
        return make_record(found, row, self._fields)

    def _find_columns(self, names: tuple[str, ...]) -> dict[str, str]:
        columns = {}
        for role in self._roles:
            if role not in self._chosen:
                self._choose(role, names)
            matches = [name for name in names if name_key(name) == self._chosen.get(role)]
            exact = getattr(self._fields, f"{role}_field") or self._chosen.get(role)
            if len(matches) > 1 and exact not in matches:
                raise self._ambiguous(role, matches)
            if matches:
                columns[role] = exact if exact in matches else matches[0]
            elif role in self._required:
                raise BadRecord(self._where, f"no {role}", f"no field {self._chosen[role]!r}")
        return columns

    def _choose(self, role: str, own: Sequence[str]) -> None:
        names = {name_key(n): n for row in self._sample for n in row.values}
        names |= {name_key(name): name for name in own}
        if role in self._given:
            keys = [self._given[role]]
            if keys[0] not in names and role not in self._required:
                if role == "style":
                    logger.warning("%s: no column %r, so no style.", self._where, keys[0])
                self._chosen[role] = keys[0]
                return
        else:
            keys = [key for key in COMMON_NAMES[role] if key not in self._given.values()]
        keys = [key for key in keys if key in names]
        if role == "source" and not keys and role not in self._given:
            keys = [key for key in _LAST_SOURCES if key in names][:1]
        if role == "source" and keys[:1] == ["source"] and role not in self._given:
            # It is the text beside a `style`, but feeds and news APIs use it for the publisher.
            keys = ["source"] if "style" in names else keys
            keys += self._longer_than_source(names) if keys == ["source"] else []
        elif role in keys:
            keys = [role]
        if len(keys) == 1:
            self._chosen[role] = keys[0]
        elif keys and (role != "target" or role in self._required):
            raise self._ambiguous(role, [names[key] for key in keys])
        elif role in self._required:
            raise self._missing(role, names)

    def _longer_than_source(self, names: Mapping[str, str]) -> list[str]:
        """Finds the other columns that hold sentences, if `source` holds nothing but names."""

        def most_words(key: str) -> int:
            values = (row.values.get(names[key]) for row in self._sample)
            return max((len(v.split(None, 9)) for v in values if isinstance(v, str)), default=0)

        if "target" in names or "style" in names or not 0 < most_words("source") <= 4:
            return []
        taken = {"title", "headline", *self._given.values()}
        return [key for key in names if key not in taken and most_words(key) >= 8]

    def _ambiguous(self, role: str, names: Sequence[str]) -> ShapedError:
        advice = f"Name its column with --{role}_field."
        if name_key(names[0]) == "source" != name_key(names[1]):
            advice = (
                f"If {names[0]!r} is the publisher, pass --source_field={names[1]} "
                f"--style_field={names[0]}. Otherwise pass --source_field={names[0]}."
            )
        listed = " and ".join(map(repr, names))
        return ShapedError(f"{self._where}: {listed} could each be the {role}. {advice}")

    def _missing(self, role: str, names: Mapping[str, str]) -> ShapedError:
        wanted = f"column {self._given[role]!r}" if role in self._given else f"{role} column"
        listed = ", ".join(repr(name[:40]) for name in list(names.values())[:30])
        return ShapedError(
            f"{self._where}: no {wanted} among {listed}. Name it with --{role}_field"
            + (", or give every record one style with --default_style." if role == "style" else ".")
        )


def make_record(texts: dict[str, str], row: Row, fields: Fields) -> Record:
    """Cleans the text of each role as `fields` asks, or raises `BadRecord`."""
    source_lines = ""
    for role, text in texts.items():
        if len(text) > MAX_RECORD_CHARACTERS:
            raise too_long(row.where)
        if not text.isascii() and _HALF_CHARACTER.search(text):
            if _UNDECODED.search(text):
                detail = f"the {role} holds a byte of another encoding or a NUL"
                raise BadRecord(row.where, "not valid Unicode", detail)
            text = _HALF_CHARACTER.sub("", text)
        if fields.strip_html and role != "style":
            text = strings.strip_html(text)
        texts[role] = tidy(text)
        if role == "source" and not fields.lead_sentences and ("\n" in text or "\r" in text):
            source_lines = text if texts[role] else ""
    if fields.lead_sentences and "source" in texts:
        texts["source"] = strings.lead(texts["source"], fields.lead_sentences)
    source, target, style = (texts.get(role, "") for role in ROLES)
    return Record(
        source, target, style_name(style), row.where, row.values, source_lines=source_lines
    )


def _text(value: Any, role: str, name: str, where: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        kind = "a list" if isinstance(value, list) else "an object"
        step = 0 if isinstance(value, list) else next(iter(value), "name")
        advice = f"name a part of it, as in --{role}_field={name}.{step}"
        raise BadRecord(where, "not text", f"field {name!r} is {kind}; {advice}")
    if isinstance(value, float) and value.is_integer():  # Spreadsheets and pandas make 7 into 7.0.
        value = int(value)
    return "" if value is None else str(value)
