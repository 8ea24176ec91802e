"""Training and scoring each system in turn, from wherever an earlier run stopped."""

import functools
import gc
import hashlib
import logging
import time
from collections.abc import Mapping
from typing import Any

import keras

from shaped_tf.common import destination, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data import samples
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.evaluation.config import EvaluateOptions
from shaped_tf.experiments import corpus as corpora
from shaped_tf.experiments import trial
from shaped_tf.experiments.config import ExperimentOptions
from shaped_tf.experiments.systems import SYSTEMS, TRAININGS
from shaped_tf.inference import loading
from shaped_tf.inference.headliner import Headliner
from shaped_tf.models.config import ModelConfig
from shaped_tf.records import tagging
from shaped_tf.training.cluster import roles
from shaped_tf.training.config import EXTENSIONS, PRESETS, TrainOptions, default_dropout
from shaped_tf.training.schedule import Budget

FORMAT_VERSION = 1
SETTINGS = "experiment.json"
FOLDER = destination.FolderKind(
    marker=SETTINGS,
    keys=("format_version", "fixed"),
    names=("results.json", "report.html", "figures", "trials", "models", "tagged"),
)
_HARMLESS = ("threads", "checkpoint_steps", "keep_checkpoints")
_WITH_TEXTS = ("M-SP", "tagged-M-SP")
"""The systems whose first trial keeps the test pairs, for the report's examples."""
logger = logging.getLogger(__name__)

Trials = dict[str, list[dict[str, Any]]]
"""Each system's stored result for each seed."""


