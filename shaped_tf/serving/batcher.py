"""Sharing the model's time fairly between requests, and running small ones together.

A small request joins others in a batch. A large one runs in slices, which are sized by the time
that they take. Each free worker turns to the request that has had the least of its share of time.
"""

import asyncio
import concurrent.futures
import dataclasses
import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shaped_tf.common import memory
from shaped_tf.serving.protocol import Arrays, Request, RequestError

Run = Callable[[str, Arrays], Arrays]
_GATHER_SECONDS = 0.003
_SMALL_ROWS = 4
"""The most rows in a small request, and the size of a large one's first and smallest slices."""
_SHARED_SLICE_SECONDS, _LONE_SLICE_SECONDS = 1.0, 5.0
"""Short slices keep others' waits short. Long ones spread a batch's fixed cost over more rows."""
_STILL_SHARED_SECONDS = 5.0
"""For this long after two requests last overlapped, the other caller is expected back."""
_SECONDS_BEFORE_RELEASE = 5.0
"""After this much work, memory goes back to the system when the server is next idle."""


@dataclasses.dataclass(eq=False)
class _Job:
    """A request that has not been answered yet.

    Attributes:
        used_seconds: The model's time that it has had, counted from the fair share at its arrival.
        rows_a_second: The speed of its last slice, or 0 before the first.
        next_row: The first row that has not started.
        running: How many of its slices are running.
        outputs: The outputs of each finished slice, by its first row.
    """

    run: Run
    request: Request
    result: asyncio.Future[Arrays]
    used_seconds: float
    rows_a_second: float = 0.0
    next_row: int = 0
    running: int = 0
    outputs: dict[int, Arrays] = dataclasses.field(default_factory=dict)

    @property
    def queued_rows(self) -> int:
        return self.request.rows - self.next_row

    def can_join(self, other: "_Job") -> bool:
        return (self.run, self.request.signature) == (other.run, other.request.signature)

    def take(self, most_rows: int) -> "_Slice":
        part = _Slice(self, self.next_row, min(most_rows, self.queued_rows))
        self.next_row += part.rows
        self.running += 1
        return part


class _Slice(NamedTuple):
    job: _Job
    first_row: int
    rows: int


