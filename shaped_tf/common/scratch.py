"""Hidden files and folders for unfinished writing, and clearing away those of killed runs."""

import contextlib
import fcntl
import os
import pathlib
import re
import time
import uuid
from collections.abc import Iterator

from shaped_tf.common import filesystem
from shaped_tf.common.errors import ShapedError

PARTIAL = ".partial-"
_NAME = re.compile(re.escape(PARTIAL) + r".*-[0-9a-f]{8}")
_ABANDONED_SECONDS = 24 * 3600


@contextlib.contextmanager
def beside(path: filesystem.PathLike, is_folder: bool) -> Iterator[str]:
    """Yields a new hidden file or folder beside `path`, and removes it unless it was renamed."""
    parent, name = os.path.split(os.fspath(path).rstrip("/"))
    clear_abandoned(parent or ".")
    scratch = filesystem.join(parent, f"{PARTIAL}{name}-{uuid.uuid4().hex[:8]}")
    with contextlib.ExitStack() as stack:
        stack.callback(filesystem.remove, scratch)
        if is_folder:
            filesystem.makedirs(scratch)
        elif not filesystem.is_url(scratch):
            pathlib.Path(scratch).touch()
        with contextlib.suppress(OSError):  # Without a lock, only its age protects it.
            stack.enter_context(_locked(scratch))
        yield scratch


def clear_abandoned(folder: str) -> None:
    """Removes what killed runs were writing in a folder, and nothing that a live one is."""
    with contextlib.suppress(OSError, ShapedError):  # Another run may be clearing it too.
        for name in filter(_NAME.fullmatch, filesystem.listdir(folder)):
            path = filesystem.join(folder, name)
            with filesystem.explained(f"remove {path}"):
                if _is_abandoned(path):
                    filesystem.remove(path)


def _is_abandoned(path: str) -> bool:
    try:
        with _locked(path):
            return True
    except BlockingIOError:
        return False
    except OSError:  # Object stores, and some network file systems, have no locks.
        return time.time() - filesystem.modified(path) > _ABANDONED_SECONDS


@contextlib.contextmanager
def _locked(path: str) -> Iterator[None]:
    """Takes a lock that the kernel drops when its holder dies, however that happens."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
