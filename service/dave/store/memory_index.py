"""The embedded search: every embedding as 128 bytes in memory, and a scan of those that pass the filters.

A graph would be quicker without filters, but takes many minutes to build, and misses more the more a filter refuses.
This is filled when the API starts, and catches up with the database before each search. It writes no file, so a
deleted vehicle leaves no copy behind.
"""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count as count_from
from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, case, func, select

from dave.schema.vectors import unpack
from dave.store.rows import head
from dave.store.sieve import Sieve
from dave.store.tables import embeddings, erasures
from dave_models.arrays import Floats
from dave_models.reid.embeddings import WIDTH

Rows = NDArray[np.intp]
Levels = NDArray[np.int8]
_SHELF, _LOADED_AT_ONCE = 16384, 2048
_SAMPLED = 37
"""One row in so many tells how much of a shelf passes."""
_DENSE = 0.15
"""From this share of a shelf on, scoring all of it is quicker than picking rows out."""


class _Shelf:
    """Consecutive values of `seq`. Pages that are never written take no memory."""

    def __init__(self) -> None:
        self.levels, self.steps = np.zeros((_SHELF, WIDTH), np.int8), np.zeros(_SHELF, np.float32)
        self.first_seen, self.last_seen = np.zeros(_SHELF), np.zeros(_SHELF)
        self.codes = np.zeros(_SHELF, np.int32)
        """Of each vehicle's facet, or 0 where there is none."""
        self.scanned: Floats | None = None
        """All rows' scores in the present search, which may ask for several groups of vehicles."""

    def scores(self, rows: Rows | slice, wanted: Levels) -> Floats:
        """In proportion to the similarities."""
        if self.scanned is not None:
            return self.scanned[rows]
        levels = self.levels[rows] if isinstance(rows, slice) else self.levels.take(rows, axis=0)
        scores: Floats = np.asarray(simsimd.cdist(wanted, levels, metric="dot"), np.float32).ravel() * self.steps[rows]
        return scores

    def sift(self, rows: Rows | slice, passes: NDArray[np.bool_], sieve: Sieve) -> NDArray[np.bool_]:
        """`passes` says which codes do."""
        mask = passes.take(self.codes[rows])
        if sieve.since is not None:
            mask &= self.last_seen[rows] >= sieve.since
        if sieve.until is not None:
            mask &= self.first_seen[rows] < sieve.until
        return mask

    def contenders(self, wanted: Levels, passes: NDArray[np.bool_], sieve: Sieve, bar: float) -> Rows:
        """The rows that pass, but perhaps not those that score under `bar`."""
        if self.scanned is None and self.sift(np.s_[::_SAMPLED], passes, sieve).mean() > _DENSE:
            self.scanned = self.scores(np.s_[:], wanted)
        if self.scanned is None:
            return np.flatnonzero(self.sift(np.s_[:], passes, sieve))
        rows = np.flatnonzero(self.scanned >= bar)
        return rows[self.sift(rows, passes, sieve)]


def _quantised(vectors: Floats) -> tuple[Levels, Floats]:
    """Each row as whole steps of its own size."""
    steps = np.abs(vectors).max(axis=1) / 127 + 1e-12
    return np.rint(vectors / steps[:, None]).astype(np.int8), steps


def _by_shelf(seqs: Collection[int]) -> Iterator[tuple[int, Rows, Rows]]:
    """Each shelf's number, the places in `seqs` of those that belong on it, and their rows there."""
    numbers, rows = np.divmod(np.fromiter(seqs, np.intp, len(seqs)), _SHELF)
    for number in np.unique(numbers).tolist():
        yield number, (places := np.flatnonzero(numbers == number)), rows[places]


