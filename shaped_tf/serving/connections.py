"""Closing connections that are slow to send a request, which uvicorn would keep for ever."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HEAD_BYTES = 2**16
_TIME_TO_REFUSE = 1.0
"""The application times a body too, and is given this long to say so."""


def impatient_protocol(seconds: float) -> type[asyncio.Protocol]:
    """Makes a protocol that allows `seconds` for a request's head, and as long for its body."""

    class Impatient(HttpToolsProtocol):
        _timer: asyncio.TimerHandle | None = None
        _head_bytes = 0
        _in_body = False

        def _allow(self, wait: float | None) -> None:
            if self._timer:
                self._timer.cancel()
            self._timer = self.loop.call_later(wait, self.transport.abort) if wait else None

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._allow(seconds)

        def connection_lost(self, exc: Exception | None) -> None:
            self._allow(None)
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            if not self._timer:
                self._allow(seconds)
            if not self._in_body:
                self._head_bytes += len(data)
            super().data_received(data)
            if self._head_bytes > _MAX_HEAD_BYTES:
                self.transport.abort()

        def on_headers_complete(self) -> None:
            self._head_bytes, self._in_body = 0, True
            self._allow(seconds + _TIME_TO_REFUSE)
            super().on_headers_complete()

        def on_message_complete(self) -> None:
            self._in_body = False
            self._allow(None)
            super().on_message_complete()

    return Impatient
