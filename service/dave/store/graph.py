"""Adding vehicles to pgvector's graph beside a recorder that has no time to. Until then, searches scan them."""

from sqlalchemy import select, update

from dave.store.database import Database
from dave.store.tables import embeddings, vehicles

_STEP = 100
# It waits for no row, so it cannot deadlock with the writer.
_WAITING = (
    select(embeddings.c.seq)
    .where(~embeddings.c.settled)
    .where(select(vehicles.c.stored).where(vehicles.c.seq == embeddings.c.vehicle).scalar_subquery().is_not(None))
    .limit(_STEP)
    .with_for_update(skip_locked=True)
    .cte()
)
_SETTLE = update(embeddings).where(embeddings.c.seq.in_(select(_WAITING.c.seq))).values(settled=True)


def settle_some(database: Database) -> bool:
    """Whether more may be waiting."""
    if database.kind == "sqlite":
        return False
    with database.aside() as connection:
        return connection.execute(_SETTLE).rowcount == _STEP
