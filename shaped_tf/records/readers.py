"""The one way in for records, whatever their format."""

import copy
import io
import itertools
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from shaped_tf.common.errors import ShapedError
from shaped_tf.records import columns, files, lines, nesting, tagging
from shaped_tf.records.files import Files
from shaped_tf.records.formats import aligned, delimited, gigaword, json_text, parquet, tables, xlsx
from shaped_tf.records.record import ROLES, BadRecord, Fields, Record, Row

Rows = Iterator[Row | BadRecord]
_SAMPLE_ROWS = 20
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_BINARY_READERS = {b"PK\x03\x04": xlsx.read, b"PAR1": parquet.read}
_UNREAD = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as .xlsx or CSV",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed, but not with gzip. Decompress it",
    rb"%PDF-": "a PDF, not a table or text",
}
logger = logging.getLogger(__name__)


def read_records(
    paths: Files,
    fields: Fields | None = None,
    required: Sequence[str] = ("source",),
    *,
    optional: Sequence[str] = ROLES,
    on_bad: Callable[[BadRecord], None] | None = None,
    skip_bad: bool = False,
    originals: list[bytes] | None = None,
    style_column: str = "",
) -> Iterator[Record]:
    """Streams the records of files, folders and globs in order. A blank line gives a blank record.

    A file's first bytes and its suffix tell its format.

    Args:
        required: Which of "source", "target" and "style" every record must have. If it is only
            one, a file may be plain text with that field on each line.
        optional: Which others to read where they are present.
        on_bad: Takes each record that cannot be read. Without it, the first is raised.
        skip_bad: Instead, warn of each, and keep its place with a record that has an `error`.
        originals: Gains each workbook and Parquet file, as the very bytes that its records are
            read from. The file itself may have changed by the time that they are needed.
        style_column: The style's column in the files that have it, unless `fields` names one.
    """
    found = files.expand(paths)
    if "source" in required:
        found = aligned.without_targets(found)
    reader = _Reader(
        fields or Fields(), required, optional, on_bad, skip_bad, originals, style_column
    )
    records = (record for path in found for record in reader.records(path))
    if fields and fields.entity_tags:
        return tagging.tagged(records, tagging.load_tagger(fields.entity_tags))
    return records


def _with_columns(row: Row | BadRecord, shared: Mapping[str, Any]) -> Row | BadRecord:
    if isinstance(row, BadRecord) or not row.values:
        return row
    added = {name: value for name, value in shared.items() if name not in row.values}
    values = copy.copy(row.values) if isinstance(row.values, dict) else dict(row.values)
    values.update(added)
    return Row(row.where, values)


class _Reader:
    def __init__(
        self,
        fields: Fields,
        required: Sequence[str],
        optional: Sequence[str],
        on_bad: Callable[[BadRecord], None] | None,
        skip_bad: bool,
        originals: list[bytes] | None,
        style_column: str,
    ) -> None:
        self._fields, self._required, self._optional = fields, required, optional
        self._on_bad, self._skip_bad, self._originals = on_bad, skip_bad, originals
        self._style_column = style_column

    def records(self, path: str) -> Iterator[Record]:
        with files.open_bytes(path) as stream:
            rows, has_columns = self._rows(path, stream)
            if has_columns and path != "-" and (shared := nesting.partitions(path)):
                rows = (_with_columns(row, shared) for row in rows)
            head = list(itertools.islice(rows, _SAMPLE_ROWS))
            sample = [row for row in head if isinstance(row, Row)]
            fields = columns.with_style_column(self._fields, self._style_column, sample)
            picker = columns.Picker(fields, self._required, self._optional, sample)
            pick = picker.pick if has_columns else self._by_role
            for row in itertools.chain(head, rows):
                try:
                    if isinstance(row, BadRecord):
                        raise row
                    yield pick(row)
                except BadRecord as bad:
                    if self._skip_bad:
                        logger.warning("Passed over %s", bad)
                        values = row.values if isinstance(row, Row) else bad.values
                        yield Record(where=bad.where, fields=values, error=str(bad))
                    elif self._on_bad:
                        self._on_bad(bad)
                    else:
                        raise

    def _by_role(self, row: Row) -> Record:
        texts = {role: row.values[role] for role in ROLES if role in row.values}
        return columns.make_record(texts, row, self._fields)

    def _rows(self, path: str, stream: io.BufferedReader) -> tuple[Rows, bool]:
        """Gives a file's rows, and whether the user named their values or the format did."""
        name, fields = files.display_name(path), self._fields
        magic = stream.peek(8)[:8]
        if read := _BINARY_READERS.get(magic[:4]):
            if self._originals is not None:
                with files.seekable(stream) as file:
                    self._originals.append(file.read())
                stream = io.BufferedReader(io.BytesIO(self._originals[-1]))
            return read(stream, name, fields), True
        for pattern, kind in _UNREAD.items():
            if re.match(pattern, magic):
                raise ShapedError(f"{name} is {kind}.")
        blocks = lines.read_blocks(stream, name, fields.encoding)
        start = next(blocks, "")
        blocks = itertools.chain([start], blocks)
        if "source" in self._required and (partner := aligned.target_file(path)):
            return aligned.read(blocks, path, partner, fields), False
        if files.suffix(path) in _JSON_SUFFIXES or json_text.START.match(start):
            return json_text.read(start, blocks, name, fields), True
        if gigaword.recognises(start):
            return gigaword.read(blocks, name), False
        if start and files.suffix(path) in (".xml", ".sgml", ".sgm"):
            raise ShapedError(f"{name}: no <DOC> at its start. Only Gigaword's markup is read.")
        return self._line_rows(lines.split_lines(blocks, name), path)

    def _line_rows(self, rest: Iterator[str], path: str) -> tuple[Rows, bool]:
        name = files.display_name(path)
        head = list(itertools.islice(rest, tables.HEADER_SEARCH_ROWS))
        numbered = enumerate(itertools.chain(head, rest), 1)
        must_be_table = files.suffix(path) in _TABLE_SUFFIXES or len(self._required) > 1
        if table := delimited.find_table(head, self._fields, must_be_table):
            return delimited.read(numbered, *table, name), True
        role = self._required[0]
        rows = (Row(f"{name}, line {n}", {role: t} if t.strip() else {}) for n, t in numbered)
        return rows, False
