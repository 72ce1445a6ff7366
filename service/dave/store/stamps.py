"""One query that tells an ingest worker which of its cameras have news, so that they need not each keep asking."""

from collections.abc import Collection

from sqlalchemy import Text, bindparam, cast, func, select

from dave.store.adaptations import adaptations
from dave.store.database import Database
from dave.store.tables import cameras, runs

_STAMPS = select(
    cameras.c.id,
    cameras.c.generation,
    cast(cameras.c.settings, Text),
    select(func.sum(adaptations.c.id)).where(adaptations.c.camera == cameras.c.id).scalar_subquery(),
    select(runs.c.epoch)
    .where(runs.c.camera == cameras.c.id, runs.c.closed)
    .order_by(runs.c.epoch.desc())
    .limit(1)
    .scalar_subquery(),
).where(cameras.c.id.in_(bindparam("ids", expanding=True)))


def stamps(database: Database, camera_ids: Collection[str]) -> dict[str, int]:
    """A camera's stamp changes with its settings and its weights, and when its newest run is closed.

    It fits in 64 bits, and means nothing to another process's stamps.
    """
    with database.read() as connection:
        return {row.id: hash(tuple(row)) for row in connection.execute(_STAMPS, {"ids": list(camera_ids)})}