class MemoryIndex:
    def __init__(self, model: str) -> None:
        self._lock, self._shelves = threading.Lock(), defaultdict[int, _Shelf](_Shelf)
        self._codes: dict[int, int] = defaultdict(count_from(1).__next__)
        self._written = self._erased = 0
        """How far the two tables have been followed."""
        self._vector: Floats | None = None
        own = case((embeddings.c.model == model, embeddings.c.vector))
        self._news = select(*embeddings.c["seq", "vehicle", "facet", "first_seen", "last_seen"], own)

    def prepare(self, connection: Connection) -> None:
        with self._lock:
            self._catch_up(connection)
            self._vector = None

    def shortlist(self, connection: Connection, vector: Floats, sieve: Sieve, count: int) -> list[int]:
        wanted, _ = _quantised(vector[None])
        with self._lock:
            written = self._written
            self._catch_up(connection)
            if vector is not self._vector or written != self._written:
                self._vector = vector
                for shelf in self._shelves.values():
                    shelf.scanned = None
            return self._scan(wanted, self._passes(connection, sieve), sieve, count)

    def _passes(self, connection: Connection, sieve: Sieve) -> NDArray[np.bool_]:
        accepted, refused = sieve.facet_ids(connection)
        passes = np.full(len(self._codes) + 1, accepted is None)
        passes[[self._codes.get(each, 0) for each in accepted or ()]] = True
        passes[[0, *(self._codes.get(each, 0) for each in refused)]] = False
        return passes

    def _scan(self, wanted: Levels, passes: NDArray[np.bool_], sieve: Sieve, count: int) -> list[int]:
        only, without = (
            {number: rows for number, _, rows in _by_shelf(each)} for each in (sieve.only or (), sieve.without)
        )
        seqs, scores, bar = np.zeros(0, np.intp), np.zeros(0, np.float32), -np.inf
        for number in self._shelves.keys() if sieve.only is None else self._shelves.keys() & only.keys():
            shelf = self._shelves[number]
            rows = (
                only[number][shelf.sift(only[number], passes, sieve)]
                if only
                else shelf.contenders(wanted, passes, sieve, bar)
            )
            if len(rows := rows[~np.isin(rows, without[number])] if number in without else rows):
                seqs, scores = np.append(seqs, rows + number * _SHELF), np.append(scores, shelf.scores(rows, wanted))
                if len(seqs) > count:
                    best = np.argpartition(scores, -count)[-count:]
                    seqs, scores, bar = seqs[best], scores[best], float(scores[best].min())
        return list(seqs.tolist())

    def _catch_up(self, connection: Connection) -> None:
        if (connection.scalar(select(func.min(erasures.c.seq))) or 0) > self._erased + 1 or not self._written:
            self._shelves.clear()
            self._written, self._erased = 0, head(connection, erasures)
        news = self._news.order_by(embeddings.c.seq).limit(_LOADED_AT_ONCE)
        while rows := connection.execute(news.where(embeddings.c.seq > self._written)).all():
            self._add([row for row in rows if row[-1]])
            self._forget([row.vehicle for row in rows if not row[-1]])
            self._written = rows[-1].seq
        if erased := connection.execute(select(erasures).where(erasures.c.seq > self._erased)).all():
            self._forget([row.vehicle for row in erased])
            self._erased = max(row.seq for row in erased)

    def _add(self, new: Sequence[Row[*tuple[Any, ...]]]) -> None:
        if not new:
            return
        _, seqs, facet_ids, first_seen, last_seen, packed = zip(*new, strict=True)
        levels, steps = _quantised(unpack(packed))
        codes, times = np.fromiter(map(self._codes.__getitem__, facet_ids), np.int32), np.array([first_seen, last_seen])
        for number, places, rows in _by_shelf(seqs):
            shelf = self._shelves[number]
            shelf.levels[rows], shelf.steps[rows], shelf.codes[rows] = levels[places], steps[places], codes[places]
            shelf.first_seen[rows], shelf.last_seen[rows] = times[:, places]

    def _forget(self, seqs: Collection[int]) -> None:
        for number, _, rows in _by_shelf(seqs):
            if shelf := self._shelves.get(number):
                shelf.codes[rows] = shelf.levels[rows] = 0
                if not shelf.codes.any():
                    del self._shelves[number]
