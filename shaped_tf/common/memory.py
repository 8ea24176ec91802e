"""Giving the system back the memory that has been freed."""

import contextlib
import ctypes


def release() -> None:
    """Without this, a process stays as large as its largest batch or its last two models."""
    with contextlib.suppress(AttributeError):  # Only glibc has it, and only glibc needs it.
        ctypes.CDLL(None).malloc_trim(0)
