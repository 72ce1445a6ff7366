"""A durable queue: a Redis Stream with one consumer group.

An entry is deleted when it is acknowledged and never trimmed, so the stream's length is the work outstanding.
"""

import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError
from redis import Redis
from redis.client import Pipeline
from redis.exceptions import ResponseError

Item = TypeVar("Item", bound=BaseModel)

SET_ASIDE = "dave:set-aside"
_GROUP, _FIELD = "dave", b"json"
_ABANDONED_MS = 15_000
"""Another consumer's entry that has been unacknowledged for this long is taken over."""
_MAX_DELIVERIES = 8
_SEARCH_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Delivery(Generic[Item]):
    id: bytes
    item: Item


class Queue(Generic[Item]):
    def __init__(self, redis: Redis, name: str, adapter: TypeAdapter[Item]) -> None:
        self.name, self.key = name, f"dave:{name}"
        self._redis: Any = redis
        self._adapter = adapter
        self._inherited: list[dict[str, Any]] | None = None
        self._searched_at = 0.0

    def __len__(self) -> int:
        return int(self._redis.xlen(self.key))

    def create(self) -> None:
        try:
            self._redis.xgroup_create(self.key, _GROUP, id="0", mkstream=True)
        except ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise

    def put(self, items: Iterable[Item], *, done: "tuple[Queue[Any], Sequence[Delivery[Any]]] | None" = None) -> None:
        """Add `items` and, in the same transaction, acknowledge the deliveries that they were made from."""
        with self._redis.pipeline() as transaction:
            for item in items:
                transaction.xadd(self.key, {_FIELD: item.model_dump_json()})
            if done:
                done[0]._remove(transaction, [delivery.id for delivery in done[1]])
            transaction.execute()

    def acknowledge(self, deliveries: Sequence[Delivery[Item]]) -> None:
        self.put((), done=(self, deliveries))

    def _remove(self, transaction: Pipeline, ids: list[bytes]) -> None:
        if ids:
            transaction.xack(self.key, _GROUP, *ids)
            transaction.xdel(self.key, *ids)

    def claim(self, consumer: str, *, limit: int, wait_seconds: float) -> list[Delivery[Item]]:
        """The next entries. What a dead consumer left comes first and singly, so a fatal one takes no other along."""
        if left := self._next_left_over(consumer):
            entries = self._redis.xclaim(self.key, _GROUP, consumer, 0, [left["message_id"]])
            if entries and left["times_delivered"] >= _MAX_DELIVERIES:
                self._set_aside(left["message_id"], entries.pop()[1], "its consumer died on it again and again")
        else:
            streams = self._redis.xreadgroup(_GROUP, consumer, {self.key: ">"}, limit, round(wait_seconds * 1000))
            entries = streams[0][1] if streams else []
        deliveries = []
        for entry_id, fields in entries:
            try:
                deliveries.append(Delivery(entry_id, self._adapter.validate_json(fields.get(_FIELD, b""))))
            except ValidationError:
                self._set_aside(entry_id, fields, "it is not in a format that this DAVE reads")
        return deliveries

    def _next_left_over(self, consumer: str) -> dict[str, Any] | None:
        if self._inherited is None:
            self._inherited = self._redis.xpending_range(self.key, _GROUP, "-", "+", 10**6, consumer)
        elif not self._inherited and time.monotonic() - self._searched_at > _SEARCH_SECONDS:
            self._searched_at = time.monotonic()
            idle = self._redis.xpending_range(self.key, _GROUP, "-", "+", 1000, idle=_ABANDONED_MS)
            self._inherited = [entry for entry in idle if entry["consumer"] != consumer.encode()]
        return self._inherited.pop(0) if self._inherited else None

    def _set_aside(self, entry_id: bytes, fields: dict[bytes, bytes], reason: str) -> None:
        log.error("entry %s of the %s was moved to the stream %s: %s", entry_id.decode(), self.name, SET_ASIDE, reason)
        with self._redis.pipeline() as transaction:
            transaction.xadd(SET_ASIDE, {**fields, b"queue": self.name})
            self._remove(transaction, [entry_id])
            transaction.execute()
