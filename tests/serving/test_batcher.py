"""How the server shares a model between callers. The model is fake, and so is its clock."""

import asyncio
import json
import threading

import numpy as np
import pytest

from shaped_tf.serving import batcher, protocol
from shaped_tf.serving.batcher import Batcher
from shaped_tf.serving.protocol import Request, RequestError

BULK = range(1000, 1256)


def request(signature, *values):
    return Request(signature, {"x": np.array(values)}, len(values), True)


class Model:
    """Gives each row back. A batch moves the clock on, and one with a row in `held` waits."""

    def __init__(self, seconds_a_row, workers=1):
        self.seconds_a_row, self.now, self.batches = seconds_a_row, 0.0, []
        self.held, self.broken, self.go_on = set(), set(), threading.Event()
        self.batcher = Batcher(workers, 32, 2048, clock=lambda: self.now)

    def run(self, signature, arrays):
        rows = arrays["x"].tolist()
        self.batches.append(rows)
        if self.held.intersection(rows):
            assert self.go_on.wait(60)
        if self.broken.intersection(rows):
            raise RuntimeError
        self.now += self.seconds_a_row * len(rows)
        return {"y": arrays["x"]}

    def ask(self, *rows):
        return asyncio.create_task(self.batcher.submit(self.run, request("a", *rows)))

    async def starts(self, row):
        async with asyncio.timeout(60):
            while not any(row in batch for batch in self.batches):
                await asyncio.sleep(0.001)


def scenario(function):
    """Makes a test of a coroutine function that takes nothing."""
    return lambda: asyncio.run(function())


@pytest.mark.parametrize(("seconds_a_row", "rows"), [(1 / 256, 32), (1 / 2, 10), (3, 4)])
def test_slices_follow_the_models_speed_and_keep_the_order(seconds_a_row, rows):
    async def ask():
        return await model.ask(*BULK)

    model = Model(seconds_a_row)
    assert asyncio.run(ask())["y"].tolist() == list(BULK)
    assert {len(batch) for batch in model.batches[1:-1]} == {rows}


@scenario
async def test_light_callers_wait_for_one_slice_of_a_bulk_call():
    model = Model(2)
    model.held = {1008}
    bulk = model.ask(*BULK)
    await model.starts(1008)
    light = [model.ask(row) for row in range(15)]
    await asyncio.sleep(0)
    model.go_on.set()
    await asyncio.gather(bulk, *light)
    assert model.batches[2:4] == [[1008, 1009, 1010, 1011], list(range(15))]


@scenario
async def test_a_bulk_call_gets_its_share_beside_callers_that_never_pause():
    async def keep_asking(row):
        while len(model.batches) < 60:
            await model.ask(row)

    model = Model(1)
    bulk = model.ask(*BULK)
    await asyncio.gather(*map(keep_asking, range(3)))
    bulk.cancel()
    is_bulk = [row in BULK for batch in model.batches[:60] for row in batch]
    assert np.mean(is_bulk) == pytest.approx(1 / 4, abs=0.1)


@scenario
async def test_two_bulk_calls_take_turns_however_late_one_comes():
    model = Model(1)
    model.held = {1100}
    early = model.ask(*BULK)
    await model.starts(1100)
    late, before = model.ask(*range(40)), len(model.batches)
    await asyncio.sleep(0)
    model.go_on.set()
    await asyncio.gather(early, late)
    turns = [batch[0] in BULK for batch in model.batches[before : before + 8]]
    assert 3 <= sum(turns) <= 5


@scenario
async def test_a_bulk_call_leaves_a_worker_free_for_a_caller_that_comes_and_goes():
    model = Model(1, workers=2)
    model.held = set(BULK)
    bulk, light = model.ask(*BULK), model.ask(0)
    await light
    for row in (1, 2, 3):
        await asyncio.wait_for(model.ask(row), 30)
    assert [batch for batch in model.batches if batch[0] in BULK] == [[1000, 1001, 1002, 1003]]
    model.go_on.set()
    await bulk


@scenario
async def test_a_bulk_call_has_every_worker_again_once_the_others_have_gone():
    model = Model(1, workers=2)
    model.held = {1100}
    bulk, _ = model.ask(*BULK), await model.ask(0)
    await model.starts(1255)  # By the other worker.
    model.go_on.set()
    assert (await bulk)["y"].tolist() == list(BULK)


@scenario
async def test_a_departed_callers_rows_are_dropped_between_slices():
    model = Model(2)
    model.held = {1004}
    bulk = model.ask(*BULK)
    await model.starts(1004)
    bulk.cancel()
    await asyncio.wait([bulk])
    assert model.batcher.queued_rows == 0
    model.go_on.set()
    await model.ask(0)
    assert [row for batch in model.batches for row in batch] == [*range(1000, 1008), 0]


@scenario
async def test_a_failed_slice_ends_its_own_request_alone():
    model = Model(2)
    model.broken = {1004}
    bulk, other = await asyncio.gather(model.ask(*BULK), model.ask(0), return_exceptions=True)
    assert isinstance(bulk, RuntimeError)
    assert other["y"].tolist() == [0]
    assert max(map(max, model.batches)) == 1007


def test_memory_is_released_once_after_heavy_work(monkeypatch):
    async def ask(*rows):
        await model.ask(*rows)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    model, releases = Model(1), []
    monkeypatch.setattr(batcher.memory, "release", lambda: releases.append(model.now))
    for rows in ([0], BULK, [0]):
        asyncio.run(ask(*rows))
    assert releases == [257]


@pytest.mark.parametrize(
    ("names", "row_format", "body"),
    [
        ("a", True, {"predictions": ["é", ""]}),
        ("b", False, {"outputs": [[1.5], [2]]}),
        ("ab", True, {"predictions": [{"a": "é", "b": [1.5]}, {"a": "", "b": [2]}]}),
        ("ab", False, {"outputs": {"a": ["é", ""], "b": [[1.5], [2]]}}),
    ],
)
def test_an_answer_in_each_format(names, row_format, body):
    outputs = {"a": np.array(["é".encode(), b""], object), "b": np.array([[1.5], [2]], np.float32)}
    written = protocol.render({name: outputs[name] for name in names}, row_format)
    assert json.loads(written) == body


def test_the_batcher_joins_splits_and_refuses():
    batches = []

    def run(signature, arrays):
        batches.append((signature, arrays["x"].tolist()))
        if signature == "broken":
            raise RuntimeError
        return {"y": np.tile(arrays["x"][:, None], [1, len(arrays["x"])])}

    async def scenario():
        batcher = Batcher(workers=1, max_batch_size=3, max_queued_rows=8)
        requests = [("a", 1), ("broken", 2), ("a", 3, 4), ("b", 5, 6, 7, 8), ("a", 9)]
        calls = [batcher.submit(run, request(*r)) for r in requests]
        return await asyncio.gather(*calls, return_exceptions=True), await batcher.submit(
            run, request("a", 9)
        )

    (one, broken, two, split, refused), later = asyncio.run(scenario())
    assert batches == [("a", [1, 3, 4]), ("broken", [2]), ("b", [5, 6, 7]), ("b", [8]), ("a", [9])]
    assert [r["y"][:, 0].tolist() for r in (one, two, later)] == [[1], [3, 4], [9]]
    assert split["y"][2:].tolist() == [[7, 7, 7], [8, 0, 0]]
    assert isinstance(broken, RuntimeError)
    assert isinstance(refused, RequestError)
    assert refused.status == 503
