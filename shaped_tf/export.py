"""Writes a model as a SavedModel, in the next version folder of --export_dir."""

import sys
from collections.abc import Sequence

from shaped_tf import api
from shaped_tf.common import cli
from shaped_tf.decoding import house_rules
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.serving.config import ExportOptions


def _export(values: cli.Values) -> None:
    cli.print_text(api.export(values.pop("model_dir", None), **values))


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("export", __doc__)
    command.flag("model_dir", "What `train` wrote.", default="the ready model")
    command.flag("export_dir", "TF Serving's base path, such as saved_models/NAME.", required=True)
    command.flag("rules", house_rules.HELP)
    command.options("Export:", ExportOptions)
    command.options(
        "Decoding, fixed in the signatures. The model's own defaults apply:", DecodeOptions
    )
    command.short_help(
        example="--model_dir=runs/model --export_dir=saved_models/mine",
        common="model_dir export_dir weights max_chars exclude min_confidence n_best",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_export, argv)


if __name__ == "__main__":
    sys.exit(main())
