"""Process-wide TensorFlow settings, which must be made before it first runs."""

import contextlib
import importlib
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator

from shaped_tf.common.errors import ShapedError

_START_UP_NOTE = re.compile(rb"before absl::InitializeLog|oneDNN custom operations are on")
_owner: int | None = None
"""The id of the process that started TensorFlow."""
_skips_graph_optimizer = False


def cores() -> int:
    """Counts the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def concurrent_batches() -> int:
    """Says how many batches, or slices of one, to run at once on the CPU."""
    return min(cores(), 4)


def configure(one_dnn: bool = True) -> None:
    """Shares the cores out among concurrent batches, sets oneDNN, and quiets TensorFlow's log.

    A GRU's operations are too small to split well, so two cores do more with a batch each than
    with half of every operation. Variables that the user has set are left alone.
    """
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(cores() // concurrent_batches()))
    if platform.machine() == "x86_64":
        # TensorFlow turns oneDNN on only for CPUs with AVX-512 VNNI or later, but older ones gain.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(one_dnn)))
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # Or it takes all the memory.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"


def refuse_if_forked() -> None:
    """Raises in a forked child, which would wait for ever on threads that only its parent has."""
    if _owner not in (None, os.getpid()):
        raise ShapedError(
            "This process was forked after shaped_tf had started TensorFlow, which does not "
            "survive a fork. Load the model only after the fork (in gunicorn, leave out "
            "--preload), or start processes with multiprocessing's 'spawn'."
        )


@contextlib.contextmanager
def without_graph_optimizer() -> Iterator[None]:
    """Has `start_tensorflow` turn Grappler off, for a command that only runs a trained model.

    It takes twice as long as the rest of a first call, and gains little after that. The setting is
    the whole process's, so a Python program's own is left alone.
    """
    global _skips_graph_optimizer
    _skips_graph_optimizer = True
    try:
        yield
    finally:
        _skips_graph_optimizer = False
        if "tensorflow" in sys.modules:
            _set_graph_optimizer(True)


def start_tensorflow() -> None:
    """Configures and imports TensorFlow."""
    global _owner
    refuse_if_forked()
    _owner = os.getpid()
    configure()
    _import_quietly()
    if _skips_graph_optimizer:
        _set_graph_optimizer(False)


def _set_graph_optimizer(is_on: bool) -> None:
    import tensorflow as tf

    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": not is_on})


def _import_quietly() -> None:
    """Imports TensorFlow without the notes that no log level turns off."""
    if "tensorflow" in sys.modules or os.environ["TF_CPP_MIN_LOG_LEVEL"] == "0" or not sys.stderr:
        return
    # Its libraries write them straight to the descriptor, as they load.
    with tempfile.TemporaryFile() as captured, open(os.dup(2), "wb") as stderr:
        os.dup2(captured.fileno(), 2)
        try:
            importlib.import_module("tensorflow")
        finally:
            os.dup2(stderr.fileno(), 2)
            captured.seek(0)
            stderr.writelines(line for line in captured if not _START_UP_NOTE.search(line))
