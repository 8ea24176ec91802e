"""Ending a run whose cluster has lost a task that it cannot do without."""

import enum
import logging
import os
import socket
import threading
import time
from collections.abc import Mapping
from typing import Self

from shaped_tf.common.errors import RetryableError, ShapedError

_HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_ADVICE = "Start the cluster again to resume from the last checkpoint."
logger = logging.getLogger(__name__)


class _Reply(enum.Enum):
    GREETING = enum.auto()
    REFUSAL = enum.auto()
    """The process has gone, and TensorFlow's calls to it fail."""
    SILENCE = enum.auto()
    """It is frozen or cut off, and TensorFlow's calls to it hang."""


def _probe(address: str, timeout: float = 2.0) -> _Reply:
    host, _, port = address.rpartition(":")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout) as connection:
            connection.sendall(_HTTP2_PREFACE)
            return _Reply.GREETING if connection.recv(1) else _Reply.REFUSAL
    except ConnectionError:
        return _Reply.REFUSAL
    except OSError:
        return _Reply.SILENCE


def answers(address: str, timeout: float = 2.0) -> bool:
    """Whether a gRPC server greets us. A frozen process accepts a connection but says nothing."""
    return _probe(address, timeout) is _Reply.GREETING


class Watchdog:
    """Probes each peer once a second, and exits the process if one stays silent.

    TensorFlow's calls can block for ever on a dead peer, and nothing can interrupt them, so the
    watchdog does not raise. Checkpoints appear by rename, which makes that safe.

    Args:
        peers: The name and address of each peer that the run cannot do without.
        starters: The same for asynchronous workers. All are needed in order to start. After that,
            losing one ends the run only if steps stop too, and it is hanging or was the last.
        timeout: Seconds of silence allowed from a peer that has answered.
        startup_timeout: Seconds allowed before a peer's first answer.
    """

    def __init__(
        self,
        peers: Mapping[str, str],
        starters: Mapping[str, str],
        timeout: float,
        startup_timeout: float,
    ) -> None:
        self._peers, self._starters = peers, starters
        self._timeout, self._startup_timeout = timeout, startup_timeout
        self._stopped = threading.Event()
        self._first_to_report = threading.Lock()
        self._progressed = time.monotonic()
        self._heard = dict.fromkeys([*peers, *starters], time.monotonic())

    def __enter__(self) -> Self:
        for peer in {**self._peers, **self._starters}.items():
            threading.Thread(target=self._watch, args=peer, daemon=True).start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if not failure:  # After one, even the interpreter's exit may block on a dead peer.
            self._stopped.set()

    def note_progress(self) -> None:
        """Records that an asynchronous step has finished."""
        self._progressed = time.monotonic()

    def explain(self, reason: str) -> ShapedError:
        """Makes the error for a failed call to the cluster, naming the peers that are gone."""
        gone = [f"{name} ({at})" for name, at in self._peers.items() if not answers(at)]
        self._first_to_report.acquire(blocking=False)
        if gone:
            return RetryableError(f"Lost contact with {', '.join(gone)}. {_ADVICE}")
        return RetryableError(f"Lost contact with the cluster: {reason} {_ADVICE}")

    def _watch(self, name: str, address: str) -> None:
        has_started = False
        while not self._stopped.wait(1.0):
            reply = _probe(address)
            if reply is _Reply.GREETING:
                has_started, self._heard[name] = True, time.monotonic()
                continue
            allowed = self._timeout if has_started else self._startup_timeout
            last_signs = [self._heard[name]]
            if has_started and name in self._starters:
                last_signs.append(self._progressed)
                if reply is _Reply.REFUSAL:
                    last_signs += [self._heard[worker] for worker in self._starters]
            if time.monotonic() - max(last_signs) > allowed and not self._stopped.is_set():
                self._exit(f"Lost contact with {name} ({address}): no answer for {allowed:.0f} s.")

    def _exit(self, message: str) -> None:
        if self._first_to_report.acquire(blocking=False):
            logger.error("%s %s", message, _ADVICE)
        else:
            time.sleep(0.5)  # Whoever was first is writing the message.
        os._exit(RetryableError.exit_status)
