"""`add_style`: trains a model of the new style alone, and grafts it onto a copy of the old one."""

import dataclasses
import functools
import logging
import os
import random
import tempfile
import time
from typing import Any

import keras
import numpy as np

from shaped_tf.adaptation import borrowing, noising, recognition, scratch_data, weight_copying
from shaped_tf.adaptation.borrowing import Borrowed
from shaped_tf.adaptation.config import MOST_MINUTES, AddStyleOptions
from shaped_tf.common import destination, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data import pipeline
from shaped_tf.data.config import PrepareOptions
from shaped_tf.data.prepared import PreparedData
from shaped_tf.inference import loading
from shaped_tf.inference.graph import Inference
from shaped_tf.inference.headliner import Headliner
from shaped_tf.inference.missing_wording import wording_of
from shaped_tf.models import directory
from shaped_tf.models.card import MODEL_DIRECTORY, WEIGHTS, DataSummary, ModelCard
from shaped_tf.models.config import ModelConfig
from shaped_tf.models.exemplars import Exemplars
from shaped_tf.records.record import Record, name_key
from shaped_tf.text.spelling import KnownWords
from shaped_tf.text.wording import Wording
from shaped_tf.training.cluster import roles
from shaped_tf.training.config import TrainOptions

_BATCH_SIZE = 32
_MODEL = "model"
_MOST_VALID_PAIRS = 200
_RATES = {"private": 0.02, "all": 0.003}
_LOW_RANK_RATES = {"private": 0.006, "all": 0.002}
logger = logging.getLogger(__name__)


def add_style(
    model_dir: str, pairs: list[Record], output_dir: str, options: AddStyleOptions, started: float
) -> dict[str, Any]:
    """Writes `output_dir`, and sums up what was learned. The pairs' style names the new one."""
    style = pairs[0].style
    _check(model_dir, style, options.start_from)
    check_empty = functools.partial(destination.check_whole, output_dir, "output_dir")
    check_empty()
    old, exemplars = directory.load(model_dir), Exemplars.read(model_dir)
    config, wording = old.model.config, wording_of(model_dir, old)
    edits = directory.read_wording_edits(model_dir)
    titles, has_texts = [pair.target for pair in pairs], bool(pairs[0].source)
    with tempfile.TemporaryDirectory() as scratch:
        data = _prepare(model_dir, scratch, pairs, old, wording, options)
        keys = [name_key(name) for name in config.styles]
        start = (
            keys.index(name_key(options.start_from))
            if options.start_from
            else weight_copying.nearest_style(old.model, data)
        )
        folder = os.path.join(scratch, _MODEL)
        _write_start(old, wording, start, data, folder, options.seed)
        borrowed: Borrowed | None = None
        against_mixture: dict[str, float] = {}
        if has_texts or borrowing.follow_a_template(titles):
            logger.info("Starting %s from %s.", style, config.styles[start])
            _learn(old.card, data, folder, options, started)
        else:
            borrowed = borrowing.from_titles(titles, old.card)
        if has_texts and data.pairs("valid"):
            borrowed, against_mixture = _judge(model_dir, folder, data, pairs)
        learned, own_wording = directory.load(folder), wording_of(folder).of_style(style)
        words = KnownWords.of(data.known_words().keys, len(config.styles))
        features = Exemplars.draw(old.model, data).features[:, : exemplars.features.shape[1]]
    odds = recognition.never(features.shape[1])
    if has_texts and not borrowed:
        odds = recognition.fit(exemplars, features, options.max_takeover)
    features = features if has_texts else features[:0]  # Made-up texts stand for no real ones.
    if borrowed:
        logger.warning(
            "%s will write the mixture's words, at its own length and in its own case: %s.",
            style,
            "its own branch was no better" if has_texts else "its titles follow no template",
        )
        if options.tune == "all":  # The mixture is that of the old weights.
            learned = learned._replace(model=weight_copying.single_style(old.model, start, style))

    summary = {
        "started_from": config.styles[start],
        "pairs": len(pairs),
        "from_titles": not has_texts,
        "tuned": options.tune,
        "step": learned.card.step or 0,
        "validation": learned.card.validation or {},
        "against_mixture": against_mixture,
        "writes_as_mixture": bool(borrowed),
        "classifier": {"recall": odds.recall, "takeover": odds.takeover},
    }
    with destination.whole_folder(output_dir, MODEL_DIRECTORY, check_empty) as folder:
        weights = weight_copying.grown(old.model, learned.model, odds.weights, odds.bias)
        storage.write_arrays(storage.join(folder, WEIGHTS), weights)
        directory.write_vocabulary(folder, old.vocabulary, old.known_words.joined(words))
        # More ordinary words would change what the old styles write.
        directory.write_wording(folder, wording.joined(own_wording), edits)
        old.reading.having_learned([pair.source for pair in pairs if pair.source]).write(folder)
        numbers = np.full(len(features), len(config.styles), np.int32)
        Exemplars(*map(np.concatenate, zip(exemplars, (features, numbers), strict=True))).write(
            folder
        )
        parameters = sum(array.size for array in weights.values())
        card = _grown_card(old.card, learned.card, parameters, summary)
        (_borrowing_card(card, borrowed) if borrowed else card).write(folder)
    return {"style": style, **summary, "minutes": round((time.monotonic() - started) / 60, 2)}


