"""Boxes with pose, colour and type above them, and lines with their running counts, zones and legs."""

from collections import Counter
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from dave.pipeline.trails import Trails
from dave.schema.event import Vehicle
from dave.schema.geometry import DIRECTIONS
from dave.schema.rules import Rules
from dave.video.frames import Frame
from dave_models.arrays import Pixels
from dave_models.labels import UNKNOWN

_GREEN, _YELLOW, _BLUE, _INK = (80, 230, 60), (40, 220, 255), (255, 200, 110), (20, 20, 20)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SMALLEST_LABELLED = 0.02
"""Of the picture's long side. Labels on smaller boxes would only bury one another."""


def caption(vehicle: Vehicle) -> str:
    kind = vehicle.category if vehicle.type.value == UNKNOWN else vehicle.type
    words = [each.value for each in (vehicle.pose, vehicle.color, kind) if each.value != UNKNOWN]
    return ", ".join(words if vehicle.speed_kmh is None else [*words, f"{vehicle.speed_kmh:.0f} km/h"])


def _tag(picture: Pixels, text: str, left: int, bottom: int, color: tuple[int, int, int]) -> None:
    scale = max(0.35, max(picture.shape[:2]) / 2800)
    (width, height), descent = cv2.getTextSize(text, _FONT, scale, 1)
    left, bottom = max(0, min(left, picture.shape[1] - width - 6)), max(bottom, height + descent + 4)
    cv2.rectangle(picture, (left, bottom - height - descent - 4), (left + width + 6, bottom), color, cv2.FILLED)
    cv2.putText(picture, text, (left + 3, bottom - descent - 1), _FONT, scale, _INK, 1, cv2.LINE_AA)


def draw_frames(frames: Iterable[Frame], trails: Trails, rules: Rules) -> Iterator[tuple[float, Pixels]]:
    """Each frame as BGR, with its seconds from the first."""
    areas = [(zone.name, zone.points) for zone in rules.zones] + [(leg.name, leg.points) for leg in rules.legs]
    table, counts, start = trails.table(), Counter[tuple[str | None, str | None]](), None
    numbers = np.ascontiguousarray(table[:, 0])
    crossings = sorted(trails.crossings, key=lambda event: event.time, reverse=True)
    for frame in frames:
        start = frame.time if start is None else start
        picture = frame.picture.to_bgr()
        size = np.array(picture.shape[1::-1])
        thickness = max(1, round(size.max() / 800))
        for name, points in areas:
            corners = (size * np.array(points)).round().astype(np.int32)
            cv2.polylines(picture, [corners], True, _BLUE, thickness, cv2.LINE_AA)
            _tag(picture, name, int(corners[0, 0]), int(corners[0, 1]), _BLUE)
        rows = table[slice(*np.searchsorted(numbers, [frame.number, frame.number + 1]))]
        for number, x1, y1, x2, y2 in rows[np.argsort(rows[:, 5]), 1:6].round().astype(int).tolist():
            cv2.rectangle(picture, (x1, y1), (x2, y2), _GREEN, thickness)
            if (text := caption(trails.vehicles[number - 1])) and max(
                x2 - x1, y2 - y1
            ) > _SMALLEST_LABELLED * size.max():
                _tag(picture, text, x1, y1, _GREEN)
        while crossings and crossings[-1].time.timestamp() <= frame.time:
            crossing = crossings.pop()
            counts[crossing.line, crossing.direction] += 1
        for line in rules.lines:
            first, second = (size * np.array(line.points)).round().astype(int).tolist()
            cv2.line(picture, first, second, _YELLOW, thickness, cv2.LINE_AA)
            text = ", ".join(f"{line.name_of(way)} {counts[line.name, way]}" for way in DIRECTIONS)
            _tag(picture, f"{line.name}: {text}", first[0], first[1], _YELLOW)
        yield frame.time - start, picture
