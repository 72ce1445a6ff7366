"""Teaching the FVPN one camera's view, from that camera's own frames and with no labels by people."""

import copy
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from dave_models.aln.classifier import Classifier, load_classifier
from dave_models.arrays import Pixels
from dave_models.boxes import Detections, to_pixels
from dave_models.checkpoint import Checkpoint, checkpoint_path
from dave_models.datasets.scenes import Scene
from dave_models.datasets.windows import WindowSampler
from dave_models.engines.base import Device
from dave_models.engines.choice import open_engine, resolve_device
from dave_models.errors import DaveError
from dave_models.evaluation.detection import average_precision
from dave_models.fvpn.config import FvpnConfig, Pyramid
from dave_models.fvpn.consensus import consensus, support
from dave_models.fvpn.detector import Detector, load_detector
from dave_models.planes import Planes, shrink
from dave_models.training.fvpn import FvpnTask, restore_fvpn
from dave_models.training.loop import Budget, train, use_cores

MIN_SHOTS, _MIN_VEHICLES = 8, 5
_ZOOMS = (1.0, 1.5)
"""The teacher looks at each frame at these multiples of the size that the camera is analysed at."""
_DOUBTFUL, _SURE, _BEYOND_DOUBT = 0.27, 0.45, 0.6
_MOVED_IOU = 0.25
"""What is left of a vehicle's overlap with itself a fifth of a second later."""
_ALN_SAY = 0.1
_SET_ASIDE, _RUN = 4, 2
"""Every fourth run of two shots is set aside. Runs, because a shot resembles its neighbours."""
_LABELLING_SHARE, _CLOSING_SECONDS = 0.35, 30
_BATCH, _STEPS_PER_SHOT, _MOST_STEPS, _RATE = 6, 40, 1500, 0.03
_KEPT = 0.55
"""The new weights are pulled back this far towards the old, which know the nights that the frames may not show.
On training cameras, this and the low rate kept the whole gain by day and lost nothing by night."""
_MARGIN = 0.003


@dataclass(frozen=True)
class Outcome:
    """`before` and `after` are the mean of AP50 and AP70, against the teacher, on the frames set aside."""

    improved: bool
    before: float
    after: float
    frames: int


