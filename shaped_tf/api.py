"""One call for each command. Keyword options are the command's flags, by the same names.

A model of None is the ready model, which comes with the package.
Options are checked before TensorFlow is imported, so that a mistake is reported at once.
"""

import dataclasses
import logging
import os
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack, cast, overload

from shaped_tf import keywords, results
from shaped_tf.adaptation import archive
from shaped_tf.adaptation import pairs as new_pairs
from shaped_tf.adaptation.config import AddStyleOptions, UpdateOptions
from shaped_tf.common import destination, devices, extras, runtime, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.options import reject_unknown
from shaped_tf.data.config import PrepareOptions
from shaped_tf.decoding import house_rules
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.evaluation import inputs
from shaped_tf.evaluation.config import EvaluateOptions
from shaped_tf.experiments.config import SET_BY_EXPERIMENT, ExperimentOptions
from shaped_tf.models.card import ModelCard
from shaped_tf.models.config import ModelConfig
from shaped_tf.morphology.config import CompareOptions, SegmentOptions
from shaped_tf.morphology.corpus import Corpus
from shaped_tf.pretrained import ready
from shaped_tf.records.files import Files, expand
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Fields, Record, tidy
from shaped_tf.records.writing.output import OutputFile
from shaped_tf.serving.config import ExportOptions, ServeOptions
from shaped_tf.training import inheritance, verdict
from shaped_tf.training.cluster import roles
from shaped_tf.training.cluster.tf_config import Cluster
from shaped_tf.training.config import PRESETS, TrainOptions

if TYPE_CHECKING:
    from shaped_tf.inference.headliner import Headliner, Result, Style, Verdict

Path = str | os.PathLike[str]
logger = logging.getLogger(__name__)


def prepare(
    train: Files,
    data_dir: Path,
    valid: Files | None = None,
    *,
    preset: Literal["small", "tiny", "paper"] | None = None,
    **options: Unpack[keywords.PrepareKeywords],
) -> results.DataStats:
    """Writes a data directory and returns its statistics. Options: `PrepareOptions`.

    They say which model suits the data, and how much `preset`, or else "small", would truncate.
    """
    settings = PrepareOptions().replace(**_given(options))
    TrainOptions.check({"preset": preset or "small"})
    sizes = ModelConfig.pick(PRESETS[preset or "small"])
    config = ModelConfig(styles=("any",), vocab_size=0, **sizes)
    limits = {"source": config.max_source_length, "target": config.max_target_length}
    train_files, valid_files = expand(train), expand(valid) if valid else []
    runtime.start_tensorflow()
    from shaped_tf.data import prepared, steps

    subwords = None
    if settings.vocabulary_from:
        card = ModelCard.read(settings.vocabulary_from)
        subwords = prepared.read_vocabulary(settings.vocabulary_from, card.vocabulary)
    elif settings.pretrained:
        from shaped_tf.pretrained.checkpoint import Checkpoint
        from shaped_tf.pretrained.subwords import convert

        checkpoint = Checkpoint(settings.pretrained)
        converted = convert(checkpoint)
        subwords = converted.vocabulary
        checkpoint.check(converted.rows.max() + 1)
    stats = steps.prepare(
        train_files, data_dir, valid_files, settings, limits, subwords, preset=preset
    )
    return cast(results.DataStats, stats)


