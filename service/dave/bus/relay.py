"""Listening to what workers publish, for asyncio. It is lossy: nothing that must arrive goes this way."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from dave.bus.bus import BusError

Listener = Callable[[bytes], None]
"""It must not block or raise."""

_RETRY_SECONDS = 0.5


class Relay:
    """One connection for all of a process's listeners. It is subscribed to a channel only while somebody listens."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._listeners: dict[str, list[Listener]] = {}
        self._changed = asyncio.Event()

    @contextmanager
    def listen(self, channel: str, listener: Listener) -> Iterator[None]:
        self._listeners.setdefault(channel, []).append(listener)
        self._changed.set()
        try:
            yield
        finally:
            self._listeners[channel].remove(listener)
            if not self._listeners[channel]:
                del self._listeners[channel]
                self._changed.set()

    async def run(self) -> None:
        """It outlasts restarts of Redis."""
        redis: Any = Redis.from_url(self._url, protocol=2, socket_timeout=None, retry=Retry(NoBackoff(), 0))
        async with redis:
            while True:
                try:
                    async with redis.pubsub() as subscription, asyncio.TaskGroup() as tasks:
                        await subscription.connect()
                        tasks.create_task(self._subscribe(subscription))
                        tasks.create_task(self._hand_out(subscription))
                except* (BusError, OSError):
                    await asyncio.sleep(_RETRY_SECONDS)

    async def _subscribe(self, subscription: Any) -> None:
        subscribed: set[str] = set()
        while True:
            self._changed.clear()
            wanted = set(self._listeners)
            if wanted - subscribed:
                await subscription.subscribe(*wanted - subscribed)
            if subscribed - wanted:
                await subscription.unsubscribe(*subscribed - wanted)
            subscribed = wanted
            await self._changed.wait()

    async def _hand_out(self, subscription: Any) -> None:
        while True:
            if message := await subscription.get_message(ignore_subscribe_messages=True, timeout=None):
                for listener in self._listeners.get(message["channel"].decode(), ()):
                    listener(message["data"])
