"""Engines run quicker on inputs whose shapes they have prepared for, and a camera's never change."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeVar

Shapes = tuple[tuple[int, ...], ...]
Prepared = TypeVar("Prepared")

_REPEATS = 10
"""Preparing takes tens of milliseconds, which a folder of photos in many sizes would not win back."""
_MOST_COUNTED = 1000


class ByShape(Generic[Prepared]):
    """What `prepare` makes for the shapes that keep coming, up to `limit` of them. Threads may share it."""

    def __init__(self, prepare: Callable[[Shapes], Prepared], *, limit: int) -> None:
        self._prepare, self._limit, self._lock = prepare, limit, threading.Lock()
        self._prepared: dict[Shapes, Prepared] = {}
        self._seen: Counter[Shapes] = Counter()

    def get(self, shapes: Shapes) -> Prepared | None:
        if shapes not in self._prepared and len(self._prepared) < self._limit:
            with self._lock:
                if len(self._seen) > _MOST_COUNTED:
                    self._seen.clear()
                self._seen[shapes] += 1
                if self._seen[shapes] == _REPEATS:
                    self._prepared[shapes] = self._prepare(shapes)
        return self._prepared.get(shapes)
