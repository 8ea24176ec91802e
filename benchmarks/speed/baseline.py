"""The PyTorch baseline's tasks. It is handed tokens, and never imports TensorFlow.

A setting is one of:
    threads: One batch at a time, with PyTorch's own threads on every core.
    pool: A single-threaded process for each core, as shaped_tf has a slice or a batch for each.
"""

import concurrent.futures
import multiprocessing
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch

from shaped_tf.common import runtime, storage
from shaped_tf.common.iterables import batched
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.models.config import ModelConfig
from speed.harness import Tasks
from speed.torch_model import TorchShaped
from speed.torch_search import beam_search
from speed.workload import LEADS, SINGLES, Batch, Workload, in_turn

_BATCH_SIZE = 32
_forked: dict[str, Callable[[Any], Any]] = {}
torch.set_flush_denormal(True)


def training(config: ModelConfig, turns: list[list[Batch]], setting: str) -> Tasks:
    """Trains with fused Adam, which costs less than shaped_tf's Muon and weight averaging."""
    workers = _workers(setting)
    model = TorchShaped(config).share_memory()
    torch.nn.init.normal_(model.pieces.weight, std=0.5 * config.embedding_width**-0.5)
    torch.nn.init.normal_(model.forms.weight, std=0.25 * config.embedding_width**-0.5)
    weights = list(model.parameters())
    optimizer = torch.optim.Adam(weights, 1e-3, fused=True)
    slots = [torch.zeros(workers, *weight.shape).share_memory_() for weight in weights]

    def differentiate(place: tuple[int, int, int]) -> None:
        turn, step, worker = place
        loss = model(*_tensors(turns[turn][step], slice(worker, None, workers))) / workers
        gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
        for slot, gradient in zip(slots, gradients, strict=True):
            slot[worker] = gradient

    each = _spread(differentiate, workers)

    def train(turn: int) -> int:
        for step in range(len(turns[turn])):
            each((turn, step, worker) for worker in range(workers))
            for weight, slot in zip(weights, slots, strict=True):
                weight.grad = slot.sum(0)
            torch.nn.utils.clip_grad_norm_(weights, 10.0)
            optimizer.step()
        return sum(len(batch["style"]) for batch in turns[turn])

    assert "tensorflow" not in sys.modules
    return {"pairs_per_second": in_turn(train, range(len(turns)))}


def decoding(workload: Workload, turns: list[Batch], setting: str) -> Tasks:
    """Writes headlines, as tokens, from the trained weights."""
    workers = _workers(setting)
    write = _writer(workload)
    each = _spread(lambda job: write(turns[job[0]], job[1]), workers)

    def in_batches(turn: int) -> int:
        by_length = np.argsort(np.count_nonzero(turns[turn]["source"], axis=1)).tolist()
        return sum(map(len, each((turn, rows) for rows in batched(by_length, _BATCH_SIZE))))

    def singly(leads: Batch) -> int:
        return len([write(leads, [row]) for row in range(0, LEADS, LEADS // SINGLES)])

    assert "tensorflow" not in sys.modules
    return {
        "headlines_per_second": in_turn(in_batches, range(len(turns))),
        "singles_per_second": in_turn(singly, turns),
    }


def outputs(workload: Workload, batch: Batch, leads: Batch, rows: list[int]) -> tuple[float, Any]:
    """Gives the trained weights' loss on a batch, and their headlines for some leads."""
    loss = _trained(workload)(*_tensors(batch, slice(None))).item()
    return loss, _writer(workload)(leads, rows)


def _workers(setting: str) -> int:
    """Sets the threads of a setting, and counts its processes."""
    torch.set_num_threads(runtime.cores() if setting == "threads" else 1)
    return 1 if setting == "threads" else runtime.concurrent_batches()


def _spread(work: Callable[[Any], Any], workers: int) -> Callable[[Iterable[Any]], list[Any]]:
    """Maps `work` over processes, since threads would queue for Python's lock."""
    if workers == 1:
        return lambda items: list(map(work, items))
    _forked["work"] = work
    pool = concurrent.futures.ProcessPoolExecutor(workers, multiprocessing.get_context("fork"))
    return lambda items: list(pool.map(_work, items))


def _work(item: Any) -> Any:
    return _forked["work"](item)


def _tensors(batch: Batch, rows: slice | list[int]) -> list[torch.Tensor]:
    """Takes some rows, less the padding that they all have."""
    taken = [torch.tensor(values[rows]).long() for values in _in_order(batch)]
    return [x if x.dim() == 1 else x[:, : int(x.count_nonzero(1).max())] for x in taken]


def _in_order(batch: Batch) -> list[np.ndarray]:
    return [batch[name] for name in ("source", "target", "style") if name in batch]


def _trained(workload: Workload) -> TorchShaped:
    weights = storage.read_arrays(workload.folder / "model" / "weights.npz")
    return TorchShaped(workload.config({})).load(weights)


def _writer(workload: Workload) -> Callable[[Batch, list[int]], np.ndarray]:
    model, card = _trained(workload), workload.card
    options, calibrated = DecodeOptions(**card["decoding"]), card.get("length_penalties") or {}
    penalties = torch.tensor([calibrated.get(name, 1.0) for name in model.config.styles])

    def write(leads: Batch, rows: list[int]) -> np.ndarray:
        ids, style = _tensors(leads, rows)
        return beam_search(model, ids, style, penalties[style], options).numpy()

    return write
