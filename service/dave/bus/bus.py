"""The workers' connection: the two queues, the status board, and what is published for those who watch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

from pydantic import TypeAdapter
from redis import Redis
from redis.backoff import NoBackoff
from redis.exceptions import RedisError, ResponseError
from redis.retry import Retry

from dave.bus.queue import SET_ASIDE, Queue
from dave.schema.entries import Entry, Observation
from dave.schema.report import Report
from dave_models.errors import DaveError

BusError = RedisError
Feed = Literal["boxes", "previews", "snapshots"]

EVENTS_CHANNEL = "dave:events"
_BOARD, _STILLS = "dave:board", "dave:stills"


def feed_channel(camera: str, feed: Feed) -> str:
    return f"dave:{feed}:{camera}"


@dataclass(frozen=True)
class Demand:
    backlog: int
    """Entries in both queues."""
    watched: set[Feed]


class Bus:
    def __init__(self, url: str) -> None:
        # No silent retries: a reply lost after XREADGROUP would strand its entries. The worker restarts instead.
        try:
            self._redis: Any = Redis.from_url(url, protocol=2, socket_timeout=30, retry=Retry(NoBackoff(), 0))
        except ValueError:
            raise DaveError("the Redis URL must look like redis://host:6379/0 or unix:///path") from None
        self.candidates: Queue[Entry] = Queue(self._redis, "candidates", TypeAdapter(Entry))
        self.observations = Queue(self._redis, "observations", TypeAdapter(Observation))

    def prepare(self) -> None:
        """Refuse a server that could lose entries, and make the queues."""
        # First, as these fail while the server loads its data, when it would also claim not to be append-only.
        self.candidates.create()
        self.observations.create()
        try:
            append_only = self._redis.info("persistence")["aof_enabled"]
            policy = self._redis.info("memory")["maxmemory_policy"]
        except ResponseError as error:
            raise DaveError(f"Redis will not say how it is configured: {error}") from None
        if not append_only or policy != "noeviction":
            raise DaveError("Redis could lose queued vehicles: set 'appendonly yes' and 'maxmemory-policy noeviction'")
        self._redis.delete(_BOARD)

    def depths(self) -> dict[str, int]:
        with self._redis.pipeline() as transaction:
            lengths = transaction.xlen(self.candidates.key).xlen(self.observations.key).execute()
        return dict(zip((self.candidates.name, self.observations.name), lengths, strict=True))

    def backlog(self) -> int:
        return sum(self.depths().values())

    def set_aside(self) -> int:
        return int(self._redis.xlen(SET_ASIDE))

    def demand(self, camera: str) -> Demand:
        feeds = get_args(Feed)
        with self._redis.pipeline(transaction=False) as requests:
            requests.xlen(self.candidates.key).xlen(self.observations.key)
            *lengths, watchers = requests.pubsub_numsub(*(feed_channel(camera, feed) for feed in feeds)).execute()
        return Demand(sum(lengths), {feed for feed, (_, count) in zip(feeds, watchers, strict=True) if count})

    def publish(self, camera: str, feed: Feed, message: bytes | str) -> None:
        self._redis.publish(feed_channel(camera, feed), message)

    def announce_events(self) -> None:
        self._redis.publish(EVENTS_CHANNEL, b"")

    def announcements(self, *, every_seconds: float) -> Iterator[None]:
        """Yields whenever the event log may have grown, and at least this often."""
        with self._redis.pubsub() as subscription:
            subscription.subscribe(EVENTS_CHANNEL)
            while True:
                if subscription.get_message(timeout=every_seconds):
                    while subscription.get_message():
                        pass
                yield

    def post(self, worker: str, report: Report) -> None:
        self._redis.hset(_BOARD, worker, report.model_dump_json())

    def board(self) -> dict[str, Report]:
        return {name.decode(): Report.model_validate_json(body) for name, body in self._redis.hgetall(_BOARD).items()}

    def keep_still(self, camera: str, jpeg: bytes) -> None:
        """The last frame of a file."""
        self._redis.hset(_STILLS, camera, jpeg)

    def still(self, camera: str) -> bytes | None:
        jpeg: bytes | None = self._redis.hget(_STILLS, camera)
        return jpeg

    def forget(self, camera: str) -> None:
        self._redis.hdel(_STILLS, camera)
        self._redis.hdel(_BOARD, camera_worker(camera))


def camera_worker(camera: str) -> str:
    """A camera's name on the board."""
    return f"camera {camera}"
