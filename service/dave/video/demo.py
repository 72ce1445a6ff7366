"""A simulated camera: the rendered road, live. Its traffic is a function of Unix time."""

import time
from collections.abc import Iterator

from dave.schema import metrics
from dave.video.frames import Frame
from dave.video.reception import Reception
from dave_models.planes import Planes
from dave_models.rendered.scene import RoadScene

_FPS = 15


class DemoSource:
    recording, codec, fps = None, None, _FPS

    def __init__(self, seed: int, reception: Reception) -> None:
        self._road, self._reception = RoadScene(seed), reception
        self._interrupted = False

    def interrupt(self) -> None:
        self._interrupted = True

    def __iter__(self) -> Iterator[Frame]:
        start, number = time.time(), -1
        while not self._interrupted:
            number = max(number + 1, int((time.time() - start) * _FPS))
            due = start + number / _FPS
            time.sleep(min(max(0, due - time.time()), 1 / _FPS))
            if self._reception.admit(due):
                self._reception.count(metrics.FRAMES_DECODED)
                yield Frame(number, due, Planes.from_bgr(self._road.render(due)), time.monotonic())
