"""How to search for a headline."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from shaped_tf.common.errors import ShapedError
from shaped_tf.common.options import Options, option, phrases

MOST_SUGGESTIONS = 5
MOST_CANDIDATES = 6
MOST_STRENGTH = 5
MOST_INCLUDED = 8
MOST_EXCLUDED_BYTES = 2**17
PRECISIONS = ("float32", "mixed_bfloat16")
PRECISION_HELP = (
    "Arithmetic in a pretrained model's search. float32, the default, is exact. mixed_bfloat16 is "
    "faster on a CPU that has its instructions, and slower on any other."
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class DecodeOptions(Options):
    """Search settings. A model stores its own defaults for them. Lengths count tokens."""

    beam_size: int = option(4, "Hypotheses kept at each step. 1 is greedy.", least=1, most=1024)
    n_best: int = option(1, "Headlines to return for each lead.", least=1, most=1024)
    candidates: int = option(
        4,
        "With grounded: searches for each lead, each with a narrower beam and another length or "
        "opening. The most confident headline is taken. 1: one whole beam, by score.",
        least=1,
        most=MOST_CANDIDATES,
    )
    suggestions: int = option(
        1,
        "The most confident headlines for each lead that differ in their words.",
        least=1,
        most=MOST_SUGGESTIONS,
    )
    include: Sequence[str] = option(
        (), f"Up to {MOST_INCLUDED} phrases, with commas, that a headline must have."
    )
    exclude: Sequence[str] = option(
        (), "Phrases, with commas, that it must not have. They add to those that an export stores."
    )
    style_strength: float = option(
        1.0,
        "How strongly search favours the style's case, fillers and marks. 0 evens them out over "
        "the styles, and above 1 trades truth for style.",
        least=0,
        most=MOST_STRENGTH,
    )
    beam_patience: int = option(
        3,
        "Stop once this many ended headlines beat every unfinished one. "
        "beam_size or more searches longest.",
        least=1,
        most=1024,
    )
    min_style_weight: float = option(
        0.1,
        "Leave styles that the classifier finds less likely than this out of the mixture. "
        "0: run them all.",
        least=0,
        most=1,
    )
    length_penalty: float | None = option(
        None,
        "A score is log-probability / length ** this, so more gives longer headlines. "
        "By default each style has its own, which training calibrates.",
        least=0,
        most=10,
    )
    min_length: int = option(1, "The fewest tokens in a headline.", least=0, most=1024)
    max_length: int = option(48, "The most tokens in a headline.", least=1, most=1024)
    max_chars: int = option(
        0, "Write a whole headline within this many characters. 0: no limit.", least=0, most=2**30
    )
    no_repeat_ngram: int = option(
        0, "Never write the same run of this many subwords twice. 0: allow.", least=0, most=1024
    )
    whole_words: bool = option(True, "Write only words from the lead or the training headlines.")
    grounded: bool = option(
        True,
        "Copy values whole, and write no number, name or quotation that the lead lacks. "
        "Preset paper turns it off.",
    )
    caution: float = option(
        1.0,
        "With grounded: how hard search avoids words that the lead lacks, and jumps between its "
        "parts. 0 rephrases most freely.",
        least=0,
        most=5,
    )
    min_confidence: float | None = option(
        None,
        "Withhold a headline whose confidence is below this. 0 gives all. By default, one that is "
        "more likely false or broken than not is withheld.",
        least=0,
        most=1,
    )
    sample: bool = option(False, "Draw headlines at random instead of searching.")
    temperature: float = option(1.0, "Sampling: below 1 is safer, above 1 wilder.", least=1e-3)
    top_k: int = option(0, "Sampling: draw from this many likeliest. 0: all.", least=0, most=2**30)
    top_p: float = option(1.0, "Sampling: draw from this much probability.", least=1e-6, most=1)
    seed: int = option(0, "Sampling: a lead and a seed fix the headline.", least=0, most=2**31 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("include", "exclude"):
            object.__setattr__(self, name, phrases(getattr(self, name)))
        check_phrases(self.include, self.exclude)
        if self.suggestions > 1 and self.n_best > 1:
            raise ShapedError("Give suggestions or n_best, not both.")
        if self.min_length > self.max_length:
            raise ShapedError(f"min_length {self.min_length} is over max_length {self.max_length}.")
        if self.n_best > self.beam_size and not self.sample:
            raise ShapedError(f"n_best {self.n_best} needs a beam_size of {self.n_best} or more.")

    @property
    def headlines(self) -> int:
        """The most that a lead gets."""
        return max(self.n_best, self.suggestions)

    def for_request(self, **changes: Any) -> "DecodeOptions":
        """Applies a request to a model's defaults, whose bans it can only add to."""
        stored = self
        if changes.get("n_best") or changes.get("suggestions"):
            stored = self.replace(n_best=1, suggestions=1)
        asked = stored.replace(**changes)
        return asked.replace(exclude=(*self.exclude, *asked.exclude))

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "include": [*self.include], "exclude": [*self.exclude]}


def check_phrases(include: Sequence[str], exclude: Sequence[str]) -> None:
    """Refuses more required or banned phrases than search takes."""
    if len(include) > MOST_INCLUDED:
        raise ShapedError(f"include takes {MOST_INCLUDED} phrases, not {len(include)}.")
    if len("\n".join(exclude).encode(errors="ignore")) > MOST_EXCLUDED_BYTES:
        raise ShapedError(f"exclude takes {MOST_EXCLUDED_BYTES:,} bytes of phrases at most.")
