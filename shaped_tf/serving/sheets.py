"""A spreadsheet that was dropped on the page, read and written as `predict --output` does it."""

import contextlib
import dataclasses
import io
import os
import tempfile
import zipfile
from collections.abc import Iterator, Sequence

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.inference import file_output
from shaped_tf.inference.result import Result
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Fields, Record
from shaped_tf.records.writing.output import SUFFIXES, OutputFile

MOST_ROWS = 5000
MOST_UNPACKED = 2**26
"""The most bytes in a workbook's parts, and the most characters in any file's cells."""
USE_PREDICT = "Split it, or title it with `predict --output`, which takes any size."
_TITLED_SUFFIX = {**{suffix: suffix for suffix in SUFFIXES}, ".txt": ".csv", ".json": ".jsonl"}


@dataclasses.dataclass(frozen=True)
class Sheet:
    """A user's file. Its name is only ever shown: no path is made from it.

    Attributes:
        style_column: The model's own name for the column of styles, if it has one.
    """

    name: str
    content: bytes
    fields: Fields
    style_column: str = ""

    def __post_init__(self) -> None:
        if self._suffix not in _TITLED_SUFFIX:
            raise ShapedError(f"{self.name}: save it as one of {', '.join(_TITLED_SUFFIX)}.")

    @property
    def _suffix(self) -> str:
        return os.path.splitext(self.name)[1].lower()

    @property
    def titled_name(self) -> str:
        """The name to save the titled file under."""
        return f"{os.path.splitext(self.name)[0]}-titled{_TITLED_SUFFIX[self._suffix]}"

    def records(self, settings: DecodeOptions) -> list[Record]:
        """Reads every row. One that cannot be read keeps its place, and has an `error`."""
        with self._opened(settings) as (records, _):
            return records

    def titled(self, results: Sequence[Result], settings: DecodeOptions) -> bytes:
        """Writes the file, with a result for each of its `records`."""
        with self._opened(settings) as (records, file):
            if len(results) != len(records):
                raise ShapedError(f"{self.name} has {len(records)} rows, not {len(results)}.")
            file_output.write(file, list(zip(records, results, strict=True)), settings)
            return storage.read_bytes(file.path)

    @contextlib.contextmanager
    def _opened(self, settings: DecodeOptions) -> Iterator[tuple[list[Record], OutputFile]]:
        """Yields the rows and a file to write them to, in a folder that lasts for the block."""
        self._check_unpacked_size()
        with tempfile.TemporaryDirectory(prefix="shaped_tf-sheet-") as folder:
            source = os.path.join(folder, f"input{self._suffix}")
            target = os.path.join(folder, f"output{_TITLED_SUFFIX[self._suffix]}")

            def named(message: str) -> str:
                return message.replace(target, self.titled_name).replace(source, self.name)

            try:
                storage.write_bytes(source, self.content)
                file = OutputFile(target, [source])
                records = [
                    dataclasses.replace(each, where=named(each.where), error=named(each.error))
                    for each in self._read(source, file)
                ]
                file_output.start(file, records, settings)
                yield records, file
            except ShapedError as error:
                raise ShapedError(named(str(error))) from error

    def _read(self, path: str, file: OutputFile) -> Iterator[Record]:
        records = read_records(
            [path],
            self.fields,
            skip_bad=True,
            originals=file.originals,
            style_column=self.style_column,
        )
        characters, has_text = 0, False
        for count, record in enumerate(records, 1):
            characters += sum(len(str(cell)) for cell in record.fields.values())
            if count > MOST_ROWS:
                raise ShapedError(f"{self.name} has over {MOST_ROWS:,} rows. {USE_PREDICT}")
            if characters > MOST_UNPACKED:
                raise self._too_large()
            has_text |= bool(record.source or record.error)
            yield record
        if not has_text:
            raise ShapedError(f"{self.name} has no text to write a headline for.")

    def _check_unpacked_size(self) -> None:
        try:
            parts = zipfile.ZipFile(io.BytesIO(self.content)).infolist()
        except zipfile.BadZipFile:
            return  # It is another format, or a damaged workbook, which the reader will report.
        if sum(part.file_size for part in parts) > MOST_UNPACKED:
            raise self._too_large()

    def _too_large(self) -> ShapedError:
        return ShapedError(f"{self.name} unpacks to over {MOST_UNPACKED:,} bytes. {USE_PREDICT}")
