"""Every verified vehicle's box in every frame of a file. Verdicts come late, so it is read at the end."""

from array import array
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from dave.pipeline.candidates import Spotter
from dave.schema.event import Event, Vehicle
from dave.tracking.tracker import Tracks
from dave.video.frames import Frame
from dave_models.arrays import Floats
from dave_models.boxes import to_pixels


class Trails:
    def __init__(self) -> None:
        self.frames = 0
        self.vehicles: list[Vehicle] = []
        """With their final attributes. A vehicle's place here, from 1, is its number in `table`."""
        self.crossings: list[Event] = []
        self._sightings: dict[str, array[float]] = defaultdict(lambda: array("d"))

    def add(self, frame: Frame, tracks: Tracks, spotter: Spotter) -> None:
        self.frames += 1
        boxes = to_pixels(tracks.boxes, frame.picture.width, frame.picture.height).tolist()
        for track_id, box, score in zip(tracks.ids.tolist(), boxes, tracks.scores.tolist(), strict=True):
            self._sightings[spotter.vehicle_id(track_id)].extend((frame.number, *box, score))

    def note(self, event: Event) -> None:
        if event.kind == "line.crossed":
            self.crossings.append(event)
        elif event.kind == "vehicle.exited" and event.vehicle:
            self.vehicles.append(event.vehicle)

    def table(self) -> Floats:
        """Rows of frame, vehicle number, x1, y1, x2, y2 in pixels, and score, by frame. Gaps are filled in."""
        self.vehicles.sort(key=lambda vehicle: vehicle.first_seen)
        stretches = [np.zeros((0, 7))]
        for number, vehicle in enumerate(self.vehicles, 1):
            seen = np.array(self._sightings[vehicle.id]).reshape(-1, 6)
            frames = np.arange(seen[0, 0], seen[-1, 0] + 1)
            columns = [np.interp(frames, seen[:, 0], column) for column in seen.T[1:]]
            stretches.append(np.column_stack([frames, np.full(len(frames), number), *columns]))
        rows = np.concatenate(stretches)
        return rows[np.argsort(rows[:, 0], kind="stable")]

    def mot_lines(self) -> Iterator[str]:
        for frame, number, x1, y1, x2, y2, score in self.table():
            yield f"{frame + 1:.0f},{number:.0f},{x1:.1f},{y1:.1f},{x2 - x1:.1f},{y2 - y1:.1f},{score:.2f},-1,-1,-1\n"
