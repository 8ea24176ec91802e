"""Running concurrent requests together."""

import asyncio
import collections
import concurrent.futures
import dataclasses
from collections.abc import Callable

import numpy as np

from shaped_tf.serving.protocol import Arrays, Request, RequestError

Run = Callable[[str, Arrays], Arrays]
_GATHER_SECONDS = 0.003


@dataclasses.dataclass(eq=False)
class _Job:
    run: Run
    signature: str
    arrays: Arrays
    rows: int
    result: asyncio.Future[Arrays]


class Batcher:
    """Queues requests, and gives each free worker the oldest with those that can join it.

    All methods run on the event loop. Only the model runs on other threads.
    """

    def __init__(self, workers: int, max_batch_size: int, max_queued_rows: int) -> None:
        self._max_batch_size, self._max_queued_rows = max_batch_size, max_queued_rows
        self._workers = workers
        self._threads = concurrent.futures.ThreadPoolExecutor(workers)
        self._tasks: set[asyncio.Task[None]] = set()
        self._queue: collections.deque[_Job] = collections.deque()
        self.queued_rows = self.running_rows = self._active = 0

    async def submit(self, run: Run, request: Request) -> Arrays:
        """Gives a request's outputs, or refuses at once if the queue is full.

        If it is cancelled, the rows that have not started never run.
        """
        if self.queued_rows + request.rows > self._max_queued_rows:
            raise RequestError(
                f"The queue is full ({self._max_queued_rows} rows). Retry later.", 503
            )
        loop, size = asyncio.get_running_loop(), self._max_batch_size
        results = []
        for start in range(0, request.rows, size):
            arrays = {key: values[start : start + size] for key, values in request.arrays.items()}
            rows = min(size, request.rows - start)
            results.append(loop.create_future())
            self._queue.append(_Job(run, request.signature, arrays, rows, results[-1]))
            self.queued_rows += rows
            if self._active < self._workers:
                self._active += 1
                self._tasks.add(task := asyncio.create_task(self._work()))
                task.add_done_callback(self._tasks.discard)
        try:
            return _joined(await asyncio.gather(*results))
        except BaseException:
            self._remove([job for job in self._queue if job.result in results])
            raise

    def _remove(self, jobs: list[_Job]) -> None:
        for job in jobs:
            self._queue.remove(job)
            self.queued_rows -= job.rows

    async def _work(self) -> None:
        clock = asyncio.get_running_loop().time
        expected, patience = self._max_batch_size, _GATHER_SECONDS
        try:
            while True:
                deadline = clock() + patience
                while self.queued_rows < expected and clock() < deadline:
                    await asyncio.sleep(0.001)
                if not self._queue:
                    return
                batch, started = self._take(), clock()
                await self._run(batch)
                # Clients that were just answered are about to ask again, and are worth a short
                # wait: every batch has a fixed cost.
                expected = sum(job.rows for job in batch)
                patience = max((clock() - started) / 10, _GATHER_SECONDS)
        finally:
            self._active -= 1

    def _take(self) -> list[_Job]:
        """Takes no more than one worker's share of all the rows, so that none is left idle."""
        share = -(-(self.queued_rows + self.running_rows) // self._workers)
        first = self._queue[0]
        batch, room = [first], min(share, self._max_batch_size) - first.rows
        for job in list(self._queue)[1:]:
            if (job.run, job.signature) == (first.run, first.signature) and job.rows <= room:
                batch.append(job)
                room -= job.rows
        self._remove(batch)
        return batch

    async def _run(self, batch: list[_Job]) -> None:
        arrays, rows = _joined([job.arrays for job in batch]), sum(job.rows for job in batch)
        loop = asyncio.get_running_loop()
        self.running_rows += rows
        ran = loop.run_in_executor(self._threads, batch[0].run, batch[0].signature, arrays)
        await asyncio.wait([ran])
        self.running_rows -= rows
        start = 0
        for job in batch:
            part = slice(start, start := start + job.rows)
            if job.result.cancelled():
                continue
            if error := ran.exception():
                job.result.set_exception(error)
            else:
                job.result.set_result({key: values[part] for key, values in ran.result().items()})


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
