"""Deciding whether a command may write somewhere. Nothing replaces what shaped_tf did not make."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Collection, Iterator

from shaped_tf.common import lock, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.storage import PathLike


@dataclasses.dataclass(frozen=True)
class FolderKind:
    """A kind of folder that a command writes.

    Attributes:
        marker: The JSON file that shows a folder to be of this kind. It is written first.
        keys: What that file's object has, and another program's would not.
        names: The other files and folders that the command may replace.
        listed: Gives those of a folder that only its own files name, such as shards.
    """

    marker: str
    keys: tuple[str, ...]
    names: tuple[str, ...]
    listed: Callable[[PathLike], Collection[str]] = lambda _: ()

    def is_at(self, folder: PathLike) -> bool:
        """Tells whether shaped_tf wrote one of these at `folder`."""
        return holds_json(storage.join(folder, self.marker), self.keys)

    def own_names(self, folder: PathLike) -> list[str]:
        """Lists what shaped_tf may have written in `folder`, the marker first."""
        return [self.marker, *self.names, *self.listed(folder)] if self.is_at(folder) else []


def holds_json(path: PathLike, keys: Collection[str]) -> bool:
    """Tells whether a file is a JSON object with all of `keys`."""
    try:
        return storage.read_json(path).keys() >= set(keys)
    except ShapedError:
        return False


def check_file(path: PathLike, is_ours: Callable[[PathLike], bool]) -> None:
    """Refuses to replace a file that has content, unless `is_ours` recognises it."""
    if storage.exists(path) and not storage.isdir(path) and storage.size(path):
        with storage.explained(f"read {path}"):
            if not is_ours(path):
                raise ShapedError(f"{path} was not written by shaped_tf. Choose another path.")


def check_shared(folder: PathLike, kind: FolderKind, flag: str, same: Collection[str] = ()) -> None:
    """Refuses a folder in which writing would replace anything of the user's. The rest may stay.

    Args:
        flag: The flag that named the folder, for the message.
        same: Files that are known to hold just what would be written.
    """
    _check_not_a_file(folder)
    if kind.is_at(folder):
        return
    for name in (kind.marker, *kind.names):
        path = storage.join(folder, name)
        has_content = storage.listdir(path) if storage.isdir(path) else storage.exists(path)
        if has_content and name not in same:
            cause = "is damaged, or was" if name == kind.marker else "was"
            raise ShapedError(
                f"{path} {cause} not written by this command. Move it, or choose a new --{flag}."
            )


def check_whole(folder: PathLike, flag: str, own: Collection[str] = ()) -> list[str]:
    """Refuses a folder that has more in it than `own`, and lists those of them that it has."""
    _check_not_a_file(folder)
    # A new volume has lost+found. Hidden files are never replaced.
    entries = [n for n in storage.listdir(folder) if not n.startswith(".") and n != "lost+found"]
    if other := [name for name in entries if name not in own]:
        raise ShapedError(f"{folder} holds other files ({other[0]}). Choose a new --{flag}.")
    return [name for name in own if name in entries]


@contextlib.contextmanager
def whole_folder(
    folder: PathLike, kind: FolderKind, check: Callable[[], list[str]]
) -> Iterator[str]:
    """Yields a scratch folder whose files become those of `folder` if the block succeeds.

    Args:
        check: Refuses, or lists the files to replace. It runs last of all, because another run may
            have written the folder since, or started to read it.
    """

    @contextlib.contextmanager
    def replaced() -> Iterator[list[str]]:
        names = check()
        with lock.replacing(folder, kind.marker):
            yield names

    with storage.new_directory(folder, replaced, first=(kind.marker, *kind.names)) as scratch:
        yield scratch


def _check_not_a_file(folder: PathLike) -> None:
    if storage.exists(folder) and not storage.isdir(folder):
        raise ShapedError(f"{os.fspath(folder)} is a file, not a directory.")
