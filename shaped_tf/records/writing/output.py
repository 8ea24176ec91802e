"""The file that `predict --output` writes, and the progress that is kept beside it."""

import hashlib
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from shaped_tf.common import destination, extras, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.records.record import Record
from shaped_tf.records.writing import text
from shaped_tf.records.writing.table import Columns, Table

FORMAT_VERSION = 1
SUFFIXES = (".xlsx", ".csv", ".tsv", ".parquet", ".jsonl")
_RECEIPT = "written.json"


class OutputFile:
    """A path that is free to write.

    A hidden folder beside it holds the finished parts of a run. Afterwards it holds only the
    file's digest, so that a later run replaces the file unless someone has edited it.

    Args:
        inputs: The files that the records come from.
    """

    def __init__(self, path: storage.PathLike, inputs: Sequence[str]) -> None:
        self.path, self._inputs = os.fspath(path), inputs
        parent, name = os.path.split(self.path)
        self.suffix = os.path.splitext(name.lower())[1]
        self._folder = storage.join(parent, f".{name}.progress")
        if self.suffix not in SUFFIXES or storage.isdir(self.path):
            raise ShapedError(
                f"{self.path}: --output is a file that ends in {', '.join(SUFFIXES)}."
            )
        if os.path.realpath(self.path) in map(os.path.realpath, inputs):
            raise ShapedError(f"{self.path} is the input. Choose another --output.")
        if self.suffix in (".xlsx", ".parquet"):
            with extras.needed(self.suffix[1:], f"Writing {self.path}"):
                __import__("openpyxl" if self.suffix == ".xlsx" else "pyarrow")
        self._check_free()

    def start(self, records: Sequence[Record]) -> None:
        """Refuses, before the work is done, records that the format cannot hold."""
        if self.suffix == ".xlsx":
            from shaped_tf.records.writing import workbook

            workbook.check_fits(records, Table.of(records))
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
        table = Table.of(records).extended(added)
        if self.suffix == ".xlsx":
            from shaped_tf.records.writing import workbook

            if table.header and (original := self._original(b"PK\x03\x04")):
                return self._write(workbook.extended(original, table.header, records, added))
            return self._write(workbook.new(table))
        if self.suffix == ".parquet":
            from shaped_tf.records.writing import parquet

            original = self._original(b"PAR1")
            return self._write(
                parquet.extended(original, added) if original else parquet.new(table)
            )
        text.write(content := io.BytesIO(), table, tabs=self.suffix == ".tsv")
        return self._write(content.getvalue())

    def _kept(self, name: str) -> dict[str, Any]:
        """Reads a file of the hidden folder, unless it is damaged or a later release's."""
        path = storage.join(self._folder, name)
        kept = storage.read_json(path) if destination.holds_json(path, ["format_version"]) else {}
        return kept if kept.get("format_version") == FORMAT_VERSION else {}

    def _original(self, magic: bytes) -> bytes | None:
        """Gives the input, if it is one file in the output's format."""
        if len(self._inputs) > 1 or not self._inputs[0].lower().endswith(self.suffix):
            return None
        content = storage.read_bytes(self._inputs[0])
        return content if content.startswith(magic) else None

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
