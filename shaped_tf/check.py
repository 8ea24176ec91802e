"""Judges each record's own headline against its text, and writes JSON Lines."""

import dataclasses
import sys
from collections.abc import Sequence

from shaped_tf import api
from shaped_tf.common import cli, runtime
from shaped_tf.decoding import house_rules
from shaped_tf.records.record import Fields


@runtime.without_graph_optimizer()
def _check(values: cli.Values) -> None:
    for record, verdict in api.check(**values):
        cli.print_json(record.with_results(dataclasses.asdict(verdict)))


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("check", __doc__)
    command.flag("model", "A model directory or an export.", default="the ready model")
    command.flag("input", "Records with a source and a target.", default="-")
    command.flag("style", "Overrides the records' styles. Empty means the mixture.")
    command.flag("verifier", "An entailment model, such as cross-encoder/nli-deberta-v3-xsmall.")
    command.flag("skip_bad", "Give a record that cannot be read an empty result, and go on.", bool)
    command.flag("batch_size", "Records judged together.", int, default=32)
    command.flag("rules", house_rules.HELP)
    command.options("Input:", Fields)
    command.short_help(
        example="--input=titled.csv",
        common="input model style source_field target_field verifier skip_bad",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_check, argv)


if __name__ == "__main__":
    sys.exit(main())