class Teacher:
    """The large FVPN, mirrored and enlarged. Its doubts are settled by the ALN and by the frames before and after."""

    def __init__(self, detector: Detector, classifier: Classifier) -> None:
        self._detector, self._classifier = detector, classifier

    def label(self, shot: Sequence[Pixels], long_side_px: int) -> Detections:
        """For the middle frame of `shot`."""
        others = [Planes.from_bgr(frame) for frame in shot]
        picture = others.pop(len(others) // 2)
        scale = long_side_px / max(picture.width, picture.height)
        (found,) = consensus(self._detector, [picture], [scale * zoom for zoom in _ZOOMS])
        found = found[found.scores > _DOUBTFUL - _ALN_SAY]
        views = (self._detector.detect(other, min_score=0.1, scale=scale) for other in others)
        scores = np.mean([found.scores, *(support(found.boxes, view, _MOVED_IOU) for view in views)], axis=0)
        verdicts = self._classifier.score([picture.cropped(box).to_bgr() for box in found.boxes])[:, 0]
        scores = (scores + found.scores) / 2 + _ALN_SAY * (2 * verdicts - 1)
        return Detections(found.boxes, np.where(found.scores > _BEYOND_DOUBT, found.scores, scores))


class _Tuning(FvpnTask):
    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        self.network.eval()  # The statistics of one view by day must not replace those of all views at all hours.
        return super().losses(batch)

    def save(self, network: nn.Module, folder: Path) -> None:
        """Only the blend is worth exporting."""


def adapt(
    shots: Sequence[Sequence[Pixels]],
    start: Checkpoint,
    output: Path,
    *,
    scale: float | None = None,
    cpu_seconds: float = 600,
    device: Device = "cpu",
    threads: int = 1,
    on_progress: Callable[[str, float], None] = lambda _stage, _fraction: None,
) -> Outcome:
    """Write a checkpoint to the folder `output`, if it beats `start` on frames set aside.

    A shot is one to three BGR frames about 0.2 s apart; the shots are in the order of time. `scale` is where the
    camera's pyramid starts. `on_progress` is told the stage and the share of the whole that is done.
    """
    if len(shots) < MIN_SHOTS:
        raise DaveError(f"learning a view takes at least {MIN_SHOTS} different frames, and there are {len(shots)}")
    began, device, network = time.process_time(), resolve_device(device), restore_fvpn(start)
    use_cores(threads)
    config = FvpnConfig.model_validate_json(start.config_json)
    pyramid = config.model_copy(update={"long_side_px": round(scale * max(shots[0][0].shape))} if scale else {})
    teacher = Teacher(
        load_detector(Checkpoint.large(), device=device, threads=threads),
        load_classifier(Checkpoint.find("aln"), device=device, threads=threads),
    )
    scenes: dict[int, Scene] = {}
    # In random order, so that if time runs out the shots that are done still span the whole.
    for index in np.random.default_rng(0).permutation(len(shots)).tolist():
        if len(scenes) >= MIN_SHOTS and time.process_time() - began > _LABELLING_SHARE * cpu_seconds:
            break
        scenes[index] = _labelled(shots[index], teacher, pyramid)
        on_progress("labelling", 0.15 * len(scenes) / len(shots))
    training, aside = _split([scenes[index] for index in sorted(scenes)])

    task = _Tuning(
        copy.deepcopy(network), config, WindowSampler(training, pyramid, (0.7, 1.4)), [], batch=_BATCH, rate=_RATE
    )
    seconds = max(1, cpu_seconds - (time.process_time() - began) - _CLOSING_SECONDS)
    budget = Budget(min(_MOST_STEPS, _STEPS_PER_SHOT * len(training)), seconds, time.process_time)
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output) as name:
        for step in train(task, folder := Path(name), budget, validate_every=budget.steps, device=device):
            on_progress("learning", 0.15 + 0.8 * step.progress)
        on_progress("checking", 0.95)
        with torch.no_grad():
            for old, new in zip(network.parameters(), task.network.cpu().parameters(), strict=True):
                old.lerp_(new, 1 - _KEPT)
        FvpnTask.save(task, network, folder)
        before, after = (_score(each, pyramid, aside, threads) for each in (start, Checkpoint.find("fvpn", folder)))
        if improved := after > before + _MARGIN:
            shutil.move(checkpoint_path(folder, "fvpn"), checkpoint_path(output, "fvpn"))
    return Outcome(improved, before, after, len(scenes))


def _labelled(shot: Sequence[Pixels], teacher: Teacher, pyramid: Pyramid) -> Scene:
    frame, found = shot[len(shot) // 2], teacher.label(shot, pyramid.long_side_px)
    # More detail than any window shows would only fill the memory.
    scale = min(1, max(_ZOOMS) * pyramid.long_side_px / max(frame.shape))
    width, height = (max(1, round(side * scale)) for side in frame.shape[1::-1])
    scene, found = Scene(shrink(frame, width, height), "camera"), found[found.scores > _DOUBTFUL]
    scene.add(Detections(to_pixels(found.boxes, width, height), found.scores), sure=_SURE, trust=1)
    return scene


def _split(scenes: list[Scene]) -> tuple[list[Scene], list[Scene]]:
    parts = list[Scene](), list[Scene]()
    for index, scene in enumerate(scenes):
        parts[index // _RUN % _SET_ASIDE == _SET_ASIDE - 2].append(scene)
    if min(sum(len(scene.boxes) for scene in part) for part in parts) < _MIN_VEHICLES:
        seen = sum(len(scene.boxes) for scene in scenes)
        raise DaveError(f"the frames show too few vehicles to learn from ({seen}); try again when the road is busier")
    return parts


def _score(checkpoint: Checkpoint, pyramid: Pyramid, scenes: list[Scene], threads: int) -> float:
    """On the CPU engine, so that what int8 loses counts."""
    detector = Detector(open_engine(checkpoint, device="cpu", threads=threads), pyramid)
    return float(np.mean(average_precision(detector, scenes, (0.5, 0.7))))
