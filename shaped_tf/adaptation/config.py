"""The options of `add_style` and `update`."""

import dataclasses

from shaped_tf.common.options import Options, option


@dataclasses.dataclass(frozen=True, kw_only=True)
class AddStyleOptions(Options):
    """How to learn a new style."""

    start_from: str = option(
        "", "The style to start from. By default, the one that best predicts the new headlines."
    )
    max_steps: int | None = option(
        None, "Steps to take. By default, more with more pairs.", least=1
    )
    max_minutes: float = option(3.5, "The most wall time for training.", least=1e-3)
    learning_rate: float | None = option(
        None, "The peak learning rate. By default 0.02, or 0.003 with tune=all.", least=0
    )
    dropout: float = option(0.2, "Dropout rate while the style is learned.", least=0, most=0.95)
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
    max_minutes: float = option(5.0, "The most wall time for training.", least=1e-3)
    learning_rate: float | None = option(
        None, "The peak learning rate. By default 0.0003, or 0.02 for a new template.", least=0
    )
    correction_weight: int = option(
        4, "How many new pairs a correction counts for.", least=1, most=100
    )
    seed: int = option(0, "Seeds the split and the order.", least=0, most=2**31 - 2)
