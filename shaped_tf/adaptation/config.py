"""The options of `add_style` and `update`."""

import dataclasses

from shaped_tf.common.options import Options, option

MOST_MINUTES = 20.0
"""Steps should end a run. A busy machine could spend a short limit before its first one."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class AddStyleOptions(Options):
    """How to learn a new style."""

    start_from: str = option(
        "", "The style to start from. By default, the one that best predicts the new headlines."
    )
    max_steps: int | None = option(
        None, "Steps to take. By default, more with more pairs.", least=1
    )
    max_minutes: float | None = option(
        None, "The most wall time for training. By default 20.", least=1e-3
    )
    learning_rate: float | None = option(
        None, "The peak learning rate. By default it suits the model and tune.", least=0
    )
    dropout: float | None = option(
        None, "Dropout rate in training. By default 0.2, or 0 with a rank.", least=0, most=0.95
    )
    valid_share: float = option(
        0.1, "The share of the pairs that picks the weights to keep.", least=0, most=0.5
    )
    max_takeover: float = option(
        0.005,
        "The mean probability that the classifier may give the new style on old styles' leads.",
        least=1e-6,
        most=1,
    )
    tune: str = option(
        "private",
        "The weights to train. all also changes what the old styles write.",
        choices=("private", "all"),
    )
    seed: int = option(0, "Seeds the split, the weights and the order.", least=0, most=2**31 - 2)


@dataclasses.dataclass(frozen=True, kw_only=True)
class UpdateOptions(Options):
    """How to learn from new pairs."""

    max_steps: int | None = option(
        None, "Steps to take. By default, more with more pairs.", least=1
    )
    max_minutes: float | None = option(
        None, "The most wall time for training. By default 20.", least=1e-3
    )
    learning_rate: float | None = option(
        None, "The peak learning rate. By default it suits the model and the pairs.", least=0
    )
    correction_weight: int = option(
        4, "How many new pairs a correction counts for.", least=1, most=100
    )
    seed: int = option(0, "Seeds the split and the order.", least=0, most=2**31 - 2)
