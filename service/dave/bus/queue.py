"""A durable queue: a Redis Stream.

An entry is deleted when it is acknowledged and never trimmed, so the stream's length is the work outstanding.
Workers that share a queue `claim` from it, as a consumer group. A worker that has one to itself can `read` it.
"""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError
from redis import Redis
from redis.client import Pipeline
from redis.exceptions import ResponseError

Item = TypeVar("Item", bound=BaseModel)
Place = tuple[int, ...]
"""An entry's id as numbers, which rise along the queue: Redis's clock in milliseconds, and a count."""

SET_ASIDE = "dave:set-aside"
FIELD = "json"
MAX_FAULTS = 3
"""An entry is set aside when so many consumers have failed on it alone. Being killed is not failing."""
ABANDONED_SECONDS = 8.0
"""Another consumer's entry that has been unacknowledged for this long is taken over. At worst it is done twice."""
_GROUP = "dave"
_SEARCH_SECONDS = 2
_ENDS = """
local first = redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', 1)[1]
return first and {first[1], redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1][1]}
"""
# Deleting a consumer would lose what it holds, so the look and the deletion must be one step.
_FORGET_CONSUMERS = """
for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', KEYS[1], ARGV[1])) do
    local name, held, idle_ms = consumer[2], consumer[4], consumer[6]
    if held == 0 and idle_ms > 60000 then redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], name) end
end
"""

log = logging.getLogger(__name__)


def place_of(entry_id: bytes) -> Place:
    return tuple(map(int, entry_id.split(b"-")))


@dataclass(frozen=True, slots=True)
class Delivery(Generic[Item]):
    id: bytes
    item: Item


class Queue(Generic[Item]):
    """`instance` tells this process's consumer from its like. `salvage` gives what is harmless in a fatal item."""

    def __init__(
        self,
        redis: Redis,
        name: str,
        adapter: TypeAdapter[Item],
        *,
        instance: str,
        salvage: Callable[[Item], Item | None] = lambda _item: None,
    ) -> None:
        self.name, self.key, self._faults = name, f"dave:{name}", f"dave:{name}:faults"
        self._redis: Any = redis
        self._adapter, self._instance, self._salvage = adapter, instance, salvage
        self._left_over: list[tuple[bytes, int]] | None = None
        self._searched_at = 0.0
        self.read_to = b"0-0"
        """The last entry that `read` has passed."""

    def __len__(self) -> int:
        return int(self._redis.xlen(self.key))

    def ends(self) -> tuple[Place, Place] | None:
        """The oldest and the newest entry, unless it is empty."""
        ids = self._redis.register_script(_ENDS)([self.key])
        return (place_of(ids[0]), place_of(ids[1])) if ids else None

    def age_seconds(self) -> float:
        """How long the oldest entry has waited. 0 if there is none."""
        ends, (seconds, microseconds) = self.ends(), self._redis.time()
        return max(0.0, float(seconds + microseconds / 1e6 - ends[0][0] / 1000)) if ends else 0.0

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
                transaction.xadd(self.key, {FIELD: item.model_dump_json()})
            if done:
                done[0]._remove(transaction, [delivery.id for delivery in done[1]])
            transaction.execute()

    def acknowledge(self, deliveries: Sequence[Delivery[Item]]) -> None:
        self.put((), done=(self, deliveries))

    def _remove(self, transaction: Pipeline, ids: list[bytes]) -> None:
        if ids:
            transaction.xack(self.key, _GROUP, *ids)
            transaction.xdel(self.key, *ids)
            transaction.hdel(self._faults, *map(bytes.decode, ids))

    def read(self, *, limit: int, wait_seconds: float) -> list[Delivery[Item]]:
        """The next entries, from the oldest on. It claims nothing, so a reader that stalls hides none from the next."""
        streams = self._redis.xread({self.key: self.read_to}, limit, round(wait_seconds * 1000))
        if not streams:
            return []
        self.read_to = streams[0][1][-1][0]
        return self._deliveries(streams[0][1])

    def rewind(self) -> None:
        self.read_to = b"0-0"

    def claim(self, worker: str, *, limit: int, wait_seconds: float) -> list[Delivery[Item]]:
        """The next entries. What a dead consumer left comes first and singly, so a fatal one takes no other along."""
        consumer = f"{worker} {self._instance}"
        while left := self._next_left_over(consumer):
            entry_id, idle_ms = left
            if alone := self._deliveries(self._redis.xclaim(self.key, _GROUP, consumer, idle_ms, [entry_id])):
                if int(self._redis.hget(self._faults, entry_id) or 0) < MAX_FAULTS:
                    return alone
                self.set_aside(alone[0], "its consumer failed on it again and again", self._salvage(alone[0].item))
        streams = self._redis.xreadgroup(_GROUP, consumer, {self.key: ">"}, limit, round(wait_seconds * 1000))
        return self._deliveries(streams[0][1] if streams else [])

    def blame(self, worker: str) -> None:
        """This instance's consumer has failed by its own fault. Note that against the entry it had, if it had one."""
        held = self._redis.xpending_range(self.key, _GROUP, "-", "+", 10**6, f"{worker} {self._instance}")
        newest = min((entry["time_since_delivered"] for entry in held), default=0)
        if len(last := [entry for entry in held if entry["time_since_delivered"] == newest]) == 1:
            self._redis.hincrby(self._faults, last[0]["message_id"])

    def _deliveries(self, entries: list[tuple[bytes, dict[bytes, bytes]]]) -> list[Delivery[Item]]:
        deliveries = []
        for entry_id, fields in entries:
            body = (fields or {}).get(FIELD.encode(), b"")
            try:
                deliveries.append(Delivery(entry_id, self._adapter.validate_json(body)))
            except ValidationError:
                self._move_aside(entry_id, body, "it is not in a format that this DAVE reads")
        return deliveries

    def _next_left_over(self, consumer: str) -> tuple[bytes, int] | None:
        """An entry's id, and how long it must have been idle, should another consumer reach for it too."""
        if self._left_over is None:
            self.create()  # Redis may have come back empty.
            self._redis.register_script(_FORGET_CONSUMERS)([self.key], [_GROUP])
            own = self._redis.xpending_range(self.key, _GROUP, "-", "+", 10**6, consumer)
            self._left_over = [(entry["message_id"], 0) for entry in own]
        elif not self._left_over and time.monotonic() - self._searched_at > _SEARCH_SECONDS:
            self._searched_at, idle_ms = time.monotonic(), round(ABANDONED_SECONDS * 1000)
            idle = self._redis.xpending_range(self.key, _GROUP, "-", "+", 1000, idle=idle_ms)
            self._left_over = [(entry["message_id"], idle_ms) for entry in idle]
        return self._left_over.pop(0) if self._left_over else None

    def set_aside(self, delivery: Delivery[Item], reason: str, substitute: Item | None = None) -> None:
        self._move_aside(delivery.id, delivery.item.model_dump_json(), reason, substitute)

    def _move_aside(self, entry_id: bytes, body: bytes | str, reason: str, substitute: Item | None = None) -> None:
        log.error("entry %s of the %s was moved to the stream %s: %s", entry_id.decode(), self.name, SET_ASIDE, reason)
        with self._redis.pipeline() as transaction:
            transaction.xadd(SET_ASIDE, {FIELD: body, "queue": self.name, "reason": reason})
            if substitute:
                transaction.xadd(self.key, {FIELD: substitute.model_dump_json()})
            self._remove(transaction, [entry_id])
            transaction.execute()
