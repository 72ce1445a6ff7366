import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from dave_models.boxes import Detections
from dave_models.evaluation.attributes import Answer, AttributeReport, exact_labels
from dave_models.evaluation.detection import DetectionReport
from dave_models.evaluation.matching import Truth
from dave_models.labels import CAR_TYPES, COLORS


def truth(vehicles, ignored=(), *, camera="gate", complete=True):
    return Truth(camera, np.full(4, 640.0), np.reshape(vehicles, (-1, 4)), np.reshape(ignored, (-1, 4)), complete)


def found(boxes, scores=None):
    scores = np.linspace(0.9, 0.5, len(boxes)) if scores is None else scores
    return Detections(np.reshape(boxes, (-1, 4)) / 640, scores)


@pytest.mark.parametrize("seed", range(5))
def test_ap_is_that_of_pycocotools(seed):
    rng = np.random.default_rng(seed)
    truths, detections, labels, results = [], [], [], []
    for image in range(6):
        boxes = np.hstack([rng.uniform(0, 200, (9, 2)), rng.uniform(40, 120, (9, 2))])
        guesses = (boxes[rng.integers(9, size=20)] + rng.normal(0, 6, (20, 4))).clip(17)
        scores = -np.sort(-rng.random(20))
        shared = {"image_id": image, "category_id": 1, "area": 1}
        labels += [{**shared, "bbox": box, "iscrowd": int(row < 2)} for row, box in enumerate(boxes.tolist())]
        results += [{**shared, "bbox": box, "score": s} for box, s in zip(guesses.tolist(), scores, strict=True)]
        for each in (boxes, guesses):
            each[:, 2:] += each[:, :2]
        truths.append(truth(boxes[2:], boxes[:2]))
        detections.append(found(guesses, scores))

    def coco(boxes):
        each = COCO()
        each.dataset = {"images": [{"id": n} for n in range(6)], "categories": [{"id": 1}]}
        each.dataset["annotations"] = [{**box, "id": n} for n, box in enumerate(boxes, 1)]
        each.createIndex()
        return each

    reference = COCOeval(coco(labels), coco(results), "bbox")
    reference.evaluate()
    reference.accumulate()
    report = DetectionReport.of(truths, detections)
    np.testing.assert_allclose([report.curve50, report.curve70], reference.eval["precision"][[0, 4], :, 0, 0, -1])


def test_mistakes_are_told_apart_and_recall_is_by_size():
    vehicles = [[0, 0, 100, 100], [50, 0, 150, 100], [300, 300, 400, 400], [500, 0, 540, 40], [600, 600, 620, 620]]
    boxes = [[500, 500, 560, 560], [0, 0, 60, 100], [300, 300, 360, 400], [500, 0, 540, 40]]
    report = DetectionReport.of([truth(vehicles)], [found(boxes)])
    assert report.verdicts == {"correct": 1, "occlusion": 1, "other localisation": 1, "background": 1}
    recalls = {name: (size.vehicles, size.recall) for name, size in report.sizes.items()}
    assert recalls == {"16-24": (1, 0), "32-64": (1, 1), "64-128": (3, pytest.approx(2 / 3))}


@pytest.mark.parametrize("extra", [[200, 200, 230, 230], [2, 200, 102, 300]], ids=["distant", "at the border"])
@pytest.mark.parametrize(("complete", "ap"), [(True, 0.5), (False, 1)])
def test_incomplete_labels_excuse_what_labellers_skip(extra, complete, ap):
    vehicle = [400, 400, 450, 450]
    assert DetectionReport.of([truth(vehicle, complete=complete)], [found([extra, vehicle])]).ap50 == ap


def test_cameras_weigh_the_same_and_one_without_vehicles_has_no_ap():
    box = [0, 0, 50, 50]
    truths = [truth(box, camera="a"), truth(box, camera="a"), truth(box, camera="b"), truth([], camera="c")]
    report = DetectionReport.of(truths, [found([box]), found([box]), found([]), found([box])])
    assert ([camera.ap50 for camera in report.cameras.values()], report.ap50) == ([1, 0, None], 0.5)


def test_attribute_figures_of_a_worked_example():
    answers = [("red", "red", True), ("red", "blue", True), ("red", "red", False), ("white", "red", False)]
    report = AttributeReport.of([Answer(*each) for each in answers], COLORS)
    assert (report.commonest, report.accuracy, report.answered, report.right_when_answered) == (0.75, 0.5, 0.5, 0.5)
    assert report.recall == {"white": 0, "red": 2 / 3}
    assert report.confusion == {"white": {"white": 0, "red": 1, "blue": 0}, "red": {"white": 0, "red": 2, "blue": 1}}


def test_a_car_of_unknown_body_is_scored_only_by_category():
    assert exact_labels({"type": CAR_TYPES, "pose": ("side",)}) == {"pose": "side", "category": "car"}
