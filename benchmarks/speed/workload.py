"""The corpus, model, batches and leads that all contenders share."""

import dataclasses
import functools
import itertools
import json
import pathlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from shaped_tf.models.config import ModelConfig
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Record
from shaped_tf.text import tokens

T = TypeVar("T")
Batch = dict[str, np.ndarray]
LEADS, SINGLES = 256, 16
TURNS = 5
"""Each turn has new leads or batches, since libraries keep kernels for the shapes they have met."""


@dataclasses.dataclass(frozen=True)
class Workload:
    """A folder with `data`, `model` and `export`, and the validation file."""

    folder: pathlib.Path
    valid: pathlib.Path

    @functools.cached_property
    def card(self) -> dict[str, Any]:
        return json.loads((self.folder / "model" / "model.json").read_text())

    def config(self, changes: dict[str, Any]) -> ModelConfig:
        """Gives the trained model's configuration, with those of `changes` that belong to it."""
        names = {field.name for field in dataclasses.fields(ModelConfig)}
        own = {name: value for name, value in changes.items() if name in names}
        return ModelConfig(**self.card["config"] | own)

    def records(self, turn: int = 0) -> list[Record]:
        """Gives a turn's `LEADS` validation records, evenly spaced."""
        records = list(read_records(self.valid))
        places = np.linspace(0, len(records) - 1, LEADS, dtype=int)
        return [records[(place + turn) % len(records)] for place in places]

    def batches(self, config: ModelConfig, size: int, count: int) -> list[Batch]:
        """Gives the first batches that `train` would read, spread over the config's styles."""
        from shaped_tf.data import pipeline
        from shaped_tf.data.prepared import PreparedData

        data = PreparedData.open(self.folder / "data")
        shape = pipeline.BatchShape(size, config.max_source_length, config.max_target_length)
        # The shortest buckets fill first.
        stream = pipeline.training_batches(data, shape).repeat().skip(50).take(count)
        batches = list(stream.as_numpy_iterator())
        if config.styles != data.styles:
            style = np.arange(size, dtype=np.int32) % len(config.styles)
            batches = [batch | {"style": style} for batch in batches]
        return batches


def in_turn(work: Callable[[T], float], turns: Iterable[T]) -> Callable[[], float]:
    """Makes a task that works on the next of `turns` whenever it is run."""
    following = itertools.cycle(list(turns))
    return lambda: work(next(following))


def useful_flop(config: ModelConfig, batch: Batch) -> float:
    """Counts the products in a training step: 2 FLOP each, and twice as many again backward.

    Padding, elementwise work, the optimizer and the small layers for forms and cues are left out.
    """
    c = config
    source, target = ((batch[name] != tokens.PAD).sum(axis=1) for name in ("source", "target"))
    wide = 2 if c.bridge == "concat" else 1

    def gru(units: int, above: int) -> int:
        return 3 * units * (c.embedding_width + (c.depth - 1) * above + c.depth * units)

    memory, state = (n * (c.shared_units + c.private_units) for n in (2, wide))
    shared, private = (2 * gru(units, 2 * units) for units in (c.shared_units, c.private_units))
    per_source = shared + len(c.styles) * private + memory * c.attention_units
    per_target = sum(gru(wide * n, wide * n) for n in (c.shared_units, c.private_units))
    per_target += state * c.attention_units
    per_target += c.embedding_width * (memory + state + c.embedding_width + c.vocab_size)
    per_target += c.copy * 2 * c.shared_units * c.embedding_width
    per_both = c.attention_units + memory + c.copy * 2 * c.shared_units
    return 6.0 * float((per_source * source + (per_target + per_both * source) * target).sum())


def write_stand_in(folder: pathlib.Path) -> None:
    """Writes a corpus shaped like news: four styles, Zipf's law, and headlines half copied."""
    rng = np.random.default_rng(0)
    syllables = [c + v for c in "bcdfghklmnprstvwz" for v in ("a", "e", "i", "o", "u", "an", "er")]
    ranks = np.arange(1, 30_001)
    words = np.array(["".join(rng.choice(syllables, 1 + (r > 99) + (r > 999))) for r in ranks])
    cumulative = np.cumsum(1 / ranks) / np.sum(1 / ranks)

    def draw(count: float) -> list[str]:
        return words[np.searchsorted(cumulative, rng.random(max(int(count), 4)))].tolist()

    def lines(count: int) -> Iterator[str]:
        for style in rng.integers(4, size=count):
            lead, length = draw(rng.gamma(8, 3.6)), int(rng.normal(11 + 2 * style, 2))
            title = lead[: length // 2] + draw(length // 2)
            source = f"{words[200 + style]} {' '.join(lead)}."
            yield json.dumps({"source": source, "target": " ".join(title), "style": f"s{style}"})

    folder.mkdir(parents=True, exist_ok=True)
    for name, count in (("train", 120_000), ("valid", 2000)):
        (folder / f"{name}.jsonl").write_text("\n".join(lines(count)) + "\n")
