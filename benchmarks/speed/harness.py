"""Timing contenders in turn, so that a machine's changing speed falls on all alike."""

import concurrent.futures
import contextlib
import importlib
import logging
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

from shaped_tf.common import runtime

Tasks = dict[str, Callable[[], float]]
"""Named jobs. Each does some work, and says how much: pairs, headlines or FLOP."""

logger = logging.getLogger("shaped_tf.benchmarks")
_tasks: Tasks = {}


def race(
    entries: Mapping[str, tuple[Any, ...]], rounds: int, one_core: bool = False
) -> dict[str, dict[str, float]]:
    """Gives each contender's `warm_up_seconds`, and the median rate of each of its tasks.

    Each has a process, and so thread pools, of its own. Warm-up is importing, building and one run
    of every task.

    Args:
        entries: For each contender, "module.function" that makes its `Tasks`, then the arguments.
        one_core: Whether to hold them all to one and the same core.
    """
    spawn = multiprocessing.get_context("spawn")
    with contextlib.ExitStack() as stack:
        pools, results, rates = {}, {}, dict[tuple[str, str], list[float]]()
        for name, entry in entries.items():
            logger.info("Warming up %s.", name)
            pools[name] = stack.enter_context(concurrent.futures.ProcessPoolExecutor(1, spawn))
            started = time.perf_counter()
            rates |= {
                (name, task): [] for task in pools[name].submit(_start, one_core, *entry).result()
            }
            results[name] = {"warm_up_seconds": time.perf_counter() - started}
        for _ in range(rounds):
            for (name, task), measured in rates.items():
                measured.append(pools[name].submit(_rate, task).result())
        for pool in pools.values():
            pool.submit(_stop).result()
    for (name, task), measured in rates.items():
        results[name][task] = statistics.median(measured)
    return results


def alone(maker: str, *arguments: Any) -> Any:
    """Calls "module.function" in a process of its own."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_call, maker, *arguments).result()


def _call(maker: str, *arguments: Any) -> Any:
    runtime.configure()
    module, function = maker.rsplit(".", 1)
    return getattr(importlib.import_module(f"speed.{module}"), function)(*arguments)


def _start(one_core: bool, maker: str, *arguments: Any) -> list[str]:
    if one_core:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    _tasks.update(_call(maker, *arguments))
    for task in _tasks.values():
        task()
    return list(_tasks)


def _rate(task: str) -> float:
    started = time.perf_counter()
    return _tasks[task]() / (time.perf_counter() - started)


def _stop() -> None:
    """Ends a contender's own workers, which its process would wait for."""
    for child in multiprocessing.active_children():
        child.terminate()
