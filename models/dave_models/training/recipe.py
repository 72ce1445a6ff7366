"""What the shipped weights are trained on, and for how long."""

from collections import Counter
from pathlib import Path

import numpy as np

from dave_models.aln.config import AlnConfig
from dave_models.boxes import sizes
from dave_models.datasets.crops import Crop, mine_negatives, read_crop_table, vehicles_in
from dave_models.datasets.renders import rendered_crops, rendered_scenes
from dave_models.datasets.scenes import Scene, load_scenes, split_by_camera
from dave_models.fvpn.config import FvpnConfig
from dave_models.fvpn.detector import Detector
from dave_models.training.aln import AlnTask
from dave_models.training.fvpn import FvpnTask
from dave_models.training.teacher import Track, label_colors

_VALIDATION_EVERY = 20
_READABLE_PX = 36
_PROFILE_ASPECT = 2.5
"""A tight photo of a car that is this much wider than tall shows it from the side, a pose that nobody labelled."""


def fvpn_task(data: Path, held_out: list[str]) -> FvpnTask:
    training, validation = split_by_camera(load_scenes(data) + rendered_scenes(), held_out)
    return FvpnTask(training, validation, FvpnConfig())


def aln_task(
    data: Path, held_out: list[str], detector: Detector, *, output: Path, teacher_crops: int, track: Track
) -> AlnTask:
    photos = read_crop_table(data / "attributes" / "train.csv")
    scenes, unseen = split_by_camera(load_scenes(data), held_out)
    vehicles = vehicles_in(scenes)
    if teacher_crops:
        label_colors(choose_for_teacher(photos, vehicles, teacher_crops), output / "teacher-colors.jsonl", track)
    for crop in vehicles:
        if "color" in crop.labels:
            crop.group = "cameras with colour"
    for crop in photos:
        if "pose" not in crop.labels and np.divide(*sizes(crop.corners)) >= _PROFILE_ASPECT:
            crop.labels["pose"], crop.group = ("side",), "profiles"

    def negatives(among: list[Scene]) -> list[Crop]:
        return [crop for scene in track(among, "Mining false alarms") for crop in mine_negatives(scene, detector)]

    validation = photos[::_VALIDATION_EVERY] + vehicles_in(unseen) + negatives(unseen)
    del photos[::_VALIDATION_EVERY]
    training = photos + vehicles + negatives(scenes + rendered_scenes()) + rendered_crops()
    return AlnTask(training, validation, AlnConfig(), pretrained=True)


def choose_for_teacher(photos: list[Crop], vehicles: list[Crop], count: int) -> list[Crop]:
    """Three camera crops, spread over the cameras, to each web photo."""
    rng = np.random.default_rng(0)
    readable = [crop for crop in vehicles if sizes(crop.corners).mean() >= _READABLE_PX]
    cameras = [crop.source.camera for crop in readable if isinstance(crop.source, Scene)]
    crowding = Counter(cameras)
    order = np.argsort(rng.random(len(readable)) * [crowding[camera] ** 0.4 for camera in cameras])
    plain = [crop for crop in photos if "color" not in crop.labels]
    chosen = [readable[index] for index in order[: count * 3 // 4]]
    return chosen + [plain[index] for index in rng.permutation(len(plain))[: count - len(chosen)]]
