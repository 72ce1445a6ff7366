"""Search on PostgreSQL: pgvector's graph where many vehicles pass the filters, and an exact scan where few do."""

from collections.abc import Collection

from sqlalchemy import ARRAY, BigInteger, ColumnElement, Connection, Double, Select, any_, func, literal, select

from dave.schema.vectors import pack
from dave.store.facets import Conditions
from dave.store.halfvec import Halfvec
from dave.store.paging import VEHICLES, Log, stretches
from dave.store.sieve import Sieve
from dave.store.tables import embeddings, facets
from dave_models.arrays import Floats

SCANNED = 30_000
"""Scanning this many takes about as long as the graph does for a filter that lets few through."""
_BREADTH = 200
_TIMED = Log(embeddings, embeddings.c.first_seen, embeddings.c.last_seen)


def _among(seqs: Collection[int]) -> ColumnElement[bool]:
    return embeddings.c.vehicle == any_(literal(list(seqs), ARRAY(BigInteger)))


class PgvectorIndex:
    def __init__(self, model: str, scanned: int = SCANNED) -> None:
        self._model, self._scanned = model, scanned

    def shortlist(self, connection: Connection, vector: Floats, sieve: Sieve, count: int) -> list[int]:
        # A prepared statement would keep one plan for filters that let through a handful and a million.
        settings = {"plan_cache_mode": "force_custom_plan", "jit": "off", "hnsw.iterative_scan": "relaxed_order"}
        settings["hnsw.ef_search"] = str(min(max(_BREADTH, count), 1000))
        connection.execute(select(*(func.set_config(name, value, True) for name, value in settings.items())))
        passing = select(embeddings.c.vehicle).where(*self._conditions(connection, sieve))
        distance = embeddings.c.vector.op("<#>", return_type=Double)(literal(pack(vector), Halfvec()))

        def scan(rows: Select[int]) -> list[int]:
            return list(connection.scalars(rows.order_by(distance + 0).limit(count)))  # The + 0 rules the graph out.

        if connection.scalar(passing.offset(self._scanned).limit(1)):
            found = connection.scalars(passing.where(embeddings.c.settled).order_by(distance).limit(count)).all()
            if len(found) == count:  # Else it gave up, as all that is near fails the filters.
                return [*found, *scan(passing.where(~embeddings.c.settled))]
        return scan(passing)

    def _conditions(self, connection: Connection, sieve: Sieve) -> Conditions:
        found = [embeddings.c.model == self._model, embeddings.c.vector.is_not(None)]
        if sieve.facets:
            ids = connection.scalars(select(facets.c.id).where(*sieve.facets)).all()
            found.append(embeddings.c.facet == any_(literal(list(ids), ARRAY(BigInteger))))
        if during := _TIMED.during(sieve.since, sieve.until):
            ahead = stretches(connection, VEHICLES, sieve.since, sieve.until) or [range(1)]
            found += [*during, embeddings.c.vehicle.between(ahead[0][0], ahead[-1][-1])]
        if sieve.only is not None:
            found.append(_among(sieve.only))
        return [*found, ~_among(sieve.without)] if sieve.without else found
