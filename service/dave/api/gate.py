"""Who holds a token. The database is asked at each request, so a revocation holds at once in every API process."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from dave.schema.settings import Role
from dave.store.database import StoreError
from dave.store.tokens import Tokens, digest_of

_CHECK_SECONDS = 1
"""How long a revoked token's sockets may stay open."""
_USE_SECONDS = 600
"""A token's use is written down this often at most."""


@dataclass(frozen=True)
class Holder:
    name: str
    role: Role
    digest: str | None = None
    """None for a built-in token, which lasts as long as the process."""


class Gate:
    def __init__(self, builtin: Mapping[Role, str], stored: Tokens) -> None:
        self._builtin, self._stored = builtin, stored
        self._watched: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._used: set[str] = set()

    async def holder(self, token: str) -> Holder | None:
        for role, builtin in self._builtin.items():
            if secrets.compare_digest(token.encode(), builtin.encode()):
                return Holder(role, role)
        if not token or not (found := await asyncio.to_thread(self._stored.find, digest := digest_of(token))):
            return None
        if not found.last_used or time.time() - found.last_used.timestamp() > _USE_SECONDS:
            self._used.add(digest)
        return Holder(found.name, found.role, digest)

    @contextmanager
    def revocation(self, holder: Holder) -> Iterator[asyncio.Event]:
        """The event is set if the token is revoked, by whichever process."""
        revoked = asyncio.Event()
        if not holder.digest:
            yield revoked
            return
        self._watched[holder.digest].add(revoked)
        try:
            yield revoked
        finally:
            self._watched[holder.digest].remove(revoked)
            if not self._watched[holder.digest]:
                del self._watched[holder.digest]

    async def watch(self) -> None:
        """One look at the database serves all sockets."""
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            with suppress(StoreError):
                for digest in await asyncio.to_thread(self._stored.revoked, {*self._watched}) if self._watched else ():
                    for revoked in self._watched.get(digest, ()):
                        revoked.set()

    async def record_use(self) -> None:
        """Apart from the requests, so that reading never waits for a writer, nor fails on a full disk."""
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            used, self._used = self._used, set()
            if used:
                with suppress(StoreError):
                    await asyncio.to_thread(self._stored.note_use, used)
