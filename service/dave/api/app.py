"""The FastAPI application, and serving it."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import get_type_hints

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from dave.api import adaptation, cameras, counts, history, jobs, monitoring, pictures, sockets, webhooks
from dave.api.access import socket_viewer, viewer
from dave.api.bell import Bell
from dave.api.service import Service
from dave.bus.bus import Bus, BusError
from dave.pipeline.models import Models
from dave.schema.base import Input, explain
from dave.schema.camera import Camera
from dave.schema.settings import Role, Settings
from dave.store.cameras import Cameras
from dave.store.database import Database, StoreError
from dave.store.history import History
from dave.store.jobs import BusyError
from dave.store.runs import Runs

MAX_BODY_BYTES = 32 * 2**20
_DESCRIPTION = """Register cameras, and read the vehicles that they see. Two WebSockets go with these routes:

- `/v1/events` follows the event log, with the filters of `GET /v1/events`. Resume with `after`, the last `seq` seen.
- `/v1/cameras/{id}/live` sends the boxes of every frame, and pictures with `previews=true`.
"""

log = logging.getLogger(__name__)


def _fields_of(request: Request) -> list[str]:
    """What the route takes, to suggest in place of a misspelt field. A camera's routes check their own bodies."""
    kinds = get_type_hints(request.scope["endpoint"]).values()
    models = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Input)] or [Camera]
    return [name for model in models for name in model.model_fields]


async def _invalid(request: Request, error: Exception) -> JSONResponse:
    """FastAPI's own reply would repeat the input, which may hold a password."""
    assert isinstance(error, RequestValidationError)
    if isinstance(error.body, bytes) or any(each["type"] == "json_invalid" for each in error.errors()):
        return JSONResponse({"detail": "the body must be valid JSON, sent as 'Content-Type: application/json'"}, 422)
    return JSONResponse({"detail": explain(error.errors(), _fields_of(request))}, 422)


async def _unavailable(_request: Request, error: Exception) -> JSONResponse:
    log.error("%s", error)
    return JSONResponse({"detail": f"not working: {'the database' if isinstance(error, StoreError) else 'Redis'}"}, 503)


async def _busy(_request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 409)


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(job) for job in (service.bell.listen(service.redis_url), service.bell.ring())]
        yield
        for task in tasks:
            task.cancel()

    app = FastAPI(
        title="DAVE",
        version=version("dave-vision"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers={
            RequestValidationError: _invalid,
            BusError: _unavailable,
            StoreError: _unavailable,
            BusyError: _busy,
        },
    )
    app.state.service = service
    for routes in (cameras, counts, history, pictures, webhooks, adaptation, jobs):
        app.include_router(routes.router, dependencies=[Depends(viewer)])
    app.include_router(sockets.router, dependencies=[Depends(socket_viewer)])
    app.include_router(monitoring.router)
    app.mount("/static", StaticFiles(packages=[("fastapi_offline", "static")]))
    for path in ("/", "/docs"):
        app.add_route(
            path, lambda _request: FileResponse(Path(__file__).with_name("docs.html")), include_in_schema=False
        )
    return app


def run_api(
    listener: socket.socket,
    settings: Settings,
    tokens: dict[Role, str],
    database: Database,
    models: Models,
    redis_url: str,
) -> None:
    log_reader = History(database)
    service = Service(
        settings,
        tokens,
        redis_url,
        Bus(redis_url),
        database,
        Cameras(database),
        Runs(database),
        log_reader,
        models,
        Bell(log_reader),
    )
    config = uvicorn.Config(
        create_app(service),
        log_config=None,
        log_level="warning",  # At `info` it would log each WebSocket's query, token and all.
        access_log=False,
        timeout_graceful_shutdown=2,
        ws_max_size=2**16,
        ws_per_message_deflate=False,
    )
    uvicorn.Server(config).run([listener])
