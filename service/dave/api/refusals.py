"""Every refusal is `{"detail": "its cause"}`, and none repeats the input, which may hold a password."""

import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, get_type_hints

from fastapi import HTTPException, Request, WebSocket
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dave.api.limits import in_words
from dave.bus.bus import BusError
from dave.schema.base import Input, explain
from dave.schema.camera import Camera
from dave.schema.counts import CountError
from dave.schema.search import NoVehicleError, SearchError, VehicleStateError
from dave.store.errors import BadValueError, StoreError
from dave.store.jobs import BusyError
from dave.store.tokens import TokenRefusedError

_NO_TEXT = re.compile(r"[\x00\ud800-\udfff]")
"""JSON and URLs can spell these, but PostgreSQL cannot store or compare them."""

log = logging.getLogger(__name__)


async def only_text(connection: HTTPConnection) -> None:
    """A dependency of every route."""
    values: list[object] = [connection.path_params, connection.query_params.multi_items()]
    is_json = "json" in connection.headers.get("content-type", "").lower()
    if isinstance(connection, Request) and connection.scope["route"].body_field and is_json:
        with suppress(ValueError, RecursionError):  # The route itself refuses those.
            values.append(await connection.json())
    while values:
        if isinstance(value := values.pop(), dict | list | tuple):
            values += value.items() if isinstance(value, dict) else value
        elif isinstance(value, str) and _NO_TEXT.search(value):
            raise HTTPException(422, "the request holds a NUL character, or text that is not valid Unicode")


def _fields_of(connection: HTTPConnection) -> list[str]:
    """What the route takes, to suggest in place of a misspelt field. A camera's routes check their own bodies."""
    kinds = get_type_hints(connection.scope["endpoint"]).values()
    models = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Input)] or [Camera]
    return [name for model in models for name in model.model_fields]


async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    if isinstance(error.body, bytes) or any(each["type"] == "json_invalid" for each in error.errors()):
        return JSONResponse({"detail": "the body must be valid JSON, sent as 'Content-Type: application/json'"}, 422)
    return JSONResponse({"detail": explain(error.errors(), _fields_of(request))}, 422)


async def _invalid_socket(_socket: WebSocket, error: WebSocketRequestValidationError) -> JSONResponse:
    return JSONResponse({"detail": explain(error.errors())}, 422)


async def _unavailable(_request: Request, error: Exception) -> JSONResponse:
    log.error("%s", error)
    return JSONResponse({"detail": f"not working: {'the database' if isinstance(error, StoreError) else 'Redis'}"}, 503)


def _saying(status: int) -> Callable[[Request, Exception], Awaitable[JSONResponse]]:
    async def refuse(_request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, status)

    return refuse


HANDLERS: dict[Any, Any] = {
    RequestValidationError: _invalid,
    WebSocketRequestValidationError: _invalid_socket,
    BusError: _unavailable,
    StoreError: _unavailable,
    BusyError: _saying(409),
    TokenRefusedError: _saying(409),
    CountError: _saying(422),
    SearchError: _saying(422),
    NoVehicleError: _saying(404),
    VehicleStateError: _saying(409),
    BadValueError: _saying(422),
    ClientDisconnect: _saying(400),
}


class StatedLimit:
    """Starlette's own 413 is plain text, and does not say what the limit is."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def replace(message: Message) -> None:
            nonlocal replaced
            if message["type"] == "http.response.start" and message["status"] == 413:
                replaced, limit = True, in_words(scope[MAX_BODY_SIZE_SCOPE_KEY])
                await JSONResponse({"detail": f"the body may be {limit} at most"}, 413)(scope, receive, send)
            elif not replaced:
                await send(message)

        await self._app(scope, receive, replace if scope["type"] == "http" else send)
