"""A `Wording` as a JSON file, which users may edit."""

import dataclasses

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.text import abbreviations
from shaped_tf.text.wording import Wording

_VERSION = 1


def read(path: storage.PathLike) -> Wording:
    """Reads a file, and names what is wrong with its layout."""
    stored = storage.read_json(path)
    storage.check_version(stored, _VERSION, path)
    ordinary, fixed = stored.get("ordinary", ""), stored.get("fixed", "")
    swaps = stored.get("swaps", [])
    is_laid_out = isinstance(fixed, dict) and isinstance(swaps, list)
    lists = [ordinary, *fixed.values(), *swaps] if is_laid_out else [None]
    if not all(isinstance(words, list) and {*map(type, words)} <= {str} for words in lists):
        raise ShapedError(f"{path} is damaged: ordinary, and each style of fixed, lists words.")
    if any(len(swap) != 2 for swap in swaps):
        raise ShapedError(f"{path} is damaged: each of swaps is two endings.")
    initials = stored.get("initials", {})
    if not (isinstance(initials, dict) and all(map(abbreviations.is_table, initials.values()))):
        raise ShapedError(
            f"{path} is damaged: each style of initials maps phrases in the letters a to z to "
            'abbreviations, as in {"prime minister": "pm"}.'
        )
    tells_names = bool(stored.get("tells_names", True))
    return Wording(ordinary, fixed, tells_names, list(map(tuple, swaps)), initials)


def write(path: storage.PathLike, wording: Wording) -> None:
    """Writes a file."""
    storage.write_json(path, {"format_version": _VERSION, **dataclasses.asdict(wording)})
