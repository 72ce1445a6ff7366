"""Endless two-way traffic under a fixed camera, as pictures and as ground truth."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dave_models.rendered.bodies import PAINTS, SHAPES, Body, body
from dave_models.rendered.camera import SUBPIXEL_BITS, Camera, Image, Points, fill, fixed_point
from dave_models.rendered.scenery import LANE_WIDTH_M, MEDIAN_M, paint_scenery

# Yaw, tilt, height and span of views along, oblique to and across the road. Steeper across it, where lanes overlap.
VIEWS = ((12.0, 24.0, 17.0, 30.0), (-46.0, 29.0, 20.0, 36.0), (80.0, 37.0, 23.0, 42.0))
LANES_M = tuple(side * (MEDIAN_M + lane * LANE_WIDTH_M) for side in (-1, 1) for lane in (0.5, 1.5))
TYPE_SHARES = {"sedan": 0.3, "suv": 0.2, "hatchback": 0.2, "pickup": 0.1, "van": 0.1, "bus": 0.05, "truck": 0.05}
POSES = ((22.5, "front"), (67.5, "front_side"), (112.5, "side"), (157.5, "rear_side"), (180.0, "rear"))

# Each lane sends one vehicle past mid-view per headway. Four lanes and the crossing time then put about five in view.
CROSSING_SECONDS = 3.9
HEADWAY_SECONDS = 3.6
# Small enough that two buses at the lowest speed keep apart for as long as they are in view.
JITTER_SECONDS = 0.6
SPEED_SPREAD = 0.07
MIN_SPEED_MPS = 8.5
# Past the visible lane by more than half the longest body plus its shadow and its lean in perspective.
MARGIN_M = 16.0
SHADOW_OPACITY = 0.4


@dataclass(frozen=True)
class RenderedVehicle:
    """The truth about one vehicle at one moment."""

    id: int
    box_px: tuple[float, float, float, float]  # x1, y1, x2, y2 of the body without shadow, clipped to the picture.
    visible: float  # Share of the unclipped box inside the picture; other vehicles do not count against it.
    pose: str
    color: str
    type: str
    speed_kmh: float
    position_m: tuple[float, float]  # Under the body's middle: x across the road, y along it.


@dataclass(frozen=True)
class _Trip:
    id: int
    type: str
    color: str
    x_m: float
    velocity_mps: float  # Along y.
    midway_seconds: float


@dataclass(frozen=True)
class _Placed:
    trip: _Trip
    y_m: float
    body: Body
    turn: Points  # Multiplies the body's axes into the world's.
    corners_m: Points


@lru_cache(maxsize=256)
def _trip(seed: int, lane: int, slot: int, lane_speed_mps: float) -> _Trip:
    """The vehicle in one time slot of one lane, drawn from a generator of its own so that no history is needed."""
    number = (2 * slot if slot >= 0 else -2 * slot - 1) * len(LANES_M) + lane  # Slots before zero need ids too.
    rng = np.random.default_rng([seed, 1, number])
    return _Trip(
        id=number,
        type=str(rng.choice(list(TYPE_SHARES), p=list(TYPE_SHARES.values()))),
        color=str(rng.choice(list(PAINTS))),
        x_m=LANES_M[lane] + rng.uniform(-0.25, 0.25),
        velocity_mps=math.copysign(lane_speed_mps * (1 + rng.uniform(-SPEED_SPREAD, SPEED_SPREAD)), LANES_M[lane]),
        midway_seconds=(slot + _phase(lane)) * HEADWAY_SECONDS + rng.uniform(-JITTER_SECONDS, JITTER_SECONDS),
    )


def _phase(lane: int) -> float:
    """Neighbouring lanes run half a headway apart, so that vehicles seldom travel abreast and hide each other."""
    return lane % 2 / 2 + lane // 2 / 4


class RoadScene:
    """A road with two lanes each way. Everything in it is a pure function of the seed and the time."""

    def __init__(self, seed: int, *, width: int = 1280, height: int = 720) -> None:
        if seed < 0:
            raise ValueError(f"seed must be 0 or more, got {seed}")
        if width < 1 or height < 1:
            raise ValueError(f"width and height must be positive, got {width}x{height}")
        self.seed, self.width, self.height = seed, width, height
        rng = np.random.default_rng([seed, 0])
        yaw, tilt, height_m, span = (VIEWS[seed % len(VIEWS)] + rng.uniform(-1, 1, 4) * (8, 2, 2, 2)).tolist()
        yaw *= -1 if seed // len(VIEWS) % 2 else 1
        self._camera = Camera(yaw_deg=yaw, tilt_deg=tilt, height_m=height_m, span_m=span, size_px=(width, height))
        bearing = math.radians(yaw + 180 + rng.choice([-1, 1]) * rng.uniform(45, 90))
        self._sun = np.array([0.5 * math.sin(bearing), 0.5 * math.cos(bearing), math.sqrt(0.75)])
        self._background = paint_scenery(self._camera, self._sun, rng)
        self._stretches_m = [self._stretch_in_view(x) for x in LANES_M]
        pace = rng.uniform(0.95, 1.1) / CROSSING_SECONDS
        self._speeds_mps = [max(MIN_SPEED_MPS, float((end - start) * pace)) for start, end in self._stretches_m]

    def project(self, points_m: ArrayLike) -> Points:
        """Map (..., 2) road-plane points, in the frame of `RenderedVehicle.position_m`, to (..., 2) pixels."""
        points = np.asarray(points_m, dtype=np.float64)
        if points.shape[-1:] != (2,):
            raise ValueError(f"points_m must have shape (..., 2), got {points.shape}")
        return self._camera.project(np.concatenate([points, np.zeros_like(points[..., :1])], axis=-1))

    def vehicles(self, seconds: float) -> list[RenderedVehicle]:
        """The vehicles whose box reaches into the picture, far to near."""
        found = []
        for placed in self._traffic(seconds):
            corners, trip = self._camera.project(placed.corners_m), placed.trip
            whole = np.array([corners.min(axis=0), corners.max(axis=0)])
            box = np.clip(whole, 0, (self.width, self.height))
            visible = float(np.prod(box[1] - box[0]) / np.prod(whole[1] - whole[0]))
            if visible > 0:
                right, ahead, _ = (self._camera.position_m - (trip.x_m, placed.y_m, 0)) * placed.turn
                angle_deg = math.degrees(math.atan2(abs(right), ahead))
                x1, y1, x2, y2 = box.ravel().tolist()
                found.append(
                    RenderedVehicle(
                        id=trip.id,
                        box_px=(x1, y1, x2, y2),
                        visible=visible,
                        pose=next(pose for limit_deg, pose in POSES if angle_deg <= limit_deg),
                        color=trip.color,
                        type=trip.type,
                        speed_kmh=abs(trip.velocity_mps) * 3.6,
                        position_m=(trip.x_m, placed.y_m),
                    )
                )
        return found

    def render(self, seconds: float) -> Image:
        """A new (height, width, 3) BGR picture."""
        image = self._background.copy()
        traffic = self._traffic(seconds)
        shown = [placed for placed in traffic if self._paint_shadow(image, placed)]
        for placed in shown:
            starts, normals = placed.body.starts, placed.body.normals * placed.turn
            facing = ((self._camera.position_m - placed.corners_m[starts[:-1]]) * normals).sum(axis=1) > 0
            colors = (placed.body.colors * (0.76 + 0.26 * normals @ self._sun)[:, None]).tolist()
            corners = fixed_point(self._camera.project(placed.corners_m))
            for face in np.flatnonzero(facing).tolist():
                polygon = corners[starts[face] : starts[face + 1]]
                cv2.fillConvexPoly(image, polygon, colors[face], cv2.LINE_AA, SUBPIXEL_BITS)
        return image

    def _paint_shadow(self, image: Image, placed: _Placed) -> bool:
        """Darken the road under a vehicle, and say whether it is near enough to the picture to be worth painting."""
        corners = placed.corners_m
        both = self._camera.project(np.stack([corners, corners - corners[:, 2:] * (self._sun / self._sun[2])]))
        size = (self.width, self.height)
        if (both.max(axis=(0, 1)) < -2).any() or (both.min(axis=(0, 1)) - size > 2).any():
            return False
        outline = cv2.convexHull(both[1].astype(np.float32)).reshape(-1, 2).astype(np.float64)
        (x1, y1), (x2, y2) = np.clip([outline.min(axis=0) - 2, outline.max(axis=0) + 3], 0, size).astype(int)
        road = image[y1:y2, x1:x2]
        if road.size:
            dark = road.copy()
            fill(dark, outline - (x1, y1), (12, 4, 0))
            cv2.addWeighted(dark, SHADOW_OPACITY, road, 1 - SHADOW_OPACITY, 0, dst=road)
        return True

    def _stretch_in_view(self, x_m: float) -> tuple[float, float]:
        """Where a lane's middle crosses the picture's edges, in metres along the road."""
        corners = self._camera.footprint_m().tolist()
        edges = zip(corners, corners[1:] + corners[:1], strict=True)
        crossings = [
            ay + (by - ay) * (x_m - ax) / (bx - ax) for (ax, ay), (bx, by) in edges if (ax < x_m) != (bx < x_m)
        ]
        return min(crossings, default=0.0), max(crossings, default=0.0)

    def _traffic(self, seconds: float) -> list[_Placed]:
        """Vehicles in or near the picture, in painting order: far lanes first, then far to near within a lane."""
        if not math.isfinite(seconds):
            raise ValueError(f"seconds must be finite, got {seconds}")
        eye_x, eye_y, _ = self._camera.position_m.tolist()
        traffic = []
        for lane in sorted(range(len(LANES_M)), key=lambda lane: -abs(LANES_M[lane] - eye_x)):
            for trip, y_m in sorted(self._lane(lane, seconds), key=lambda found: -abs(found[1] - eye_y)):
                heading = math.copysign(1, trip.velocity_mps)
                turn = np.array([heading, heading, 1])
                mesh = body(trip.type, trip.color, front_is_nearer=(eye_y - y_m) * heading > 0)
                traffic.append(_Placed(trip, y_m, mesh, turn, mesh.corners_m * turn + (trip.x_m, y_m, 0)))
        return traffic

    def _lane(self, lane: int, seconds: float) -> Iterator[tuple[_Trip, float]]:
        (start, end), speed = self._stretches_m[lane], self._speeds_mps[lane]
        reach_m = (end - start) / 2 + MARGIN_M
        reach_slots = (reach_m / (speed * (1 - SPEED_SPREAD)) + JITTER_SECONDS) / HEADWAY_SECONDS
        now = seconds / HEADWAY_SECONDS - _phase(lane)
        for slot in range(math.ceil(now - reach_slots), math.floor(now + reach_slots) + 1):
            trip = _trip(self.seed, lane, slot, speed)
            offset_m = (seconds - trip.midway_seconds) * trip.velocity_mps
            y_m = (start + end) / 2 + offset_m
            # Points behind the camera would project into the picture, upside down.
            if abs(offset_m) < reach_m and self._camera.depth_m(trip.x_m, y_m) > SHAPES[trip.type].length_m:
                yield trip, y_m
