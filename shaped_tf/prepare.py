"""Learns a vocabulary from (source, target, style) records, and writes them as TFRecords."""

import sys
from collections.abc import Sequence

from shaped_tf import api
from shaped_tf.common import cli
from shaped_tf.data.config import PrepareOptions
from shaped_tf.data.summary import format_summary
from shaped_tf.pretrained import ready
from shaped_tf.records.record import Fields
from shaped_tf.training.config import PRESETS

_GRU_PRESETS = [name for name in PRESETS if name != ready.PRESET]


def _prepare(values: cli.Values) -> None:
    cli.print_text(format_summary(api.prepare(**values), values["data_dir"]))


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("prepare", __doc__)
    command.flag(
        "train",
        "Files, folders or globs, with commas, or - for standard input: JSON, CSV, TSV, xlsx, "
        "Parquet, Gigaword, or NAME.source beside NAME.target. They may be gzipped.",
        required=True,
    )
    command.flag("valid", "Validation files. Without them, some training pairs are split off.")
    command.flag("data_dir", "The directory to write.", required=True)
    command.flag("preset", "A GRU preset: whose truncation to report.", choices=_GRU_PRESETS)
    stored = ("strip_html", "lead_sentences")
    of_input = [name for name in Fields.names() if name not in stored]
    command.options("Options:", PrepareOptions, without=of_input)
    command.options("Input:", Fields, without=stored)
    command.short_help(
        example="--train=articles.csv --data_dir=runs/data",
        common="train data_dir valid source_field target_field style_field default_style styles "
        "pretrained overwrite",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_prepare, argv)


if __name__ == "__main__":
    sys.exit(main())
