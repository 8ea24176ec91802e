"""The options of `segment`."""

import dataclasses

from shaped_tf.common.errors import ShapedError
from shaped_tf.common.options import Options, option
from shaped_tf.records.record import Fields


@dataclasses.dataclass(frozen=True, kw_only=True)
class SegmentOptions(Options):
    """The model, its sampler, and how to read the list."""

    discount: float = option(0.0, "0 learns from types, and 1 from tokens.", least=0, most=1)
    strength: float = option(0.0, "The adaptor's strength.", least=0, most=1e12)
    sweeps: int = option(1000, "Gibbs sweeps. The second half vote on each split.", least=1)
    classes: int = option(6, "Classes of stems and suffixes.", least=1, most=100)
    class_prior: float = option(0.5, "The Dirichlet prior on classes.", least=1e-9, most=1e9)
    stem_prior: float = option(0.001, "The prior on a class's stems.", least=1e-9, most=1e9)
    suffix_prior: float = option(0.001, "The prior on a class's suffixes.", least=1e-9, most=1e9)
    seed: int = option(0, "Seeds the sampler.", least=0)

    word_field: str = option("", "The column with the words, if not word, form or the like.")
    sheet: str = option("", "The sheet to read, of a workbook that has several tables.")
    encoding: str = option("", "The encoding of text that is not Unicode or Windows-1252.")

    def __post_init__(self) -> None:
        super().__post_init__()
        Fields(encoding=self.encoding)


@dataclasses.dataclass(frozen=True, kw_only=True)
class CompareOptions(Options):
    """Which runs to compare."""

    discounts: str = option(
        "0,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1", "The discounts to run, with commas."
    )
    seeds: int = option(3, "Runs of each, with seeds that count up from --seed.", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.values()

    def values(self) -> list[float]:
        """Lists the discounts in order."""
        try:
            values = sorted({float(value) for value in self.discounts.split(",")})
        except ValueError:
            values = []
        if not values or not all(0 <= value <= 1 for value in values):
            raise ShapedError(
                f"discounts must be numbers from 0 to 1, as in 0,0.5,1, not {self.discounts!r}."
            )
        return values
