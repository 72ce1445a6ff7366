"""Wakes the followers of the event log. The log itself is in the database, so a missed ring only costs a moment."""

import asyncio
from contextlib import suppress

from dave.bus.bus import EVENTS_CHANNEL, BusError
from dave.bus.listener import listen
from dave.store.database import StoreError
from dave.store.history import History

_CHECK_SECONDS = 1


class Bell:
    def __init__(self, history: History) -> None:
        self.followers = 0
        self._history, self._head = history, 0
        self._announced, self._grown = asyncio.Event(), asyncio.Condition()

    async def wait_beyond(self, seq: int) -> None:
        async with self._grown:
            await self._grown.wait_for(lambda: self._head > seq)

    async def listen(self, redis_url: str) -> None:
        while True:
            with suppress(BusError):
                async with listen(redis_url, EVENTS_CHANNEL) as announcements:
                    async for _ in announcements:
                        self._announced.set()
            await asyncio.sleep(_CHECK_SECONDS)

    async def ring(self) -> None:
        """One look at the log serves all followers."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._announced.wait(), _CHECK_SECONDS)
            self._announced.clear()
            if self.followers:
                with suppress(StoreError):
                    self._head = await asyncio.to_thread(self._history.head)
                async with self._grown:
                    self._grown.notify_all()
