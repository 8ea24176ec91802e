"""Tries one address of a test's own network over and over, and says so whenever it connects."""

import contextlib
import socket
import sys
import time

if __name__ == "__main__":
    host, _, port = sys.argv[1].removeprefix("--address=").rpartition(":")
    print("Probing.", file=sys.stderr)
    while True:
        with contextlib.suppress(OSError), socket.create_connection((host, int(port)), 0.05):
            print("Connected.", file=sys.stderr)
        time.sleep(0.001)
