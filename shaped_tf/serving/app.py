"""The routes of TF Serving's REST API, and the page, as an ASGI application."""

import asyncio
import importlib.resources
import json
import re
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from shaped_tf.common import runtime
from shaped_tf.common.errors import ShapedError
from shaped_tf.serving import access, metrics, protocol
from shaped_tf.serving.batcher import Batcher
from shaped_tf.serving.bodies import Bodies
from shaped_tf.serving.catalogue import Catalogue
from shaped_tf.serving.config import ServeOptions
from shaped_tf.serving.desk import Desk
from shaped_tf.serving.origins import Origins
from shaped_tf.serving.protocol import RequestError

T = TypeVar("T")
_ROUTE = re.compile(
    r"/v1/models/(?P<name>[^/:]+)(?:/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<action>:predict|/metadata)?"
)
_DESK_ROUTE = re.compile(r"/page/models/(?P<name>[^/:]+)(?::(?P<action>rows|headlines|file))?")
_ROUTES_HELP = (
    "Use POST /v1/models/NAME:predict, GET /v1/models/NAME or GET /v1/models/NAME/metadata."
)
_ERROR_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "1"},
}
_PAGE_FOLDER = importlib.resources.files(__package__) / "page"
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript"}
_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    **{
        f"/{file.name}": (file.name, _MEDIA_TYPES[suffix])
        for file in _PAGE_FOLDER.iterdir()
        if (suffix := file.name.rpartition(".")[2]) in _MEDIA_TYPES
    },
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def make_app(models: Catalogue, options: ServeOptions, is_loopback: bool = True) -> Starlette:
    """Makes the application that serves a catalogue of models."""
    handlers = _Handlers(models, options, Origins(options, is_loopback))
    methods = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
    return Starlette(
        routes=[Route("/{path:path}", handlers.dispatch, methods=methods)],
        exception_handlers={RequestError: _error, Exception: _error},
    )


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, _ERROR_HEADERS.get(status), "application/json")


def _wrong_method(request: Request, allowed: str) -> Response:
    message = f"{request.scope['path']} takes {allowed}, not {request.method}."
    response = _json({"error": message}, 405)
    response.headers["Allow"] = allowed
    return response


async def _error(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestError):
        return _json({"error": str(error)}, error.status)
    return _json({"error": f"Internal error: {type(error).__name__}."}, 500)


async def _while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Does `work`, unless the client goes first. After its body, that is all that it can do."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


class _Handlers:
    def __init__(self, models: Catalogue, options: ServeOptions, origins: Origins) -> None:
        self._models, self._token = models, access.read_token(options)
        self._origins = origins
        self._most_rows = min(options.max_request_rows, options.max_queued_rows)
        self._bodies = Bodies(options)
        self._batcher = Batcher(
            runtime.concurrent_batches(), options.max_batch_size, options.max_queued_rows
        )
        self._metrics = metrics.Metrics(self._batcher, self._bodies)
        self._desk = Desk(self._batcher, options)

    async def dispatch(self, request: Request) -> Response:
        self._origins.check(request)
        path, reading = request.scope["path"], request.method in ("GET", "HEAD")
        if reading and path in _PAGE_FILES:
            name, media_type = _PAGE_FILES[path]
            content = (_PAGE_FOLDER / name).read_bytes()
            return Response(content, headers=_PAGE_HEADERS, media_type=media_type)
        route = _ROUTE.fullmatch(path)
        if route and route["action"] == ":predict" and request.method == "POST":
            return await self._measured_predict(request, route)
        self._check_access(request)
        if reading and path == "/page.json":
            first = next(iter(self._models.managers))
            return _json({"model_name": request.query_params.get("model", first)})
        if desk_route := _DESK_ROUTE.fullmatch(path):
            return await self._for_the_page(request, desk_route["name"], desk_route["action"])
        if reading and path == metrics.PATH:
            return Response(self._metrics.text(), media_type=metrics.MEDIA_TYPE)
        if not (route or path in (*_PAGE_FILES, "/page.json", metrics.PATH)):
            raise RequestError(f"There is no route {path}. {_ROUTES_HELP}", 404)
        if route and route["action"] == ":predict":
            return _wrong_method(request, "POST")
        if not (route and reading):
            return _wrong_method(request, "GET")
        name, version, label = _named(route)
        if route["action"] == "/metadata":
            return self._metadata(name, version, label)
        return self._status(name, version)  # TF Serving ignores a label here.

    def _check_access(self, request: Request) -> None:
        access.check(self._token, request.headers.get("authorization", ""))

    async def _measured_predict(self, request: Request, route: re.Match[str]) -> Response:
        started, status = time.monotonic(), 500
        try:
            response = await self._predict(request, *_named(route))
            status = response.status_code
        except RequestError as error:
            status, response = error.status, await _error(request, error)
        except ClientDisconnect:
            status, response = 499, Response(status_code=499)
        except asyncio.CancelledError:
            status, response = 503, _json({"error": "The server is shutting down."}, 503)
        finally:
            known = route["name"] if route["name"] in self._models.managers else ""
            self._metrics.answered(known, status, time.monotonic() - started)
        return response

    async def _predict(
        self, request: Request, name: str, version: int | None, label: str | None
    ) -> Response:
        self._check_access(request)
        async with self._bodies.read(request) as body:
            servable = self._models.find(name, version, label)
            parsed = protocol.parse(body, servable.inputs, self._most_rows)
            outputs = await _while_connected(request, self._batcher.submit(servable.run, parsed))
        self._metrics.wrote(name, servable.version, outputs)
        answer = await asyncio.to_thread(protocol.render, outputs, parsed.row_format)
        return Response(answer, media_type="application/json")

    async def _for_the_page(self, request: Request, name: str, action: str | None) -> Response:
        if request.method != (allowed := "POST" if action else "GET"):
            return _wrong_method(request, allowed)
        servable, desk = self._models.find(name, None), self._desk
        if not action:
            return _json(desk.about(servable))
        try:
            async with self._bodies.read(request, is_file=action != "headlines") as body:
                if action == "file":
                    titled = await _while_connected(request, desk.file(servable, body))
                    return Response(titled, 200, _PAGE_HEADERS, "application/octet-stream")
                answer = desk.rows if action == "rows" else desk.headlines
                return _json(await _while_connected(request, answer(servable, body)))
        except ShapedError as error:
            raise RequestError(str(error)) from error
        except ClientDisconnect:
            return Response(status_code=499)
        except asyncio.CancelledError:
            return _json({"error": "The server is shutting down."}, 503)

    def _status(self, name: str, version: int | None) -> Response:
        manager = self._models.managers.get(name)
        known = manager.statuses() if manager else []
        statuses = [status for status in known if version in (None, int(status["version"]))]
        if not statuses:
            wanted = "any versions" if version is None else f"version {version}"
            raise RequestError(f"Could not find {wanted} of model {name}", 404)
        return _json({"model_version_status": statuses})

    def _metadata(self, name: str, version: int | None, label: str | None) -> Response:
        servable = self._models.find(name, version, label)
        spec = {"name": name, "signature_name": "", "version": str(servable.version)}
        signatures = {"signature_def": {"signature_def": servable.signature_defs}}
        return _json({"model_spec": spec, "metadata": signatures})


def _named(route: re.Match[str]) -> tuple[str, int | None, str | None]:
    return route["name"], int(route["version"]) if route["version"] else None, route["label"]
