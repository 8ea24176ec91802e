"""The PyTorch baseline's tasks. It reads shaped_tf's batches and uses its tokenizer."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
import torch

from shaped_tf import api
from shaped_tf.common import storage
from shaped_tf.common.iterables import batched
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.inference.headliner import BATCH_SIZE
from shaped_tf.records.record import Record
from shaped_tf.text import segments
from shaped_tf.text.tokenizer import Tokenizer
from speed.harness import Tasks
from speed.torch_model import TorchShaped
from speed.torch_search import beam_search
from speed.workload import LEADS, SINGLES, Batch, Workload

torch.set_flush_denormal(True)


def training(workload: Workload, changes: dict[str, Any], steps: int) -> Tasks:
    """Trains with fused Adam, which costs less than shaped_tf's Muon and weight averaging."""
    config, size = workload.config(changes), changes.get("batch_size", 64)
    model = TorchShaped(config)
    torch.nn.init.normal_(model.pieces.weight, std=0.5 * config.embedding_width**-0.5)
    torch.nn.init.normal_(model.forms.weight, std=0.25 * config.embedding_width**-0.5)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    batches = [_tensors(batch) for batch in workload.batches(config, size, steps)]

    def train() -> int:
        for batch in batches:
            optimizer.zero_grad()
            model(*batch).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 10.0)
            optimizer.step()
        return steps * size

    return {"pairs_per_second": train}


def decoding(workload: Workload) -> Tasks:
    """Writes headlines from the trained weights."""
    write, records = _writer(workload), workload.records()
    return {
        "headlines_per_second": lambda: len(write(records)),
        "singles_per_second": lambda: len([write([r]) for r in records[:: LEADS // SINGLES]]),
    }


def agreement(workload: Workload) -> dict[str, float]:
    """Compares the two implementations on the trained weights."""
    from shaped_tf.models import directory, objective

    model = directory.load(workload.folder / "model").model
    (batch,) = workload.batches(model.config, 64, 1)
    ours = objective.pair_figures(model, tf.nest.map_structure(tf.constant, batch))["loss"]
    records = workload.records()[::8]
    results = api.load(workload.folder / "model").generate(
        [r.source for r in records], [r.style for r in records], whole_words=False, grounded=False
    )
    same = np.equal([result.headline for result in results], _writer(workload)(records))
    return {
        "loss": float(np.mean(ours)),
        "baseline_loss": _trained(workload)(*_tensors(batch)).item(),
        "same_headlines": float(same.mean()),
    }


def _tensors(batch: Batch) -> list[torch.Tensor]:
    return [torch.tensor(batch[name]).long() for name in ("source", "target", "style")]


def _trained(workload: Workload) -> TorchShaped:
    weights = storage.read_arrays(workload.folder / "model" / "weights.npz")
    return TorchShaped(workload.config({})).load(weights)


def _writer(workload: Workload) -> Callable[[list[Record]], list[str]]:
    model, card = _trained(workload), workload.card
    styles, options = model.config.styles, DecodeOptions(**card["decoding"])
    penalties = torch.tensor([card.get("length_penalties", {}).get(name, 1.0) for name in styles])
    tokenizer = Tokenizer(PreparedData.open(workload.folder / "data").vocabulary)

    def pack(texts: tf.Tensor) -> tf.Tensor:
        ids = tokenizer.tokenize(segments.clean(texts)).to_tensor()
        return pipeline.pack_source(ids, model.config.max_source_length)

    encode = tf.function(pack, [tf.TensorSpec([None], tf.string)], autograph=False)
    decode = tf.function(tokenizer.detokenize, [tf.TensorSpec([None, None], tf.int64)])

    def write(records: list[Record]) -> list[str]:
        headlines: dict[int, bytes] = {}
        order = sorted(range(len(records)), key=lambda row: len(records[row].source))
        for rows in batched(order, BATCH_SIZE):
            ids = torch.tensor(encode([records[row].source for row in rows]).numpy()).long()
            style = torch.tensor([styles.index(records[row].style) for row in rows])
            found = beam_search(model, ids, style, penalties[style], options)
            headlines.update(zip(rows, decode(found.numpy()).numpy(), strict=True))
        return [headlines[row].decode() for row in range(len(records))]

    return write