def _check(model_dir: str, style: str, start_from: str) -> None:
    config = ModelCard.read(model_dir).config
    keys, names = set(map(name_key, config.styles)), ", ".join(config.styles)
    if not config.private_units:
        raise ShapedError(f"{model_dir} has no private branches (private_units=0) to add one to.")
    if name_key(style) in keys:
        raise ShapedError(f"The style {style!r} already exists: {model_dir} has {names}.")
    if start_from and name_key(start_from) not in keys:
        raise ShapedError(f"Cannot start from {start_from!r}: {model_dir} has {names}.")


def _prepare(
    model_dir: str,
    scratch: str,
    pairs: list[Record],
    old: directory.Trained,
    wording: Wording,
    options: AddStyleOptions,
) -> PreparedData:
    settings = PrepareOptions(
        valid_share=options.valid_share, max_valid_pairs=_MOST_VALID_PAIRS, seed=options.seed
    )
    if pairs[0].source:
        return scratch_data.prepare(model_dir, scratch, pairs, [], settings)
    noiser = _noiser([pair.target for pair in pairs], old, wording, options.seed)
    titles = random.Random(options.seed).sample(pairs, len(pairs))
    held_out = min(round(options.valid_share * len(titles)), _MOST_VALID_PAIRS)
    valid = noiser.pairs(titles[:held_out], _MOST_VALID_PAIRS) if held_out else []
    return scratch_data.prepare(
        model_dir, scratch, noiser.pairs(titles[held_out:]), valid, settings
    )


def _noiser(
    titles: list[str], old: directory.Trained, wording: Wording, seed: int
) -> noising.Noiser:
    habits = []
    if borrowing.follow_a_template(titles):  # Otherwise nothing is trained.
        inference = Inference(old._replace(wording=wording))
        habits = noising.habits(Headliner(inference, old.card), titles)
    pieces = old.vocabulary.lower_case_words
    common = sorted(pieces, key=pieces.__getitem__)
    return noising.Noiser(titles, wording.ordinary, seed, common, habits)


def _write_start(
    old: directory.Trained, wording: Wording, start: int, data: PreparedData, folder: str, seed: int
) -> None:
    """Writes a model of the new style alone, which writes as style `start` does."""
    keras.utils.set_random_seed(seed)
    single = weight_copying.single_style(old.model, start, data.styles[0])
    storage.makedirs(folder)
    storage.write_arrays(os.path.join(folder, WEIGHTS), weight_copying.arrays(single))
    directory.write_vocabulary(
        folder, old.vocabulary, old.known_words._replace(since=0 * old.known_words.since)
    )
    directory.write_wording(folder, wording, edits=None)
    old.reading.write(folder)
    train = data.stats["train"]
    summary = DataSummary(**{name: train[name] for name in ("pairs", "styles", "target_words")})
    unknown = dict.fromkeys(("length_penalties", "rules", "step", "validation"))
    card = dataclasses.replace(old.card, **unknown)  # type: ignore[arg-type]
    config = dataclasses.replace(single.config, cases=data.cases({}))
    dataclasses.replace(card, config=config, data=summary).write(folder)


