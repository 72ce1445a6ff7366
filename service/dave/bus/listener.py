"""Listening to what workers publish, for asyncio. It is lossy: nothing that must arrive goes this way."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from redis.asyncio import Redis


@asynccontextmanager
async def listen(url: str, channel: str) -> AsyncIterator[AsyncIterator[bytes]]:
    redis: Any = Redis.from_url(url, protocol=2, socket_timeout=None)
    async with redis, redis.pubsub(ignore_subscribe_messages=True) as subscription:
        await subscription.subscribe(channel)
        yield (message["data"] async for message in subscription.listen())
