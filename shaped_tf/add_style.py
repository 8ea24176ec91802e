"""Teaches a trained model a new style from its pairs or its titles, in a new model directory."""

import sys
from collections.abc import Sequence

from shaped_tf import api
from shaped_tf.adaptation.config import AddStyleOptions
from shaped_tf.common import cli
from shaped_tf.decoding import house_rules
from shaped_tf.records.record import Fields


def _add_style(values: cli.Values) -> None:
    cli.print_json(api.add_style(values.pop("model_dir", None), **values))


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("add_style", __doc__)
    command.flag(
        "model_dir", "The trained model, which is left as it is.", default="the ready model"
    )
    command.flag(
        "input",
        "Pairs, or titles alone, one a line. If records have several styles, those of --style.",
        required=True,
    )
    command.flag("style", "The new style's name.", required=True)
    command.flag("output_dir", "The model directory to write.", required=True)
    command.flag("rules", house_rules.HELP)
    command.options("Options:", AddStyleOptions)
    command.options("Input:", Fields)
    command.short_help(
        example="--model_dir=runs/model --input=radio.csv --style=radio --output_dir=runs/new",
        common="model_dir input style output_dir start_from max_minutes source_field target_field",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_add_style, argv)


if __name__ == "__main__":
    sys.exit(main())
