"""Keeping two runs out of one folder, and a folder as it is while a run reads it."""

import contextlib
import fcntl
import json
import os
import re
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator

from shaped_tf.common import storage
from shaped_tf.common.errors import RetryableError, ShapedError

NAME = ".lock"
LEASE_SECONDS = 60.0

Check = Callable[[], None]


def hold(model_dir: str) -> contextlib.AbstractContextManager[Check]:
    """Claims a model directory. The context's value raises if the claim has been lost."""
    storage.makedirs(model_dir)
    return _lease(model_dir) if storage.is_url(model_dir) else _file_lock(model_dir)


def reading(folder: storage.PathLike, marker: str) -> contextlib.AbstractContextManager[None]:
    """Keeps `replacing` out of a local folder, by a lock on its `marker` file."""
    refusal = f"{folder} is being replaced by another run. Try again when that has ended."
    return _lock_if_possible(storage.join(folder, marker), "rb", fcntl.LOCK_SH, refusal)


def replacing(folder: storage.PathLike, marker: str) -> contextlib.AbstractContextManager[None]:
    """Refuses a local folder that a run is `reading`, and keeps readers out of it."""
    refusal = f"{folder} is being read by a training run. Wait for it, or write to a new folder."
    return _lock_if_possible(storage.join(folder, marker), "r+b", fcntl.LOCK_EX, refusal)


@contextlib.contextmanager
def _lock_if_possible(path: str, mode: str, operation: int, refusal: str) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            fcntl.flock(stack.enter_context(open(path, mode)), operation | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ShapedError(refusal) from None
        except OSError:  # There is no such file, or its file system has no locks.
            pass
        yield


def _in_use(model_dir: str, owner: str) -> str:
    return f"{model_dir} is in use by another training run ({owner})."


def _not_ours(path: str) -> ShapedError:
    return ShapedError(
        f"{path} was not written by shaped_tf. Move it, or choose a new --model_dir."
    )


def _identity() -> str:
    return f"process {os.getpid()} on {socket.gethostname()}"


@contextlib.contextmanager
def _file_lock(model_dir: str) -> Iterator[Check]:
    """Uses a lock that the kernel drops when its holder dies, however that happens."""
    with contextlib.ExitStack() as stack:
        with storage.explained(f"lock {model_dir}"):
            file = stack.enter_context(open(os.path.join(model_dir, NAME), "ab+", buffering=0))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.seek(0)
                raise ShapedError(_in_use(model_dir, file.read().decode())) from None
            file.seek(0)
            if not re.fullmatch(rb"(process \d+ on \S*)?", file.read(1024)):
                raise _not_ours(file.name)
            file.truncate(0)
            file.write(_identity().encode())
        yield lambda: None


@contextlib.contextmanager
def _lease(model_dir: str) -> Iterator[Check]:
    """Object stores have no locks, so the holder keeps rewriting a file with the time in it."""
    path, token = storage.join(model_dir, NAME), uuid.uuid4().hex

    def holder() -> dict[str, object]:
        return storage.read_json(path) if storage.exists(path) else {}

    def renew() -> None:
        lease = {"token": token, "owner": _identity(), "expires": time.time() + LEASE_SECONDS}
        storage.write_bytes(path, json.dumps(lease).encode())

    def check() -> None:
        if (now := holder()).get("token", token) != token:
            raise ShapedError(_in_use(model_dir, str(now["owner"])))

    def keep_alive() -> None:
        while not released.wait(LEASE_SECONDS / 4):
            with contextlib.suppress(ShapedError):  # The run's own `check` reports a lost lease.
                check()
                renew()

    if (last := holder()) and "token" not in last:
        raise _not_ours(path)
    if (wait := float(str(last.get("expires", 0))) - time.time()) > 0:
        raise RetryableError(
            f"{_in_use(model_dir, str(last['owner']))} If that is dead, retry in {wait:.0f} s."
        )
    renew()
    released = threading.Event()
    thread = threading.Thread(target=keep_alive, daemon=True)
    thread.start()
    try:
        yield check
    finally:
        released.set()
        thread.join()
        if holder().get("token") == token:
            storage.remove(path)