def train(
    data_dir: Path,
    model_dir: Path,
    *,
    rules: Path | None = None,
    **options: Unpack[keywords.TrainKeywords],
) -> results.TrainSummary:
    """Trains or resumes, and returns a summary. Options: `TrainOptions` and `ModelConfig`.

    Those that are not given come from the model that the run resumes, or else from the data.
    """
    started = time.monotonic()
    reject_unknown(options, TrainOptions, ModelConfig)
    paths = os.fspath(data_dir), os.fspath(model_dir)
    values = inheritance.complete(_given(options), *paths)
    settings = TrainOptions(**TrainOptions.pick(values))
    ModelConfig.check(values)
    house = house_rules.read(rules, inheritance.styles(*paths, settings)) if rules else None
    is_ready = settings.preset == ready.PRESET
    # oneDNN's kernels for the ready model take a gigabyte. It needs them only in bfloat16.
    runtime.configure(one_dnn=not is_ready or settings.precision != "float32")
    run = archive.train if is_ready else roles.run_task
    summary = run(*paths, ModelConfig.pick(values), settings, started)
    if Cluster.from_environment().is_chief:
        _store_rules(model_dir, house)
    if summary.get("verdict") and not settings.local_workers:  # Their chief has shown it.
        from_ready = is_ready and not settings.warm_start
        logger.info("\n%s", verdict.describe(summary["verdict"], paths[1], from_ready))
    return cast(results.TrainSummary, summary)


def add_style(
    model_dir: Path | None,
    input: Files,
    style: str,
    output_dir: Path,
    *,
    rules: Path | None = None,
    **options: Unpack[keywords.AddStyleKeywords],
) -> results.AddedStyle:
    """Writes a copy of a model with one more style. Options: `AddStyleOptions` and `Fields`."""
    started = time.monotonic()
    reject_unknown(options, AddStyleOptions, Fields)
    settings = AddStyleOptions(**AddStyleOptions.pick(options))
    if not (style := tidy(style)):
        raise ShapedError("The new style needs a name.")
    pairs = new_pairs.read(input, Fields(**Fields.pick(options)), style)
    house = house_rules.read(rules, (*_styles(model_dir), style)) if rules else None
    runtime.start_tensorflow()
    from shaped_tf.adaptation import adding

    added = adding.add_style(_or_ready(model_dir), pairs, os.fspath(output_dir), settings, started)
    _store_rules(output_dir, house)
    return cast(results.AddedStyle, added)


def update(
    model_dir: Path | None,
    data_dir: Path | None,
    output_dir: Path,
    input: Files | None = None,
    corrections: Files | None = None,
    *,
    rules: Path | None = None,
    **options: Unpack[keywords.UpdateKeywords],
) -> results.Update:
    """Writes a copy of a model that has learned from new pairs, or is unchanged if that is better.

    Options: `UpdateOptions` and `Fields`, which applies to `input`. The ready model, and any model
    that has its styles, needs no `data_dir`.
    """
    started = time.monotonic()
    reject_unknown(options, UpdateOptions, Fields)
    settings = UpdateOptions(**UpdateOptions.pick(options))
    styles = _styles(model_dir)
    house = house_rules.read(rules, styles) if rules else None
    lessons = new_pairs.read_lessons(input, corrections, Fields(**Fields.pick(options)), styles)
    runtime.start_tensorflow()
    from shaped_tf.adaptation import updating

    folders = _or_ready(model_dir), os.fspath(data_dir or ""), os.fspath(output_dir)
    summary = updating.update(*folders, lessons, settings, started)
    _store_rules(output_dir, house)
    return cast(results.Update, summary)


def load(model: "Path | Headliner | None" = None, precision: str | None = None) -> "Headliner":
    """Opens a model directory, an export, or a folder of exports (the newest), or the ready model.

    With `precision="mixed_bfloat16"`, a pretrained model's directory searches faster on some CPUs.
    """
    return _load(model, precision, for_one_job=False)


def predict(
    model: "Path | Headliner | None" = None,
    input: Files = "-",
    style: "Style" = None,
    *,
    prefix: str = "",
    attention: bool = False,
    score_targets: bool = False,
    batch_size: int | None = None,
    verifier: str | None = None,
    skip_bad: bool = False,
    output: Path | None = None,
    precision: str | None = None,
    rules: Path | None = None,
    **options: Unpack[keywords.PredictKeywords],
) -> Iterator[tuple[Record, "Result"]]:
    """Streams each record of `input` with its headline. Options: `DecodeOptions` and `Fields`.

    With `output`, it first writes them all to that file, in the format of its suffix.
    """
    reject_unknown(options, DecodeOptions, Fields)
    DecodeOptions.check(options)
    required = ("source", "target") if score_targets else ("source",)
    fields, files = Fields(**Fields.pick(options)), expand(input)
    file = OutputFile(output, files) if output else None
    headliner = _under(rules, _load(model, precision, for_one_job=True))
    originals = file.originals if file else None
    records = _records_for(headliner, files, fields, required, skip_bad, originals)
    from shaped_tf.inference.file_output import title
    from shaped_tf.inference.streaming import headline_records

    given: dict[str, Any] = {"prefix": prefix, "attention": attention, "batch_size": batch_size}
    decoding = {"verifier": verifier, **DecodeOptions.pick(options)}
    if file:
        return iter(title(headliner, records, file, style, score_targets, **given, **decoding))
    return headline_records(headliner, records, style, score_targets, **given, **decoding)


