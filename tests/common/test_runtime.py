"""Process-wide TensorFlow settings."""

import pytest
import tensorflow as tf

from shaped_tf import ShapedError, api
from shaped_tf.common import runtime


def optimizes():
    return not tf.config.optimizer.get_experimental_options()["disable_meta_optimizer"]


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("predict", {}),
        ("check", {}),
        ("serve", {}),
        ("evaluate", {"input": "a"}),
        ("distill", {"input": "a", "output_dir": "b"}),
    ],
)
def test_a_command_that_runs_a_model_skips_grappler_until_it_ends(run, monkeypatch, command, flags):
    def report(*_, **__):
        runtime.start_tensorflow()
        raise ShapedError(f"Optimizes: {optimizes()}.")

    monkeypatch.setattr(api, command, report)
    assert "Optimizes: False." in run(command, **flags)[2]
    runtime.start_tensorflow()
    assert optimizes()
