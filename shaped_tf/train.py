"""Trains a model on prepared data, or resumes the run in --model_dir."""

import signal
import sys
from collections.abc import Sequence

from shaped_tf import api
from shaped_tf.common import cli
from shaped_tf.decoding import house_rules
from shaped_tf.models.config import ModelConfig
from shaped_tf.training.config import TrainOptions


def _train(values: cli.Values) -> int:
    summary = api.train(**values)
    cli.print_json(summary)
    # A scheduler must not take an interrupted run for a finished one.
    reason = summary["stopped_by"]
    return 128 + signal.Signals[reason] if reason.startswith("SIG") else 0


def make_command() -> cli.Command:
    """Declares the flags."""
    command = cli.Command("train", __doc__)
    command.flag("data_dir", "What `prepare` wrote.", required=True)
    command.flag("model_dir", "Where the model, checkpoints and logs go.", required=True)
    command.flag("rules", house_rules.HELP)
    command.options(
        "Training. The defaults are preset small's, or those of the run that is resumed:",
        TrainOptions,
    )
    command.options(
        "Model. The defaults are preset small's, or those of the model that it goes on from:",
        ModelConfig,
    )
    command.short_help(
        example="--data_dir=runs/data --model_dir=runs/model",
        common="data_dir model_dir max_minutes epochs max_steps preset pretrained warm_start "
        "batch_size seed",
    )
    return command


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command."""
    return make_command().run(_train, argv)


if __name__ == "__main__":
    sys.exit(main())
