"""Following a base path: serving the versions that are asked for, and that work."""

import gc
import logging
from typing import Any

from shaped_tf.common import memory, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.urls import gfile
from shaped_tf.inference import versions
from shaped_tf.serving.model_config import Policy
from shaped_tf.serving.servable import Servable

logger = logging.getLogger(__name__)


class Manager:
    """Holds a model's versions in service. A request keeps the one that it started with alive.

    Args:
        policy: The versions to serve. By default that is the newest that loads.
        earlier: A manager of the same base path, whose versions need not be loaded again.

    Attributes:
        served: The servables by version. It is replaced whole, never changed.
    """

    def __init__(
        self, base_path: str, policy: Policy | None = None, earlier: "Manager | None" = None
    ) -> None:
        self.base_path, self.policy = base_path, policy or Policy()
        self.served: dict[int, Servable] = earlier.served if earlier else {}
        self._statuses: dict[int, dict[str, Any]] = earlier._statuses if earlier else {}
        self._broken: dict[int, object] = earlier._broken if earlier else {}
        self._retired = earlier is not None
        chosen = self._load_chosen()
        if missing := self.policy.pinned - chosen.keys():
            raise ShapedError(f"Version {min(missing)} of {base_path} is missing or does not load.")
        if not chosen:
            reason = "no version loads" if self._broken else "it has no whole version, such as 1/"
            raise ShapedError(
                f"Nothing to serve in {base_path}: {reason}. "
                "A base path is the folder that `export` took as --export_dir."
            )
        self._serve(chosen)

    @property
    def current(self) -> Servable:
        """The newest version in service."""
        served = self.served
        return served[max(served)]

    def statuses(self) -> list[dict[str, Any]]:
        """Gives `model_version_status` for every version seen, newest first."""
        return [status for _, status in sorted(self._statuses.items(), reverse=True)]

    def poll(self) -> None:
        """Refreshes, and only warns if the base path cannot be read."""
        if self._retired:  # By now the requests that held the old version have been answered.
            self._retired = False
            gc.collect()
            memory.release()
        try:
            with storage.explained(f"list {self.base_path}"):
                self.refresh()
        except ShapedError as error:
            logger.warning("%s", error)

    def refresh(self) -> None:
        """Moves to the versions that the policy now gives. If none loads, the old ones stay."""
        pinned = {v: servable for v, servable in self.served.items() if v in self.policy.pinned}
        if chosen := pinned | self._load_chosen():
            self._serve(chosen)

    def _load_chosen(self) -> dict[int, Servable]:
        chosen: dict[int, Servable] = {}
        for version, path in reversed(versions.list_versions(self.base_path).items()):
            is_new_enough = self.policy.newest is None or len(chosen) < self.policy.newest
            is_wanted = is_new_enough or version in self.policy.pinned
            if is_wanted and (servable := self.served.get(version) or self._load(version, path)):
                chosen[version] = servable
        return chosen

    def _load(self, version: int, path: str) -> Servable | None:
        """Loads a version that has arrived whole. A broken one is retried once its files change."""
        if not storage.exists(storage.join(path, versions.GRAPH)):
            return None
        files = describe_files(path)
        if self._broken.get(version) == files:
            return None
        self._set_status(version, "LOADING")
        try:
            return Servable(version, path)
        except Exception as error:  # Whatever is wrong with it, the old version must go on.
            self._broken[version] = files
            reason = str(error).strip().partition("\n")[0]
            self._set_status(version, "END", reason or type(error).__name__)
            logger.warning("Version %d does not load: %s", version, reason)
            return None

    def _serve(self, chosen: dict[int, Servable]) -> None:
        before, self.served = self.served, chosen
        for version in sorted(chosen.keys() - before.keys()):
            self._set_status(version, "AVAILABLE")
            logger.info("Serving version %d from %s.", version, self.base_path)
        for version in before.keys() - chosen.keys():
            self._set_status(version, "END")
            self._retired = True

    def _set_status(self, version: int, state: str, error: str = "") -> None:
        status = {"error_code": "UNKNOWN" if error else "OK", "error_message": error}
        entry = {"version": str(version), "state": state, "status": status}
        self._statuses = {**self._statuses, version: entry}


def describe_files(path: str) -> list[tuple[str, int, int]]:
    """Lists the name, size and time of each file in a tree."""
    paths = (storage.join(d, name) for d, _, names in gfile.walk(path) for name in names)
    stats = {path: gfile.stat(path) for path in paths}
    return sorted((path, stat.length, stat.mtime_nsec) for path, stat in stats.items())
