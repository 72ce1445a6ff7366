import json

import cv2
import numpy as np
import pytest
import torch
from tests.rig.service import dave

from dave.pipeline.models import Models
from dave_models.aln.config import AlnConfig
from dave_models.boxes import Detections
from dave_models.datasets.crops import mine_negatives, read_crop_table
from dave_models.datasets.renders import rendered_crops, rendered_scenes
from dave_models.datasets.scenes import Scene, load_scenes, split_by_camera
from dave_models.errors import DaveError
from dave_models.fvpn.config import FvpnConfig
from dave_models.labels import CAR_TYPES
from dave_models.training.aln import AlnTask
from dave_models.training.fvpn import FvpnTask
from dave_models.training.loop import train


def test_a_resumed_run_equals_an_unbroken_one_and_learns(tmp_path):
    scenes, config = rendered_scenes(3), FvpnConfig(widths=(8, 8, 8), depths=(0, 1))

    def run(folder, stop_at=None):
        task, steps = FvpnTask(scenes, scenes[:1], config), []
        for step in train(task, tmp_path / folder, steps=40, validate_every=36, device="cpu"):
            steps.append(step)
            if step.number == stop_at:
                break
        return steps, task.network.state_dict()

    steps, whole = run("whole")
    run("broken", stop_at=38)
    rest, resumed = run("broken")
    assert [step.number for step in rest] == [37, 38, 39, 40]
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    losses = [sum(step.losses.values()) for step in steps]
    assert np.mean(losses[-8:]) < np.mean(losses[:8])
    assert Models(tmp_path / "broken").detector.config == config


def test_a_trained_aln_serves(tmp_path):
    crops = rendered_crops(2)
    task = AlnTask(crops, crops, AlnConfig(crop_px=32), pretrained=False)
    *_, last = train(task, tmp_path, steps=2, validate_every=9, device="cpu")
    assert last.validation.keys() == {"kept", "pose", "color", "type"}
    assert Models(tmp_path).classifier.score([crops[0].cut()]).shape == (1, 29)


@pytest.fixture
def data(tmp_path):
    (tmp_path / "detection").mkdir()
    cv2.imwrite(str(tmp_path / "detection" / "a.png"), np.zeros((200, 300, 3), np.uint8))

    def coco(file, boxes):
        annotations = [{"image_id": 1, "category_id": kind, "bbox": box, "score": score} for kind, box, score in boxes]
        categories = [{"id": 1, "name": "car"}, {"id": 2, "name": "person"}]
        images = [{"id": 1, "file_name": file, "camera": "gate"}]
        return json.dumps({"images": images, "annotations": annotations, "categories": categories})

    (tmp_path / "detection" / "train.json").write_text(coco("a.png", [(1, [0, 0, 40, 40], 1)]))
    teacher = [
        (1, [2, 2, 40, 40], 0.99),
        (1, [60, 0, 40, 40], 0.95),
        (1, [120, 0, 40, 40], 0.5),
        (2, [0, 99, 9, 30], 0.9),
    ]
    (tmp_path / "detr-labels.json").write_text(coco("detection/a.png", teacher))
    return tmp_path


def test_the_teacher_adds_only_what_people_missed(data):
    (scene,) = load_scenes(data)
    assert scene.boxes.tolist() == [[0, 0, 40, 40], [60, 0, 100, 40]]
    assert scene.trust[0] > scene.trust[1]
    assert scene.ignored.tolist() == [[120, 0, 160, 40]]
    assert scene.people.tolist() == [[0, 99, 9, 129]]
    with pytest.raises(DaveError, match="the cameras are gate"):
        split_by_camera([scene], ["gaet"])


def test_dave_train_writes_a_checkpoint(data, tmp_path):
    done = dave("train", "fvpn", data, "--output", tmp_path / "run", "--steps", 2, "--threads", 1)
    assert "step 2 of 2" in done.stderr
    assert Models(tmp_path / "run").fvpn.path.parent == tmp_path / "run"


def test_negatives_are_the_false_alarms_that_touch_no_vehicle():
    class Proposer:
        def detect(self, _picture, min_score):
            boxes = [[0, 0, 0.4, 0.4], [0.1, 0.1, 0.25, 0.25], [0.6, 0.6, 0.9, 0.9]]
            return Detections(np.array(boxes), np.ones(3))

    scene = Scene(np.zeros((200, 200, 3), np.uint8), "gate", np.array([[0.0, 0, 80, 80]]), ["car"], np.ones(1))
    (negative,) = mine_negatives(scene, Proposer())
    assert not negative.vehicle
    np.testing.assert_allclose(negative.box, [120, 120, 180, 180])


@pytest.mark.parametrize(
    "text",
    [
        "file,pose,color,type\na.png,,silver,car\n",
        "\ufeffFile;Pose;Colour;Type\r\n;;;\r\n a.png ;;Grey;CAR\r\n\r\n",
        "Crops, spring survey\n\ntype\tfile\tcolor\ncar\ta.png\tgray\n",
    ],
)
def test_a_label_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "a.png").touch()
    (tmp_path / "t.csv").write_text(text)
    (crop,) = read_crop_table(tmp_path / "t.csv")
    assert crop.labels == {"color": ("gray",), "type": CAR_TYPES}


def test_an_unknown_label_is_named_with_its_line(tmp_path):
    (tmp_path / "t.csv").write_text("file,color\na.png,teal\n")
    with pytest.raises(DaveError, match="line 2: unknown value 'teal'; expected one of black"):
        read_crop_table(tmp_path / "t.csv")
