"""The model's architecture, which is saved beside its weights."""

import dataclasses
from typing import Any, ClassVar

from shaped_tf.common.errors import ShapedError
from shaped_tf.common.options import Options, option
from shaped_tf.text import tokens

FEW_STYLES = 8


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelConfig(Options):
    """Sizes and switches. The defaults are preset `small`, less what stored models may lack.

    Attributes:
        styles: The style names, in the order of the private branches.
        vocab_size: The number of pieces.
        forms: The number of ways to write a piece.
        added_styles: How many of the last styles `add_style` added.
        borrowing: Those of them that write the mixture's words, each in "title" or "plain" case.
        cases: The styles whose headlines are always in "title" or in "sentence" case.
        backbone: The shared branch's architecture, or None for GRUs. Its `kind` is the name under
            which the branch's class is registered with Keras, and by default the T5's.
        checkpoint: With a `rank`, where the frozen weights are: as `Checkpoint.pin` gives it.
        tied: Whether the output projection is the embedding table.
    """

    SHAPING: ClassVar = (
        *("styles", "vocab_size", "forms", "embedding_width", "shared_units", "private_units"),
        *("depth", "bridge", "attention_units", "classifier_units", "copy"),
        *("style_input", "style_width", "added_styles", "backbone", "tied"),
        *("length_input", "style_adapters", "classifier_input", "rank"),
    )
    """The fields that stored weights depend on. The others may change when a run resumes."""

    styles: tuple[str, ...]
    vocab_size: int
    forms: int = tokens.FORMS
    added_styles: int = 0
    borrowing: dict[str, str] = dataclasses.field(default_factory=dict, hash=False)
    cases: dict[str, str] = dataclasses.field(default_factory=dict, hash=False)
    backbone: dict[str, Any] | None = None
    checkpoint: dict[str, str] | None = dataclasses.field(default=None, hash=False)
    tied: bool = True
    rank: int = option(
        0,
        "With pretrained: keep its weights frozen, and train and store only changes of this rank, "
        "with a bias for each style. 0 trains the weights themselves. The default is 8 for a name "
        "on the hub, unless tune is given.",
        least=0,
        most=256,
    )
    embedding_width: int = option(96, "Width of the tied embeddings.", least=1)
    shared_units: int = option(80, "Width of each direction of the shared encoder.", least=1)
    private_units: int = option(
        24, "Width of each direction of a private encoder. 0 gives a shared-only model.", least=0
    )
    style_input: str = option(
        "none",
        "With private_units=0, joins the style to each word embedding.",
        choices=("none", "one_hot", "embedding"),
    )
    style_width: int = option(16, "Width of the style's vector, if it is an embedding.", least=1)
    depth: int = option(1, "GRU layers in each encoder and decoder.", least=1)
    bridge: str = option(
        "concat",
        "How an encoder's two final states start its decoder, which concat makes twice as wide.",
        choices=("concat", "sum"),
    )
    attention_units: int = option(48, "Width of the attention's hidden layer.", least=1)
    classifier_units: int = option(128, "Width of the classifier's hidden layer.", least=1)
    classifier_input: str = option(
        "private",
        "The encoders that the classifier reads: every private one (Fig. 3), or the shared one, so "
        "that a lead runs only its own styles' encoders. Presets small and tiny use shared for "
        f"more than {FEW_STYLES} styles.",
        choices=("private", "shared"),
    )
    classifier_gradient: str = option(
        "all",
        "The private encoders that the style loss trains: all (Eq. 10), or only the pair's own.",
        choices=("all", "own"),
    )
    copy: bool = option(True, "Let the model copy subwords from the source.")
    length_input: bool = option(
        False, "Teach the model to plan for max_chars. Presets small and tiny turn it on."
    )
    style_adapters: bool = option(
        False,
        "Give each private branch weights of its own in the output network. Presets small and "
        "tiny turn it on.",
    )
    max_source_length: int = option(128, "Source tokens read.", least=1, most=4096)
    max_target_length: int = option(48, "Headline tokens learned and written.", least=1, most=1024)
    dropout: float = option(
        0.0, "Dropout rate. Preset small uses 0.2 on fewer than 100,000 pairs.", least=0, most=0.95
    )
    label_smoothing: float = option(0.0, "Label smoothing over the pieces.", least=0, most=0.95)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "styles", tuple(self.styles))
        if not self.styles or len(set(self.styles)) < len(self.styles):
            raise ShapedError(f"styles must be distinct names, at least one, not {self.styles}.")
        if self.rank and not self.backbone:
            raise ShapedError("rank changes a pretrained model's weights, so it needs pretrained.")
        if self.style_input != "none" and self.backbone:
            raise ShapedError("style_input would change the width of the pretrained model's input.")
        if self.style_input != "none" and self.private_units:
            raise ShapedError(
                "style_input takes the place of private branches: set private_units=0."
            )

    @property
    def adapted_styles(self) -> int:
        """How many of the last styles have a `StyleAdapter`."""
        return len(self.styles) if self.style_adapters and self.private_units else self.added_styles

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "styles": list(self.styles)}
