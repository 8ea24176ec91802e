"""Copies a trained model into the package as the ready model, in half precision."""

import argparse
import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np

from shaped_tf.models.card import WEIGHTS, ModelCard
from shaped_tf.pretrained import ready

COPIED = (
    *("vocabulary.model", "words.npz", "exemplars.npz"),
    *("wording.json", "learned_wording.json", "reading.json"),
)
DECODING = {"caution": 0.3, "min_style_weight": 1.0}
"""That caution was chosen by blind labels. With no style, the model writes in the likeliest one."""
REPLAYED_PAIRS = {"train": 600, "valid": 100}


def pack(model_dir: Path, refined_dir: Path, pairs_dir: Path, output_dir: Path) -> None:
    """Writes the model without its checkpoints, and a sample of its teaching pairs for `update`.

    Args:
        refined_dir: The same model after further training, which gives the weights. Its pairs are
            mostly of one style, so the classifier and all else stay those of `model_dir`.
    """
    output_dir.mkdir(parents=True, exist_ok=True)
    for name in COPIED:
        shutil.copyfile(model_dir / name, output_dir / name)
    with np.load(model_dir / WEIGHTS) as first, np.load(refined_dir / WEIGHTS) as refined:
        halves = {
            name: (first if name.startswith("classifier/") else refined)[name].astype(np.float16)
            for name in first
        }
    np.savez_compressed(output_dir / WEIGHTS, allow_pickle=False, **halves)
    card = ModelCard.read(model_dir)
    decoding = card.decoding.replace(**DECODING)
    dataclasses.replace(card, decoding=decoding).write(output_dir)
    for split, count in REPLAYED_PAIRS.items():
        lines = (pairs_dir / f"{split}.jsonl").read_text(encoding="utf-8").splitlines(True)
        own = [line for line in lines if "office" not in json.loads(line)]
        sample = np.random.default_rng(0).permutation(own)[:count]
        (output_dir / f"{split}.jsonl").write_text("".join(sample), encoding="utf-8")


def main() -> None:
    """Packs the model that the flags name."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model_dir", type=Path, default="runs/ready/model")
    parser.add_argument("--refined_dir", type=Path, default="runs/ready/corrected/model")
    parser.add_argument("--pairs_dir", type=Path, default="runs/ready/pairs")
    parser.add_argument("--output_dir", type=Path, default=ready.DIRECTORY)
    pack(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
