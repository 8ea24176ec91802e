"""Lists of words or names: one on a line, or a table that may have counts, lemmas and tags."""

import csv
import io
import itertools
import logging
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from shaped_tf.common.errors import ShapedError
from shaped_tf.records import columns, files, lines
from shaped_tf.records.formats import delimited, json_text, parquet, tables, xlsx
from shaped_tf.records.record import BadRecord, Fields, Row, name_key

COLUMNS = {
    "word": ("word", "form", "name", "term", "token", "words", "forms", "names", "terms"),
    "count": ("count", "frequency", "freq", "counts", "n"),
    "lemma": ("lemma",),
    "tag": ("tag", "xpos", "pos"),
}
_BINARY_READERS = {b"PK\x03\x04": xlsx.read, b"PAR1": parquet.read}
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_DELIMITERS = "\t,;|"
# Thousands may be grouped, but not by full stops: 1.250 could be a rate.
_COUNT = re.compile(r"(\d{1,18}|\d{1,3}(?:[, '\u2019]\d{3}){1,5})(?:[.,]00?)?")
_EXPONENT = re.compile(r"\d(\.\d+)?[eE]\+?\d{1,2}")  # R writes 100000 as 1e+05.
_DELIMITED = (
    re.compile(r"(?P<word>[^\t]+)\t *(?P<count>\d+)"),
    re.compile(r"(?P<word>[^,;|]+)[,;|] *(?P<count>\d+)"),
)
_SPACED = (
    re.compile(r"(?P<word>\S+)\s+(?P<count>\d+)"),
    re.compile(r"(?P<count>\d+)[\s,;|]+(?P<word>\S+)"),
)
Rows = Iterator[Row | BadRecord]
logger = logging.getLogger(__name__)


class Entry(NamedTuple):
    """A line or row of a list. Without a count, it stands for one token."""

    where: str
    word: str
    tokens: int = 1
    lemma: str = ""
    tag: str = ""


def read_words(
    paths: files.Files, column: str = "", encoding: str = "", sheet: str = ""
) -> Iterator[Entry]:
    """Streams single words. With no header, a line may be `word count` or `count word`."""
    return _Reader(column, encoding, sheet, "word_field", counted=True).entries(paths)


def read_names(paths: files.Files, column: str = "", encoding: str = "") -> Iterator[str]:
    """Streams names, which may have several words. Other columns are not looked at."""
    reader = _Reader(column, encoding, "", "lexicon_field", counted=False)
    return (entry.word for entry in reader.entries(paths))


