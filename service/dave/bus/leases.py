"""Leases: which member of a pool of workers holds what.

A lease lasts for as long as its holder is a member, so one renewal serves a thousand cameras. Membership runs out by
the pool's own clock, which moves only while somebody renews: an outage of Redis, however long, expires nobody.

A lease is stored as its holder's name and a token that is new at each change of hands. What was started under it is
fenced off by that token, even if the lease has since come back to the same worker.
"""

import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from dave_models.errors import DaveError

OFFICE = "office"
RENEW_SECONDS = 1
LAPSE_SECONDS = 7
"""With a renewal to notice it and a few seconds to connect, a dead worker's cameras are back within 15."""

# Every script gets the pool's three hashes and its channel, and the caller's name before its other arguments.
_PRELUDE = """
local members, notes, leases, channel, me = KEYS[1], KEYS[2], KEYS[3], KEYS[4], ARGV[1]
local function holder(lease) return (redis.call('HGET', leases, lease) or ''):match('^%S*') end
local function is_member(name) return redis.call('HEXISTS', members, '@' .. name) == 1 end
local function changed() redis.call('HINCRBY', members, 'version', 1) redis.call('PUBLISH', channel, '') end
"""
_RENEW = f"""
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local clock, last = unpack(redis.call('HMGET', members, 'clock', 'last'))
clock = (clock or 0) + math.max(0, math.min(now - (last or now), {1500 * RENEW_SECONDS}))
redis.call('HSETNX', members, 'version', now)
redis.call('HSET', members, 'clock', clock, 'last', now)
local joined = redis.call('HSET', members, '@' .. me, clock)
local news = joined > 0
if redis.call('HGET', notes, me) ~= ARGV[2] then redis.call('HSET', notes, me, ARGV[2]) news = true end
local fields = redis.call('HGETALL', members)
for i = 1, #fields, 2 do
    if fields[i]:sub(1, 1) == '@' and clock - fields[i + 1] > {1000 * LAPSE_SECONDS} then
        redis.call('HDEL', members, fields[i])
        redis.call('HDEL', notes, fields[i]:sub(2))
        news = true
    end
end
if news then changed() end
return {{redis.call('HGET', members, 'version') .. ' ' .. redis.call('HLEN', leases), joined}}
"""
_TAKE = """
local taken = {}
for i = 2, #ARGV, 2 do
    if is_member(me) and not is_member(holder(ARGV[i])) then
        redis.call('HSET', leases, ARGV[i], ARGV[i + 1])
        table.insert(taken, ARGV[i])
    end
end
if #taken > 0 then changed() end
return taken
"""
_RESTORE = "for i = 2, #ARGV, 2 do redis.call('HSETNX', leases, ARGV[i], ARGV[i + 1]) end changed()"
_HAND_OVER = """
for i = 2, #ARGV, 2 do
    if holder(ARGV[i]) == me or not is_member(holder(ARGV[i])) then
        if ARGV[i + 1] == '' then redis.call('HDEL', leases, ARGV[i])
        else redis.call('HSET', leases, ARGV[i], ARGV[i + 1]) end
    end
end
changed()
"""
_LEAVE = "redis.call('HDEL', members, '@' .. me) redis.call('HDEL', notes, me) changed()"


class LeaseLostError(DaveError):
    """Another worker has taken over, and this one must not say another word on the matter."""


@dataclass(frozen=True)
class Holdings:
    notes: dict[str, str]
    """Each member, and what it says of itself."""
    deeds: dict[str, str]
    """Each lease as it is stored."""

    @property
    def holders(self) -> dict[str, str]:
        """Who had each lease last. That may be a member no more."""
        return {lease: holder_of(deed) for lease, deed in self.deeds.items()}


def holder_of(deed: str) -> str:
    return deed.partition(" ")[0]


def _new_deed(member: str) -> str:
    return f"{member} {secrets.token_hex(4)}"


class Pool:
    def __init__(self, redis: Any, name: str, member: str) -> None:
        self.member = member
        self.deeds: dict[str, str] = {}
        """The leases under which this member is at work. It notes them here before it starts."""
        self._redis = redis
        self._keys = [f"dave:pool:{name}:{part}" for part in ("members", "notes", "leases", "news")]
        self.leases_key, self.channel = self._keys[2:]

    def _run(self, script: str, arguments: Iterable[str] = ()) -> Any:
        return self._redis.register_script(_PRELUDE + script)(self._keys, [self.member, *arguments])

    def renew(self, note: str = "") -> tuple[bytes, bool]:
        """Join or stay, and drop those who have lapsed. Returns the version of `holdings`, and whether it joined."""
        version, joined = self._run(_RENEW, [note])
        return version, bool(joined)

    def holdings(self) -> Holdings:
        with self._redis.pipeline() as transaction:
            replies = transaction.hgetall(self._keys[0]).hgetall(self._keys[1]).hgetall(self.leases_key).execute()
        members, notes, deeds = ({key.decode(): text.decode() for key, text in each.items()} for each in replies)
        return Holdings({name: note for name, note in notes.items() if f"@{name}" in members}, deeds)

    def deed(self, lease: str) -> str:
        """Empty if there is none."""
        return bytes(self._redis.hget(self.leases_key, lease) or b"").decode()

    def take(self, leases: Iterable[str]) -> dict[str, str]:
        """Returns the deeds to those that no member held, and that this one now does."""
        deeds = {lease: _new_deed(self.member) for lease in leases}
        taken = self._run(_TAKE, chain(*deeds.items())) if deeds else []
        return {lease: deeds[lease] for lease in map(bytes.decode, taken)}

    def restore(self, leases: Iterable[str]) -> None:
        """Put back this member's own, which Redis has lost, unless another has been quicker."""
        self._run(_RESTORE, (part for lease in leases for part in (lease, self.deeds[lease])))

    def hand_over(self, successors: Mapping[str, str | None]) -> None:
        """Give each lease to that member, or abolish it. Those that another member holds are left alone."""
        if deeds := {lease: _new_deed(name) if name else "" for lease, name in successors.items()}:
            self._run(_HAND_OVER, chain(*deeds.items()))

    def leave(self) -> None:
        """Its leases can be taken at once."""
        self._run(_LEAVE)


class Office:
    """A task that one worker does at a time, while the others stand by."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._deed, self._renewed_at = pool, "", float("-inf")

    @property
    def certain(self) -> bool:
        """Whether nobody else can have taken over yet. It asks nothing of Redis."""
        return time.monotonic() - self._renewed_at < LAPSE_SECONDS

    def seek(self) -> bool:
        """Whether this worker is in office now. Until it is, call this every `RENEW_SECONDS`."""
        asked_at = time.monotonic()
        self._pool.renew()
        self._pool.take([OFFICE])
        self._deed = self._pool.deed(OFFICE)
        held = holder_of(self._deed) == self._pool.member
        self._renewed_at = asked_at if held else float("-inf")
        return held

    def confirm(self) -> None:
        """Renews when that is due. Raises unless this worker has been in office without a break since `seek`."""
        asked_at = time.monotonic()
        if due := asked_at - self._renewed_at >= RENEW_SECONDS:
            self._pool.renew()
        if self._pool.deed(OFFICE) != self._deed:
            self._renewed_at = float("-inf")
            raise LeaseLostError("its lease is gone")
        if due:
            self._renewed_at = asked_at

    def resign(self) -> None:
        self._renewed_at = float("-inf")
        self._pool.leave()
