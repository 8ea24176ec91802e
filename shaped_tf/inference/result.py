"""What a model gives for a lead."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Attention:
    """Where the model looked: `weights[i][j]` is headline token i's weight on source token j.

    The last source token is the end of the text, and is empty.
    """

    source_tokens: list[str]
    headline_tokens: list[str]
    weights: list[list[float]]


@dataclasses.dataclass(frozen=True)
class Alternative:
    """A headline, its log-probability, and that after the length penalty."""

    headline: str
    score: float
    log_prob: float


@dataclasses.dataclass(frozen=True)
class Result(Alternative):
    """What the model wrote for one lead. `str` gives the headline.

    Attributes:
        style_probs: The classifier's view of the lead, whichever style was used.
        style_used: Empty for a mixture or a blend.
        truncated: Whether the lead was longer than the model reads.
        alternatives: The `n_best` headlines, this one first.
        target_log_prob: That of the record's own target, if `predict` was asked for it.
    """

    style_probs: dict[str, float]
    style_used: str
    truncated: bool
    alternatives: list[Alternative]
    attention: Attention | None = None
    target_log_prob: float | None = None

    def __str__(self) -> str:
        return self.headline
