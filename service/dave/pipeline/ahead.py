"""Searching a recording's frames on all cores.

The FVPN is most of the work and needs nothing of earlier frames, so it runs ahead of the tracker. All else stays in
order on one thread, which is why the number of cores cannot change a result.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from dave.pipeline.models import Models
from dave.pipeline.search import search
from dave.pipeline.stillness import Stillness
from dave.schema.camera import Scope
from dave.video.errors import SourceError
from dave.video.frames import Frame
from dave_models.boxes import Detections
from dave_models.fvpn.detector import load_detector

Item = TypeVar("Item")
_FRAMES_PER_THREAD = 4
_MOST_THREADS = 16
"""Well beyond what the thread that tracks can keep busy. More would only hold frames in memory."""


def search_ahead(
    items: Iterable[Item], frame_of: Callable[[Item], Frame], models: Models, scope: Scope
) -> Iterator[tuple[Item, Detections | None]]:
    """Each item with what `search` finds in its frame, or None where that is left to the `Lookout`.

    If the source fails, what came before is still given.
    """
    threads, on_gpu = min(models.threads, _MOST_THREADS), models.device == "cuda"
    if threads == 1 and not on_gpu:
        yield from ((item, None) for item in items)
        return
    detector = models.detector if on_gpu else load_detector(models.fvpn, device="cpu", threads=1)
    threads, stillness = _MOST_THREADS if on_gpu else threads, Stillness()  # On a GPU they only wait, to fill a batch.

    def find(item: Item, unchanged: bool) -> tuple[Item, Detections | None]:
        return item, None if unchanged else search(detector, frame_of(item).picture, scope)

    pending: deque[Future[tuple[Item, Detections | None]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                pending.append(pool.submit(find, item, stillness.holds(detector, frame_of(item), scope)))
                if len(pending) > _FRAMES_PER_THREAD * threads:
                    yield pending.popleft().result()
        except SourceError:
            yield from (future.result() for future in pending)
            raise
        yield from (future.result() for future in pending)