def check(
    model: "Path | Headliner | None" = None,
    input: Files = "-",
    style: "Style" = None,
    *,
    verifier: str | None = None,
    batch_size: int | None = None,
    skip_bad: bool = False,
    rules: Path | None = None,
    **options: Unpack[keywords.InputKeywords],
) -> Iterator[tuple[Record, "Verdict"]]:
    """Streams each record of `input` with the verdict on its own target. Options: `Fields`."""
    reject_unknown(options, Fields)
    fields, files = Fields(**Fields.pick(options)), expand(input)
    headliner = _under(rules, _load(model, None, for_one_job=True))
    records = _records_for(headliner, files, fields, ("source", "target"), skip_bad)
    from shaped_tf.inference.streaming import check_records

    return check_records(headliner, records, style, verifier=verifier, batch_size=batch_size)


def distill(
    model: "Path | Headliner | None",
    input: Files,
    output_dir: Path,
    *,
    styles: str = "",
    own_style: bool = False,
    batch_size: int | None = None,
    **options: Unpack[keywords.PredictKeywords],
) -> results.DistilledCounts:
    """Writes the model's headlines for `input` as training pairs. Options: those of `predict`."""
    reject_unknown(options, DecodeOptions, Fields)
    DecodeOptions.check(options)
    records = read_records(input, Fields(**Fields.pick(options)))
    teacher = load(model)
    from shaped_tf.adaptation import distillation

    decoding = {"batch_size": batch_size, **DecodeOptions.pick(options)}
    counts = distillation.distill(teacher, records, output_dir, styles, own_style, decoding)
    return cast(results.DistilledCounts, counts)


def evaluate(
    model: "Path | Headliner | None" = None,
    input: Files | None = None,
    *,
    predictions: Files | None = None,
    references: Files | None = None,
    other_references: Files | None = None,
    batch_size: int | None = None,
    verifier: str | None = None,
    plot: Path | None = None,
    precision: str | None = None,
    **options: Unpack[keywords.EvaluateKeywords],
) -> results.Evaluation:
    """Scores `model` on `input`, or `predictions` against `references`.

    Options: `EvaluateOptions`, `DecodeOptions` and `Fields`.
    """
    reject_unknown(options, EvaluateOptions, DecodeOptions, Fields)
    DecodeOptions.check(options)
    settings = EvaluateOptions(**EvaluateOptions.pick(options))
    fields = Fields(**Fields.pick(options))
    if predictions and references and not (model or input):
        if plot:
            raise ShapedError("--plot needs --input.")
        aligned = inputs.read_aligned(predictions, references, fields, other_references)
        from shaped_tf.evaluation.scoring import score_predictions

        return cast(results.Evaluation, score_predictions(*aligned, settings, verifier))
    if not input or predictions or references:
        raise ShapedError("Give --input with any --model, or --predictions and --references.")
    if plot:
        with extras.needed("plots", "--plot"):
            from shaped_tf.evaluation import plot as picture
        picture.check_free(plot)
    headliner = load(model, precision)
    fields, style_column = _left_to(headliner, fields), headliner.model_card.style_column
    records = inputs.read_pairs(input, fields, other_references, style_column)
    from shaped_tf.evaluation.scoring import score_model
    from shaped_tf.inference.streaming import warn_truncated

    decoding = {"batch_size": batch_size, **DecodeOptions.pick(options)}
    report = score_model(headliner, records, settings, decoding, verifier)
    warn_truncated(headliner, report["truncated"])
    if plot:
        picture.write(plot, report["coverage"])
    return cast(results.Evaluation, report)


