"""Times the embedded server over loopback: its start, a bulk call, and a version swap under load.

Each client sends one lead a request, and its next as soon as it has the answer.
"""

import asyncio
import contextlib
import itertools
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil

from shaped_tf import api
from shaped_tf.client import Client
from shaped_tf.common import cli
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Record

if TYPE_CHECKING:
    from shaped_tf.inference.headliner import Headliner

_SWAP_LIMIT_SECONDS = 300
_LIGHT_CLIENTS, _BULK_ROWS, _WATCH_SECONDS = 15, 256, 12


def _offline_rate(model: "Headliner", records: list[Record]) -> float:
    leads, styles = [r.source for r in records], [r.style for r in records]
    model.generate(leads[:64], styles[:64])
    started = time.perf_counter()
    model.generate(leads, styles)
    return round(len(records) / (time.perf_counter() - started), 1)


def _post(body: str) -> bytes:
    head = "POST /v1/models/default:predict HTTP/1.1\r\nHost: localhost\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def _requests(records: list[Record]) -> Iterator[bytes]:
    def request(record: Record) -> bytes:
        row = {"text": record.source, "style": record.style}
        return _post(json.dumps({"signature_name": "styled", "instances": [row]}))

    return itertools.cycle(map(request, records))


async def _client(port: int, requests: Iterator[bytes], log: list[tuple[float, bool]]) -> None:
    """Speaks HTTP by hand, because a client library would take a good share of the same cores."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for request in requests:
        started = time.perf_counter()
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
        log.append((time.perf_counter() - started, b" 200 " in head[:16] and b'"headline"' in body))


async def _beside_a_bulk_call(port: int, pid: int, records: list[Record]) -> dict[str, Any]:
    """Compares light callers' waits before and during one full-size `suggest` request."""
    log: list[tuple[float, bool]] = []
    requests = _requests(records)
    clients = [asyncio.create_task(_client(port, requests, log)) for _ in range(_LIGHT_CLIENTS)]
    await asyncio.sleep(_WATCH_SECONDS)
    alone = len(log)
    controls: dict[str, Any] = {"max_chars": 60, "suggestions": 3, "style_strength": -1}
    controls |= dict.fromkeys(["style", "prefix", "include", "exclude"], "")
    rows = [{"text": record.source, **controls} for record in records[:_BULK_ROWS]]
    body = json.dumps({"signature_name": "suggest", "instances": rows})
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(_post(body))
    with contextlib.suppress(TimeoutError):  # It has one share in sixteen, so it takes minutes.
        await asyncio.wait_for(reader.read(1), _WATCH_SECONDS)
    writer.close()
    for client in clients:
        client.cancel()
    waits = [wait for wait, _ in log]
    return {
        "light_wait_ratio": round(np.median(waits[alone:]) / np.median(waits[:alone]), 2),
        "rss_mb_after_bulk": _rss_mb(pid),
    }


def _rss_mb(pid: int) -> int:
    return psutil.Process(pid).memory_info().rss // 2**20


async def _load(
    port: int, pid: int, base: pathlib.Path, records: list[Record], values: cli.Values
) -> dict[str, Any]:
    log: list[tuple[float, bool]] = []
    requests, status = _requests(records), Client(f"http://127.0.0.1:{port}", "default").status
    clients = [
        asyncio.create_task(_client(port, requests, log)) for _ in range(values.get("clients", 32))
    ]
    await asyncio.sleep(3)
    log.clear()
    started, memory, steady = time.perf_counter(), [], []
    for version in range(1, values.get("swaps", 1) + 2):
        if version > 1:
            shutil.copytree(base / "1", base / "staged").rename(base / str(version))
            async with asyncio.timeout(_SWAP_LIMIT_SECONDS):
                wanted = (str(version), "AVAILABLE")
                while wanted not in [
                    (s["version"], s["state"]) for s in await asyncio.to_thread(status)
                ]:
                    await asyncio.sleep(0.5)
        before, seconds = len(log), values.get("seconds", 40)
        await asyncio.sleep(seconds)
        steady.append(round((len(log) - before) / seconds, 1))
        memory.append(_rss_mb(pid))
    elapsed, broken = time.perf_counter() - started, sum(client.done() for client in clients)
    p50, p99, longest = np.percentile([1000 * latency for latency, _ in log], [50, 99, 100])
    return {
        "requests": len(log),
        "failed": sum(not ok for _, ok in log) + broken,
        "seconds": round(elapsed),
        "per_second": round(len(log) / elapsed, 1),
        "per_second_between_swaps": steady,
        "p50_ms": round(p50),
        "p99_ms": round(p99),
        "max_ms": round(longest),
        "rss_mb_by_version": memory,
    }


def _measure(values: cli.Values) -> None:
    records = [record for record in read_records(values["input"]) if record.source]
    environment = dict(os.environ)  # Loading a model sets variables that a server chooses itself.
    model = api.load(values["export"])
    offline = [_offline_rate(model, records)]
    with tempfile.TemporaryDirectory() as folder:
        base = pathlib.Path(folder)
        shutil.copytree(values["export"], base / "1")
        serve = [sys.executable, "-m", "shaped_tf.serve", f"--model_base_path={base}"]
        serve.append("--rest_api_port=0")
        started = time.perf_counter()
        with subprocess.Popen(serve, stderr=subprocess.PIPE, env=environment) as server:
            try:
                assert server.stderr
                ports = (re.findall(rb"Listening on .*:(\d+)/", line) for line in server.stderr)
                port = int(next(filter(None, ports))[0])
                Client(f"http://127.0.0.1:{port}", "default").generate(records[0].source)
                figures: dict[str, Any] = {
                    "first_answer_seconds": round(time.perf_counter() - started, 1),
                    "rss_mb_at_first": _rss_mb(server.pid),
                }
                figures |= asyncio.run(_beside_a_bulk_call(port, server.pid, records))
                figures |= asyncio.run(_load(port, server.pid, base, records, values))
            finally:
                server.kill()
    offline.append(_offline_rate(model, records))
    steady = np.mean(figures["per_second_between_swaps"])
    figures["offline_before_and_after"] = offline
    figures["share_of_offline"] = round(figures["per_second"] / np.mean(offline), 2)
    figures["share_between_swaps"] = round(steady / np.mean(offline), 2)
    print(json.dumps(figures))


if __name__ == "__main__":
    command = cli.Command("benchmarks/serving.py", __doc__)
    command.flag("export", "One version folder of an export.", required=True)
    command.flag("input", "Records whose leads and styles to send.", required=True)
    command.flag("clients", "Concurrent clients.", int, default=32)
    command.flag("swaps", "New versions to publish under load.", int, default=1)
    command.flag("seconds", "How long to run on each version.", int, default=40)
    sys.exit(command.run(_measure, None))
