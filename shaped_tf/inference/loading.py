"""Opening exports and model directories."""

from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401  It registers the operations that exports use.

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.inference import versions
from shaped_tf.inference.headliner import Headliner


def load_export(export: str) -> tuple[Any, dict[str, Any]]:
    """Loads one version folder, and its model card."""
    card = versions.read_card(export)
    try:
        return tf.saved_model.load(export), card
    except Exception as error:  # A damaged SavedModel fails with nearly any type.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ShapedError(f"{export} is damaged: {reason}") from error


def load(path: storage.PathLike) -> Headliner:
    """Opens a model directory, an export, or the newest version in a folder of exports."""
    if not storage.isdir(path):
        raise ShapedError(f"{path}: no such directory.")
    if export := versions.find_export(path):
        loaded, card = load_export(export)
        return Headliner(loaded.inference, card, owner=loaded)
    from shaped_tf.inference.graph import Inference  # An export has no need of Keras.
    from shaped_tf.inference.probing import wording_of
    from shaped_tf.models import directory
    from shaped_tf.reading.reader import Reading

    trained = directory.load(path)
    model, vocabulary, known_words, card = trained
    wording = wording_of(path, trained)
    graph = Inference(model, vocabulary, known_words, wording=wording, reading=Reading.read(path))
    return Headliner(graph, card)
