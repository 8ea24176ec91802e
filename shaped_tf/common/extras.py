"""Packages that only some features need."""

import contextlib
from collections.abc import Iterator

from shaped_tf.common.errors import ShapedError


@contextlib.contextmanager
def needed(extra: str, action: str) -> Iterator[None]:
    """Turns a failed import into a message with the command that installs `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ShapedError(
            f"{action} needs {(error.name or extra).partition('.')[0]}. "
            f"In shaped_tf's folder, run: pip install '.[{extra}]'"
        ) from error
