"""One process's training run: setting it up or resuming it, and summing it up."""

import contextlib
import dataclasses
import logging
import math
import time
from collections.abc import Mapping
from typing import Any

from shaped_tf.common import destination, devices, lock, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data import pipeline, prepared
from shaped_tf.data.lengths import histogram
from shaped_tf.data.prepared import PreparedData
from shaped_tf.data.selection import Selection
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.models.card import MODEL_DIRECTORY, DataSummary, ModelCard
from shaped_tf.pretrained import ready
from shaped_tf.training import checkpoints, stream
from shaped_tf.training.cluster import loopback, strategies
from shaped_tf.training.cluster.tf_config import Cluster
from shaped_tf.training.cluster.watchdog import Watchdog
from shaped_tf.training.config import LIMITS, TrainOptions
from shaped_tf.training.learner import Learner
from shaped_tf.training.loop import Loop
from shaped_tf.training.origin import Origin
from shaped_tf.training.reporting import Reporter
from shaped_tf.training.saver import ModelSaver
from shaped_tf.training.schedule import Budget
from shaped_tf.training.signals import caught_signals

_RARE_REPEATS = 0.01
_MOSTLY_SUPPORTED, _LOW_CAUTION = 0.75, 0.2
logger = logging.getLogger(__name__)


def run(
    data_dir: str,
    model_dir: str,
    model_options: Mapping[str, Any],
    options: TrainOptions,
    cluster: Cluster,
    peers: Watchdog,
    started: float,
) -> dict[str, Any]:
    """Trains as the chief or as a synchronous worker, and returns a summary."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(strategies.failures_explained(cluster, peers))
        data = stack.enter_context(PreparedData.held(data_dir))
        check_lock = stack.enter_context(_claim(model_dir, data)) if cluster.is_chief else None
        origin = Origin.find(data, model_dir, model_options, options)
        data, config = origin.data, origin.config
        state = origin.checkpoint.state if origin.checkpoint else checkpoints.RunState()
        first_step = state.step

        strategy_name = cluster.choose_strategy(options.strategy)
        if strategy_name == "multi_worker":
            strategies.outlast_cuts(cluster, options.peer_timeout)
        if cluster.jobs:
            loopback.confine(cluster.addresses()[cluster.name])
        strategy = strategies.make_strategy(strategy_name)
        devices.report()
        signals = stack.enter_context(caught_signals())
        learner = Learner(strategy, config, options)
        runner = strategies.make_runner(strategy, learner.model, cluster, peers.note_progress)
        total, processes = runner.agree([first_step, 1])
        if total != first_step * processes:
            raise ShapedError(
                f"Workers see different checkpoints in {model_dir}. They must share it."
            )
        origin.start(learner)

        selection = None
        if options.min_support:
            can_write = options.preset == ready.PRESET
            selection = Selection(
                data, origin.wording, options.min_support, config.max_source_length, can_write
            )
        pairs = selection.pairs if selection else data.pairs("train")
        budget = Budget(options, pairs, started, state.time_spent)
        saver = None
        if check_lock:
            card = dataclasses.replace(_card(data, learner, options, selection), **origin.kept)
            _announce(learner, data, first_step, budget.max_steps)
            if pairs < data.pairs("train"):
                logger.info(
                    "Leaving out the %.0f%% of pairs whose text least supports their headline. "
                    "--min_support=0 keeps them.",
                    100 * (1 - pairs / data.pairs("train")),
                )
            reporter = Reporter(model_dir, budget.progress(first_step))
            stack.callback(reporter.close)
            saver = ModelSaver(model_dir, origin, card, options, reporter, check_lock, selection)
        shape = pipeline.BatchShape(
            options.batch_size * options.accumulation,
            config.max_source_length,
            config.max_target_length,
        )
        loop = Loop(learner, runner, saver, budget, state, options)
        reason = loop.run(stream.batches(data, shape, options.seed, state, selection), signals)
        updates = int(learner.optimizer.iterations.numpy())
    return {
        "first_step": first_step,
        "last_step": state.step,
        "updates": updates,
        "stopped_by": reason,
        "epochs": round(state.epoch + state.pairs_in_epoch / pairs, 2),
        "minutes": round((time.monotonic() - started) / 60, 2),
        "first_step_seconds": budget.first_step_at and round(budget.first_step_at - started, 1),
        "input_wait_share": round(loop.input_wait_share, 4),
        "parameters": learner.model.count_params(),
        "best_step": state.best_step,
        "validation": state.best,
        "verdict": saver and saver.verdict,
    }


def _claim(model_dir: str, data: PreparedData) -> contextlib.AbstractContextManager[lock.Check]:
    """Locks a folder that is free to hold the model. It may be the data's own."""
    path = storage.join(model_dir, prepared.VOCABULARY)
    has_vocabulary = storage.exists(path) and storage.read_bytes(path) == data.vocabulary.proto
    same = [prepared.VOCABULARY] if has_vocabulary else []
    destination.check_shared(model_dir, MODEL_DIRECTORY, "model_dir", same)
    return lock.hold(model_dir)


def _card(
    data: PreparedData, learner: Learner, options: TrainOptions, selection: Selection | None
) -> ModelCard:
    train, config = data.stats["train"], learner.model.config
    # Block the shortest n-grams that the corpus's own headlines hardly ever repeat.
    rare = [
        int(n) for n, share in train["targets_repeating_ngram"].items() if share < _RARE_REPEATS
    ]
    suited = data.stats.get("defaults", {}) if options.preset != "paper" else {}
    decoding = DecodeOptions(
        max_length=config.max_target_length,
        no_repeat_ngram=min(rare, default=0),
        # A pretrained model knows more words than the corpus.
        whole_words=not learner.model.shared.pretrained and suited.get("whole_words", True),
        grounded=options.preset != "paper",
    )
    if options.preset == "paper":
        decoding = decoding.replace(min_style_weight=0.0)  # Eq. 8 has every style.
    if selection and selection.supported_share >= _MOSTLY_SUPPORTED:
        # Such headlines have not taught the model to invent. Its departures are the houses' terms.
        decoding = decoding.replace(caution=_LOW_CAUTION)
    training = options.to_dict()
    return ModelCard(
        config=config,
        vocabulary=data.vocabulary.fingerprint,
        decoding=decoding,
        data=DataSummary(
            pairs=data.pairs("train"),
            styles=data.style_pairs("train"),
            target_words=train["target_words"],
        ),
        reading=data.stats.get("reading"),
        training=training,
        limits={name: training[name] for name in LIMITS if training[name]},
        parameters=learner.model.count_params(),
    )


def _announce(learner: Learner, data: PreparedData, step: int, max_steps: int | None) -> None:
    config = learner.model.config
    trained = sum(math.prod(weight.shape) for weight in learner.model.trainable_variables)
    logger.info(
        "%s %s parameters on %s pairs in %d styles.",
        f"Resuming at step {step}:" if step else "Training",
        *(f"{trained:,}", f"{data.pairs('train'):,}", len(config.styles)),
    )
    if max_steps and step >= max_steps:
        logger.info("The limit of %d steps is reached. To go on, give a higher one.", max_steps)
    elif max_steps:
        logger.info("The run ends by step %d.", max_steps)
    for name, limit in (("source", config.max_source_length), ("target", config.max_target_length)):
        if name == "source" and data.stats.get("reading", {}).get("ranks_sentences"):
            continue
        if cut := histogram(data.stats["train"][f"{name}_tokens"])[limit + 1 :].sum():
            logger.info(
                "%s %ss are longer than %d tokens and are truncated.", f"{cut:,}", name, limit
            )
