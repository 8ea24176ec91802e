"""The models in service, by name, and following the file that lists them."""

import logging
import threading
import time
from collections.abc import Mapping

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.serving import model_config
from shaped_tf.serving.config import ServeOptions
from shaped_tf.serving.manager import Manager, describe_files
from shaped_tf.serving.model_config import Entry
from shaped_tf.serving.protocol import RequestError
from shaped_tf.serving.servable import Servable

logger = logging.getLogger(__name__)


class Catalogue:
    """Finds the servable that a request names.

    Attributes:
        managers: Each model's manager. It is replaced whole, never changed.
    """

    def __init__(self, managers: Mapping[str, Manager]) -> None:
        self.managers = dict(managers)
        self._entries: Mapping[str, Entry] = {}
        self._last_tried: object = None
        self._last_warning = ""

    def find(self, name: str, version: int | None, label: str | None = None) -> Servable:
        """Gives a version by number or by label, or else the newest."""
        manager = self.managers.get(name)
        if manager and label is not None:
            if label not in manager.policy.labels:
                raise RequestError(f"Unrecognized servable version label: {label}")
            version = manager.policy.labels[label]
        if manager and (
            found := manager.current if version is None else manager.served.get(version)
        ):
            return found
        wanted = f"Latest({name})" if version is None else f"Specific({name}, {version})"
        raise RequestError(f"Servable not found for request: {wanted}", 404)

    def apply(self, entries: Mapping[str, Entry]) -> None:
        """Serves `entries` once all of them have loaded. If any fails, nothing changes."""
        by_path = {manager.base_path: manager for manager in self.managers.values()}
        self.managers = {
            name: Manager(entry.base_path, entry.policy, by_path.get(entry.base_path))
            for name, entry in entries.items()
        }
        self._entries = entries

    def reload(self, path: str) -> None:
        """Applies a configuration file if it has changed, or warns once that it cannot."""
        try:
            entries = model_config.read(path)
            self._check_moved_labels(entries, path)
            if entries != self._entries and self._is_untried(entries):
                self.apply(entries)
                self._last_tried = None
                logger.info("Applied %s.", path)
            self._last_warning = ""
        except ShapedError as error:
            if str(error) != self._last_warning:
                logger.warning("%s The last configuration stays in service.", error)
            self._last_warning = str(error)

    def follow(self, options: ServeOptions, stop: threading.Event) -> None:
        """Looks for new versions and a new configuration, each as often as asked, until `stop`."""
        periods = {self._poll_versions: options.file_system_poll_wait_seconds}
        if path := options.model_config_file:
            periods[lambda: self.reload(path)] = options.model_config_file_poll_wait_seconds
        due = {poll: time.monotonic() + period for poll, period in periods.items() if period}
        while due and not stop.wait(min(due.values()) - time.monotonic()):
            poll = min(due, key=due.__getitem__)
            poll()
            due[poll] = time.monotonic() + periods[poll]

    def _poll_versions(self) -> None:
        for manager in self.managers.values():
            manager.poll()

    def _check_moved_labels(self, entries: Mapping[str, Entry], path: str) -> None:
        """TF Serving moves a label only to a version that it is serving already."""
        for name in sorted(entries.keys() & self.managers.keys()):
            manager = self.managers[name]
            for label, version in entries[name].policy.labels.items():
                if label in manager.policy.labels and version not in manager.served:
                    raise ShapedError(
                        f"{path}, model {name!r}: the label {label!r} cannot move to version "
                        f"{version}, which is not in service. Add the version to the policy first, "
                        "and move the label once it is AVAILABLE."
                    )

    def _is_untried(self, entries: Mapping[str, Entry]) -> bool:
        """Loading is slow, so a refused configuration waits for it or its models to change."""
        with storage.explained("list the models"):
            attempt = entries, [describe_files(entry.base_path) for entry in entries.values()]
        is_new, self._last_tried = attempt != self._last_tried, attempt
        return is_new
