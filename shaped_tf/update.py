"""Learns from new pairs and editors' corrections, into a new model directory."""

import sys
from collections.abc import Sequence

from shaped_tf import api
from shaped_tf.adaptation.config import UpdateOptions
from shaped_tf.common import cli
from shaped_tf.decoding import house_rules
from shaped_tf.records.record import Fields


def _update(values: cli.Values) -> None:
    folders = values.pop("model_dir", None), values.pop("data_dir", None)
    cli.print_json(api.update(*folders, **values))


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("update", __doc__)
    command.flag(
        "model_dir", "The trained model, which is left as it is.", default="the ready model"
    )
    command.flag(
        "data_dir", "Its prepared data, to replay and to compare on.", default="the ready model's"
    )
    command.flag("output_dir", "The model directory to write.", required=True)
    command.flag("input", "New records with a source, a target and one of the model's styles.")
    command.flag("corrections", "Records that editors corrected, such as the page's download.")
    command.flag("rules", house_rules.HELP)
    command.options("Options:", UpdateOptions)
    command.options("For --input:", Fields)
    command.short_help(
        example="--model_dir=runs/model --data_dir=runs/data --input=new.csv --output_dir=runs/new",
        common="model_dir data_dir output_dir input corrections max_minutes "
        "source_field target_field",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_update, argv)


if __name__ == "__main__":
    sys.exit(main())
