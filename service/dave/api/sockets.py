"""The two WebSockets. Each client has its own cursor or its own small buffer, so a slow one holds up nobody."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from dave.api.cameras import find_camera
from dave.api.service import Served
from dave.bus.bus import BusError, feed_channel
from dave.bus.listener import listen
from dave.schema.base import explain
from dave.schema.filters import EventFilter
from dave.store.cameras import StoredCamera
from dave.store.database import StoreError

router = APIRouter(prefix="/v1")

_LIVE_BUFFER_FRAMES = 8
_TRY_AGAIN_LATER = 1013


async def _until_closed(socket: WebSocket, *jobs: Coroutine[Any, Any, None]) -> None:
    async def hang_up() -> None:
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass

    tasks = [asyncio.create_task(job) for job in (hang_up(), *jobs)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        with suppress(WebSocketDisconnect):
            await asyncio.gather(*done)
    except (BusError, StoreError):
        await socket.close(_TRY_AGAIN_LATER, "the service is restarting; connect again")
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _filter_of(socket: WebSocket) -> EventFilter:
    given = socket.query_params
    names = (name for name in given if name != "token")
    fields = {name: given[name] if name in ("after", "since", "until") else given.getlist(name) for name in names}
    try:
        return EventFilter.model_validate(fields)
    except ValidationError as error:
        raise HTTPException(422, explain(error.errors(), EventFilter.model_fields)) from None


@router.websocket("/events")
async def follow_events(socket: WebSocket, service: Served) -> None:
    wanted, head = _filter_of(socket), await asyncio.to_thread(service.history.head)
    if (wanted.after or 0) > head:
        raise HTTPException(422, f"after: the newest event is {head}; is {wanted.after} from another data folder?")

    async def send(cursor: int) -> None:
        while True:
            page, cursor = await asyncio.to_thread(service.history.follow, wanted, cursor)
            for event in page.items:
                await socket.send_text(event)
            if page.next is None:
                await service.bell.wait_beyond(cursor)

    await socket.accept()
    service.bell.followers += 1
    try:
        await _until_closed(socket, send(wanted.after if wanted.after is not None else 0 if wanted.since else head))
    finally:
        service.bell.followers -= 1


@router.websocket("/cameras/{camera_id}/live")
async def watch_camera(
    socket: WebSocket, service: Served, stored: Annotated[StoredCamera, Depends(find_camera)], previews: bool = False
) -> None:
    frames: asyncio.Queue[bytes] = asyncio.Queue(_LIVE_BUFFER_FRAMES)

    async def receive() -> None:
        async with listen(
            service.redis_url, feed_channel(stored.camera.id, "previews" if previews else "boxes")
        ) as feed:
            async for frame in feed:
                if frames.full():
                    frames.get_nowait()
                frames.put_nowait(frame)

    async def send() -> None:
        while True:
            await socket.send_text((await frames.get()).decode())

    await socket.accept()
    await _until_closed(socket, receive(), send())
