"""What a run starts from: a checkpoint, another model, a pretrained one, or nothing."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.inference.missing_wording import wording_of
from shaped_tf.models import building, directory
from shaped_tf.models.card import WEIGHTS, ModelCard
from shaped_tf.models.config import FEW_STYLES, ModelConfig
from shaped_tf.pretrained import ready, subwords, weights
from shaped_tf.pretrained.checkpoint import Checkpoint as Pretrained
from shaped_tf.records.record import name_key
from shaped_tf.text.spelling import KnownWords
from shaped_tf.text.wording import Wording, learn
from shaped_tf.text.wording_edits import Edits
from shaped_tf.training import checkpoints
from shaped_tf.training.config import EXTENSIONS, TrainOptions, default_dropout
from shaped_tf.training.learner import Learner

_WORDING_PAIRS = 20_000


@dataclasses.dataclass(frozen=True)
class Origin:
    """A run's model and data, made to fit whatever it starts from.

    Attributes:
        data: Its styles are the model's, of which it may have only some.
        stored: The model directory that the run goes on from, if any.
        kept: The fields of that model's card that hold until its weights are beaten.
    """

    config: ModelConfig
    data: PreparedData
    checkpoint: checkpoints.Checkpoint | None
    stored: str
    pretrained: Pretrained | None
    kept: dict[str, Any]

    @classmethod
    def find(
        cls, data: PreparedData, model_dir: str, flags: Mapping[str, Any], options: TrainOptions
    ) -> "Origin":
        """Looks into `model_dir`, and checks that this run may go on there."""
        if data.vocabulary.cased and not options.pretrained:
            raise ShapedError(
                f"{data.directory} was prepared for a pretrained model. Give train the same "
                "--pretrained."
            )
        if options.pretrained and not data.vocabulary.cased:
            raise _other_vocabulary(options.pretrained, data)
        if options.tune == "private" and flags.get("private_units") == 0:
            raise ShapedError("With private_units=0, tune=private leaves nothing to train.")
        dropout = default_dropout(data.pairs("train"), bool(options.pretrained))
        suited = (
            ModelConfig.pick(data.stats.get("defaults", {})) if options.preset == "small" else {}
        )
        fields = {"dropout": dropout, **suited, **flags, "vocab_size": data.vocabulary.size}
        data = _only(data, options.only_style)
        checkpoint = checkpoints.latest(model_dir)
        stored = model_dir if checkpoint or _goes_on_in_place(model_dir) else options.warm_start
        if not stored:
            if len(data.styles) > FEW_STYLES and options.preset != "paper":
                fields.setdefault("classifier_input", "shared")
            pretrained = _pretrained(options.pretrained, data) if options.pretrained else None
            fields |= weights.model_options(pretrained) if pretrained else {}
            fields["cases"] = {} if options.preset == "paper" else data.cases({})
            if pretrained and fields.get("rank"):
                fields["checkpoint"] = pretrained.pin()
            return cls(ModelConfig(styles=data.styles, **fields), data, None, "", pretrained, {})

        card = ModelCard.read(stored)
        theirs = card.config
        if {*map(name_key, data.styles)} <= {*map(name_key, theirs.styles)}:
            data = data if options.only_style else data.with_styles(theirs.styles)
        inherited = ["added_styles", "backbone", "checkpoint", "tied", *EXTENSIONS]
        inherited += ["embedding_width"] if theirs.backbone else []
        fields |= {name: getattr(theirs, name) for name in inherited}
        fields.setdefault("classifier_input", theirs.classifier_input)
        # A style that these pairs train has a branch worth using.
        untrained = [style for style, pairs in data.style_pairs("train").items() if not pairs]
        fields["borrowing"] = {s: case for s, case in theirs.borrowing.items() if s in untrained}
        keeps_cases = checkpoint or options.preset == "paper"
        fields["cases"] = theirs.cases if keeps_cases else data.cases(theirs.cases)
        config = ModelConfig(styles=data.styles, **fields)
        _check_fits(card, stored, config, data)
        names = ["added", "length_penalties", "calibration", "rules"]
        names += ["step", "validation", "validation_set", "at_start"] if checkpoint else []
        names += ["decoding"] if options.preset == ready.PRESET else []
        kept = {name: getattr(card, name) for name in names}
        return cls(config, data, checkpoint, stored, None, kept)

    def known_words(self) -> KnownWords:
        """Gives the words of these training headlines, and of any that the model had before."""
        words = self.data.known_words()
        return directory.read_words(self.stored).joined(words) if self.stored else words

    @functools.cached_property
    def wording(self) -> Wording:
        """What the model may add to a text: what these pairs add, and what it had before."""
        stored = directory.read_wording(self.stored) if self.stored else None
        if stored and self.checkpoint:
            return stored
        found = learn_wording(self.data)
        if self.stored and not self.checkpoint:
            # A style that these pairs lack keeps its fixed wording.
            joined = wording_of(self.stored).joined(found)
            return self.wording_edits.applied_to(joined) if self.wording_edits else joined
        return found

    @functools.cached_property
    def wording_edits(self) -> Edits | None:
        """What its user changed in the stored model's wording, if that is known."""
        return directory.read_wording_edits(self.stored) if self.stored else Edits()

    def start(self, learner: Learner) -> None:
        """Sets the learner's weights, and its optimizer's state if there is one."""
        if self.checkpoint:
            learner.restore(self.checkpoint)
            self.checkpoint.arrays.clear()
        elif self.stored:
            directory.read_weights(learner.model, self.stored)
        elif self.pretrained:
            building.start(learner.model, self.pretrained)
        else:
            counts, writable = self.data.target_token_counts(), self.data.vocabulary.writable
            learner.model.start_from_counts(counts, writable)
        if learner.model.length_input:
            learner.model.length_input.characters.assign(self.data.vocabulary.characters)


