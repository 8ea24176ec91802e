"""shaped_tf's tasks, through the same code that its commands run."""

from typing import Any

import numpy as np

from shaped_tf import api
from speed.harness import Tasks
from speed.workload import LEADS, SINGLES, Batch, Workload


def training(workload: Workload, changes: dict[str, Any], steps: int) -> Tasks:
    """Trains new weights, with `changes` to the model's and the training's options."""
    import tensorflow as tf

    from shaped_tf.training.cluster.runners import Synchronous
    from shaped_tf.training.config import TrainOptions
    from shaped_tf.training.learner import Learner

    config, options = workload.config(changes), TrainOptions(**TrainOptions.pick(changes))
    strategy = tf.distribute.get_strategy()
    runner = Synchronous(strategy, Learner(strategy, config, options).model)
    batches = workload.batches(config, options.batch_size, steps)

    def train() -> int:
        for batch in batches:
            runner.submit(batch)
        return steps * options.batch_size

    return {"pairs_per_second": train}


def batches(workload: Workload, changes: dict[str, Any], steps: int) -> list[Batch]:
    """Gives the batches of `training`, for a peer."""
    return workload.batches(workload.config(changes), changes.get("batch_size", 64), steps)


def leads(workload: Workload) -> Batch:
    """Gives the leads of `decoding` as tokens, for a peer."""
    from shaped_tf.data import pipeline
    from shaped_tf.text import segments

    config, records = workload.config({}), workload.records()
    ids = _tokenizer(workload).tokenize(segments.clean([r.source for r in records])).to_tensor()
    return {
        "source": pipeline.pack_source(ids, config.max_source_length).numpy(),
        "style": np.array([config.styles.index(record.style) for record in records]),
    }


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
    """Writes headlines with the export's defaults, which ground them and judge them."""
    model, records = api.load(workload.folder / "export"), workload.records()
    texts, styles = [r.source for r in records], [r.style for r in records]
    singles = records[:: LEADS // SINGLES]
    return {
        "headlines_per_second": lambda: len(model.generate(texts, styles)),
        "mixed_per_second": lambda: len(model.generate(texts)),
        "singles_per_second": lambda: len([model.generate(r.source, r.style) for r in singles]),
    }
