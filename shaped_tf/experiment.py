"""Trains and compares the paper's systems at equal steps, and writes a report.

Run it again to resume. The test pairs of styles that were not trained on make the unseen test.
"""

import sys
from collections.abc import Sequence

from shaped_tf import api
from shaped_tf.common import cli
from shaped_tf.data.config import PrepareOptions
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.evaluation.config import EvaluateOptions
from shaped_tf.experiments.config import SET_BY_EXPERIMENT, ExperimentOptions
from shaped_tf.models.config import ModelConfig
from shaped_tf.records.record import Fields
from shaped_tf.training.config import TrainOptions


def _experiment(values: cli.Values) -> None:
    results = api.experiment(**values)
    from shaped_tf.experiments import tables  # Slow to import, so not for --help.

    cli.print_text("\n\n".join(table.as_text() for table in tables.make(results)))
    cli.print_text(f"\nThe report is {values['output_dir'].rstrip('/')}/report.html")


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("experiment", __doc__)
    command.flag("output_dir", "Where models, results.json and report.html go.", required=True)
    command.flag("data_dir", "What `prepare` wrote. Or give --train.")
    command.flag("train", "Training files, to prepare with the default options.")
    command.flag("valid", "Validation files, with --train.")
    command.flag("vocab_size", "Subwords, with --train.", int, default=PrepareOptions.vocab_size)
    command.flag("test", "Test files. By default, the test samples in --data_dir.")
    command.flag("unseen", "More test files, such as those of styles that are not trained on.")
    command.options("Systems:", ExperimentOptions)
    for title, options in (
        ("Training. --max_minutes gives every system the steps that SP takes:", TrainOptions),
        ("Model:", ModelConfig),
        ("Measures:", EvaluateOptions),
        ("Decoding:", DecodeOptions),
        ("Input:", Fields),
    ):
        shadowed = ["seed"] if options is DecodeOptions else []
        command.options(title, options, without=[*SET_BY_EXPERIMENT, *shadowed])
    command.short_help(
        example="--train=train.csv --test=test.csv --output_dir=runs/experiment --max_minutes=5",
        common="output_dir data_dir train valid test unseen systems seeds preset "
        "max_minutes max_steps",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_experiment, argv)


if __name__ == "__main__":
    sys.exit(main())
