"""Searching a recording's frames on all cores.

The FVPN is most of the work and needs nothing of earlier frames, so it runs ahead of the tracker. All else stays in
order on one thread, which is why the number of cores cannot change a result.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from dave.pipeline.models import Models
from dave.pipeline.search import search
from dave.schema.camera import Scope
from dave.video.errors import SourceError
from dave_models.boxes import Detections
from dave_models.fvpn.detector import load_detector
from dave_models.planes import Planes

Item = TypeVar("Item")
_FRAMES_PER_THREAD = 4
_MOST_THREADS = 16
"""Well beyond what the thread that tracks can keep busy. More would only hold frames in memory."""


def search_ahead(
    items: Iterable[Item], picture_of: Callable[[Item], Planes], models: Models, scope: Scope
) -> Iterator[tuple[Item, Detections]]:
    """Each item with what `search` finds in its picture. If the source fails, what came before is still given."""
    if models.threads == 1:
        yield from ((item, search(models.detector, picture_of(item), scope)) for item in items)
        return
    own, threads = threading.local(), min(models.threads, _MOST_THREADS) if models.device == "cpu" else 1

    def find(item: Item) -> tuple[Item, Detections]:
        if not hasattr(own, "detector"):
            own.detector = load_detector(models.fvpn, device=models.device, threads=1)
        return item, search(own.detector, picture_of(item), scope)

    pending: deque[Future[tuple[Item, Detections]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                pending.append(pool.submit(find, item))
                if len(pending) > _FRAMES_PER_THREAD * threads:
                    yield pending.popleft().result()
        except SourceError:
            yield from (future.result() for future in pending)
            raise
        yield from (future.result() for future in pending)
