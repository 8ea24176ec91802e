"""Following a base path: serving its newest version that works."""

import contextlib
import ctypes
import gc
import logging
import threading
from typing import Any

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.urls import gfile
from shaped_tf.inference import versions
from shaped_tf.serving.servable import Servable

logger = logging.getLogger(__name__)


class Manager:
    """Holds the version in service. A request keeps the one that it started with alive."""

    def __init__(self, base_path: str) -> None:
        self._base_path = base_path
        self._current: Servable | None = None
        self._statuses: dict[int, dict[str, Any]] = {}
        self._broken: dict[int, object] = {}
        self._retired = False
        self.refresh()
        if self._current is None:
            reason = "no version loads" if self._broken else "it has no version folder, such as 1/"
            raise ShapedError(
                f"Nothing to serve in {base_path}: {reason}. "
                "--model_base_path is the folder that `export` took as --export_dir."
            )

    @property
    def current(self) -> Servable:
        """The version in service."""
        assert self._current is not None
        return self._current

    def statuses(self) -> list[dict[str, Any]]:
        """Gives `model_version_status` for every version seen, newest first."""
        return [status for _, status in sorted(self._statuses.items(), reverse=True)]

    def follow(self, seconds: float, stop: threading.Event) -> None:
        """Refreshes every so often until `stop` is set."""
        while seconds and not stop.wait(seconds):
            if self._retired:  # By now the requests that held the old version have been answered.
                self._retired = False
                _release_memory()
            try:
                with storage.explained(f"list {self._base_path}"):
                    self.refresh()
            except ShapedError as error:
                logger.warning("%s", error)

    def refresh(self) -> None:
        """Moves to the newest version that loads. A broken one is retried once its files change."""
        for version, path in reversed(versions.list_versions(self._base_path).items()):
            if self._current and version == self._current.version:
                return
            files = _files(path)
            if self._broken.get(version) == files:
                continue
            self._set_status(version, "LOADING")
            try:
                servable = Servable(version, path)
            except Exception as error:  # Whatever is wrong with it, the old version must go on.
                self._broken[version] = files
                reason = str(error).strip().partition("\n")[0]
                self._set_status(version, "END", reason or type(error).__name__)
                logger.warning("Version %d does not load: %s", version, reason)
                continue
            old, self._current = self._current, servable
            self._set_status(version, "AVAILABLE")
            if old:
                self._set_status(old.version, "END")
                self._retired = True
            logger.info("Serving version %d from %s.", version, path)
            return

    def _set_status(self, version: int, state: str, error: str = "") -> None:
        status = {"error_code": "UNKNOWN" if error else "OK", "error_message": error}
        entry = {"version": str(version), "state": state, "status": status}
        self._statuses = {**self._statuses, version: entry}


def _files(path: str) -> list[tuple[str, int, int]]:
    paths = (storage.join(d, name) for d, _, names in gfile.walk(path) for name in names)
    stats = {path: gfile.stat(path) for path in paths}
    return sorted((path, stat.length, stat.mtime_nsec) for path, stat in stats.items())


def _release_memory() -> None:
    gc.collect()
    with contextlib.suppress(AttributeError):  # Only glibc has it, and only glibc needs it.
        ctypes.CDLL(None).malloc_trim(0)
