"""SHAPED: headlines, or any short rewrite of a text, in several house styles at once.

`shaped_tf.load` opens a model; `shaped_tf.api` has one call for each command.
"""

import os
from typing import TYPE_CHECKING

from shaped_tf.common.errors import ShapedError

if TYPE_CHECKING:
    from shaped_tf.inference.headliner import Headliner

__version__ = "0.1.0"
__all__ = ["ShapedError", "load"]


def load(path: "str | os.PathLike[str] | None" = None) -> "Headliner":
    """Opens a model directory, an export, a folder of exports (the newest), or the ready model."""
    from shaped_tf import api

    return api.load(path)
