"""Runs `train` as a chief whose third step fails `FAILURES` times, as a coordinator sees it."""

import itertools
import os
import sys

from shaped_tf import train
from shaped_tf.common import runtime

MESSAGE = "2 root error(s) found.\n  (0) ABORTED: Step 7 was aborted.\n  (1) ABORTED: Derived.\n"

if __name__ == "__main__":
    runtime.start_tensorflow()
    import tensorflow as tf
    from tensorflow.python.distribute.coordinator.cluster_coordinator import Closure

    execute_on, calls = Closure.execute_on, itertools.count(-2)

    def fail_or_execute_on(closure, worker):
        if 0 <= next(calls) < int(os.environ["FAILURES"]):
            raise tf.errors.AbortedError(None, None, MESSAGE)
        execute_on(closure, worker)

    Closure.execute_on = fail_or_execute_on
    sys.exit(train.main())
