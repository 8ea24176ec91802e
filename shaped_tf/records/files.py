"""Finding the user's files and opening them as bytes."""

import contextlib
import glob
import gzip
import io
import logging
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from typing import IO, Any

from shaped_tf.common import filesystem
from shaped_tf.common.errors import ShapedError

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_DATA_SUFFIXES = {
    *(".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".parquet"),
    *(".sgml", ".sgm", ".xml", ".source", ".target", ".src", ".tgt", ".article", ".title", ""),
}
_HIDDEN = re.compile(r"\.|~\$|_[^.]*$")  # Excel's lock files, and side files such as _metadata.
_MAX_UNPACKED = 2**28
_NOT_DATA = re.compile(r"_|(readme|licen[cs]e|notice)(\.txt)?$", re.IGNORECASE)
logger = logging.getLogger(__name__)


def expand(files: Files) -> list[str]:
    """Lists the files that paths, folders, globs or a comma-separated string of them name."""
    if isinstance(files, str | os.PathLike):
        whole = os.fspath(files)
        files = [whole] if os.path.exists(whole) else whole.split(",")
    paths: list[str] = []
    for pattern in [os.fspath(file) for file in files]:
        if not (matches := _matches(pattern)):
            raise ShapedError(f"{pattern}: no such file.")
        found = dict.fromkeys(path for match in sorted(matches) for path in _files_at(match))
        if not found:
            raise ShapedError(f"{pattern}: the folder holds no data files.")
        if filesystem.isdir(pattern):
            names = ", ".join(os.path.relpath(path, pattern) for path in list(found)[:5])
            more = f" and {len(found) - 5:,} more" if len(found) > 5 else ""
            logger.info("%s: reading %s%s.", pattern, names, more)
        paths += found
    return paths


def _matches(pattern: str) -> list[str]:
    with filesystem.explained(f"read {pattern}"):
        if pattern == "-" or filesystem.exists(pattern):
            return [pattern]
    if filesystem.is_url(pattern):
        found = filesystem.glob(pattern)
    else:
        found = glob.glob(os.path.expanduser(pattern), recursive=True)
    return [path for path in found if not _HIDDEN.match(os.path.basename(path))]


def _files_at(path: str) -> Iterator[str]:
    if path == "-" or not filesystem.isdir(path):
        yield path
        return
    for name in filesystem.listdir(path):
        if _HIDDEN.match(name):
            continue
        inner = filesystem.join(path, name)
        is_data = suffix(name) in _DATA_SUFFIXES and not _NOT_DATA.match(name)
        if is_data or filesystem.isdir(inner):
            yield from _files_at(inner)
        else:
            logger.info("%s: passed over, as its name is not that of a data file.", inner)


def suffix(path: str) -> str:
    """Gives the ending that tells a file's format: ".csv" for "A.CSV.gz"."""
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def display_name(path: str) -> str:
    """Names a file in messages."""
    return "standard input" if path == "-" else path


@contextlib.contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns a failure to read or to decompress into a message that names the file."""
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise ShapedError(f"Cannot read {name}: {reason}.") from error


@contextlib.contextmanager
def open_bytes(path: str) -> Iterator[io.BufferedReader]:
    """Opens a file, or standard input for "-", and decompresses it if it is gzipped."""
    with explained(display_name(path)), contextlib.ExitStack() as stack:
        stream: Any
        if path == "-":
            stream = sys.stdin.buffer
        else:
            raw = _RemoteFile(path) if filesystem.is_url(path) else io.FileIO(path)
            stream = stack.enter_context(io.BufferedReader(raw, buffer_size=2**20))
        if stream.peek(2)[:2] == b"\x1f\x8b":
            stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
        yield stream


@contextlib.contextmanager
def seekable(stream: io.BufferedReader) -> Iterator[IO[bytes]]:
    """Gives `stream` if it is a plain file, and otherwise a temporary copy."""
    if not isinstance(stream, gzip.GzipFile) and stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        while block := stream.read(2**20):
            copy.write(block)
            if isinstance(stream, gzip.GzipFile) and copy.tell() > _MAX_UNPACKED:
                raise OSError(f"it holds over {_MAX_UNPACKED:,} bytes. Decompress it first")
        copy.seek(0)
        yield copy


class _RemoteFile(io.RawIOBase):
    """A `tf.io.gfile` file with the interface that `io` and `gzip` need."""

    def __init__(self, path: str) -> None:
        self._file = filesystem.open_file(path, "rb")
        self._explained = lambda: filesystem.explained(f"read {path}")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._explained():
            chunk = self._file.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)
