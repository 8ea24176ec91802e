"""The options that a run takes from its data and its model, so that nobody retypes them."""

import logging
from collections.abc import Mapping
from typing import Any

from shaped_tf.common import storage
from shaped_tf.models.card import MODEL_DIRECTORY, WEIGHTS, ModelCard
from shaped_tf.models.config import ModelConfig
from shaped_tf.pretrained import ready
from shaped_tf.training import checkpoints
from shaped_tf.training.cluster.tf_config import Cluster
from shaped_tf.training.config import LIMITS, TrainOptions, with_defaults

_OF_THE_CLUSTER = ("strategy", "local_workers", "local_ps", "peer_timeout", "startup_timeout")
logger = logging.getLogger(__name__)


def stored_model(model_dir: str, warm_start: str) -> str:
    """Gives the model directory that a run goes on from, or "" if there is none."""
    is_model = MODEL_DIRECTORY.is_at(model_dir)
    has_weights = is_model and storage.exists(storage.join(model_dir, WEIGHTS))
    return model_dir if has_weights or (is_model and checkpoints.exist(model_dir)) else warm_start


def complete(given: Mapping[str, Any], data_dir: str, model_dir: str) -> dict[str, Any]:
    """Adds to the options that were given those of the stored model, and then the preset's.

    A new model takes those that `prepare` chose for the data.
    """
    stored = stored_model(model_dir, given.get("warm_start", ""))
    if not stored:
        given = {**_chosen_for(data_dir, given), **given}
        if given.get("preset") == ready.PRESET:
            given = {**_of_the_architecture(ModelCard.read(ready.DIRECTORY)), **given}
        return with_defaults(given)
    card = ModelCard.read(stored)
    if given.get("preset") not in (None, card.training.get("preset")):
        return with_defaults(given)  # Another preset was asked for, with all that it stands for.
    if stored == model_dir and checkpoints.exist(model_dir):
        return with_defaults({**_of_the_run(card, given), **given})
    return with_defaults({**_of_the_architecture(card), "warm_start": stored, **given})


def styles(data_dir: str, model_dir: str, options: TrainOptions) -> list[str]:
    """Names the styles that a run's model will have."""
    stored = stored_model(model_dir, options.warm_start)
    if stored:
        return list(ModelCard.read(stored).config.styles)
    return list(storage.read_json(storage.join(data_dir, "manifest.json"))["styles"])


def _chosen_for(data_dir: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Gives the options that `prepare` chose, unless the user has asked for a kind of model."""
    path = storage.join(data_dir, "stats.json")
    choice = storage.read_json(path).get("model") if storage.exists(path) else None
    if (
        not (choice and choice["options"])
        or "pretrained" in given
        or given.get("preset") == ready.PRESET
    ):
        return {}
    if "pretrained" not in choice["options"]:
        asks_for_one = given.keys() & {"preset", *ModelConfig.SHAPING}
        if asks_for_one or Cluster.from_environment().jobs:
            return {}
    logger.info("%s", choice["reason"])
    return dict(choice["options"])


def _of_the_architecture(card: ModelCard) -> dict[str, Any]:
    options = ModelConfig.pick(card.config.to_dict())
    del options["dropout"]  # Its default depends on the new data.
    return options | {n: card.training[n] for n in ("preset", "pretrained") if n in card.training}


def _of_the_run(card: ModelCard, given: Mapping[str, Any]) -> dict[str, Any]:
    options = ModelConfig.pick(card.config.to_dict()) | TrainOptions.pick(card.training)
    for name in (*_OF_THE_CLUSTER, "threads", *LIMITS):
        options.pop(name, None)
    # The nearest limit ends a run, so any that is given takes the place of all the old ones.
    return options if given.keys() & set(LIMITS) else options | dict(card.limits or {})
