"""The routes of TF Serving's REST API, and the page, as an ASGI application."""

import importlib.resources
import json
import re
import zlib
from typing import Any

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from shaped_tf.common import runtime
from shaped_tf.serving import protocol
from shaped_tf.serving.batcher import Batcher
from shaped_tf.serving.config import ServeOptions
from shaped_tf.serving.manager import Manager
from shaped_tf.serving.protocol import RequestError
from shaped_tf.serving.servable import Servable

_ROUTE = re.compile(
    r"/v1/models/(?P<name>[^/:]+)(?:/versions/(?P<version>[0-9]{1,18}))?"
    r"(?P<action>:predict|/metadata)?"
)
_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    **{
        f"/{script}.js": (f"{script}.js", "text/javascript")
        for script in ("page", "accepted", "dom", "model", "suggestion", "tracing")
    },
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def make_app(manager: Manager, options: ServeOptions) -> Starlette:
    """Makes the application for one model."""
    handlers = _Handlers(manager, options)
    methods = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
    return Starlette(
        routes=[Route("/{path:path}", handlers.dispatch, methods=methods)],
        exception_handlers={RequestError: _error, ClientDisconnect: _error, Exception: _error},
    )


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")


async def _error(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestError):
        return _json({"error": str(error)}, error.status)
    return _json({"error": f"Internal error: {type(error).__name__}."}, 500)


class _Handlers:
    def __init__(self, manager: Manager, options: ServeOptions) -> None:
        self._manager, self._options = manager, options
        self._batcher = Batcher(
            runtime.concurrent_batches(), options.max_batch_size, options.max_queued_rows
        )

    async def dispatch(self, request: Request) -> Response:
        path, reading = request.scope["path"], request.method in ("GET", "HEAD")
        if reading and path in _PAGE_FILES:
            name, media_type = _PAGE_FILES[path]
            content = (importlib.resources.files(__package__) / "page" / name).read_bytes()
            return Response(content, headers=_PAGE_HEADERS, media_type=media_type)
        if reading and path == "/page.json":
            return _json({"model_name": self._options.model_name})
        route = _ROUTE.fullmatch(path)
        if not route or not (
            request.method == "POST" if route["action"] == ":predict" else reading
        ):
            raise RequestError(f"Malformed request: {request.method} {path}")
        name, version = route["name"], int(route["version"]) if route["version"] else None
        if route["action"] is None:
            return self._status(name, version)
        if route["action"] == "/metadata":
            return self._metadata(self._servable(name, version))
        body = await self._body(request)
        servable = self._servable(name, version)
        most = min(self._options.max_request_rows, self._options.max_queued_rows)
        parsed = protocol.parse(body, servable.inputs, most)
        outputs = await self._batcher.submit(servable.run, parsed)
        return Response(protocol.render(outputs, parsed.row_format), media_type="application/json")

    def _servable(self, name: str, version: int | None) -> Servable:
        servable = self._manager.current
        if name != self._options.model_name or version not in (None, servable.version):
            wanted = f"Latest({name})" if version is None else f"Specific({name}, {version})"
            raise RequestError(f"Servable not found for request: {wanted}", 404)
        return servable

    def _status(self, name: str, version: int | None) -> Response:
        statuses = [s for s in self._manager.statuses() if version in (None, int(s["version"]))]
        if name != self._options.model_name or not statuses:
            wanted = "any versions" if version is None else f"version {version}"
            raise RequestError(f"Could not find {wanted} of model {name}", 404)
        return _json({"model_version_status": statuses})

    def _metadata(self, servable: Servable) -> Response:
        name, version = self._options.model_name, str(servable.version)
        return _json(
            {
                "model_spec": {"name": name, "signature_name": "", "version": version},
                "metadata": {"signature_def": {"signature_def": servable.signature_defs}},
            }
        )

    async def _body(self, request: Request) -> bytes:
        limit = self._options.max_body_bytes
        too_large = RequestError(f"The body is over the limit of {limit} bytes.", 413)
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
        if request.headers.get("content-encoding") != "gzip":
            return bytes(body)
        try:
            unzipped = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, limit + 1)
        except zlib.error as error:
            raise RequestError(f"The body is not valid gzip: {error}") from None
        if len(unzipped) > limit:
            raise too_large
        return unzipped
