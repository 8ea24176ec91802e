"""Process-wide TensorFlow settings, which must be made before it first runs."""

import os
import platform


def cores() -> int:
    """Counts the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def concurrent_batches() -> int:
    """Says how many batches, or slices of one, to run at once on the CPU."""
    return min(cores(), 4)


def configure() -> None:
    """Shares the cores out among concurrent batches, turns oneDNN on, and quiets TensorFlow's log.

    A GRU's operations are too small to split well, so two cores do more with a batch each than
    with half of every operation. Variables that the user has set are left alone.
    """
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(cores() // concurrent_batches()))
    if platform.machine() == "x86_64":
        # TensorFlow turns oneDNN on only for CPUs with AVX-512 VNNI or later, but older ones gain.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
