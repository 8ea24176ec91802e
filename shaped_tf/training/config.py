"""The options of `train`, and the presets."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from shaped_tf.common import devices
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.options import Options, option

EXTENSIONS = {"length_input": True, "style_adapters": True}
"""Parts that the paper lacks. A stored model has them only if its card says so."""

PRESETS: dict[str, dict[str, Any]] = {
    "small": {**EXTENSIONS},
    "tiny": {
        **EXTENSIONS,
        "embedding_width": 64,
        "shared_units": 32,
        "private_units": 16,
        "attention_units": 24,
        "classifier_units": 32,
        "max_source_length": 96,
        "max_target_length": 40,
        "dropout": 0.0,
        "batch_size": 32,
        "learning_rate": 0.01,
        "warmup_steps": 30,
        "valid_steps": 400,
        "valid_pairs": 256,
    },
    "ready": {
        "batch_size": 8,
        "accumulation": 2,  # It halves the memory of a step.
        "learning_rate": 0.002,
        "warmup_steps": 6,
        "averaging": 0.9,
        "dropout": 0.0,
        "valid_pairs": 60,
        "checkpoint_steps": 40,
        "calibrate": False,
    },
    "paper": {
        "embedding_width": 500,
        "shared_units": 500,
        "private_units": 500,
        "depth": 3,
        "bridge": "sum",
        "attention_units": 500,
        "classifier_units": 500,
        "copy": False,
        "max_source_length": 40,
        "max_target_length": 20,
        "dropout": 0.0,
        "label_smoothing": 0.0,
        "optimizer": "adagrad",
        "learning_rate": 0.01,
        "schedule": "constant",
        "warmup_steps": 0,
        "weight_decay": 0.0,
        "averaging": 0.0,
        "min_support": 0.0,
        "batch_size": 128,
        "checkpoint_steps": 5000,
        "valid_steps": 20_000,
    },
}
"""What each preset changes in `ModelConfig` and `TrainOptions`, whose defaults are `small`."""


PRETRAINED: dict[str, Any] = {
    "batch_size": 32,
    "tune": "upper",
    "learning_rate": 0.003,
    "warmup_steps": 20,
    "averaging": 0.97,
    "min_support": 0.75,
    "valid_pairs": 200,
    "checkpoint_steps": 200,
    "keep_checkpoints": 2,
}
"""What `pretrained` changes in preset `small`."""

LOW_RANK: dict[str, Any] = {
    "rank": 8,
    "tune": "all",
    "classifier_input": "shared",
    "classifier_gradient": "own",
}
"""What a `rank` changes besides."""

LIMITS = ("max_steps", "max_minutes", "epochs")
"""The options that limit a run. It ends at the nearest."""


def with_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """Adds to the options that were given those of their preset."""
    pretrained = PRETRAINED if given.get("pretrained") else {}
    # A folder may move or change, so by default a model keeps its own copy of the weights.
    is_on_hub = pretrained and not os.path.isdir(given["pretrained"])
    if pretrained and given.get("rank", is_on_hub and "tune" not in given):
        pretrained = {**pretrained, **LOW_RANK}
    if pretrained and devices.favours_bfloat16():
        pretrained = {**pretrained, "precision": "mixed_bfloat16"}
    return {**pretrained, **PRESETS.get(given.get("preset", "small"), {}), **given}


def default_dropout(pairs: int, pretrained: bool = False) -> float:
    """Gives preset `small` its dropout, which only slows learning until the data repeats."""
    if pretrained:
        return 0.1 if pairs < 20_000 else 0.0
    return 0.2 if pairs < 100_000 else 0.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainOptions(Options):
    """How to train. The defaults are preset `small`."""

    preset: str = option(
        "small",
        "Defaults for all the other options. ready starts from the ready model, and the others are "
        "GRUs. By default a new model is the one that prepare chose for the data.",
        choices=tuple(PRESETS),
    )
    max_steps: int | None = option(None, "Stop at this step, counted over all runs.", least=1)
    max_minutes: float | None = option(
        None, "Stop within this wall time, start-up and validation included.", least=1e-3
    )
    epochs: int | None = option(
        None,
        "Stop after this many passes over the pairs. With no limit at all: 10, or 3 with "
        "pretrained, and at least 300 steps unless it is a warm start. Preset ready takes 2, and "
        "at most 600 steps.",
        least=1,
    )
    batch_size: int = option(64, "Pairs in a batch, over all replicas.", least=1)
    accumulation: int = option(1, "Batches whose gradients make up one step.", least=1)
    seed: int = option(0, "Seeds weights, data order and dropout.", least=0, most=2**31 - 2)
    warm_start: str = option("", "A model directory whose weights a new run starts from.")
    only_style: str = option("", "Train on this style's pairs alone, for a private model.")
    min_support: float = option(
        0.6,
        "Learn only from pairs whose text has this share of the headline's words. A style keeps "
        "its best 15% in any case, and except in preset ready its best 2,000 pairs. Above 0, a "
        "label or a bracket that the text lacks is cut from the headline first.",
        least=0,
        most=1,
    )
    tune: str = option(
        "all",
        "The weights to train. upper leaves the embeddings and the shared encoder's lower half, "
        "decoder also the rest of that encoder, and private all the shared weights.",
        choices=("all", "private", "decoder", "upper"),
    )
    pretrained: str = option(
        "",
        "The T5 that is the shared branch, by default as given to prepare. It changes defaults: "
        + ", ".join(f"{name}={value}" for name, value in PRETRAINED.items())
        + ".",
    )
    pretrained_rate: float = option(
        1.0, "A pretrained weight's rate is this, times its own size, times the rate.", least=0
    )

    optimizer: str = option("muon", "The update rule.", choices=("muon", "adam", "adagrad"))
    learning_rate: float = option(0.008, "The peak learning rate.", least=0)
    schedule: str = option(
        "linear",
        "How the rate falls towards whichever limit is nearer.",
        choices=("linear", "cosine", "constant"),
    )
    warmup_steps: int = option(100, "Steps to reach the peak, at most a tenth of the run.", least=0)
    clip_norm: float = option(10.0, "The largest global gradient norm. 0: no clipping.", least=0)
    weight_decay: float = option(0.05, "Decoupled weight decay.", least=0)
    averaging: float = option(
        0.99, "Decay of the moving average that is validated and kept. 0: none.", least=0, most=1
    )
    precision: str = option(
        "float32",
        "Arithmetic in training. Weights stay float32. With pretrained, on a CPU that has bfloat16 "
        "instructions, the default is mixed_bfloat16.",
        choices=("float32", "mixed_bfloat16", "mixed_float16"),
    )

    valid_steps: int = option(1000, "Steps between validations.", least=1)
    valid_pairs: int = option(500, "Validation pairs to use. 0: do not validate.", least=0)
    best_metric: str = option(
        "loss", "The validation figure that picks the weights to keep.", choices=("loss", "rougeL")
    )
    calibrate: bool = option(True, "At the end, fit each style's length penalty on those pairs.")
    patience: int = option(5, "Stop after this many validations with no gain. 0: never.", least=0)
    checkpoint_steps: int = option(250, "Steps between checkpoints.", least=1)
    keep_checkpoints: int = option(3, "Checkpoints to keep.", least=2)

    strategy: str = option(
        "auto",
        "How to distribute. auto follows TF_CONFIG, and then the number of GPUs.",
        choices=("auto", "mirrored", "multi_worker", "parameter_server"),
    )
    local_workers: int = option(0, "Start a cluster of this many workers here.", least=0, most=64)
    local_ps: int = option(
        1, "Parameter servers in that cluster, if it needs any.", least=1, most=64
    )
    peer_timeout: float = option(60.0, "Seconds before a silent peer ends the run.", least=1)
    startup_timeout: float = option(600.0, "Seconds to wait for a peer to come up.", least=1)
    threads: int = option(0, "Slices of a batch to run at once. 0: one for each core.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pretrained and self.precision == "mixed_float16":
            raise ShapedError("T5 overflows in float16. Use --precision=mixed_bfloat16 or float32.")
        if self.local_workers and self.strategy == "mirrored":
            raise ShapedError("local_workers needs strategy multi_worker or parameter_server.")
