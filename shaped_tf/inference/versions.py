"""An export on disk: its version folders and its model card."""

import contextlib
from collections.abc import Iterator
from typing import Any

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.models.card import ModelCard

GRAPH = "saved_model.pb"
"""The file that arrives last, so a version that has it is whole."""
CARD = ("assets.extra", "model_card.json")
WARMUP = ("assets.extra", "tf_serving_warmup_requests")


def list_versions(base_path: storage.PathLike) -> dict[int, str]:
    """Maps each version number under a base path to its folder, lowest first."""
    names = [name for name in storage.listdir(base_path) if name.isascii() and name.isdigit()]
    return {int(name): storage.join(base_path, name) for name in sorted(names, key=int)}


def find_export(path: storage.PathLike) -> str | None:
    """Gives `path` if it is an export, or else its newest version, if it has any."""
    for candidate in (storage.join(path), *reversed(list_versions(path).values())):
        if storage.exists(storage.join(candidate, GRAPH)):
            return candidate
    return None


def read_card(export: str) -> ModelCard:
    """Reads an export's model card."""
    return ModelCard.from_dict(read_stored_card(export), storage.join(export, *CARD))


def read_stored_card(export: str) -> dict[str, Any]:
    """Reads an export's model card as it is, in its own format."""
    path = storage.join(export, *CARD)
    if not storage.exists(path):
        raise ShapedError(f"{export} is not an export of shaped_tf: it has no {'/'.join(CARD)}.")
    return storage.read_json(path)


@contextlib.contextmanager
def damage_explained(export: str) -> Iterator[None]:
    """Blames an export for what goes wrong in loading it."""
    try:
        yield
    except Exception as error:  # A damaged SavedModel fails with nearly any type.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ShapedError(f"{export} is damaged: {reason}") from error
