"""What a model gives for a lead."""

import dataclasses
from collections.abc import Mapping
from typing import Any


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
        confidence: The probability that it is publishable as it stands.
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
    """What `check` finds of a headline. `unmet` says which house rules it breaks.

    The other fields are those of `Result`.
    """

    confidence: float
    unsupported: list[str]
    truncated: bool
    unmet: list[str] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class Result(Alternative):
    """What the model wrote for one lead. `str` gives the headline.

    Attributes:
        style_probs: The classifier's view of the lead, whichever style was used.
        style_used: Empty for a mixture or a blend.
        truncated: Whether part of the text was never considered.
        alternatives: The `suggestions`, or the `n_best`, best first. This one is the first.
        target_log_prob: That of the record's own target, if `predict` was asked for it.
        unfamiliar: Whether the text is not in the script or language that the model learned.
        unmet: The phrases of `include`, or the prefix, that the headline lacks.
        draft: The headline that was withheld, if it was too doubtful. Then `headline` is empty.
    """

    style_probs: dict[str, float]
    style_used: str
    truncated: bool
    alternatives: list[Alternative]
    attention: Attention | None = None
    target_log_prob: float | None = None
    unfamiliar: bool = False
    unmet: list[str] = dataclasses.field(default_factory=list)
    draft: str = ""

    def __str__(self) -> str:
        return self.headline

    def to_dict(self, alternatives: bool = True) -> dict[str, Any]:
        """Gives the fields that are filled, ready for JSON."""
        fields = dataclasses.asdict(self)
        if not alternatives:
            del fields["alternatives"]
        return {name: value for name, value in fields.items() if value is not None}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Result":
        """Undoes `to_dict`."""
        nested: dict[str, Any] = {
            "alternatives": [Alternative(**each) for each in fields["alternatives"]],
            "attention": Attention(**fields["attention"]) if "attention" in fields else None,
        }
        return cls(**{**fields, **nested})
