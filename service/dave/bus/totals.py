"""The service's counters. Every process adds to the same totals, so they neither fall nor double when workers
restart, multiply or swap cameras, and every API replica reads the same figures.

A hash holds the series as JSON objects, by camera, or by metric where there is none: a thousand cameras are one
quick read. Before an object first changes in each half minute it is copied, which gives recent rates.
"""

import json
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from redis import Redis
from redis.exceptions import RedisError

from dave.schema.metrics import CATALOGUE, CROSSINGS, EVENTS, TRACKS_REJECTED, VEHICLES, Meter, Series

_KEY, _SEPARATOR = "dave:totals", "\t"
_FRAMES, _TRAFFIC = "frames", "traffic"
"""A camera has two objects, so that its post of every second does not rewrite all that the recorder has counted."""
_RECORDED = {metric.name for metric in (EVENTS, VEHICLES, CROSSINGS, TRACKS_REJECTED)}
_SLOT_SECONDS = 30
_ADD = f"""
local now = tonumber(redis.call('TIME')[1])
local slot = KEYS[1] .. ':' .. math.floor(now / {_SLOT_SECONDS})
for group, amounts in pairs(cjson.decode(ARGV[1])) do
    local old = redis.call('HGET', KEYS[1], group) or '{{}}'
    if redis.call('HSETNX', slot, group, old) == 1 then
        redis.call('EXPIRE', slot, {3 * _SLOT_SECONDS})
    end
    local totals = cjson.decode(old)
    for series, amount in pairs(amounts) do
        totals[series] = (totals[series] or 0) + amount
    end
    redis.call('HSET', KEYS[1], group, cjson.encode(totals))
end
redis.call('SET', KEYS[1] .. ':since', now, 'NX')
"""


@dataclass(frozen=True)
class Recent:
    seconds: float
    amounts: dict[Series, float]


def _group(series: Series) -> str:
    camera = CATALOGUE[series[0]].labels[:1] == ("camera",) and series[1]
    return f"{_TRAFFIC if series[0] in _RECORDED else _FRAMES} {camera}" if camera else series[0]


def _series(group: bytes) -> dict[Series, float]:
    return {tuple(key.split(_SEPARATOR)): amount for key, amount in json.loads(group).items()}


class Totals:
    def __init__(self, redis: Redis) -> None:
        self._redis: Any = redis
        self._add = redis.register_script(_ADD)

    def post(self, meter: Meter) -> None:
        """Move the meter's counts here. If Redis is away, the meter keeps them for the next time."""
        taken, groups = meter.take(), defaultdict[str, dict[str, float]](lambda: defaultdict(int))
        for series, amount in taken.amounts.items():
            groups[_group(series)][_SEPARATOR.join(part.replace(_SEPARATOR, " ") for part in series)] += amount
        try:
            if groups:
                self._add([_KEY], [json.dumps(groups)])
        except RedisError:
            meter.add(taken)
            raise

    def read(self, cameras: Container[str]) -> dict[Series, float]:
        """Of these cameras, and of no camera."""
        totals: dict[Series, float] = {}
        for name, group in self._redis.hgetall(_KEY).items():
            camera = name.decode().partition(" ")[2]
            if not camera or camera in cameras:
                totals |= _series(group)
        return totals

    def recent(self) -> Recent:
        """What was added over the last 30 to 60 seconds, the recorder's counts of traffic aside."""
        seconds, microseconds = self._redis.time()
        slot = seconds // _SLOT_SECONDS
        with self._redis.pipeline() as transaction:
            transaction.hgetall(_KEY).hgetall(f"{_KEY}:{slot}").hgetall(f"{_KEY}:{slot - 1}").get(f"{_KEY}:since")
            now, later, earlier, since = transaction.execute()
        amounts: dict[Series, float] = {}
        for name, copy in (later | earlier).items():
            if name.decode().startswith(_TRAFFIC):
                continue
            before = _series(copy)
            for series, total in _series(now.get(name, b"{}")).items():
                if (amount := total - before.get(series, 0)) > 0:
                    amounts[series] = amount
        began = max((slot - 1) * _SLOT_SECONDS, int(since or 0))
        return Recent(max(1, seconds + microseconds / 1e6 - began), amounts)

    def forget(self, camera: str) -> None:
        self._redis.hdel(_KEY, f"{_FRAMES} {camera}", f"{_TRAFFIC} {camera}")
