"""Ending a run whose cluster has lost a task that it cannot do without."""

import logging
import os
import socket
import threading
import time
from collections.abc import Mapping
from typing import Self

from shaped_tf.common.errors import ShapedError

_HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_ADVICE = "Start the cluster again to resume from the last checkpoint."
logger = logging.getLogger(__name__)


def answers(address: str, timeout: float = 2.0) -> bool:
    """Whether a gRPC server greets us. A frozen process accepts a connection but says nothing."""
    host, _, port = address.rpartition(":")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout) as connection:
            connection.sendall(_HTTP2_PREFACE)
            return bool(connection.recv(1))
    except OSError:
        return False


class Watchdog:
    """Probes each peer once a second, and exits the process if one stays silent.

    TensorFlow's calls can block for ever on a dead peer, and nothing can interrupt them, so the
    watchdog does not raise. Checkpoints appear by rename, which makes that safe.

    Args:
        peers: The name and address of each peer that the run cannot do without.
        starters: The same for the peers that it needs only in order to start.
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

    def __enter__(self) -> Self:
        for peer in {**self._peers, **self._starters}.items():
            threading.Thread(target=self._watch, args=peer, daemon=True).start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if not failure:  # After one, even the interpreter's exit may block on a dead peer.
            self._stopped.set()

    def explain(self, reason: str) -> ShapedError:
        """Makes the error for a failed call to the cluster, naming the peers that are gone."""
        gone = [f"{name} ({at})" for name, at in self._peers.items() if not answers(at)]
        if gone:
            return ShapedError(f"Lost contact with {', '.join(gone)}. {_ADVICE}")
        return ShapedError(f"Lost contact with the cluster: {reason} {_ADVICE}")

    def _watch(self, name: str, address: str) -> None:
        allowed, heard = self._startup_timeout, time.monotonic()
        while not self._stopped.wait(1.0):
            if answers(address):
                if name in self._starters:
                    return
                allowed, heard = self._timeout, time.monotonic()
            elif time.monotonic() - heard > allowed and not self._stopped.is_set():
                logger.error(
                    "Lost contact with %s (%s): no answer for %.0f s. %s",
                    *(name, address, allowed, _ADVICE),
                )
                os._exit(1)
