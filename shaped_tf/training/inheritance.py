"""The options that a run takes from the model that it goes on from, so that nobody retypes them."""

from collections.abc import Mapping
from typing import Any

from shaped_tf.common import storage
from shaped_tf.models.card import MODEL_DIRECTORY, WEIGHTS, ModelCard
from shaped_tf.models.config import ModelConfig
from shaped_tf.training import checkpoints
from shaped_tf.training.config import LIMITS, TrainOptions, with_defaults

_OF_THE_CLUSTER = ("strategy", "local_workers", "local_ps", "peer_timeout", "startup_timeout")


def complete(given: Mapping[str, Any], model_dir: str) -> dict[str, Any]:
    """Adds to the options that were given those of the stored model, and then the preset's."""
    is_model = MODEL_DIRECTORY.is_at(model_dir)
    resumes = is_model and checkpoints.exist(model_dir)
    has_weights = is_model and storage.exists(storage.join(model_dir, WEIGHTS))
    stored = model_dir if resumes or has_weights else given.get("warm_start")
    if not stored:
        return with_defaults(given)
    card = ModelCard.read(stored)
    if given.get("preset") not in (None, card.training.get("preset")):
        return with_defaults(given)  # Another preset was asked for, with all that it stands for.
    if resumes:
        return with_defaults({**_of_the_run(card, given), **given})
    return with_defaults({**_of_the_architecture(card), "warm_start": stored, **given})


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
