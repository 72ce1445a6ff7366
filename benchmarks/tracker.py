"""The tracker's CPU time for a frame, by the number of vehicles in view.

    python -m benchmarks.tracker

Boxes jitter, one in twenty is missed, a tenth of the vehicles are parked, and there are faint false boxes. The exit
status says whether the target is met.
"""

import sys
import time

import numpy as np

from dave.tracking.tracker import Tracker
from dave_models.boxes import Detections

TARGET_MS, TARGET_VEHICLES = 0.5, 50
_FPS, _FRAMES, _ROUNDS, _LANES = 25, 750, 5, 10


def traffic(vehicles: int) -> list[Detections]:
    """Each vehicle that leaves on the right comes in again on the left."""
    rng, (place, lane) = np.random.default_rng(0), np.divmod(np.arange(vehicles), _LANES)
    spacing = 1 / (place.max() + 1)
    size, frames = np.array([min(0.06, 0.6 * spacing), 0.07]), []
    for number in range(_FRAMES):
        x = (place * spacing + lane * (0.03 + 0.02 * number / _FPS)) % 1
        corners = np.column_stack([x, 0.02 + 0.096 * lane])[rng.random(vehicles) > 0.05]
        scores = np.concatenate([rng.uniform(0.5, 0.95, len(corners)), rng.uniform(0.25, 0.4, vehicles // 5)])
        corners = np.vstack([corners, rng.random((vehicles // 5, 2))]) - size * (0.5, 0)
        boxes = np.hstack([corners, corners + size]) + rng.normal(0, 0.02, (len(scores), 4)) * np.tile(size, 2)
        frames.append(Detections(boxes.clip(0, 1), scores)[np.argsort(-scores)])
    return frames


def milliseconds(frames: list[Detections]) -> float:
    tracker, began = Tracker(), time.process_time()
    for number, found in enumerate(frames):
        tracker.update(found, number, number / _FPS)
    return 1000 * (time.process_time() - began) / len(frames)


def main() -> None:
    print(f"vehicles  CPU ms a frame, median of {_ROUNDS} rounds")
    times = {}
    for vehicles in (10, TARGET_VEHICLES, 200):
        frames = traffic(vehicles)
        times[vehicles] = np.median([milliseconds(frames) for _ in range(_ROUNDS)])
        print(f"{vehicles:8}  {times[vehicles]:.2f} {'#' * round(20 * times[vehicles] / TARGET_MS)}")
    sys.exit(
        0 if times[TARGET_VEHICLES] < TARGET_MS else f"The target is {TARGET_MS} ms at {TARGET_VEHICLES} vehicles."
    )


if __name__ == "__main__":
    main()
