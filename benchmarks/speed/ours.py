"""shaped_tf's tasks, through the same code that its commands run."""

from typing import Any

from shaped_tf import api
from shaped_tf.keywords import GenerateKeywords
from speed.harness import Tasks
from speed.workload import LEADS, SINGLES, Workload, useful_flop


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


def flop_per_pair(workload: Workload, changes: dict[str, Any], steps: int) -> float:
    """Counts the useful FLOP in `training`."""
    config, size = workload.config(changes), changes.get("batch_size", 64)
    return sum(useful_flop(config, b) for b in workload.batches(config, size, steps)) / steps / size


def decoding(workload: Workload) -> Tasks:
    """Writes headlines with the export."""
    model, records = api.load(workload.folder / "export"), workload.records()
    leads, styles = [r.source for r in records], [r.style for r in records]
    singles = records[:: LEADS // SINGLES]
    return {
        "headlines_per_second": lambda: len(model.generate(leads, styles)),
        "mixed_per_second": lambda: len(model.generate(leads)),
        "singles_per_second": lambda: len([model.generate(r.source, r.style) for r in singles]),
    }


def training_and_decoding(
    workload: Workload, changes: dict[str, Any], steps: int, count: int
) -> Tasks:
    """Adds to `training` 20-token headlines from untrained weights, mixing every style."""
    from shaped_tf.data.prepared import PreparedData
    from shaped_tf.inference.graph import Inference
    from shaped_tf.inference.headliner import Headliner
    from shaped_tf.models.shaped import Shaped

    config, data = workload.config(changes), PreparedData.open(workload.folder / "data")
    inference = Inference(Shaped(config), data.vocabulary, data.known_words())
    model = Headliner(inference, workload.card | {"config": config.to_dict()})
    leads = [record.source for record in workload.records()[:: LEADS // count]]
    styles = [config.styles[i % len(config.styles)] for i in range(count)]
    fixed = GenerateKeywords(
        min_length=20, max_length=20, min_style_weight=0, whole_words=False, batch_size=count // 2
    )
    return training(workload, changes, steps) | {
        "headlines_per_second": lambda: len(model.generate(leads, styles, **fixed)),
        "mixed_per_second": lambda: len(model.generate(leads, None, **fixed)),
    }
