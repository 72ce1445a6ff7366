"""Which vehicles lack an embedding by the present model, and storing those that are made afresh."""

from collections import defaultdict
from collections.abc import Mapping

from pydantic import BaseModel
from sqlalchemy import ColumnElement, exists, func, select

from dave.store.database import Database
from dave.store.embeddings import Embedding, save_embeddings
from dave.store.preferences import load_preference, save_preference
from dave.store.tables import PICTURED, crops, embeddings, vehicles

_CLOCK_SLACK_SECONDS = 60


class Embedded(BaseModel):
    """All vehicles stored up to then have this model's embedding. It saves looking at them at every start."""

    model: str = ""
    until: float = 0


class Reembedding:
    """Only vehicles that have exited: the others' embeddings are the recorder's."""

    def __init__(self, database: Database, model: str) -> None:
        self._database, self._model = database, model
        self._stale = ~exists().where(embeddings.c.vehicle == vehicles.c.seq, embeddings.c.model == model)

    def _stored_since(self, since: float) -> list[ColumnElement[bool]]:
        return [vehicles.c.kept.in_([False, True]), vehicles.c.stored >= since, PICTURED]

    def is_needed(self) -> bool:
        mark = load_preference(self._database, Embedded())
        recent = self._stored_since(mark.until - _CLOCK_SLACK_SECONDS if mark.model == self._model else 0)
        with self._database.read() as connection:
            needed = connection.scalar(select(vehicles.c.seq).where(*recent, self._stale).limit(1)) is not None
            until = connection.scalar(select(func.max(vehicles.c.stored)).where(*recent))
        # Another model's mark must not outlive its embeddings, should that model come back.
        checked = Embedded(model=self._model, until=mark.until if mark.model == self._model else 0)
        if until and not needed:
            checked.until = until
        if until and checked != mark:
            save_preference(self._database, checked)
        return needed

    def stale(self) -> list[int]:
        """Their `seq`, newest first."""
        with self._database.read() as connection:
            return sorted(
                connection.scalars(select(vehicles.c.seq).where(*self._stored_since(0), self._stale)), reverse=True
            )

    def crops(self, seqs: list[int]) -> dict[int, list[bytes]]:
        query = select(vehicles.c.seq, crops.c.jpeg).join(crops, crops.c.vehicle == vehicles.c.id)
        found = defaultdict(list)
        with self._database.read() as connection:
            for seq, jpeg in connection.execute(query.where(vehicles.c.seq.in_(seqs))):
                found[seq].append(jpeg)
        return {seq: found[seq] for seq in seqs}

    def save(self, vectors: Mapping[int, bytes | None]) -> None:
        """But not for a vehicle that has lost its pictures meanwhile."""
        query = select(*vehicles.c["seq", "facet", "first_seen", "last_seen"]).where(
            vehicles.c.seq.in_(vectors), PICTURED
        )
        with self._database.write() as connection:
            rows = connection.execute(query).all()
            new = [
                Embedding(seq, facet, first, last, True, self._model, vectors[seq]) for seq, facet, first, last in rows
            ]
            save_embeddings(connection, new)
