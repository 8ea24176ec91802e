"""Reading request bodies, within limits on each one's size and time and on all of them together."""

import asyncio
import contextlib
import zlib
from collections.abc import AsyncIterator, Callable

from starlette.requests import Request

from shaped_tf.serving.config import ServeOptions
from shaped_tf.serving.protocol import RequestError

_FREE_BYTES = 2**16
"""What each body may hold outside the total, so that large ones cannot shut ordinary ones out."""


class Bodies:
    """Keeps count of the memory that requests hold, from their first byte to their answer."""

    def __init__(self, options: ServeOptions) -> None:
        self._largest, self._seconds = options.max_body_bytes, options.read_timeout_seconds
        self._total = max(options.max_held_bytes, options.max_body_bytes)
        self.held_bytes = 0

    @contextlib.asynccontextmanager
    async def read(self, request: Request, is_file: bool = False) -> AsyncIterator[bytes]:
        """Yields a request's body, which counts towards the total until the block ends.

        Args:
            is_file: Whether it holds a spreadsheet, which comes in base64 and with all its results.
                Only the total limits such a body.
        """
        counted, largest = 0, self._total if is_file else self._largest

        def hold(size: int) -> None:
            nonlocal counted
            _check_size(size, largest)
            more = max(size - _FREE_BYTES - counted, 0)
            if self.held_bytes + more > self._total:
                raise RequestError(
                    f"Requests already hold the limit of {self._total} bytes. Retry later.", 503
                )
            self.held_bytes += more
            counted += more

        try:
            _check_size(int(request.headers.get("content-length", 0)), largest)
            body = await self._receive(request, hold)
            if request.headers.get("content-encoding") == "gzip":
                body = _unzipped(body, largest)
                hold(len(body))
            yield body
        finally:
            self.held_bytes -= counted

    async def _receive(self, request: Request, hold: Callable[[int], None]) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(self._seconds):
                async for chunk in request.stream():
                    hold(len(body) + len(chunk))
                    body += chunk
            return bytes(body)
        except TimeoutError:
            raise RequestError(f"The body did not arrive in {self._seconds:g} s.", 408) from None
        finally:
            body.clear()  # An exception's traceback would keep it.


def _unzipped(body: bytes, largest: int) -> bytes:
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, largest + 1)
    except zlib.error as error:
        raise RequestError(f"The body is not valid gzip: {error}") from None


def _check_size(size: int, largest: int) -> None:
    if size > largest:
        raise RequestError(f"The body is over the limit of {largest} bytes.", 413)
