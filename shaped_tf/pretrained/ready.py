"""The ready model, which comes with the package. `pipelines/ready` makes it."""

import os

DIRECTORY = os.path.join(os.path.dirname(__file__), "ready_model")
"""A model directory. It holds what was trained, and names the frozen checkpoint to fetch."""

PRESET = "ready"
"""The preset of `train` that starts from it."""


def pairs(split: str) -> str:
    """Gives the file of some of its own "train" or "valid" pairs, which `update` replays."""
    return os.path.join(DIRECTORY, f"{split}.jsonl")
