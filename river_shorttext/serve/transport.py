"""JSON in and out, and what happens around every request."""

import time
from typing import Any

import msgspec
from fastapi import Request, Response

from river_shorttext.embedding.embedder import EncoderError
from river_shorttext.serve.errors import DiskError, Refusal
from river_shorttext.serve.form import as_json
from river_shorttext.serve.guard import Guard
from river_shorttext.serve.metrics import Metrics

LARGEST_BODY = 2**22
REFUSALS = Refusal, DiskError, EncoderError

_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]


class Gatehouse:
    """ASGI middleware that applies the guard, and times what it lets through."""

    def __init__(self, app: Any, guard: Guard, metrics: Metrics) -> None:
        self._app, self._guard, self._metrics = app, guard, metrics

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)  # type: ignore[no-any-return]
        began, status, app = time.perf_counter(), 500, self._app

        def watch(message: dict[str, Any]) -> Any:
            nonlocal status
            if "status" in message:
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            return send(message)

        try:
            self._guard.check(scope)
        except Refusal as refusal:  # a probe may see that it is up, and nothing else
            is_probe = refusal.status == 401 and scope["path"] == "/health"
            app = json({"status": "ok"}) if is_probe else refused(None, refusal)
        try:
            await app(scope, receive, watch)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.observe(route, status, time.perf_counter() - began)


async def body_of(request: Request) -> bytearray:
    """Requiring JSON also keeps out other sites' forms."""
    headers, body = dict(request.scope["headers"]), bytearray()
    if headers.get(b"content-type", b"")[:16].lower() != b"application/json":
        raise Refusal("Content-Type: it must be application/json", 415)
    size = int(headers.get(b"content-length", 0))
    while size <= LARGEST_BODY:
        message = await request.receive()
        body += message.get("body", b"")
        if (size := len(body)) <= LARGEST_BODY and not message.get("more_body"):
            return body
    raise Refusal(f"body: it may have {LARGEST_BODY:,} bytes; send shorter lists", 413)


def parsed(body: bytearray) -> Any:
    try:
        return msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise Refusal(f"body: it is not JSON in UTF-8 ({error})", 400) from None


def json(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(as_json(value), status, headers, "application/json")


def refused(_: object, error: Exception) -> Response:
    status = getattr(error, "status", 502)  # an encoder has failed
    asking = {"WWW-Authenticate": 'Basic realm="Any name, and the token as the password"'}
    return json({"detail": str(error)}, status, asking if status == 401 else None)
