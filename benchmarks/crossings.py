"""Crossings one by one, for `benchmarks.accuracy`: in a sum, a miss can hide a double."""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from dave import Event, Line, Models
from dave.pipeline.video import Annotation
from dave.schema.camera import camera_of
from dave.schema.geometry import DIRECTIONS
from dave.video.source import open_source
from dave_models.boxes import iou

Truth = dict[str, Any]
_SAME_SECONDS, _SAME_IOU = 0.5, 0.3
_SLIT_WIDTH_PX, _SLIT_PX, _COLUMNS = 600, 4, 3


def line_options(truths: list[Truth]) -> list[str]:
    return [f"--line={index}={','.join(map(str, np.ravel(truth['line'])))}" for index, truth in enumerate(truths)]


def crossings(printed: str) -> list[Event]:
    return [event for event in map(Event.model_validate_json, printed.splitlines()) if event.kind == "line.crossed"]


def thinned_crossings(clip: Path, truths: list[Truth], models: Path | None, first: int) -> list[Event]:
    lines = [Line(name=str(index), points=truth["line"]) for index, truth in enumerate(truths)]
    with open_source(str(clip)) as source:

        class Thinned:
            recording = source.recording

            def __iter__(self) -> Any:
                return islice(source, first, None, 3)

        events = Annotation(camera_of(str(clip), {"lines": lines}), Thinned(), Models(models))
        return [event for event in events if event.kind == "line.crossed"]


def tally(events: list[Event]) -> Counter[tuple[str, str]]:
    return Counter((event.line, event.direction) for event in events)


def _shared(some: list[Event], others: list[Event]) -> int:
    """How many crossings pair up in time and place."""
    boxes = (np.array([event.vehicle.box for event in events]).reshape(-1, 4) for events in (some, others))
    times = (np.array([event.time.timestamp() for event in events]) for events in (some, others))
    same = (iou(*boxes) > _SAME_IOU) & (np.abs(np.subtract.outer(*times)) < _SAME_SECONDS)
    return int(same[linear_sum_assignment(same, maximize=True)].sum())


def tell(title: str, events: list[Event], truths: list[Truth], beside: list[Event] | None = None) -> int:
    """Prints the counts, and returns their summed error."""
    counted = tally(events)
    pairs = [(way, counted[str(index), way], truth[way]) for index, truth in enumerate(truths) for way in DIRECTIONS]
    words = [f"{way} {count} of {true}" for way, count, true in pairs if count or true]
    if beside is not None:
        shared = _shared(events, beside)
        words.append(f"{len(events) - shared} more and {len(beside) - shared} fewer than with every frame")
    print(f"{title}: {', '.join(words)}")
    return sum(abs(count - true) for _, count, true in pairs)


def draw_slits(clip: Path, truths: list[Truth], events: list[Event], folder: Path) -> None:
    """Each level line's pixels stacked in time, so that each vehicle appears once, with a green bar if it counted."""
    for index, truth in enumerate(truths):
        (left, y), (right, _) = truth["line"]
        with open_source(str(clip)) as source:
            slit = np.array([left, y - 0.004, right, y + 0.004])
            times, rows = zip(*((frame.time, frame.picture.cropped(slit).to_bgr()) for frame in source), strict=True)
        picture = np.vstack([cv2.resize(row, (_SLIT_WIDTH_PX, _SLIT_PX)) for row in rows])
        for event in (event for event in events if event.line == str(index)):
            row = int(_SLIT_PX * np.searchsorted(times, event.time.timestamp()))
            x1, x2 = (round((x - left) / (right - left) * _SLIT_WIDTH_PX) for x in event.vehicle.box[::2])
            cv2.line(picture, (x1, row), (x2, row), (0, 255, 0), 2)
        picture = np.pad(picture, ((0, -len(picture) % _COLUMNS), (0, 0), (0, 0)))
        cv2.imwrite(str(folder / f"{clip.stem}-{index}.png"), np.hstack(np.split(picture, _COLUMNS)))
