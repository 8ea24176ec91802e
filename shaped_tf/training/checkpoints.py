"""Checkpoints: one file each, of plain named arrays, so that any strategy can resume from any."""

import dataclasses
import json
import logging
import re
from typing import NamedTuple

import numpy as np

from shaped_tf.common import scratch, storage
from shaped_tf.common.errors import ShapedError

FORMAT_VERSION = 1
DIRECTORY = "checkpoints"
_NAME = re.compile(r"step-(\d+)\.npz")
logger = logging.getLogger(__name__)


@dataclasses.dataclass
class RunState:
    """Where a run stands. With the seed, the step also fixes all of its randomness.

    Attributes:
        pairs_in_epoch: How many pairs of the epoch have been read.
        time_spent: The share of `max_minutes` used, if the run did not reach its end.
        best: The best validation's figures.
        stale_validations: Validations since the best.
    """

    step: int = 0
    epoch: int = 0
    pairs_in_epoch: int = 0
    time_spent: float = 0.0
    best: dict[str, float] = dataclasses.field(default_factory=dict)
    best_step: int = 0
    validated_step: int = 0
    stale_validations: int = 0


class Checkpoint(NamedTuple):
    """A checkpoint as it was read."""

    path: str
    state: RunState
    arrays: storage.Arrays


def _steps(directory: str) -> list[tuple[int, str]]:
    """Lists the checkpoints' steps and paths, newest first."""
    matches = filter(None, map(_NAME.fullmatch, storage.listdir(directory)))
    return sorted(((int(m[1]), storage.join(directory, m[0])) for m in matches), reverse=True)


def exist(model_dir: str) -> bool:
    """Tells whether a model directory has any, without reading them."""
    return bool(_steps(storage.join(model_dir, DIRECTORY)))


def save(model_dir: str, state: RunState, arrays: storage.Arrays, keep: int) -> None:
    """Writes a checkpoint, and only then removes those beyond the newest `keep`."""
    directory = storage.join(model_dir, DIRECTORY)
    header = json.dumps({"format_version": FORMAT_VERSION, "state": dataclasses.asdict(state)})
    storage.write_arrays(
        storage.join(directory, f"step-{state.step:09d}.npz"),
        {"header": np.frombuffer(header.encode(), np.uint8), **arrays},
    )
    # Any that are newer than this one were found to be damaged, and do not count as kept.
    earlier = [path for step, path in _steps(directory) if step <= state.step]
    for path in earlier[keep:]:
        storage.remove(path)


def keep_only_newest(model_dir: str) -> None:
    """Removes the others, which are there in case it is damaged."""
    for _, path in _steps(storage.join(model_dir, DIRECTORY))[1:]:
        storage.remove(path)


def latest(model_dir: str) -> Checkpoint | None:
    """Reads the newest checkpoint that is whole, warning of any newer that are not."""
    directory = storage.join(model_dir, DIRECTORY)
    found = _steps(directory)
    for _, path in found:
        try:
            arrays = storage.read_arrays(path)
            if "header" not in arrays:
                raise ShapedError(f"{path} is damaged: it has no header")
        except ShapedError as error:
            logger.warning("%s. Falling back to the checkpoint before it.", error)
            continue
        header = json.loads(arrays.pop("header").tobytes())
        storage.check_version(header, FORMAT_VERSION, path)
        return Checkpoint(path, RunState(**header["state"]), arrays)
    if found:
        raise ShapedError(
            f"Every checkpoint in {directory} is damaged. To go on from the best weights, "
            f"train into a new --model_dir with --warm_start={model_dir}."
        )
    return None


def open_directory(model_dir: str) -> None:
    """Makes the checkpoints' directory, and clears away what a killed run was writing."""
    storage.makedirs(storage.join(model_dir, DIRECTORY))
    scratch.clear_abandoned(model_dir)
    scratch.clear_abandoned(storage.join(model_dir, DIRECTORY))
