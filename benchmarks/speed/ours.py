"""shaped_tf's tasks, through the same code that its commands run."""

from typing import Any

import numpy as np

from shaped_tf import api
from shaped_tf.common.iterables import batched
from shaped_tf.records.record import Record
from speed.harness import Tasks
from speed.workload import LEADS, SINGLES, TURNS, Batch, Workload, in_turn


def training(workload: Workload, changes: dict[str, Any], steps: int) -> Tasks:
    """Trains new weights, with `changes` to the model's and the training's options."""
    import tensorflow as tf

    from shaped_tf.training.cluster.runners import Synchronous
    from shaped_tf.training.config import TrainOptions
    from shaped_tf.training.learner import Learner

    config, options = workload.config(changes), TrainOptions(**TrainOptions.pick(changes))
    strategy = tf.distribute.get_strategy()
    runner = Synchronous(strategy, Learner(strategy, config, options).model)

    def train(turn: list[Batch]) -> int:
        for batch in turn:
            runner.submit(batch)
        return steps * options.batch_size

    return {"pairs_per_second": in_turn(train, batches(workload, changes, steps))}


def batches(workload: Workload, changes: dict[str, Any], steps: int) -> list[list[Batch]]:
    """Gives the batches of each turn of `training`."""
    size = changes.get("batch_size", 64)
    return list(batched(workload.batches(workload.config(changes), size, TURNS * steps), steps))


def leads(workload: Workload) -> list[Batch]:
    """Gives the leads of each turn of `decoding` as tokens, for a peer."""
    from shaped_tf.data import pipeline
    from shaped_tf.text import segments

    config, tokenizer = workload.config({}), _tokenizer(workload)

    def as_tokens(records: list[Record]) -> Batch:
        ids = tokenizer.tokenize(segments.clean([r.source for r in records])).to_tensor()
        return {
            "source": pipeline.pack_source(ids, config.max_source_length).numpy(),
            "style": np.array([config.styles.index(record.style) for record in records]),
        }

    return [as_tokens(workload.records(turn)) for turn in range(TURNS)]


def agreement(
    workload: Workload, batch: Batch, rows: list[int], their_ids: np.ndarray
) -> dict[str, float]:
    """Gives the trained weights' loss on a batch, and how many of a peer's headlines are ours."""
    import tensorflow as tf

    from shaped_tf.models import directory, objective

    model = directory.load(workload.folder / "model").model
    losses = objective.pair_figures(model, tf.nest.map_structure(tf.constant, batch))["loss"]
    records = [record for row, record in enumerate(workload.records()) if row in rows]
    results = api.load(workload.folder / "export").generate(
        [r.source for r in records], [r.style for r in records], whole_words=False, grounded=False
    )
    theirs = _tokenizer(workload).detokenize(their_ids).numpy()
    same = [ours.headline == text.decode() for ours, text in zip(results, theirs, strict=True)]
    return {"loss": float(np.mean(losses)), "same_headlines": float(np.mean(same))}


def _tokenizer(workload: Workload) -> Any:
    from shaped_tf.data.prepared import PreparedData
    from shaped_tf.text.tokenizer import Tokenizer

    return Tokenizer(PreparedData.open(workload.folder / "data").vocabulary)


def decoding(workload: Workload) -> Tasks:
    """Writes headlines from one beam, grounded and judged, and then with the default candidates."""
    model = api.load(workload.folder / "export")

    def styled(records: list[Record], candidates: int | None = 1) -> int:
        leads, styles = [r.source for r in records], [r.style for r in records]
        return len(model.generate(leads, styles, candidates=candidates))

    def mixed(records: list[Record]) -> int:
        return len(model.generate([r.source for r in records], candidates=1))

    def singly(records: list[Record]) -> int:
        some = records[:: LEADS // SINGLES]
        return len([model.generate(r.source, r.style, candidates=1) for r in some])

    turns = [workload.records(turn) for turn in range(TURNS)]
    return {
        "headlines_per_second": in_turn(styled, turns),
        "chosen_per_second": in_turn(lambda records: styled(records, None), turns),
        "mixed_per_second": in_turn(mixed, turns),
        "singles_per_second": in_turn(singly, turns),
    }
