"""Preset `ready`: training on a house's archive, from a copy of the ready model in its styles."""

import dataclasses
import os
import tempfile
from collections.abc import Mapping
from typing import Any

from shaped_tf.common import runtime
from shaped_tf.common.errors import ShapedError
from shaped_tf.models.card import ModelCard
from shaped_tf.pretrained import ready
from shaped_tf.training import inheritance
from shaped_tf.training.cluster import roles
from shaped_tf.training.cluster.tf_config import Cluster
from shaped_tf.training.config import TrainOptions


def train(
    data_dir: str,
    model_dir: str,
    model_options: Mapping[str, Any],
    options: TrainOptions,
    started: float,
) -> dict[str, Any]:
    """Does what `roles.run_task` does, with a data directory in any subwords."""
    stored = inheritance.stored_model(model_dir, options.warm_start)
    if Cluster.from_environment().jobs:  # A task may run no operation before it joins the others.
        if not stored:
            raise ShapedError(
                "A cluster cannot start from the ready model. Train one step on one machine, with "
                "--max_steps=1. Then prepare with --vocabulary_from, and give that as --warm_start."
            )
        return roles.run_task(data_dir, model_dir, model_options, options, started)
    runtime.start_tensorflow()
    from shaped_tf.adaptation import ready_copy, scratch_data
    from shaped_tf.data.prepared import PreparedData

    with PreparedData.held(data_dir) as given, tempfile.TemporaryDirectory() as scratch:
        data = scratch_data.in_subwords_of(stored or ready.DIRECTORY, scratch, given)
        if stored:
            return roles.run_task(data.directory, model_dir, model_options, options, started)
        start = os.path.join(scratch, "start")
        ready_copy.write(start, data)
        training = options.replace(warm_start=start)
        summary = roles.run_task(data.directory, model_dir, model_options, training, started)
    card = ModelCard.read(model_dir)  # It would name the scratch folder, which has gone.
    dataclasses.replace(card, training={**card.training, "warm_start": ""}).write(model_dir)
    return summary
