"""Has a model headline your leads in each of its styles, as training data for a faster model."""

import sys
from collections.abc import Sequence

from shaped_tf import api
from shaped_tf.common import cli, runtime
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.records.record import Fields


@runtime.without_graph_optimizer()
def _distill(values: cli.Values) -> None:
    cli.print_json(api.distill(values.pop("model", None), **values))


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("distill", __doc__)
    command.flag("model", "The teacher: a model directory or an export.", default="the ready model")
    command.flag("input", "Leads, as records or one a line.", required=True)
    command.flag("output_dir", "Where the pairs go. Run again to resume.", required=True)
    command.flag("styles", "The styles to write, with commas.", default="all")
    command.flag("own_style", "Write a lead that has a style in that one alone.", bool)
    command.flag("batch_size", "Leads decoded together.", int, default=32)
    command.options("Decoding:", DecodeOptions, without=["n_best"])
    command.options("Input:", Fields)
    command.short_help(
        example="--model=runs/model --input=leads.txt --output_dir=runs/pairs",
        common="model input output_dir styles own_style min_confidence source_field",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_distill, argv)


if __name__ == "__main__":
    sys.exit(main())
