"""All three steps in one process, for the command line and for Python."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import count

from dave.pipeline.ahead import search_ahead
from dave.pipeline.candidates import Spotter
from dave.pipeline.events import Ledger
from dave.pipeline.models import Models
from dave.pipeline.observations import observe
from dave.schema.camera import Camera, camera_of
from dave.schema.entries import Entry
from dave.schema.event import Event
from dave.schema.geometry import Line
from dave.tracking.tracker import Tracks
from dave.video.errors import SourceError
from dave.video.frames import Frame, Source
from dave.video.source import open_camera
from dave_models.boxes import Detections


class Annotation:
    """Iterating reads the source and yields its vehicles' events."""

    def __init__(
        self, camera: Camera, source: Source, models: Models, on_frame: Callable[[Frame, Tracks], None] | None = None
    ) -> None:
        if source.recording and camera.start_time:
            source.recording.start = camera.start_time.timestamp()
        self.spotter = Spotter(models, camera.id, 1, camera.scope)
        self._source, self._models, self._on_frame = source, models, on_frame
        self._ledger, self._seq = Ledger(camera.origin), count(1)

    def __iter__(self) -> Iterator[Event]:
        frames: Iterable[tuple[Frame, Detections | None]] = ((frame, None) for frame in self._source)
        if self._source.recording:  # A live source's events must not wait for later frames.
            frames = search_ahead(self._source, lambda frame: frame, self._models, self.spotter.scope)
        try:
            for frame, found in frames:
                tracks, entries = self.spotter.see(frame, found)
                if self._on_frame:
                    self._on_frame(frame, tracks)
                yield from self._events(entries)
        except SourceError:
            yield from self._events(self.spotter.finish("error"))
            raise
        yield from self._events(self.spotter.finish("finished"))

    def _events(self, entries: list[Entry]) -> Iterator[Event]:
        for observation in observe(self._models, entries) if entries else ():
            for event in self._ledger.apply(observation).events:
                if event.vehicle:
                    event.seq = next(self._seq)
                    yield event


def annotate(
    source: str | os.PathLike[str],
    *,
    lines: Iterable[Line] = (),
    models: Models | None = None,
    **fields: object,
) -> Iterator[Event]:
    """The events of a video file or a camera's URL, as they become known. A source that fails raises `DaveError`.

    `fields` are a camera's, such as `start_time`, `min_vehicle_px`, `region` and `masks`.
    """
    camera, models = camera_of(os.fspath(source), {"lines": list(lines), **fields}), models or Models()
    with open_camera(camera, threads=models.threads, device=models.device) as frames:
        yield from Annotation(camera, frames, models)
        if frames.recording and frames.recording.damage:
            warnings.warn(f"{camera.id}: {frames.recording.damage}", stacklevel=2)
