"""Keeping a task whose address is on loopback off the network.

TensorFlow's server listens on every interface whatever its address, has no option to do
otherwise, and runs any graph that it is sent. So its socket is tied to the loopback device as
soon as it appears.
"""

import contextlib
import logging
import os
import socket
import sys
import threading
import time

logger = logging.getLogger(__name__)


def confine(address: str) -> None:
    """If `address` is on loopback, confines the socket that is about to listen on its port."""
    host, _, port = address.rpartition(":")
    if host in ("localhost", "[::1]") or host.startswith("127."):
        threading.Thread(target=_confine, args=(int(port),), daemon=True).start()


def _confine(port: int) -> None:
    try:
        if sys.platform != "linux":
            raise OSError("only Linux can restrict it")
        while not (listeners := _listeners(port)):
            time.sleep(0.01)
        for listener in listeners:
            with listener:
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    except OSError as error:
        logger.warning("Port %d is open to the network, with no authentication: %s.", port, error)


def _listeners(port: int) -> list[socket.socket]:
    """Duplicates this process's sockets that listen on `port`."""
    found = []
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):  # A descriptor may close at any moment.
            if not os.readlink(f"/proc/self/fd/{name}").startswith("socket:"):
                continue
            with socket.fromfd(int(name), socket.AF_INET6, socket.SOCK_STREAM) as candidate:
                listening = candidate.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
                if listening and candidate.getsockname()[1] == port:
                    # Not `dup()`, which would make the shared socket a blocking one.
                    found.append(socket.socket(fileno=candidate.detach()))
    return found
