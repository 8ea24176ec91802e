"""The sweep of the discount, beside the baselines."""

import logging
import random
import time
from collections.abc import Mapping
from typing import Any

from shaped_tf.common import destination, extras, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.morphology.config import CompareOptions, SegmentOptions
from shaped_tf.morphology.corpus import Corpus
from shaped_tf.morphology.sampler import Sampler

with extras.needed("segment", "Comparing discounts"):
    import morfessor

    from shaped_tf.morphology import plot

RESULTS, PLOT = "discounts.json", "discounts.svg"
_KIND = destination.FolderKind(RESULTS, ("discounts", "baselines", "reference"), (PLOT,))
logger = logging.getLogger(__name__)


def compare(
    corpus: Corpus, directory: str, options: SegmentOptions, runs: CompareOptions
) -> dict[str, Any]:
    """Runs each discount and baseline with each seed, and writes the results and their plot."""
    if not corpus.references:
        raise ShapedError("Comparing needs a list with lemma and tag columns, to score against.")
    destination.check_shared(directory, _KIND, "compare_dir")
    storage.makedirs(directory)
    seeds = range(options.seed, options.seed + runs.seeds)
    Sampler({"a": 1}, options).sweep()  # Compiles, so that the first run's time is like the rest.
    discounts = [
        {
            "discount": discount,
            "runs": [_run(corpus, options.replace(discount=discount, seed=s)) for s in seeds],
        }
        for discount in runs.values()
    ]
    baselines = {"Never split": [corpus.score(dict.fromkeys(corpus.counts, ""))]}
    for name, counts in (("types", dict.fromkeys(corpus.counts, 1)), ("tokens", corpus.counts)):
        logger.info("Morfessor on %s.", name)
        baselines[f"Morfessor, {name}"] = [corpus.score(last_morphs(counts, s)) for s in seeds]
    report = {
        "types": len(corpus.counts),
        "tokens": sum(corpus.counts.values()),
        "sweeps": options.sweeps,
        "discounts": discounts,
        "baselines": baselines,
        "reference": corpus.score(corpus.reference()),
    }
    storage.write_json(storage.join(directory, RESULTS), report, indent=None)
    storage.write_text(storage.join(directory, PLOT), plot.svg(report))
    return report


def _run(corpus: Corpus, options: SegmentOptions) -> dict[str, Any]:
    started = time.process_time()
    sampler = Sampler(corpus.counts, options)
    scores = corpus.score(sampler.run())
    seconds = round(time.process_time() - started, 2)
    logger.info(
        "Discount %g, seed %d: %.1f%% of types, %.1f%% of tokens.",
        *(options.discount, options.seed),
        *(100 * scores["type_accuracy"], 100 * scores["token_accuracy"]),
    )
    return {"seed": options.seed, "tables": sampler.tables, "cpu_seconds": seconds, **scores}


def last_morphs(counts: Mapping[str, int], seed: int) -> dict[str, str]:
    """Trains Morfessor Baseline with its defaults. The last of several morphs is the suffix."""
    # Morfessor has no generator or settings of its own, only these globals.
    before = random.getstate(), morfessor.utils.show_progress_bar
    random.seed(seed)
    morfessor.utils.show_progress_bar = False
    try:
        model = morfessor.BaselineModel()
        model.load_data([(count, word) for word, count in counts.items()])
        model.train_batch()
    finally:
        random.setstate(before[0])
        morfessor.utils.show_progress_bar = before[1]
    morphs = {word: model.segment(word) for word in counts}
    return {word: parts[-1] if len(parts) > 1 else "" for word, parts in morphs.items()}
