"""Learns stems and suffixes from a word list, with the Pitman-Yor adaptor."""

import sys
from collections.abc import Sequence

from shaped_tf import api
from shaped_tf.common import cli
from shaped_tf.morphology.config import CompareOptions, SegmentOptions
from shaped_tf.morphology.summary import format_comparison, format_splits


def _segment(values: cli.Values) -> None:
    as_json = values.pop("output_format", "table") == "json"
    report = api.segment(**values)
    if as_json:
        cli.print_json(report)
    else:
        cli.print_text(
            format_comparison(report) if values.get("compare_dir") else format_splits(report)
        )


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("segment", __doc__)
    command.flag(
        "input",
        "Words, one on a line, or a table with the columns word and count. With the columns "
        "lemma and tag too, English verbs are scored.",
        required=True,
    )
    command.flag("output_format", "How to print.", default="table", choices=("table", "json"))
    command.flag(
        "compare_dir",
        "Compare many discounts, Morfessor and never splitting, and write the results and their "
        "plot here.",
    )
    command.options("Options:", SegmentOptions)
    command.options("With --compare_dir:", CompareOptions)
    command.short_help(
        example="--input=words.txt",
        common="input discount classes sweeps compare_dir word_field output_format",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_segment, argv)


if __name__ == "__main__":
    sys.exit(main())
