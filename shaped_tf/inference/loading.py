"""Opening exports and model directories."""

from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401  It registers the operations that exports use.

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.decoding.config import PRECISIONS
from shaped_tf.inference import old_exports, versions
from shaped_tf.inference.headliner import Headliner
from shaped_tf.models.card import ModelCard, read_stored


def load_export(export: str) -> tuple[Any, ModelCard]:
    """Loads one version folder, and its model card."""
    card = versions.read_card(export)
    with versions.damage_explained(export):
        return tf.saved_model.load(export), card


def load(path: storage.PathLike, for_one_job: bool = False) -> Headliner:
    """Opens a model directory, an export, or the newest version in a folder of exports."""
    if export := versions.find_export(_existing(path)):
        loaded, card = load_export(export)
        functions = old_exports.adapted(loaded.inference)
        return Headliner(functions, card, versions.read_stored_card(export), owner=loaded)
    return load_directory(path, for_one_job=for_one_job)


def load_directory(
    path: storage.PathLike, precision: str = "float32", for_one_job: bool = False
) -> Headliner:
    """Opens a model directory, to search in one of `PRECISIONS`.

    Args:
        for_one_job: Whether it will be given one input and then dropped. If that is a single
            batch, no graph is traced.
    """
    if precision not in PRECISIONS:
        raise ShapedError(f"precision must be {' or '.join(PRECISIONS)}, not {precision!r}.")
    if versions.find_export(_existing(path)):
        raise ShapedError(f"{path} is an export, whose precision was chosen when it was made.")
    from shaped_tf.inference.graph import Inference  # An export has no need of Keras.
    from shaped_tf.inference.missing_wording import wording_of
    from shaped_tf.models import building, directory

    trained = directory.load(path)
    building.merge(trained.model)
    trained = trained._replace(wording=wording_of(path, trained))
    graph = Inference(trained, rounded=precision == "mixed_bfloat16")
    untraced = graph.untraced() if for_one_job else None
    return Headliner(graph, trained.card, read_stored(path), untraced=untraced)


def _existing(path: storage.PathLike) -> storage.PathLike:
    if not storage.isdir(path):
        raise ShapedError(f"{path}: no such directory.")
    return path
