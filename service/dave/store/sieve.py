"""Which vehicles a search by likeness may return."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import Connection, select

from dave.store.facets import OF_VEHICLES, Conditions
from dave.store.tables import facets
from dave_models.arrays import Floats


@dataclass(frozen=True)
class Sieve:
    facets: Conditions
    since: float | None
    until: float | None
    only: Collection[int] | None
    without: Collection[int]
    """Both hold vehicles' `seq`."""
    avoiding: Collection[str]
    """Cameras."""

    def facet_ids(self, connection: Connection) -> tuple[Sequence[int] | None, Sequence[int]]:
        """Those that pass, or None for all; and those that are refused all the same."""
        ids = select(facets.c.id)
        refused = ids.where(OF_VEHICLES, facets.c.camera.in_(self.avoiding))
        return (
            connection.scalars(ids.where(*self.facets)).all() if self.facets else None,
            connection.scalars(refused).all() if self.avoiding else [],
        )


class Index(Protocol):
    def shortlist(self, connection: Connection, vector: Floats, sieve: Sieve, count: int) -> list[int]:
        """The `seq` of about the `count` nearest vehicles, in any order."""
