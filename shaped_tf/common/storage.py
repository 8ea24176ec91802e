"""Stored artefacts, on a disk or at a URL: written elsewhere, and then renamed.

It passes on the calls of `filesystem`, so that a writer needs only this module.
"""

import contextlib
import io
import json
import os
import types
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import IO, Any

import numpy as np

from shaped_tf.common import scratch
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.filesystem import (
    PathLike,
    exists,
    explained,
    is_url,
    isdir,
    join,
    listdir,
    makedirs,
    open_file,
    remove,
    rename,
    size,  # noqa: F401
)

Arrays = dict[str, np.ndarray]


def read_bytes(path: PathLike) -> bytes:
    """Reads a whole file."""
    with explained(f"read {path}"), open_file(path, "rb") as file:
        return file.read()


@contextlib.contextmanager
def _replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """Yields a new file, so that a reader sees all of the old one or all of the new one."""
    with explained(f"write {path}"), scratch.beside(path, is_folder=False) as partial:
        with open_file(partial, "wb") as file:
            yield file
            if not is_url(partial):
                file.flush()
                os.fsync(file.fileno())
        rename(partial, path)


def write_bytes(path: PathLike, content: bytes) -> None:
    """Replaces a file all at once."""
    with _replacing(path) as file:
        file.write(content)


def write_text(path: PathLike, text: str) -> None:
    """Replaces a UTF-8 file all at once."""
    write_bytes(path, text.encode())


@contextlib.contextmanager
def scratch_directory(path: PathLike) -> Iterator[str]:
    """Yields a hidden directory beside `path`, and removes it unless the block has renamed it."""
    with explained(f"write {path}"), scratch.beside(path, is_folder=True) as partial:
        yield partial


@contextlib.contextmanager
def new_directory(
    path: PathLike,
    replaced: Callable[[], AbstractContextManager[list[str]]] | None = None,
    first: Sequence[str] = (),
) -> Iterator[str]:
    """Yields a scratch directory whose files take the place of those in `path`, on success.

    A directory that is already there stays, and its files are swapped. It may be a mount point,
    which cannot be renamed, and whose parent is on another disk.

    Args:
        replaced: Guards the swap, and lists the old files to remove. By default that is all.
        first: Files that say what the others are. They arrive in this order, before the rest, and
            so that a swap that was cut short can be recognised, old files go in reverse order.
    """
    target = os.fspath(path) if is_url(path) else os.path.realpath(path)
    with scratch_directory(join(target, "contents") if isdir(target) else target) as partial:
        yield partial
        everything = [name for name in listdir(target) if name != os.path.basename(partial)]
        with replaced() if replaced else contextlib.nullcontext(everything) as old:
            if not exists(target):
                rename(partial, target)
                return
            for name in reversed(old):
                remove(join(target, name))
            new = listdir(partial)
            for name in dict.fromkeys([*(name for name in first if name in new), *new]):
                rename(join(partial, name), join(target, name))


def publish(folder: PathLike, path: PathLike, last: str) -> None:
    """Moves a folder to `path`. Where files move one by one, the one called `last` ends it."""
    if not is_url(path):
        rename(folder, path)
        return
    makedirs(path)
    for name in sorted(listdir(folder), key=lambda name: name == last):
        rename(join(folder, name), join(path, name))


def write_json(path: PathLike, value: Any, indent: int | None = 2) -> None:
    """Writes a JSON file."""
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def json_line(value: Any) -> str:
    """Gives one line of JSON, escaping the characters that some readers take for line ends."""
    line = json.dumps(value, ensure_ascii=False)
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line


def read_json(path: PathLike) -> dict[str, Any]:
    """Reads a file that holds one JSON object."""
    content = read_bytes(path)
    try:
        value = json.loads(content)
    except ValueError as error:
        raise ShapedError(f"{path} is damaged: {error}") from error
    if not isinstance(value, dict):
        raise ShapedError(f"{path} is damaged: it is not a JSON object.")
    return value


def check_version(header: Mapping[str, Any], newest: int, path: PathLike) -> None:
    """Refuses an artefact whose format this release does not know."""
    version = header.get("format_version")
    if version not in range(1, newest + 1):
        raise ShapedError(
            f"{path} has format version {version}, and this release reads up to {newest}. "
            "Upgrade shaped_tf."
        )


def write_arrays(path: PathLike, arrays: Mapping[str, Any]) -> None:
    """Writes named arrays as an .npz file, whose zip format gives each a checksum."""
    with _replacing(path) as file:
        # A GFile that is being written cannot seek, and zipfile streams if it is not offered that.
        stream: Any = types.SimpleNamespace(
            write=lambda data: file.write(bytes(data)) or len(data), flush=file.flush
        )
        with zipfile.ZipFile(stream, "w") as archive:
            for name, values in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(values), allow_pickle=False)


def read_arrays(path: PathLike) -> Arrays:
    """Reads an .npz file, checking every checksum and unpickling nothing."""
    content = read_bytes(path)
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            if failed := archive.zip and archive.zip.testzip():
                raise zipfile.BadZipFile(f"bad checksum for {failed}")
            return {name: archive[name] for name in archive.files}
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, RuntimeError) as error:
        raise ShapedError(f"{path} is damaged: {error}") from error
