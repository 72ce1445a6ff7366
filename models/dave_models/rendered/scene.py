"""Endless two-way traffic on a straight road."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dave_models.rendered.scenery import LANE_WIDTH_M, MEDIAN_M
from dave_models.rendered.stage import Mover, Stage, draw_looks

# Yaw, tilt, height and span of views along, oblique to and across the road. Steeper across it, where lanes overlap.
VIEWS = ((12.0, 24.0, 17.0, 30.0), (-46.0, 29.0, 20.0, 36.0), (80.0, 37.0, 23.0, 42.0))
LANES_M = tuple(side * (MEDIAN_M + lane * LANE_WIDTH_M) for side in (-1, 1) for lane in (0.5, 1.5))

# Each lane sends one vehicle past mid-view per headway. Four lanes and the crossing time then put about five in view.
CROSSING_SECONDS = 3.9
HEADWAY_SECONDS = 3.6
# Small enough that two buses at the lowest speed keep apart for as long as they are in view.
JITTER_SECONDS = 0.6
SPEED_SPREAD = 0.07
MIN_SPEED_MPS = 8.5
# Past the visible lane by more than half the longest body plus its shadow and its lean in perspective.
MARGIN_M = 16.0


@dataclass(frozen=True)
class _Trip:
    id: int
    type: str
    color: str
    x_m: float
    velocity_mps: float  # Along y.
    midway_seconds: float


@lru_cache(maxsize=256)
def _trip(seed: int, lane: int, slot: int, lane_speed_mps: float) -> _Trip:
    """The vehicle in one time slot of one lane, drawn from a generator of its own so that no history is needed."""
    number = (2 * slot if slot >= 0 else -2 * slot - 1) * len(LANES_M) + lane  # Slots before zero need ids too.
    rng = np.random.default_rng([seed, 1, number])
    kind, color = draw_looks(rng)
    return _Trip(
        id=number,
        type=kind,
        color=color,
        x_m=LANES_M[lane] + rng.uniform(-0.25, 0.25),
        velocity_mps=math.copysign(lane_speed_mps * (1 + rng.uniform(-SPEED_SPREAD, SPEED_SPREAD)), LANES_M[lane]),
        midway_seconds=(slot + _phase(lane)) * HEADWAY_SECONDS + rng.uniform(-JITTER_SECONDS, JITTER_SECONDS),
    )


def _phase(lane: int) -> float:
    """Neighbouring lanes run half a headway apart, so that vehicles seldom travel abreast and hide each other."""
    return lane % 2 / 2 + lane // 2 / 4


class RoadScene(Stage):
    """A road with two lanes each way."""

    def __init__(self, seed: int, *, width: int = 1280, height: int = 720) -> None:
        super().__init__(seed, width, height, VIEWS)
        self._stretches_m = [self._stretch_in_view(x) for x in LANES_M]
        pace = self._rng.uniform(0.95, 1.1) / CROSSING_SECONDS
        self._speeds_mps = [max(MIN_SPEED_MPS, float((end - start) * pace)) for start, end in self._stretches_m]

    def _stretch_in_view(self, x_m: float) -> tuple[float, float]:
        """Where a lane's middle crosses the picture's edges, in metres along the road."""
        corners = self._camera.footprint_m().tolist()
        edges = zip(corners, corners[1:] + corners[:1], strict=True)
        crossings = [
            ay + (by - ay) * (x_m - ax) / (bx - ax) for (ax, ay), (bx, by) in edges if (ax < x_m) != (bx < x_m)
        ]
        return min(crossings, default=0.0), max(crossings, default=0.0)

    def _movers(self, seconds: float) -> list[Mover]:
        """Far lanes first, then far to near within a lane."""
        eye_x, eye_y, _ = self._camera.position_m.tolist()
        return [
            mover
            for lane in sorted(range(len(LANES_M)), key=lambda lane: -abs(LANES_M[lane] - eye_x))
            for mover in sorted(self._lane(lane, seconds), key=lambda mover: -abs(mover.position_m[1] - eye_y))
        ]

    def _lane(self, lane: int, seconds: float) -> Iterator[Mover]:
        (start, end), speed = self._stretches_m[lane], self._speeds_mps[lane]
        reach_m = (end - start) / 2 + MARGIN_M
        reach_slots = (reach_m / (speed * (1 - SPEED_SPREAD)) + JITTER_SECONDS) / HEADWAY_SECONDS
        now = seconds / HEADWAY_SECONDS - _phase(lane)
        for slot in range(math.ceil(now - reach_slots), math.floor(now + reach_slots) + 1):
            trip = _trip(self.seed, lane, slot, speed)
            offset_m = (seconds - trip.midway_seconds) * trip.velocity_mps
            if abs(offset_m) < reach_m:
                place, heading = (trip.x_m, (start + end) / 2 + offset_m), (0, math.copysign(1, trip.velocity_mps))
                yield Mover(trip.id, trip.type, trip.color, abs(trip.velocity_mps), place, heading)