def experiment(
    output_dir: Path,
    data_dir: Path | None = None,
    test: Files | None = None,
    unseen: Files | None = None,
    *,
    train: Files | None = None,
    valid: Files | None = None,
    vocab_size: int | None = None,
    **options: Unpack[keywords.ExperimentKeywords],
) -> results.ExperimentResults:
    """Runs or resumes the paper's comparison, writes its report, and returns `results.json`.

    Options: `ExperimentOptions` and, for every system, those of `train` and `evaluate`.
    """
    shared = (TrainOptions, ModelConfig, EvaluateOptions, DecodeOptions)
    reject_unknown(options, ExperimentOptions, Fields, *shared)
    if refused := [name for name in SET_BY_EXPERIMENT if name in options]:
        raise ShapedError(f"An experiment sets {refused[0]} itself.")
    if options.get("preset") == ready.PRESET:
        raise ShapedError("An experiment compares new models, so its preset cannot be ready.")
    flags = {name: value for cls in shared for name, value in cls.pick(options).items()}
    for cls in shared:
        cls.check(flags)
    settings, fields = ExperimentOptions(**ExperimentOptions.pick(options)), Fields.pick(options)
    if bool(data_dir) == bool(train) or (data_dir and (valid or vocab_size)):
        raise ShapedError("Give either --data_dir, or --train with any --valid and --vocab_size.")
    test_files = [path for files in (test, unseen) if files for path in expand(files)]
    if train and not test_files:
        raise ShapedError("--train needs --test.")
    runtime.start_tensorflow()
    from shaped_tf.data import prepared
    from shaped_tf.experiments import corpus, runner
    from shaped_tf.experiments.results import summarize

    with extras.needed("plots", "The report"):
        from shaped_tf.experiments import report
    destination.check_shared(output_dir, runner.FOLDER, "output_dir")
    tests = corpus.read_tests(test_files, Fields(**fields)) if test_files else []
    data_dir = os.fspath(data_dir or storage.join(output_dir, "data"))
    if train and not prepared.KIND.is_at(data_dir):
        prepare(train, data_dir, valid, vocab_size=vocab_size, **fields)
    elif train:
        logger.info("Using the data already prepared in %s.", data_dir)
    with prepared.PreparedData.held(data_dir):
        pairs = corpus.Corpus.open(data_dir, tests)
        running = runner.Runner(os.fspath(output_dir), pairs, settings, flags)
        summary = summarize(running.run(), pairs, running.settings["steps"], flags)
    report.write(output_dir, summary)
    return cast(results.ExperimentResults, summary)


def export(
    model_dir: Path | None,
    export_dir: Path,
    *,
    rules: Path | None = None,
    **options: Unpack[keywords.ExportKeywords],
) -> str:
    """Writes `export_dir/VERSION` and returns it. Options: `ExportOptions` and `DecodeOptions`."""
    reject_unknown(options, ExportOptions, DecodeOptions)
    DecodeOptions.check(options)
    settings = ExportOptions(**ExportOptions.pick(options))
    house = house_rules.read(rules, _styles(model_dir)) if rules else None
    runtime.start_tensorflow()
    from shaped_tf.serving import exporting

    return exporting.export(
        _or_ready(model_dir), export_dir, settings, DecodeOptions.pick(options), house
    )