class Runner:
    """Owns an output directory, whose `trials/` are all that the report needs.

    Args:
        flags: The options of `train` and `evaluate` that were given, for every system.
    """

    def __init__(
        self,
        output_dir: str,
        corpus: corpora.Corpus,
        options: ExperimentOptions,
        flags: Mapping[str, Any],
    ) -> None:
        self._dir, self._corpus, self._options, self._flags = output_dir, corpus, options, flags
        self._training = {
            # One dropout for all, or the private models' smaller corpora would choose another.
            "dropout": default_dropout(corpus.data.pairs("train")),
            "min_support": 0.0,  # The paper's systems learn from every pair.
            **PRESETS[flags.get("preset", "small")],
            **dict.fromkeys(EXTENSIONS, False),
            "classifier_input": "private",
            **flags,
            # Every system takes all its steps, and none gets a length penalty by style.
            **{"patience": 0, "calibrate": False, "valid_steps": 2**31},
        }
        if self._training.get("private_units") == 0:
            raise ShapedError("An experiment needs private_units above 0, for SP.")
        self._loaded: dict[tuple[str, int], tuple[Headliner | trial.Suite, Any]] = {}
        self.settings = self._open()

    def run(self) -> Trials:
        """Does whatever has no stored result."""
        names, first = self._options.chosen(), self._training.get("seed", 0)
        order = sorted(names, key=lambda name: list(TRAININGS).index(SYSTEMS[name].training))
        plan = [
            (name, seed)
            for seed in range(first, first + self._options.seeds)
            for name in order
            if seed == first or SYSTEMS[name].every_seed
        ]
        missing = [job for job in plan if not storage.exists(self._trial_path(*job))]
        if any(TRAININGS[SYSTEMS[name].training].tagged for name, _ in missing):
            _ = self._tagger  # A missing tagger is better reported now than hours from now.
        for number, (name, seed) in enumerate(missing, 1):
            logger.info("System %s, seed %d: %d of %d to do.", name, seed, number, len(missing))
            self._try(name, seed)
        return {
            name: [self._read(self._trial_path(*job)) for job in plan if job[0] == name]
            for name in names
        }

    def _open(self) -> dict[str, Any]:
        """Stores what makes results comparable, or checks that it has not changed."""
        data, tests = self._corpus.data, self._corpus.seen + self._corpus.unseen
        fixed = {
            "training pairs": [data.vocabulary.fingerprint, data.manifest["splits"]],
            "test pairs": hashlib.sha256(samples.to_jsonl(tests)).hexdigest(),
            **{name: value for name, value in self._flags.items() if name not in _HARMLESS},
        }
        path = storage.join(self._dir, SETTINGS)
        if not storage.exists(path):
            options = TrainOptions(**TrainOptions.pick(self._training))
            steps = Budget(options, data.pairs("train"), 0).max_steps
            self._save({"fixed": fixed, "steps": None if options.max_minutes else steps})
        settings = self._read(path)
        for name in sorted(fixed.keys() | settings["fixed"].keys()):
            if fixed.get(name) != settings["fixed"].get(name):
                raise _changed(self._dir, name)
        return settings

    def _save(self, settings: dict[str, Any]) -> None:
        storage.makedirs(storage.join(self._dir, "trials"))
        header = {"format_version": FORMAT_VERSION}
        storage.write_json(storage.join(self._dir, SETTINGS), header | settings)

    def _read(self, path: str) -> dict[str, Any]:
        stored = storage.read_json(path)
        storage.check_version(stored, FORMAT_VERSION, path)
        return stored

    def _trial_path(self, name: str, seed: int) -> str:
        return storage.join(self._dir, "trials", f"{name}-{seed}.json")

    @functools.cached_property
    def _tagger(self) -> Any:
        return tagging.load_tagger(self._options.tagger)

    @functools.cached_property
    def _tagged(self) -> corpora.Corpus:
        how = [self._options.tagger, self._options.tagged_pairs]
        if self.settings.setdefault("tagging", how) != how:
            raise _changed(self._dir, "tagger or tagged_pairs")
        self._save(self.settings)
        folder = storage.join(self._dir, "tagged")
        return corpora.tagged(self._corpus, folder, self._tagger, self._options.tagged_pairs)

    def _try(self, name: str, seed: int) -> None:
        system = SYSTEMS[name]
        corpus = self._tagged if TRAININGS[system.training].tagged else self._corpus
        if (key := (system.training, seed)) not in self._loaded:
            self._loaded.clear()
            keras.backend.clear_session()
            gc.collect()
            self._loaded[key] = self._model(system.training, seed, corpus)
        model, summaries = self._loaded[key]
        options = EvaluateOptions(**EvaluateOptions.pick(self._flags))
        # Grounding would hide what the systems differ in.
        # A mixture is Eq. 8 exactly, as the uniform one is.
        decoding = {"grounded": False, "min_style_weight": 0.0, **DecodeOptions.pick(self._flags)}
        tests = trial.score(model, system, corpus, options, decoding)
        result = {"format_version": FORMAT_VERSION, "seed": seed, "training": summaries, **tests}
        if name in _WITH_TEXTS and seed == self._training.get("seed", 0):
            result["texts"] = [(record.source, record.target) for record in corpus.seen]
        storage.write_json(self._trial_path(name, seed), result, indent=None)

    def _model(
        self, kind: str, seed: int, corpus: corpora.Corpus
    ) -> tuple[Headliner | trial.Suite, list[dict[str, Any]]]:
        training, steps = TRAININGS[kind], self._steps()
        units = self._training.get("shared_units", ModelConfig.shared_units) * training.widening
        flags = {**training.flags, "shared_units": units, "seed": seed}
        flags |= {"max_minutes": None, "epochs": None}  # `steps` has taken them into account.
        parts: dict[str, dict[str, Any]] = {f"{kind}-{seed}": {"max_steps": steps}}
        if training.each_style:
            pairs, total = corpus.data.style_pairs("train"), corpus.data.pairs("train")
            parts = {
                f"{kind}-{seed}-{i}": {"only_style": style, "max_steps": -(-steps * n // total)}
                for i, (style, n) in enumerate(pairs.items())
            }
        summaries = [self._train(corpus, name, flags | own) for name, own in parts.items()]
        models = [loading.load(storage.join(self._dir, "models", name)) for name in parts]
        return trial.Suite(models) if training.each_style else models[0], summaries

    def _steps(self) -> int:
        """Gives every system's steps. With `max_minutes`, they are those that SP takes."""
        if self.settings["steps"] is None:
            summary = self._train(self._corpus, f"SP-{self._training.get('seed', 0)}", {})
            self.settings["steps"] = summary["last_step"]
            self._save(self.settings)
        return self.settings["steps"]

    def _train(self, corpus: corpora.Corpus, name: str, flags: Mapping[str, Any]) -> dict[str, Any]:
        corpus.data.check_unchanged()
        values = {**self._training, **flags}
        summary = roles.run_task(
            corpus.data.directory,
            storage.join(self._dir, "models", name),
            ModelConfig.pick(values),
            TrainOptions(**TrainOptions.pick(values)),
            time.monotonic(),
        )
        if summary["stopped_by"].startswith("SIG"):
            raise KeyboardInterrupt
        return {key: summary[key] for key in ("last_step", "parameters", "validation")}


def _changed(output_dir: str, what: str) -> ShapedError:
    return ShapedError(
        f"The experiment in {output_dir} was started with other {what}, so its results would not "
        f"be comparable. Restore that (see {SETTINGS}), or choose a new --output_dir."
    )
