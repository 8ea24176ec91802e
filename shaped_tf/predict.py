"""Writes a headline for each record or line of the input, in order."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from shaped_tf import api
from shaped_tf.common import cli, runtime
from shaped_tf.common.errors import ShapedError
from shaped_tf.decoding import house_rules
from shaped_tf.decoding.config import PRECISION_HELP, PRECISIONS, DecodeOptions
from shaped_tf.records.record import BadRecord, Fields, Record

if TYPE_CHECKING:
    from shaped_tf.inference.headliner import Result


def _weights(text: str) -> dict[str, float]:
    pairs = [part.rpartition("=") for part in text.split(",")]
    try:
        return {name: float(weight) for name, _, weight in pairs}
    except ValueError:
        raise ShapedError(
            f"--style_weights looks like wire=0.7,tabloid=0.3, not {text!r}."
        ) from None


def _results(values: cli.Values) -> Iterator[tuple[Record, "Result"]]:
    try:
        yield from api.predict(**values)
    except BadRecord as bad:
        raise ShapedError(f"{bad} --skip_bad passes over such records.") from bad


@runtime.without_graph_optimizer()
def _predict(values: cli.Values) -> None:
    to_file = bool(values.get("output"))
    jsonl = values.pop("output_format", "text") == "jsonl"
    several = max(values.get("n_best", 1), values.get("suggestions", 1)) > 1
    if not (jsonl or to_file) and (several or values.get("attention")):
        raise ShapedError(
            "--suggestions, --n_best and --attention need --output_format=jsonl or --output."
        )
    if "style_weights" in values:
        if "style" in values:
            raise ShapedError("Give --style or --style_weights, not both.")
        values["style"] = _weights(values.pop("style_weights"))
    for record, result in _results(values):
        if to_file:
            continue
        if jsonl:
            listed = several or len(result.alternatives) > 1
            cli.print_json(record.with_results(result.to_dict(listed)))
        elif result.target_log_prob is not None:
            cli.print_text(f"{result.target_log_prob:.4f}" if record.source else "")
        else:
            cli.print_text(result.headline)


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("predict", __doc__)
    command.flag("model", "A model directory or an export.", default="the ready model")
    command.flag("input", "Records, or plain text with one lead a line.", default="-")
    command.flag(
        "output",
        "An .xlsx, .xlsm, .csv, .tsv, .parquet or .jsonl file for the input's rows with their "
        "headlines. A run that is cut short resumes.",
    )
    command.flag("style", "Overrides the records' styles. Empty means the mixture.")
    command.flag("style_weights", "Blends styles instead, as in wire=0.7,tabloid=0.3.")
    command.flag("prefix", "Words that every headline starts with.")
    command.flag("attention", "Add attention weights to jsonl output.", bool)
    command.flag("score_targets", "Give the log-probability of each record's own target.", bool)
    command.flag("verifier", "An entailment model that reranks headlines and revises confidence.")
    command.flag("skip_bad", "Give a record that cannot be read an empty result, and go on.", bool)
    command.flag("batch_size", "Leads decoded together.", int, default="by the model")
    command.flag("precision", PRECISION_HELP, choices=PRECISIONS)
    command.flag("output_format", "What a line holds.", default="text", choices=("text", "jsonl"))
    command.flag("rules", house_rules.HELP)
    command.options("Decoding. A model may store other defaults:", DecodeOptions)
    command.options("Input:", Fields)
    command.short_help(
        example="--input=leads.txt",
        common="input output model style max_chars suggestions include exclude min_confidence "
        "source_field output_format",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_predict, argv)


if __name__ == "__main__":
    sys.exit(main())