def serve(model_base_path: Path | None = None, **options: Unpack[keywords.ServeKeywords]) -> None:
    """Serves the newest export under a base path until interrupted. Options: `ServeOptions`.

    With `model_config_file`, it serves the models that are listed there instead. With neither, it
    serves the ready model.
    """
    reject_unknown(options, ServeOptions)
    settings = ServeOptions().replace(**_given(options))
    if model_base_path and settings.model_config_file:
        raise ShapedError("Give --model_base_path or --model_config_file, not both.")
    # oneDNN keeps a kernel for each shape that it meets, and a server's small batches all differ.
    # That is worth the memory only where an export may multiply in bfloat16.
    runtime.configure(one_dnn=devices.favours_bfloat16())
    runtime.start_tensorflow()
    with extras.needed("serve", "Serving"):
        from shaped_tf.serving import ready_export, server
    if model_base_path is None and not settings.model_config_file:
        model_base_path = ready_export.base_path()
    server.run(os.fspath(model_base_path or ""), settings)


@overload
def segment(
    input: Files, compare_dir: None = None, **options: Unpack[keywords.SegmentKeywords]
) -> results.Segmentation: ...


@overload
def segment(
    input: Files, compare_dir: Path, **options: Unpack[keywords.SegmentKeywords]
) -> results.DiscountComparison: ...


def segment(
    input: Files, compare_dir: Path | None = None, **options: Unpack[keywords.SegmentKeywords]
) -> results.Segmentation | results.DiscountComparison:
    """Splits a list's words into stems and suffixes. Options: `SegmentOptions`.

    With `compare_dir`, it compares discounts and baselines instead. Options: `CompareOptions` too.
    """
    reject_unknown(options, SegmentOptions, CompareOptions)
    settings = SegmentOptions(**SegmentOptions.pick(options))
    runs = CompareOptions(**CompareOptions.pick(options))
    if compare_dir and options.get("discount") is not None:
        raise ShapedError("With --compare_dir, give --discounts in place of --discount.")
    if not compare_dir and CompareOptions.pick(options):
        raise ShapedError("--discounts and --seeds need --compare_dir.")
    corpus = Corpus.read(input, settings)
    if compare_dir:
        from shaped_tf.morphology import comparison

        report = comparison.compare(corpus, os.fspath(compare_dir), settings, runs)
        return cast(results.DiscountComparison, report)
    from shaped_tf.morphology import segmenting

    return cast(results.Segmentation, segmenting.segment(corpus, settings))


def _load(
    model: "Path | Headliner | None", precision: str | None, for_one_job: bool
) -> "Headliner":
    if model is None:
        model = ready.DIRECTORY
    if not isinstance(model, str | os.PathLike):
        if precision:
            raise ShapedError("This model is loaded already, so its precision cannot change.")
        return model
    runtime.start_tensorflow()
    from shaped_tf.inference import loading

    if precision:
        return loading.load_directory(model, precision, for_one_job)
    return loading.load(model, for_one_job)


def _records_for(
    model: "Headliner",
    files: Files,
    fields: Fields,
    required: tuple[str, ...],
    skip_bad: bool,
    originals: list[bytes] | None = None,
) -> Iterator[Record]:
    fields, column = _left_to(model, fields), model.model_card.style_column
    return read_records(
        files, fields, required, skip_bad=skip_bad, originals=originals, style_column=column
    )


def _left_to(model: "Headliner", fields: Fields) -> Fields:
    """Leaves to a model the cleaning that it does itself, so that none is done twice."""
    own = model.model_card.reading or {}
    if fields.lead_sentences not in (0, own.get("lead_sentences")):
        return fields.replace(strip_html=fields.strip_html or bool(own.get("strip_html")))
    return fields.replace(
        strip_html=fields.strip_html and not own.get("strip_html"), lead_sentences=0
    )


def _or_ready(model_dir: Path | None) -> str:
    return ready.DIRECTORY if model_dir is None else os.fspath(model_dir)


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in options.items()
        if value is not None
    }


def _styles(model_dir: Path | None) -> tuple[str, ...]:
    return ModelCard.read(_or_ready(model_dir)).config.styles


def _under(rules: Path | None, model: "Headliner") -> "Headliner":
    return model.with_rules(rules) if rules else model


def _store_rules(model_dir: Path, rules: house_rules.HouseRules | None) -> None:
    if rules is not None:
        dataclasses.replace(ModelCard.read(model_dir), rules=rules or None).write(model_dir)
