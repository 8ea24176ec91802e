"""Writing a model directory as a self-contained SavedModel."""

import dataclasses
import logging
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

import shaped_tf
from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.decoding.house_rules import HouseRules
from shaped_tf.inference import versions
from shaped_tf.inference.graph import Inference
from shaped_tf.inference.missing_wording import wording_of
from shaped_tf.models import building, directory
from shaped_tf.serving import warmup
from shaped_tf.serving.config import ExportOptions
from shaped_tf.serving.quantization import QuantizedWeights
from shaped_tf.serving.signatures import Signatures

logger = logging.getLogger(__name__)


def export(
    model_dir: storage.PathLike,
    export_dir: storage.PathLike,
    options: ExportOptions,
    decoding: Mapping[str, Any],
    rules: HouseRules | None = None,
) -> str:
    """Writes the next version under `export_dir`, and returns its path."""
    trained = directory.load(model_dir)
    model, card = trained.model, trained.card
    building.merge(model)
    if rules is not None:
        card = dataclasses.replace(card, rules=rules or None)
    settings = choose_settings(card.decoding, decoding, export_dir)
    # By default `alternatives` gives all the headlines that the beam holds.
    offered = settings
    if settings.suggestions == 1:
        offered = settings.replace(n_best=decoding.get("n_best") or settings.beam_size)
    storage.makedirs(export_dir)

    root = tf.Module()
    trained = trained._replace(wording=wording_of(model_dir, trained))
    rounded = options.precision != "float32"
    if options.weights == "int8":
        root.weights = QuantizedWeights(model)
        root.inference = Inference(trained, root.weights.scope, rounded)
    else:
        # TF Serving's Session finds only variables that are tracked as plain tf.Variables.
        root.weights = [variable.value for variable in model.weights]
        root.inference = Inference(trained, rounded=rounded)
    signatures = Signatures(root.inference, card, offered).functions()
    of_the_export = {
        "styles": list(model.config.styles),
        "weights": options.weights,
        "precision": options.precision,
        "shaped_tf": shaped_tf.__version__,
        "tensorflow": tf.__version__,
    }
    other = {**card.other, **of_the_export}
    card = dataclasses.replace(card, decoding=settings.replace(n_best=1), other=other)

    with storage.scratch_directory(storage.join(export_dir, "version")) as scratch:
        tf.saved_model.save(root, scratch, signatures)
        storage.makedirs(storage.join(scratch, versions.CARD[0]))
        storage.write_json(storage.join(scratch, *versions.CARD), card.to_dict())
        warmup.write(storage.join(scratch, *versions.WARMUP), signatures)
        version = max(versions.list_versions(export_dir), default=0) + 1
        path = storage.join(export_dir, str(version))
        storage.publish(scratch, path, last=versions.GRAPH)
    return path


def choose_settings(
    defaults: DecodeOptions, given: Mapping[str, Any], export_dir: storage.PathLike
) -> DecodeOptions:
    """Gives the next version's settings. Unless `exclude` is given, the last one's bans stay."""
    settings = defaults.replace(**given)
    if "exclude" in given or not storage.isdir(export_dir):
        return settings
    last = versions.find_export(export_dir)
    if not last or not storage.exists(storage.join(last, *versions.CARD)):
        return settings
    try:
        bans = versions.read_card(last).decoding.exclude
    except ShapedError as error:
        raise ShapedError(
            f"{error} So that version's bans cannot be kept. Give them as --exclude, "
            "or --exclude= for none."
        ) from error
    if bans:
        logger.info("Keeping the %d banned phrases of %s.", len(bans), last)
    return settings.replace(exclude=(*settings.exclude, *bans))
