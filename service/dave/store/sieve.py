"""Which vehicles a search by likeness may return."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import Connection

from dave.store.facets import Conditions
from dave_models.arrays import Floats


@dataclass(frozen=True)
class Sieve:
    facets: Conditions
    since: float | None
    until: float | None
    only: Collection[int] | None
    without: Collection[int]
    """Both hold vehicles' `seq`."""


class Index(Protocol):
    def shortlist(self, connection: Connection, vector: Floats, sieve: Sieve, count: int) -> list[int]:
        """The `seq` of about the `count` nearest vehicles, in any order."""
