"""The file that `predict --output` writes, and the progress that is kept beside it."""

import hashlib
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from shaped_tf.common import destination, extras, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.records import files
from shaped_tf.records.record import Record
from shaped_tf.records.writing import text
from shaped_tf.records.writing.table import Columns, Table

FORMAT_VERSION = 1
SUFFIXES = (".xlsx", ".xlsm", ".csv", ".tsv", ".parquet", ".jsonl")
_EXTRAS = {".xlsx": "xlsx", ".xlsm": "xlsx", ".parquet": "parquet"}
_MAGIC = {"xlsx": b"PK\x03\x04", "parquet": b"PAR1"}
_RECEIPT = "written.json"


class OutputFile:
    """A path that is free to write.

    A hidden folder beside it holds the finished parts of a run. Afterwards it holds only the
    file's digest, so that a later run replaces the file unless someone has edited it.

    Args:
        inputs: The files that the records come from.

    Attributes:
        originals: For `read_records` to fill, so that no input is read twice.
    """

    def __init__(self, path: storage.PathLike, inputs: Sequence[str]) -> None:
        self.path, self._inputs = os.fspath(path), inputs
        self.originals: list[bytes] = []
        parent, name = os.path.split(self.path)
        self.suffix = os.path.splitext(name.lower())[1]
        self._folder = storage.join(parent, f".{name}.progress")
        if self.suffix not in SUFFIXES or storage.isdir(self.path):
            raise ShapedError(
                f"{self.path}: --output is a file that ends in {', '.join(SUFFIXES)}."
            )
        if os.path.realpath(self.path) in map(os.path.realpath, inputs):
            raise ShapedError(f"{self.path} is the input. Choose another --output.")
        if extra := _EXTRAS.get(self.suffix):
            with extras.needed(extra, f"Writing {self.path}"):
                __import__("openpyxl" if extra == "xlsx" else "pyarrow")
        self._check_free()

    def start(self, records: Sequence[Record], names: Sequence[str]) -> None:
        """Refuses, before the work is done, what the format cannot hold or keep.

        Args:
            names: Those of all the columns that may be added.
        """
        if self.suffix in _EXTRAS:
            self._table(records, {name: [None] * len(records) for name in names})
        storage.makedirs(self._folder)

    def read_part(self, key: str) -> list[Any] | None:
        """Gives what an earlier run kept under a key."""
        return self._kept(f"{key}.json").get("results")

    def keep_part(self, key: str, results: list[Any]) -> None:
        """Keeps results until the file is written."""
        part = {"format_version": FORMAT_VERSION, "results": results}
        storage.write_json(storage.join(self._folder, f"{key}.json"), part, indent=None)

    def write_objects(self, objects: Iterable[Mapping[str, Any]]) -> None:
        """Writes JSON Lines."""
        lines = "".join(storage.json_line(each) + "\n" for each in objects)
        self._write(lines.encode(errors="backslashreplace"))

    def write_table(self, records: Sequence[Record], added: Columns) -> None:
        """Writes the records' own columns, and then more."""
        self._write(self._table(records, added))

    def _table(self, records: Sequence[Record], added: Columns) -> bytes:
        if self.suffix == ".parquet":
            return self._parquet(records, added)
        if self.suffix in _EXTRAS:
            return self._workbook(records, added)
        content = io.BytesIO()
        text.write(content, Table.of(records).extended(added), tabs=self.suffix == ".tsv")
        return content.getvalue()

    def _parquet(self, records: Sequence[Record], added: Columns) -> bytes:
        from shaped_tf.records.writing import parquet

        if self._inputs_are_alike():
            return parquet.extended(self.originals, self._inputs, records, added)
        return parquet.new(Table.of(records).extended(added))

    def _workbook(self, records: Sequence[Record], added: Columns) -> bytes:
        from shaped_tf.records.writing import workbook, workbook_copy

        if self._inputs_are_alike() and len(self._inputs) == 1:
            name = files.display_name(self._inputs[0])
            return workbook_copy.extended(self.originals[0], name, self.suffix, records, added)
        if self.suffix == ".xlsm":
            raise ShapedError(f"{self.path}: the input is not one .xlsm workbook. Write .xlsx.")
        workbook.check_fits(records, table := Table.of(records).extended(added))
        return workbook.new(table)

    def _inputs_are_alike(self) -> bool:
        """Tells whether every input is in the output's format."""
        magic = _MAGIC[_EXTRAS[self.suffix]]
        return sum(each.startswith(magic) for each in self.originals) == len(self._inputs)

    def _kept(self, name: str) -> dict[str, Any]:
        """Reads a file of the hidden folder, unless it is damaged or a later release's."""
        path = storage.join(self._folder, name)
        kept = storage.read_json(path) if destination.holds_json(path, ["format_version"]) else {}
        return kept if kept.get("format_version") == FORMAT_VERSION else {}

    def _write(self, content: bytes) -> None:
        known = self._check_free()
        # The receipt covers both files, so that a run may be killed between the two writes.
        receipt = {"format_version": FORMAT_VERSION, "sha256": [*known, _digest(content)]}
        storage.write_json(storage.join(self._folder, _RECEIPT), receipt)
        storage.write_bytes(self.path, content)
        for name in storage.listdir(self._folder):
            if name != _RECEIPT:
                storage.remove(storage.join(self._folder, name))

    def _check_free(self) -> list[str]:
        """Refuses a file that is not as a run left it. Lists its digest, if there is one."""
        if not (storage.exists(self.path) and storage.size(self.path)):
            return []
        digest, receipt = _digest(storage.read_bytes(self.path)), self._kept(_RECEIPT)
        if digest in receipt.get("sha256", ()):
            return [digest]
        raise ShapedError(
            f"{self.path} was not written by shaped_tf, or has been edited since. Move it, or "
            "choose another --output."
        )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
