"""Scores a model on records (--input), or headlines (--predictions --references)."""

import json
import sys
from collections.abc import Sequence

from shaped_tf import api
from shaped_tf.common import cli, runtime
from shaped_tf.decoding.config import PRECISION_HELP, PRECISIONS, DecodeOptions
from shaped_tf.evaluation.config import EvaluateOptions
from shaped_tf.records.record import Fields


@runtime.without_graph_optimizer()
def _evaluate(values: cli.Values) -> None:
    as_json = values.pop("output_format", "table") == "json"
    report = api.evaluate(**values)
    from shaped_tf.evaluation.summary import format_report  # Slow to import, so not for --help.

    cli.print_text(
        json.dumps(report, indent=2, ensure_ascii=False) if as_json else format_report(report)
    )


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("evaluate", __doc__)
    command.flag("model", "A model directory or an export.", default="the ready model")
    command.flag("input", "Records with a source and a target.")
    command.flag("predictions", "Headlines, as `predict` writes them.")
    command.flag("references", "Records or plain text, line for line with the predictions.")
    command.flag("other_references", "Files that each hold one more reference, line for line.")
    command.flag("verifier", "An entailment model that says which headlines are supported.")
    command.flag("plot", "An SVG file to write, of precision against coverage.")
    command.flag("batch_size", "Leads decoded together.", int, default=32)
    command.flag("precision", PRECISION_HELP, choices=PRECISIONS)
    command.flag("output_format", "How to print.", default="table", choices=("table", "json"))
    command.options("Measures:", EvaluateOptions)
    command.options(
        "Decoding. A model may store other defaults:", DecodeOptions, without=["n_best"]
    )
    command.options("Input:", Fields)
    command.short_help(
        example="--model=runs/model --input=test.csv",
        common="model input predictions references source_field target_field style_field "
        "ignore_style output_format plot",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_evaluate, argv)


if __name__ == "__main__":
    sys.exit(main())
