"""Keeping a task whose address is on loopback off the network.

TensorFlow's server listens on every interface whatever its address, has no option to do
otherwise, and runs any graph that it is sent. So a guard socket takes the port first, and
TensorFlow shares it by SO_REUSEPORT. Linux then chooses between the two for each connection, by a
small program: one to a loopback address goes to TensorFlow, and any other to the guard, which
drops it. That holds from before TensorFlow listens until the process ends.
"""

import ctypes
import ipaddress
import os
import socket
import struct
import sys
from collections.abc import Sequence

from shaped_tf.common import storage
from shaped_tf.common.errors import ShapedError

_SO_ATTACH_FILTER, _SO_ATTACH_REUSEPORT_CBPF = 26, 51

# Classic BPF. An instruction is an operation, how many to skip if a test is true and if it is
# false, and a value.
_Instruction = tuple[int, int, int, int]
_LOAD_WORD, _LOAD_BYTE, _SHIFT_RIGHT, _IS_EQUAL, _RETURN = 0x20, 0x30, 0x74, 0x15, 0x06
_IP_HEADER = -0x100000
_GUARD, _TENSORFLOW = 0, 1  # Sockets are numbered in the order in which they listen.
_CHOOSE_SOCKET = (
    (_LOAD_BYTE, 0, 0, _IP_HEADER),
    (_SHIFT_RIGHT, 0, 0, 4),
    (_IS_EQUAL, 0, 2, 4),  # Is it IPv4?
    (_LOAD_BYTE, 0, 0, _IP_HEADER + 16),
    (_IS_EQUAL, 2, 3, 127),  # An IPv4 destination must start with 127.
    (_LOAD_WORD, 0, 0, _IP_HEADER + 24),
    (_IS_EQUAL, 0, 1, 0),  # An IPv6 one must start with zeros, as only ::1 does.
    (_RETURN, 0, 0, _TENSORFLOW),
    (_RETURN, 0, 0, _GUARD),
)
_DROP_EVERYTHING = ((_RETURN, 0, 0, 0),)


def confine(address: str) -> None:
    """If `address` is on loopback, guards its port. Call it just before TensorFlow's server starts.

    Until that server listens, peers on loopback wait for an answer.
    """
    host, _, port = address.rpartition(":")
    if not _is_loopback(host):
        return
    if sys.platform != "linux":
        raise ShapedError(
            f"Only Linux can keep {address} off the network, and that port runs any graph that it "
            "is sent. Train with no cluster, or name this machine in TF_CONFIG by its address on "
            "a network that you trust."
        )
    family = _family()
    with storage.explained(f"listen on {address} alone"), socket.socket(family) as guard:
        if family == socket.AF_INET6:
            guard.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        guard.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        guard.bind(("", int(port)))  # Not shared yet, so a port that is in use is an error.
        guard.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        _attach(guard, _SO_ATTACH_FILTER, _DROP_EVERYTHING)
        guard.listen()
        _attach(guard, _SO_ATTACH_REUSEPORT_CBPF, _CHOOSE_SOCKET)
        guard.detach()  # It stays open for as long as the process lives.
    os.environ["TF_GRPC_REUSE_PORT"] = "true"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _family() -> socket.AddressFamily:
    """The guard must be of gRPC's family: IPv6, which takes IPv4 too, wherever ::1 exists."""
    try:
        with socket.socket(socket.AF_INET6) as trial:
            trial.bind(("::1", 0))
    except OSError:
        return socket.AF_INET
    return socket.AF_INET6


def _attach(guard: socket.socket, option: int, program: Sequence[_Instruction]) -> None:
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBi", *step) for step in program))
    where = struct.pack("HP", len(program), ctypes.addressof(code))
    guard.setsockopt(socket.SOL_SOCKET, option, where)
