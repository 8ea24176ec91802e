"""This machine's processors: finding them without TensorFlow, sharing them out, and reporting."""

import glob
import logging
import os
import pathlib

from shaped_tf.common import runtime

VISIBLE = "CUDA_VISIBLE_DEVICES"
_DEVICE_FILES = "/dev/nvidia[0-9]*"
_CPU_INFO = pathlib.Path("/proc/cpuinfo")
logger = logging.getLogger(__name__)


def allowed_gpus() -> list[str]:
    """Names the NVIDIA GPUs that this process may use, as CUDA_VISIBLE_DEVICES does."""
    present = [str(index) for index in range(len(glob.glob(_DEVICE_FILES)))]
    if VISIBLE not in os.environ or not present:
        return present
    return [name for name in os.environ[VISIBLE].split(",") if name and not name.startswith("-")]


def cpu_info() -> str:
    """Gives Linux's description of the CPU, or nothing elsewhere."""
    return _CPU_INFO.read_text() if _CPU_INFO.exists() else ""


def favours_bfloat16() -> bool:
    """Tells whether work will run on a CPU with bfloat16 instructions. On others it is slower."""
    return "avx512_bf16" in cpu_info().split() and not allowed_gpus()


def share_of_gpus(worker: int, workers: int) -> list[str]:
    """Gives each worker as many GPUs as the next. With too few, workers take turns to share one."""
    gpus = allowed_gpus()
    each = max(len(gpus) // workers, 1)
    first = worker * each % max(len(gpus), 1)
    return gpus[first : first + each]


def report() -> None:
    """Logs what TensorFlow will run on, and warns if it cannot use a GPU that is there."""
    import tensorflow as tf

    if gpus := tf.config.get_visible_devices("GPU"):
        details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus]
        logger.info("Devices: %s.", ", ".join(gpu.get("device_name", "a GPU") for gpu in details))
        return
    logger.info("Devices: the CPU (cores: %d).", runtime.cores())
    if allowed_gpus():
        logger.warning(
            "This machine has an NVIDIA GPU that TensorFlow cannot use. In shaped_tf's folder, "
            "run: pip install '.[gpu]'. TF_CPP_MIN_LOG_LEVEL=0 shows TensorFlow's reason."
        )
