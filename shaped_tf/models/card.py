"""The model card: all that is known of a model apart from its weights and its words."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from shaped_tf.common import destination, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.decoding.house_rules import HouseRules, StyleRules
from shaped_tf.models import migrations
from shaped_tf.models.config import ModelConfig

CARD = "model.json"
WEIGHTS = "weights.npz"
MODEL_DIRECTORY = destination.FolderKind(
    marker=CARD,
    keys=("format_version", "config", "vocabulary"),
    names=(
        *(WEIGHTS, "vocabulary.model", "words.npz", "wording.json", "exemplars.npz"),
        *("learned_wording.json", "reading.json", "checkpoints", ".finished"),
    ),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class DataSummary:
    """The training pairs: how many, how many of each style, and each style's words a headline."""

    pairs: int = 0
    styles: Mapping[str, int] = dataclasses.field(default_factory=dict)
    target_words: Mapping[str, float] = dataclasses.field(default_factory=dict)

    def joined(self, other: "DataSummary") -> "DataSummary":
        """Adds the pairs of other styles."""
        return DataSummary(
            pairs=self.pairs + other.pairs,
            styles={**self.styles, **other.styles},
            target_words={**self.target_words, **other.target_words},
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelCard:
    """What `model.json` holds. A field that is None is not stored.

    Attributes:
        config: The architecture.
        vocabulary: The vocabulary's SHA-256.
        decoding: The model's own defaults for search.
        data: What it was trained on.
        reading: What it does to a text first, as `Reading.summary` gives it.
        training: The fields of `TrainOptions` in its latest run.
        limits: Those among them that limited the run's length, as the user gave them.
        parameters: The number of weights.
        step: The step that the kept weights are from.
        validation: Their figures, if they were validated.
        validation_set: A digest of the pairs behind those figures.
        at_start: Each style's validation ROUGE-L before training, if that began from a model.
        length_penalties: Each style's, once they have been calibrated.
        calibration: What is added to the log-odds of the judge's confidence, once it is fitted.
        rules: The house's rules for each style that has any.
        added: What `add_style` reported of each style that it added.
        updated: What the latest `update` reported.
        other: Any further keys, such as an export's, as they were read.
    """

    config: ModelConfig
    vocabulary: str = ""
    decoding: DecodeOptions = dataclasses.field(default_factory=DecodeOptions)
    data: DataSummary = dataclasses.field(default_factory=DataSummary)
    reading: Mapping[str, Any] | None = None
    training: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    limits: Mapping[str, float] | None = None
    parameters: int | None = None
    step: int | None = None
    validation: Mapping[str, float] | None = None
    validation_set: str | None = None
    at_start: Mapping[str, float] | None = None
    length_penalties: Mapping[str, float] | None = None
    calibration: float | None = None
    rules: HouseRules | None = None
    added: Mapping[str, Mapping[str, Any]] | None = None
    updated: Mapping[str, Any] | None = None
    other: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def style_column(self) -> str:
        """The column that `prepare` was told holds the style, if it was."""
        return str((self.reading or {}).get("style_field", ""))

    @classmethod
    def from_dict(cls, stored: dict[str, Any], path: storage.PathLike) -> "ModelCard":
        """Takes the JSON form that the file at `path` holds, in any format up to today's."""
        storage.check_version(stored, migrations.FORMAT_VERSION, path)
        names = {field.name for field in dataclasses.fields(cls)} - {"other"}
        try:
            values = migrations.current_card(stored)
            del values["format_version"]
            own = {name: value for name, value in values.items() if name in names}
            own["config"] = ModelConfig(**values["config"])
            own["decoding"] = DecodeOptions(**values.get("decoding", {}))
            own["data"] = DataSummary(**values.get("data", {}))
            if "rules" in values:
                own["rules"] = {name: StyleRules(**of) for name, of in values["rules"].items()}
        except (AttributeError, KeyError, TypeError, ShapedError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise ShapedError(f"{path} is damaged: {cause}.") from error
        return cls(**own, other={name: values[name] for name in values if name not in names})

    @classmethod
    def read(cls, directory: storage.PathLike) -> "ModelCard":
        """Reads a model directory's."""
        return cls.from_dict(read_stored(directory), storage.join(directory, CARD))

    def write(self, directory: storage.PathLike) -> None:
        """Stores it in a model directory, which must then have all the parts of today's format."""
        storage.write_json(storage.join(directory, CARD), self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """Gives the JSON form, in today's format."""
        values = dataclasses.asdict(self)
        values |= {"config": self.config.to_dict(), "decoding": self.decoding.to_dict()}
        if self.rules:
            values["rules"] = {style: rules.to_dict() for style, rules in self.rules.items()}
        other = values.pop("other")
        known = {name: value for name, value in values.items() if value is not None}
        return known | other | {"format_version": migrations.FORMAT_VERSION}


def read_stored(directory: storage.PathLike) -> dict[str, Any]:
    """Reads `model.json` as it is, in its own format."""
    path = storage.join(directory, CARD)
    if not storage.exists(path):
        raise ShapedError(
            f"{directory} holds no model: it has no {CARD}. "
            "Make one with `python -m shaped_tf.train`."
        )
    stored = storage.read_json(path)
    storage.check_version(stored, migrations.FORMAT_VERSION, path)
    return stored