class _Reader:
    def __init__(self, column: str, encoding: str, sheet: str, flag: str, counted: bool) -> None:
        self._column, self._flag, self._counted = column, flag, counted
        self._names = (name_key(column),) if column else COLUMNS["word"]
        # Workbooks and JSON find their table by the column names that are given here.
        self._fields = Fields(
            source_field=column or "word",
            target_field="form",
            style_field="count",
            encoding=encoding,
            sheet=sheet,
        )

    def entries(self, paths: files.Files) -> Iterator[Entry]:
        for path in files.expand(paths):
            entries = tokens = 0
            with files.open_bytes(path) as stream:
                for row in self._rows(path, stream):
                    if isinstance(row, BadRecord):
                        raise row
                    if not row.values or not (entry := self._entry(row)):
                        continue
                    if not entries:
                        self._warn_if_uncounted(row)
                    if entries > 1 and entry.word in ("Total", "TOTAL") and entry.tokens == tokens:
                        logger.warning("%s: left out, as the sum of the rows above.", row.where)
                        continue
                    entries, tokens = entries + 1, tokens + entry.tokens
                    yield entry
            if not entries:
                raise ShapedError(f"{files.display_name(path)} lists no words.")

    def _warn_if_uncounted(self, row: Row) -> None:
        names = set(map(name_key, row.values))
        if self._counted and len(names) > 1 and names.isdisjoint(COLUMNS["count"]):
            logger.warning("%s: no column 'count', so each row is one token.", row.where)

    def _rows(self, path: str, stream: io.BufferedReader) -> Rows:
        name = files.display_name(path)
        if read := _BINARY_READERS.get(stream.peek(4)[:4]):
            return read(stream, name, self._fields)
        blocks = lines.read_blocks(stream, name, self._fields.encoding)
        start = next(blocks, "")
        blocks = itertools.chain([start], blocks)
        if files.suffix(path) in (".json", ".jsonl", ".ndjson") or json_text.START.match(start):
            return json_text.read(start, blocks, name, self._fields)
        rest = lines.split_lines(blocks, name)
        head = list(itertools.islice(rest, tables.HEADER_SEARCH_ROWS))
        numbered = enumerate(itertools.chain(head, rest), 1)
        is_table = files.suffix(path) in _TABLE_SUFFIXES
        if table := self._find_table(head, is_table or bool(self._column)):
            return delimited.read(numbered, *table, name)
        return self._bare_rows(numbered, head, name, is_table)

    def _find_table(self, head: list[str], one_column: bool) -> tuple[tables.Header, str] | None:
        """Finds the line that names the words' column. In a text file, "name" alone is a word."""
        for (number, line), delimiter in itertools.product(enumerate(head, 1), _DELIMITERS):
            names = _cells(line, delimiter)
            header = tables.Header(names, number, 1)
            if not set(map(name_key, names)).intersection(self._names):
                continue
            if any(map(str.isdigit, names)):  # The word "form", with its count.
                continue
            if header.filled > 1 or (one_column and not "".join(head[: number - 1]).strip()):
                return header, delimiter
        return None

    def _bare_rows(
        self, numbered: Iterator[tuple[int, str]], head: list[str], name: str, is_table: bool
    ) -> Rows:
        sample = [line.strip() for line in head if line.strip()]
        layouts = _DELIMITED + _SPACED if self._counted else _DELIMITED
        layout = next((p for p in layouts if all(map(p.fullmatch, sample))), None)
        delimiters = _DELIMITERS if is_table or self._column else "\t"
        if sample and (self._column or not layout):
            delimiter = max(delimiters, key=lambda d: sum(d in line for line in sample))
            cells = [list(filter(None, _cells(line, delimiter))) for line in sample]
            if self._column or 2 * sum(len(row) > 1 for row in cells) > len(cells):
                raise self._no_column(f"{name}, line 1", max(cells, key=len))
        for number, line in numbered:
            where, text = f"{name}, line {number}", line.strip()
            if text and layout and self._counted:
                if not (found := layout.fullmatch(text)):
                    raise BadRecord(where, "not a word and a count, as the first lines are")
                yield Row(where, found.groupdict())
            elif self._counted and re.search(r"[\s,;|]", text.strip(",;|")):
                detail = "put one on each line, or give the columns a header such as word,count"
                raise BadRecord(where, "more than one word", detail)
            elif text:
                found = layout and layout.fullmatch(text)
                if is_table and text[0] == text[-1] == '"':
                    text = text[1:-1].replace('""', '"')
                yield Row(where, {"word": found["word"] if found else text})

    def _entry(self, row: Row) -> Entry | None:
        values = {name_key(name): value for name, value in row.values.items()}
        if not any(name in values for name in self._names):
            raise self._no_column(row.where, list(row.values))
        word = self._text(row, values, self._names)
        if not self._counted:
            return Entry(row.where, word) if word else None
        count, lemma, tag = (self._text(row, values, COLUMNS[r]) for r in ("count", "lemma", "tag"))
        if not word:
            raise BadRecord(row.where, "no word")
        if _EXPONENT.fullmatch(count):
            count = f"{float(count):.2f}"
        found = _COUNT.fullmatch(count if values.keys() & COLUMNS["count"] else "1")
        if not found:
            raise BadRecord(row.where, "bad count", f"{count[:40]!r}; write it as in 1250")
        tokens = int(re.sub(r"\D", "", found[1]))
        return Entry(row.where, word, tokens, lemma, tag) if tokens else None

    def _text(self, row: Row, values: Mapping[str, Any], names: tuple[str, ...]) -> str:
        """Gives the tidied text of the first of `names` that the row has."""
        name = next((name for name in names if name in values), None)
        if name is None or values[name] is None:
            return ""
        if isinstance(value := values[name], list | dict):
            raise BadRecord(row.where, "not text", f"field {name!r}")
        try:
            return columns.make_record({"source": str(value)}, row, self._fields).source
        except BadRecord as bad:
            raise BadRecord(bad.where, bad.reason, bad.detail.replace("source", name)) from None

    def _no_column(self, where: str, names: list[str]) -> ShapedError:
        wanted = f"column {self._column!r}" if self._column else "word column"
        listed = ", ".join(repr(name[:40]) for name in names[:30])
        return ShapedError(
            f"{where}: no {wanted} among {listed}. "
            f"Give it the header 'word', or name it with --{self._flag}."
        )


def _cells(line: str, delimiter: str) -> list[str]:
    cells = csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(cells, [])]
