"""Runs `train` as a task whose parameter-server workers each have two devices, as with two GPUs.

TensorFlow makes replicas only of GPUs, so its count and its list of them are replaced.
"""

import functools
import sys

from shaped_tf import train
from shaped_tf.common import runtime

if __name__ == "__main__":
    runtime.start_tensorflow()
    import tensorflow as tf
    from tensorflow.python.distribute.parameter_server_strategy_v2 import (
        ParameterServerStrategyV2Extended as Extended,
    )

    Extended._set_num_gpus = lambda self: setattr(self, "_num_gpus_per_worker", 2)
    Extended.worker_devices = ("/device:CPU:0", "/device:CPU:1")
    config = tf.compat.v1.ConfigProto(device_count={"CPU": 2})
    tf.distribute.Server = functools.partial(tf.distribute.Server, config=config)
    halves = [tf.config.LogicalDeviceConfiguration()] * 2
    tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)
    sys.exit(train.main())
