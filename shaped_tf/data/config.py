"""The options of `prepare`."""

import dataclasses
import re

from shaped_tf.common.errors import ShapedError
from shaped_tf.common.options import option
from shaped_tf.records.record import Fields, name_key


@dataclasses.dataclass(frozen=True, kw_only=True)
class PrepareOptions(Fields):
    """How records become a data directory."""

    strip_html: bool | None = option(  # type: ignore[assignment]
        None,
        "Have the model take tags and shortcodes out of its texts, and decode entities. "
        "By default it leaves only tags that are mentioned, unless the pairs hold markup.",
    )
    lead_sentences: int | None = option(  # type: ignore[assignment]
        None,
        "Have the model keep this many sentences of each text. 0: read from the start. "
        "By default it learns which to read, if the texts are long.",
        least=0,
        most=10_000,
    )
    vocab_size: int | None = option(
        None,
        "Subwords to learn. By default 4,000, or more for a script of many characters. "
        "A small corpus gives fewer.",
        least=400,
        most=1_000_000,
    )
    vocabulary_discount: float = option(
        1.0, "Learn subwords from types (0), from tokens (1) or in between.", least=0, most=1
    )
    lexicon: str = option(
        "", "Files of names or words, one on a line, that count once each towards the subwords."
    )
    lexicon_field: str = option("", "The lexicon's column, if not word, name or the like.")
    valid_share: float = option(
        0.05, "Without --valid, the share of each style to split off.", least=0, most=0.5
    )
    max_valid_pairs: int = option(2000, "Without --valid, the most pairs to split off.", least=0)
    pairs_per_shard: int = option(20_000, "Training pairs in each TFRecord file.", least=1)
    seed: int = option(0, "Seeds the split, the test samples and the dealing to shards.", least=0)
    vocabulary_from: str = option(
        "", "A model directory whose vocabulary to use, for a warm start."
    )
    pretrained: str = option(
        "", "A T5 whose vocabulary to use: a folder, or a name such as google-t5/t5-small."
    )
    overwrite: bool = option(False, "Replace a data directory that is already prepared.")

    default_style: str = option("", "The style of records that have none.")
    styles: str = option("", "The only styles to train on, with commas.")
    held_out_styles: str = option("", "Styles that only get a test sample each, with commas.")
    test_pairs: int = option(10_000, "The most pairs in each test sample.", least=1)
    keep_duplicates: bool = option(False, "Count duplicates and leaks, but do not drop them.")
    max_bad_share: float = option(
        0.1, "Stop if more than this share of records is unreadable or incomplete.", least=0, most=1
    )

    rush: bool = option(False, "Tokenize and filter as Rush et al. (2015) did Gigaword.")
    valid_months: str = option("", "Gigaword months to validate on, as in AFP_200601,200602.")
    test_months: str = option("", "Gigaword months to draw the test samples from.")
    unused_months: str = option("", "Gigaword months to leave out.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if both := listed(self.styles) & listed(self.held_out_styles):
            raise ShapedError(f"{min(both)!r} is in both styles and held_out_styles.")
        if self.pretrained and self.vocabulary_from:
            raise ShapedError("Give only one of pretrained and vocabulary_from.")
        learns = self.lexicon or self.vocabulary_discount != PrepareOptions.vocabulary_discount
        if learns and (self.vocabulary_from or self.pretrained):
            raise ShapedError(
                f"{'pretrained' if self.pretrained else 'vocabulary_from'} keeps a model's "
                "subwords, so lexicon and vocabulary_discount cannot change them."
            )
        self.months()

    @property
    def rewrites(self) -> bool:
        """Whether the texts are put into an experiment's own form, which no model reproduces."""
        return self.rush or bool(self.entity_tags)

    def months(self) -> dict[str, str]:
        """Maps months, such as "afp_200601" or "200601", to "valid", "test" or "unused"."""
        uses: dict[str, str] = {}
        for use in ("valid", "test", "unused"):
            for month in sorted(listed(getattr(self, f"{use}_months"))):
                if not re.fullmatch(r"([a-z]{3}_)?\d{4}(0[1-9]|1[0-2])", month):
                    raise ShapedError(f"{use}_months look like AFP_200601, not {month!r}.")
                if uses.setdefault(month, use) != use:
                    raise ShapedError(f"{month} is in both {uses[month]}_months and {use}_months.")
        return uses


def listed(names: str) -> set[str]:
    """Gives the keys of names that have commas between them."""
    return set(map(name_key, names.split(","))) - {""}