def learn_wording(data: PreparedData) -> Wording:
    """Finds the wording of the training pairs. The same data always gives the same."""
    try:
        sample = itertools.islice(pipeline.records(data, "train"), _WORDING_PAIRS)
        return learn([(record.source, record.target, record.style) for record in sample])
    except tf.errors.DataLossError as error:
        raise data.damage("train") from error


def _only(data: PreparedData, style: str) -> PreparedData:
    if not style:
        return data
    if not (found := [own for own in data.styles if name_key(own) == name_key(style)]):
        raise ShapedError(f"{data.directory} has no style {style!r}: {', '.join(data.styles)}.")
    return data.with_styles(found)


def _goes_on_in_place(model_dir: str) -> bool:
    """Tells whether a directory with no checkpoint has weights to go on from."""
    if not storage.exists(storage.join(model_dir, WEIGHTS)):
        return False
    if ModelCard.read(model_dir).config.added_styles:
        return True  # `add_style` writes no checkpoint.
    raise ShapedError(
        f"{model_dir} holds a model but no checkpoint to resume from. "
        f"Train into a new --model_dir with --warm_start={model_dir}."
    )


def _pretrained(name: str, data: PreparedData) -> Pretrained:
    pretrained = Pretrained(name)
    if subwords.convert(pretrained).vocabulary.fingerprint != data.vocabulary.fingerprint:
        raise _other_vocabulary(name, data)
    return pretrained


def _other_vocabulary(name: str, data: PreparedData) -> ShapedError:
    return ShapedError(
        f"{data.directory} does not have the vocabulary of {name}. "
        f"Prepare it with --pretrained={name}."
    )


def _check_fits(card: ModelCard, model_dir: str, config: ModelConfig, data: PreparedData) -> None:
    """Raises unless a stored model's weights mean the same in this run."""
    if card.vocabulary != data.vocabulary.fingerprint:
        raise ShapedError(
            f"{model_dir} was trained with another vocabulary than that of {data.directory}. "
            f"Use a new --model_dir, or prepare the data with --vocabulary_from={model_dir}."
        )
    stored = card.config
    if stored.styles != config.styles:
        raise ShapedError(
            f"{model_dir} has styles={stored.styles}, but this run asks for {config.styles}. "
            "To teach it another, use `python -m shaped_tf.add_style`."
        )
    for name in ModelConfig.SHAPING:
        if getattr(stored, name) != getattr(config, name):
            raise ShapedError(
                f"{model_dir} has {name}={getattr(stored, name)}, but this run asks for "
                f"{getattr(config, name)}. Leave out the options that differ from its own "
                f"(--preset={card.training.get('preset')}), or give a new --model_dir."
            )