class Batcher:
    """Queues requests, and gives their rows to workers.

    All methods run on the event loop. Only the model runs on other threads.

    Args:
        clock: What measures the model's time, in seconds.
    """

    def __init__(
        self,
        workers: int,
        max_batch_size: int,
        max_queued_rows: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._max_batch_size, self._max_queued_rows = max_batch_size, max_queued_rows
        self._small_rows = min(_SMALL_ROWS, max_batch_size)
        self._workers, self._clock = workers, clock
        self._threads = concurrent.futures.ThreadPoolExecutor(workers)
        self._tasks: set[asyncio.Task[None]] = set()
        self._jobs: list[_Job] = []
        self._fair_seconds = 0.0  # What a request that had always been here would be due.
        self._seconds_since_release = 0.0
        self._shared_until = -math.inf
        self.running_rows = self._active = 0

    @property
    def queued_rows(self) -> int:
        """The rows that have not started."""
        return sum(job.queued_rows for job in self._jobs)

    async def submit(self, run: Run, request: Request) -> Arrays:
        """Gives a request's outputs, or refuses at once if the queue is full.

        If it is cancelled, or a slice fails, the rows that have not started never run.
        """
        if self.queued_rows + request.rows > self._max_queued_rows:
            raise RequestError(
                f"The queue is full ({self._max_queued_rows} rows). Retry later.", 503
            )
        result = asyncio.get_running_loop().create_future()
        job = _Job(run, request, result, self._fair_seconds)
        self._jobs.append(job)
        self._start_workers(math.ceil(request.rows / self._small_rows))
        try:
            return await result
        finally:
            if len(self._jobs) > 1:
                self._shared_until = self._clock() + _STILL_SHARED_SECONDS
            self._jobs.remove(job)

    def _start_workers(self, most: int) -> None:
        for _ in range(min(most, self._workers - self._active)):
            self._active += 1
            self._tasks.add(task := asyncio.create_task(self._work()))
            task.add_done_callback(self._tasks.discard)

    async def _work(self) -> None:
        clock = asyncio.get_running_loop().time
        expected, patience = self._max_batch_size, _GATHER_SECONDS
        try:
            while True:
                deadline = clock() + patience
                while self._rows_of_small_requests() < expected and clock() < deadline:
                    await asyncio.sleep(0.001)
                if not (batch := self._take()):
                    break
                started = clock()
                await self._run(batch)
                if self.queued_rows and not self._is_shared():
                    self._start_workers(self._workers)
                # Clients that were just answered are about to ask again, and are worth a short
                # wait: every batch has a fixed cost.
                expected = sum(part.rows for part in batch if self._is_small(part.job))
                patience = max((clock() - started) / 10, _GATHER_SECONDS)
        finally:
            self._active -= 1
        if not self._active and self._seconds_since_release > _SECONDS_BEFORE_RELEASE:
            self._seconds_since_release = 0.0
            await asyncio.to_thread(memory.release)

    def _is_shared(self) -> bool:
        return len(self._jobs) > 1 or self._clock() < self._shared_until

    def _is_small(self, job: _Job) -> bool:
        return job.request.rows <= self._small_rows

    def _rows_of_small_requests(self) -> int:
        return sum(job.queued_rows for job in self._jobs if self._is_small(job))

    def _may_run(self, job: _Job) -> bool:
        """A request has all the workers only while it has the server to itself."""
        most = max(self._workers - 1, 1) if self._is_shared() else self._workers
        return job.queued_rows > 0 and job.running < most and not job.result.done()

    def _slice_rows(self, job: _Job) -> int:
        seconds = _SHARED_SLICE_SECONDS if self._is_shared() else _LONE_SLICE_SECONDS
        return int(min(max(job.rows_a_second * seconds, self._small_rows), self._max_batch_size))

    def _take(self) -> list[_Slice]:
        """Gives the next batch, which is empty if there is nothing to run."""
        waiting = sorted(filter(self._may_run, self._jobs), key=lambda job: job.used_seconds)
        if not waiting:
            return []
        first, *others = waiting
        if not self._is_small(first):
            return [first.take(self._slice_rows(first))]
        # One worker's share of all the small requests' rows, so that no worker is left idle.
        rows = sum(job.request.rows for job in self._jobs if self._is_small(job))
        room = min(math.ceil(rows / self._workers), self._max_batch_size) - first.queued_rows
        batch = [first.take(first.queued_rows)]
        for job in others:
            if self._is_small(job) and job.can_join(first) and job.queued_rows <= room:
                room -= job.queued_rows
                batch.append(job.take(job.queued_rows))
        return batch

    async def _run(self, batch: list[_Slice]) -> None:
        first, rows = batch[0].job, sum(part.rows for part in batch)
        inputs = _joined([_rows(job.request.arrays, start, count) for job, start, count in batch])
        loop, started = asyncio.get_running_loop(), self._clock()
        self.running_rows += rows
        ran = loop.run_in_executor(self._threads, first.run, first.request.signature, inputs)
        await asyncio.wait([ran])
        self.running_rows -= rows
        self._charge(batch, rows, self._clock() - started)
        start, error = 0, ran.exception()
        for part in batch:
            part.job.running -= 1
            if error is None:
                _deliver(part, _rows(ran.result(), start, part.rows))
            elif not part.job.result.done():
                part.job.result.set_exception(error)
            start += part.rows

    def _charge(self, batch: list[_Slice], rows: int, seconds: float) -> None:
        """Counts a batch's time against its requests, and notes their speed."""
        for part in batch:
            part.job.used_seconds += seconds * part.rows / rows
            part.job.rows_a_second = rows / seconds if seconds else math.inf
        self._seconds_since_release += seconds
        self._fair_seconds += seconds / max(len(self._jobs), 1)
        # A newcomer is owed nothing for the time before it came.
        least = min((job.used_seconds for job in self._jobs), default=0.0)
        self._fair_seconds = max(self._fair_seconds, least)


def _deliver(part: _Slice, outputs: Arrays) -> None:
    """Keeps a slice's outputs, and answers the request if they were the last."""
    job = part.job
    job.outputs[part.first_row] = outputs
    if not (job.queued_rows or job.running or job.result.done()):
        job.result.set_result(_joined([job.outputs[row] for row in sorted(job.outputs)]))


def _rows(arrays: Arrays, start: int, count: int) -> Arrays:
    return {key: values[start : start + count] for key, values in arrays.items()}


def _joined(parts: list[Arrays]) -> Arrays:
    """Concatenates rows, padding outputs whose other sizes follow the longest text."""
    if len(parts) == 1:
        return parts[0]
    joined = {}
    for key, first in parts[0].items():
        arrays = [part[key] for part in parts]
        sizes = np.max([array.shape for array in arrays], axis=0)[1:]
        filler = b"" if first.dtype == object else 0
        joined[key] = np.full([sum(map(len, arrays)), *sizes], filler, first.dtype)
        start = 0
        for array in arrays:
            rows = slice(start, start := start + len(array))
            joined[key][rows, *map(slice, array.shape[1:])] = array
    return joined
