"""One detector for many cameras' threads. The frames that wait while it works make its next batch."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field

from dave_models.boxes import Detections
from dave_models.planes import Planes

MAX_BATCH = 32


@dataclass(eq=False)
class _Request:
    picture: Planes
    kind: Hashable
    """Only requests of one kind can share a batch."""
    answer: Future[Detections] = field(default_factory=Future)


class Batcher:
    """It has no thread of its own and waits for nobody. Whoever has waited longest runs the next batch, for all."""

    def __init__(self, detect_batch: Callable[..., list[Detections]]) -> None:
        self._detect_batch = detect_batch
        self._waiting: list[_Request] = []
        self._busy, self._turn = False, threading.Condition()

    def detect(self, picture: Planes, **options: Hashable) -> Detections:
        own = _Request(picture, (type(picture), picture.width, picture.height, picture.full_range, *options.items()))
        with self._turn:
            self._waiting.append(own)
            self._turn.wait_for(lambda: own.answer.done() or (not self._busy and self._waiting[0] is own))
            if own.answer.done():
                return own.answer.result()
            self._busy, batch = True, [each for each in self._waiting if each.kind == own.kind][:MAX_BATCH]
            self._waiting = [each for each in self._waiting if each not in batch]
        try:
            found = self._detect_batch([each.picture for each in batch], **options)
        except Exception as error:  # noqa: BLE001 - each caller raises it.
            for request in batch:
                request.answer.set_exception(error)
        else:
            for request, detections in zip(batch, found, strict=True):
                request.answer.set_result(detections)
        finally:
            with self._turn:
                self._busy = False
                self._turn.notify_all()
        return own.answer.result()
