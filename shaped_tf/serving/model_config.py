"""Reading TF Serving's `--model_config_file`, and refusing what would not work there."""

import dataclasses
import os
import re
from collections.abc import Mapping
from typing import Any

from google.protobuf import text_format

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.serving.messages import Field, message_class

_MOUNT = "/models/"
_MESSAGES = {
    "Latest": [Field("num_versions", 1, "int")],
    "All": [],
    "Specific": [Field("versions", 1, "int", repeated=True)],
    "ServableVersionPolicy": [
        Field("latest", 100, "Latest"),
        Field("all", 101, "All"),
        Field("specific", 102, "Specific"),
    ],
    "VersionLabel": [Field("key", 1, "string"), Field("value", 2, "int")],
    "ModelConfig": [
        Field("name", 1, "string"),
        Field("base_path", 2, "string"),
        Field("model_platform", 4, "string"),
        Field("model_version_policy", 7, "ServableVersionPolicy"),
        Field("version_labels", 8, "VersionLabel", repeated=True),
    ],
    "ModelConfigList": [Field("config", 1, "ModelConfig", repeated=True)],
    "ModelServerConfig": [Field("model_config_list", 1, "ModelConfigList")],
}
_SERVER_CONFIG = message_class("ModelServerConfig", _MESSAGES)


@dataclasses.dataclass(frozen=True)
class Policy:
    """Which versions of a model to serve.

    Attributes:
        newest: How many of the newest versions that load. None means all.
        specific: Versions that must be served, besides those.
        labels: Names for some of the versions that are served.
    """

    newest: int | None = 1
    specific: tuple[int, ...] = ()
    labels: Mapping[str, int] = dataclasses.field(default_factory=dict)

    @property
    def pinned(self) -> set[int]:
        """The versions that are asked for by number."""
        return {*self.specific, *self.labels.values()}


@dataclasses.dataclass(frozen=True)
class Entry:
    """One model to serve."""

    base_path: str
    policy: Policy = dataclasses.field(default_factory=Policy)


def read(path: str) -> dict[str, Entry]:
    """Gives the models of a file by name, in order."""
    try:
        text = storage.read_bytes(path).decode("utf-8-sig")
        models = text_format.Parse(text, _SERVER_CONFIG()).model_config_list.config
    except text_format.ParseError as error:
        cause = re.sub(r"^\d+:\d+ : ", "", str(error))
        raise ShapedError(f"{path}, line {error.GetLine()}: {cause}") from error
    except UnicodeDecodeError as error:
        raise ShapedError(f"{path} is not UTF-8 text.") from error
    if not models:
        raise ShapedError(f"{path} lists no model in a model_config_list.")
    entries: dict[str, Entry] = {}
    for model in models:
        where = f"{path}, model {model.name!r}"
        if not (re.fullmatch(r"[^/:]+", model.name) and model.base_path):
            raise ShapedError(f"{where}: it needs a base_path, and a name with no / or : in it.")
        if model.name in entries:
            raise ShapedError(f"{where}: it is listed twice.")
        if model.model_platform != "tensorflow":
            raise ShapedError(f'{where}: it needs model_platform: "tensorflow".')
        if not (storage.is_url(model.base_path) or os.path.isabs(model.base_path)):
            raise ShapedError(
                f"{where}: TF Serving takes no relative base_path. For a folder beside this file, "
                f'write "{_MOUNT}{os.path.normpath(model.base_path)}".'
            )
        entries[model.name] = Entry(_located(model.base_path, path), _policy(model, where))
    return entries


def _located(base_path: str, config_path: str) -> str:
    """Lets one file serve in TF Serving's container, where its folder is /models, and outside."""
    if storage.is_url(base_path) or storage.isdir(base_path):
        return base_path
    return storage.join(os.path.dirname(config_path), base_path.removeprefix(_MOUNT))


def _policy(model: Any, where: str) -> Policy:
    labels = {label.key: label.value for label in model.version_labels}
    asked = model.model_version_policy
    if len(asked.ListFields()) > 1:
        raise ShapedError(f"{where}: give only one of latest, all and specific.")
    for label, version in labels.items():
        # Under `latest`, TF Serving unloads a labelled version as soon as newer ones arrive.
        if not asked.HasField("all") and version not in asked.specific.versions:
            raise ShapedError(
                f"{where}: the label {label!r} needs version {version} to stay in service. List "
                "that version in model_version_policy { specific { versions: [...] } }."
            )
    if asked.HasField("specific"):
        return Policy(0, tuple(asked.specific.versions), labels)
    newest = None if asked.HasField("all") else max(asked.latest.num_versions, 1)
    return Policy(newest, (), labels)
