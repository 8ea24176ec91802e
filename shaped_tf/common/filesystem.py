"""Local paths and URLs behind one set of calls. Only a URL is worth importing TensorFlow for."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from typing import IO, Any

from shaped_tf.common import runtime
from shaped_tf.common.errors import ShapedError

PathLike = str | os.PathLike[str]


def is_url(path: PathLike) -> bool:
    """Tells whether a path is one that only `tf.io.gfile` can open."""
    return "://" in os.fspath(path)


def _gfile(url: PathLike) -> Any:
    runtime.start_tensorflow()
    from shaped_tf.common.urls import gfile

    scheme = os.fspath(url).partition("://")[0]
    if scheme not in gfile.get_registered_schemes():
        raise ShapedError(
            f"Cannot open {url}: this TensorFlow has no file system for {scheme}://. "
            "Mount the store, or use a local copy."
        )
    return gfile


@contextlib.contextmanager
def explained(action: str) -> Iterator[None]:
    """Turns a file system's failure into a message that starts "Cannot `action`"."""
    try:
        yield
    except OSError as error:
        raise ShapedError(f"Cannot {action}: {error.strerror or error}") from error
    except Exception as error:
        tensorflow = sys.modules.get("tensorflow")
        if not (tensorflow and isinstance(error, tensorflow.errors.OpError)):
            raise
        raise ShapedError(f"Cannot {action}: {error.message.splitlines()[0]}") from error


def join(directory: PathLike, *names: str) -> str:
    """Joins path components."""
    return os.path.join(directory, *names)


def exists(path: PathLike) -> bool:
    """Tells whether there is a file or a directory."""
    return _gfile(path).exists(path) if is_url(path) else os.path.exists(path)


def isdir(path: PathLike) -> bool:
    """Tells whether there is a directory."""
    return _gfile(path).isdir(path) if is_url(path) else os.path.isdir(path)


def listdir(directory: PathLike) -> list[str]:
    """Lists a directory's entries by name. A missing directory has none."""
    if not isdir(directory):
        return []
    with explained(f"read {directory}"):
        names = _gfile(directory).listdir(directory) if is_url(directory) else os.listdir(directory)
    return sorted(name.rstrip("/") for name in names)


def glob(pattern: str) -> list[str]:
    """Lists the URLs that match a pattern."""
    with explained(f"read {pattern}"):
        return _gfile(pattern).glob(pattern)


def size(path: PathLike) -> int:
    """Counts a file's bytes."""
    return _gfile(path).stat(path).length if is_url(path) else os.path.getsize(path)


def modified(path: PathLike) -> float:
    """Gives the time of the last change to a file, or to any file in a tree."""
    own = _gfile(path).stat(path).mtime_nsec / 1e9 if is_url(path) else os.path.getmtime(path)
    return max([own, *(modified(join(path, name)) for name in listdir(path))])


def open_file(path: PathLike, mode: str) -> IO[bytes]:
    """Opens a file with the mode "rb" or "wb"."""
    return _gfile(path).GFile(path, mode) if is_url(path) else open(path, mode)


def makedirs(directory: PathLike) -> None:
    """Creates a directory and its parents, unless it is there."""
    if exists(directory) and not isdir(directory):
        raise ShapedError(f"{directory} is a file, not a directory.")
    with explained(f"create {directory}"):
        if is_url(directory):
            _gfile(directory).makedirs(directory)
        else:
            os.makedirs(directory, exist_ok=True)


def rename(old: PathLike, new: PathLike) -> None:
    """Moves a file, in place of any that is there, or a tree, to where there is none."""
    if is_url(old):
        _gfile(old).rename(old, new, overwrite=not isdir(old))
    else:
        os.replace(old, new)


def remove(path: PathLike) -> None:
    """Removes a file or a tree, if it is there. A link goes, and what it points to stays."""
    if is_url(path):
        if exists(path):
            _gfile(path).rmtree(path) if isdir(path) else _gfile(path).remove(path)
    elif isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.remove(path)
