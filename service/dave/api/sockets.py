"""The WebSockets. Each client has its own cursor or its own small buffer, so a slow one holds up nobody."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from typing import Annotated, Any, Literal, TypeVar, get_args

from fastapi import APIRouter, Depends, HTTPException, WebSocket, WebSocketDisconnect
from pydantic import AfterValidator, Field, ValidationError

from dave.api import limits
from dave.api.access import socket_holder
from dave.api.cameras import find_camera
from dave.api.gate import Holder
from dave.api.service import Served, Service
from dave.bus.bus import feed_channel
from dave.bus.relay import Relay
from dave.schema.base import Input, explain, list_fields
from dave.schema.filters import EventFilter, choices
from dave.schema.live import Feed, PictureSize
from dave.store.cameras import StoredCamera
from dave.store.database import StoreError

router = APIRouter(prefix="/v1")

_WALL_CAMERAS = 64
_BUFFERED_FRAMES, _BUFFERED_PICTURES = 8, 2
_LIVE_FEEDS = [feed for feed in get_args(Feed) if feed != "snapshots"]
_INVALID, _REVOKED, _TRY_AGAIN_LATER = 1007, 1008, 1013
_CLOSE_SECONDS = 5

Asker = Annotated[Holder, Depends(socket_holder)]
Wanted = TypeVar("Wanted", bound=Input)


class _CloseError(Exception):
    def __init__(self, code: int, reason: str) -> None:
        self.code, self.reason = code, reason.encode()[:123].decode(errors="ignore")  # All that a close frame holds.


@asynccontextmanager
async def _admitted(socket: WebSocket, service: Service, kind: Literal["events", "live"]) -> AsyncIterator[None]:
    counts = vars(service.subscribers)
    if counts[kind] >= limits.SOCKETS:
        raise HTTPException(429, f"an API process serves {limits.SOCKETS} such sockets at most", {"Retry-After": "5"})
    counts[kind] += 1
    try:
        await socket.accept()
        yield
    finally:
        counts[kind] -= 1


async def _converse(
    socket: WebSocket,
    service: Service,
    asker: Holder,
    send: Coroutine[Any, Any, None],
    hear: Callable[[str | bytes], None] = lambda _message: None,
) -> None:
    """Until the client hangs up, or its token is revoked."""

    async def receive() -> None:
        while (message := await socket.receive())["type"] != "websocket.disconnect":
            hear(message.get("text") or message.get("bytes") or "")

    async def guard() -> None:
        with service.gate.revocation(asker) as revoked:
            await revoked.wait()
        raise _CloseError(_REVOKED, "the token was revoked")

    tasks = [asyncio.create_task(job) for job in (receive(), guard(), send)]
    try:
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        with suppress(WebSocketDisconnect):
            next(task for task in tasks if task in done).result()
    except StoreError:
        await _close(socket, _TRY_AGAIN_LATER, "the database is not working; connect again")
    except _CloseError as error:
        await _close(socket, error.code, error.reason)


async def _close(socket: WebSocket, code: int, reason: str) -> None:
    with suppress(TimeoutError, WebSocketDisconnect):  # A client that has stopped reading is not waited for.
        await asyncio.wait_for(socket.close(code, reason), _CLOSE_SECONDS)


def _query(socket: WebSocket, model: type[Wanted]) -> Wanted:
    given, lists = socket.query_params, list_fields(model)
    try:
        return model.model_validate(
            {name: given.getlist(name) if name in lists else given[name] for name in given if name != "token"}
        )
    except ValidationError as error:
        raise HTTPException(422, explain(error.errors(), model.model_fields)) from None


@router.websocket("/events")
async def follow_events(socket: WebSocket, service: Served, asker: Asker) -> None:
    wanted, head = _query(socket, EventFilter), await asyncio.to_thread(service.history.head)
    if (wanted.after or 0) > head:
        raise HTTPException(422, f"after: the newest event is {head}; is {wanted.after} from another data folder?")

    async with _admitted(socket, service, "events"):
        start = wanted.after if wanted.after is not None else 0 if wanted.since else head
        await _converse(socket, service, asker, service.tail.follow(wanted, start, head, socket.send_text))


class _Wall:
    """One client's frames. When it falls behind, it loses the oldest of each camera, and the cameras take turns."""

    def __init__(self, relay: Relay) -> None:
        self._relay, self._arrived = relay, asyncio.Event()
        self._frames: dict[str, deque[bytes]] = {}
        self._subscriptions = ExitStack()

    def show(self, cameras: Iterable[str], feed: Feed) -> None:
        self.close()
        most = _BUFFERED_PICTURES if feed in get_args(PictureSize) else _BUFFERED_FRAMES
        self._frames = {camera: deque(maxlen=most) for camera in cameras}
        for camera, frames in self._frames.items():

            def keep(frame: bytes, frames: deque[bytes] = frames) -> None:
                frames.append(frame)
                self._arrived.set()

            self._subscriptions.enter_context(self._relay.listen(feed_channel(camera, feed), keep))

    async def send(self, socket: WebSocket) -> None:
        while True:
            await self._arrived.wait()
            self._arrived.clear()
            while waiting := [frames for frames in self._frames.values() if frames]:
                for frame in (frames.popleft() for frames in waiting):
                    await (socket.send_text(frame.decode()) if frame.startswith(b"{") else socket.send_bytes(frame))

    def close(self) -> None:
        self._subscriptions.close()


def _live(feed: Feed) -> Feed:
    if feed not in _LIVE_FEEDS:
        raise ValueError(f"expected one of {', '.join(_LIVE_FEEDS)}")
    return feed


def _few(cameras: list[str]) -> list[str]:
    if len(cameras) > _WALL_CAMERAS:
        raise ValueError(f"a socket shows {_WALL_CAMERAS} cameras at most")
    return cameras


class _Showing(Input, populate_by_name=True):
    camera: Annotated[list[str], choices(), AfterValidator(_few)] = Field(default=[], alias="cameras")
    feed: Annotated[Feed, AfterValidator(_live)] = "boxes"


@router.websocket("/live")
async def watch_cameras(socket: WebSocket, service: Served, asker: Asker) -> None:
    """Many cameras on one socket. One that does not exist yet is silent until it does."""

    def change(message: str | bytes) -> None:
        try:
            showing = _Showing.model_validate_json(message)
        except ValidationError as error:
            raise _CloseError(_INVALID, explain(error.errors())) from None
        wall.show(showing.camera, showing.feed)

    first = _query(socket, _Showing)
    async with _admitted(socket, service, "live"):
        with closing(wall := _Wall(service.relay)):
            wall.show(first.camera, first.feed)
            await _converse(socket, service, asker, wall.send(socket), change)


@router.websocket("/cameras/{camera_id}/live")
async def watch_camera(
    socket: WebSocket,
    service: Served,
    asker: Asker,
    stored: Annotated[StoredCamera, Depends(find_camera)],
    previews: bool = False,
) -> None:
    async with _admitted(socket, service, "live"):
        with closing(wall := _Wall(service.relay)):
            wall.show([stored.camera.id], "previews" if previews else "boxes")
            await _converse(socket, service, asker, wall.send(socket))
