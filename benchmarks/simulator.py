"""Speeds and turning movements against the simulator's truth, with its own boxes and with the networks'.

    python -m benchmarks.simulator [--seeds 6]

This checks the logic, and says nothing of a real road. The exit status says whether the targets are met.
"""

import argparse
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from tests.rig.simulated import junction_rules, road_rules, true_boxes, true_movements, true_vehicle
from tests.rig.traffic import START, Road

import dave
from dave.schema.event import Event
from dave.video.writer import write_video
from dave_models.rendered.junction import JunctionScene
from dave_models.rendered.scene import RoadScene
from dave_models.rendered.stage import Stage

TARGET_ERROR = 0.03
_FIRST_SEED = 12  # The rules were written with lower ones in view.
_FPS, _ROAD_SECONDS, _JUNCTION_SECONDS = 15, 24, 44


def _events(scene: Stage, seconds: int, rules: dict[str, Any], models: dave.Models | None) -> list[Event]:
    with tempfile.TemporaryDirectory() as folder:
        if not models:
            return list(Road(Path(folder), **rules).watch(0, seconds, true_boxes(scene), fps=_FPS).events())
        times = (np.arange(seconds * _FPS + 1) / _FPS).tolist()
        write_video(clip := Path(folder) / "clip.mp4", ((time, scene.render(time)) for time in times), _FPS)
        return list(dave.annotate(clip, models=models, start_time=datetime.fromtimestamp(START, UTC), **rules))


def speeds(seeds: range, models: dave.Models | None) -> bool:
    errors, untimed = [], 0
    for scene in map(RoadScene, seeds):
        crossings = [each for each in _events(scene, _ROAD_SECONDS, road_rules(scene), models) if each.line]
        untimed += sum(each.speed_kmh is None for each in crossings)
        timed = [each for each in crossings if each.speed_kmh is not None]
        errors.append(np.array([each.speed_kmh / true_vehicle(scene, each, START).speed_kmh - 1 for each in timed]))
    every, bias = np.abs(np.concatenate(errors)), max(abs(each.mean()) for each in errors)
    print(
        f"  speeds: {(every <= TARGET_ERROR).sum()} of {len(every)} within {TARGET_ERROR:.0%}, and {untimed} withheld; "
        f"mean error {every.mean():.1%}, worst {every.max():.1%}; worst error of a camera's mean {bias:.1%}"
    )
    return bool(every.max() <= TARGET_ERROR)


def movements(seeds: range, models: dave.Models | None) -> bool:
    right = wrong = total = 0
    for scene in map(JunctionScene, seeds):
        exits = [each for each in _events(scene, _JUNCTION_SECONDS, junction_rules(scene), models) if each.reason]
        turns = [each.vehicle.movement for each in exits if each.vehicle and each.vehicle.movement]
        found = Counter((turn.from_leg, turn.to_leg) for turn in turns if turn.from_leg and turn.to_leg)
        truth = true_movements(scene, _JUNCTION_SECONDS)
        right, wrong, total = right + (found & truth).total(), wrong + (found - truth).total(), total + truth.total()
    print(f"  movements: {right} of {total} found, and {wrong} that were not made")
    return right == total and not wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=6)
    seeds, missed = range(_FIRST_SEED, _FIRST_SEED + parser.parse_args().seeds), []
    for name, models in (("the simulator's boxes", None), ("the networks", dave.Models(device="cpu"))):
        print(f"With {name}:")
        missed += [f"{part.__name__} with {name}" for part in (speeds, movements) if not part(seeds, models)]
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
