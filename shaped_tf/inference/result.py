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
    """A headline and what is known of it.

    Attributes:
        score: Its log-probability after the length penalty.
        confidence: The probability that it is supported by the text and well formed.
        unsupported: Its words and spans that the text does not support.
    """

    headline: str
    score: float
    log_prob: float
    _: dataclasses.KW_ONLY
    confidence: float = 0.0
    unsupported: list[str] = dataclasses.field(default_factory=list, hash=False)


@dataclasses.dataclass(frozen=True)
class Verdict:
    """What `check` finds of a headline. The fields are those of `Result`."""

    confidence: float
    unsupported: list[str]
    truncated: bool


@dataclasses.dataclass(frozen=True)
class Result(Alternative):
    """What the model wrote for one lead. `str` gives the headline.

    Attributes:
        style_probs: The classifier's view of the lead, whichever style was used.
        style_used: Empty for a mixture or a blend.
        truncated: Whether part of the text was never considered.
        alternatives: The `n_best` headlines, this one first.
        target_log_prob: That of the record's own target, if `predict` was asked for it.
        unfamiliar: Whether the text is not in the script or language that the model learned.
    """

    style_probs: dict[str, float]
    style_used: str
    truncated: bool
    alternatives: list[Alternative]
    attention: Attention | None = None
    target_log_prob: float | None = None
    unfamiliar: bool = False

    def __str__(self) -> str:
        return self.headline