def _learn(
    old: ModelCard, data: PreparedData, folder: str, options: AddStyleOptions, started: float
) -> None:
    """Trains that model, as `train` would."""
    pairs = data.pairs("train")
    training = TrainOptions(
        pretrained=old.training.get("pretrained", ""),
        tune=options.tune,
        max_steps=int(np.clip(pairs // 4, 200, 500)),
        max_minutes=MOST_MINUTES,
        batch_size=_BATCH_SIZE,
        learning_rate=_RATES[options.tune],
        warmup_steps=10,
        averaging=0.95,
        # Each epoch: a few pairs are overfitted within a few.
        valid_steps=int(np.clip(pairs // _BATCH_SIZE, 5, 60)),
        checkpoint_steps=2**31,
        patience=8,
        seed=options.seed,
    )
    dropout = 0.2
    if old.config.rank:  # A large model, which learns in few steps and takes long over each.
        training = training.replace(
            max_steps=int(np.clip(2 * pairs // 16, 10, 200)),
            batch_size=16,
            learning_rate=_LOW_RANK_RATES[options.tune],
            valid_steps=2**31,
            calibrate=False,
        )
        dropout = 0.0
    limits = {"max_steps": options.max_steps, "max_minutes": options.max_minutes}
    training = training.replace(learning_rate=options.learning_rate, **limits)
    dropout = dropout if options.dropout is None else options.dropout
    flags = ModelConfig.pick({**old.config.to_dict(), "dropout": dropout})
    summary = roles.run_task(data.directory, folder, flags, training, started)
    if summary["stopped_by"].startswith("SIG"):
        raise KeyboardInterrupt


def _judge(
    model_dir: str, folder: str, data: PreparedData, pairs: list[Record]
) -> tuple[Borrowed | None, dict[str, float]]:
    """Gives what to borrow if the branch in `folder` is no better, and both sides' ROUGE-L."""
    old, held_out = loading.load(model_dir), list(pipeline.records(data, "valid"))
    card = ModelCard.read(folder)  # The branch is judged under the options that it will have.
    dataclasses.replace(card, decoding=old.options).write(folder)
    own = borrowing.scores(loading.load(folder), held_out, data.styles[0])
    mixture = borrowing.scores(old, held_out)
    if borrowing.is_beaten(own, mixture, data.pairs("train")):
        return None, {"style": float(own.mean()), "mixture": float(mixture.mean())}
    return borrowing.from_pairs(old, pairs)


def _grown_card(
    old: ModelCard, new: ModelCard, parameters: int, summary: dict[str, Any]
) -> ModelCard:
    (style,) = new.config.styles
    styles, added_styles = (*old.config.styles, style), old.config.added_styles + 1
    cases = old.config.cases | new.config.cases
    return dataclasses.replace(
        old,
        config=dataclasses.replace(
            old.config, styles=styles, added_styles=added_styles, cases=cases
        ),
        data=old.data.joined(new.data),
        parameters=parameters,
        length_penalties={**(old.length_penalties or {}), **(new.length_penalties or {})},
        added={**(old.added or {}), style: summary},
    )


def _borrowing_card(card: ModelCard, borrowed: Borrowed) -> ModelCard:
    style = card.config.styles[-1]
    penalties = {name: p for name, p in (card.length_penalties or {}).items() if name != style}
    if borrowed.length_penalty is not None:
        penalties[style] = borrowed.length_penalty
    config = dataclasses.replace(
        card.config, borrowing=card.config.borrowing | {style: borrowed.case}
    )
    return dataclasses.replace(card, config=config, length_penalties=penalties)
