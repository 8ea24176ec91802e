"""Runs `train` as a chief that fetches a weight only once its parameter server has gone."""

import sys
import time
from unittest import mock

from shaped_tf import train
from shaped_tf.common import runtime
from shaped_tf.training.cluster import watchdog
from shaped_tf.training.cluster.tf_config import Cluster

if __name__ == "__main__":
    runtime.start_tensorflow()
    import tensorflow as tf

    from shaped_tf.training.learner import Learner

    snapshot, convert = Learner.snapshot, tf.convert_to_tensor
    (server,) = Cluster.from_environment().addresses("ps").values()

    def convert_and_wait(value):
        tensor = convert(value)  # Its values are still on the server.
        print("Saving.", file=sys.stderr, flush=True)
        while watchdog.answers(server):
            time.sleep(0.1)
        return tensor

    def slow_snapshot(learner):
        with mock.patch.object(tf, "convert_to_tensor", convert_and_wait):
            return snapshot(learner)

    Learner.snapshot = slow_snapshot
    sys.exit(train.main())
