import json
import subprocess
import sys

import cv2
import pytest
from tests.rig.footage import ROAD
from tests.rig.service import dave


def test_detection_scores_the_fvpn_as_it_scores_the_same_boxes_from_a_file(tmp_path):
    picture = ROAD.render(5)
    height, width = picture.shape[:2]
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    rows = [
        f"0 {(x1 + x2) / 2 / width} {(y1 + y2) / 2 / height} {(x2 - x1) / width} {(y2 - y1) / height}"
        for x1, y1, x2, y2 in (vehicle.box_px for vehicle in ROAD.vehicles(5))
    ]
    (tmp_path / "a.txt").write_text("\n".join(rows))
    dave("detect", ".", "--output", "$_$.json", cwd=tmp_path).check_returncode()
    done = dave("evaluate", "detection", ".", "--detections", "$_$.json", "-o", "r.json", "--charts", "c", cwd=tmp_path)
    reports = json.loads((tmp_path / "r.json").read_text())
    assert reports["DAVE"]["ap50"] == reports["$_$"]["ap50"] > 0.5
    assert f"{reports['DAVE']['ap50']:.3f}" in done.stdout
    assert [cv2.imread(str(chart)).std() > 0 for chart in (tmp_path / "c").iterdir()] == [True] * 3


def test_detection_agrees_with_the_reference_scorer(shared, tmp_path):
    truth, found = shared / "data" / "detection" / "dev.json", shared / "peers" / "yolo11n-dev.json"
    reference = subprocess.check_output([sys.executable, shared / "tools" / "score_detections.py", truth, found])
    ours = dave("evaluate", "detection", truth, "--detections", found, "--no-ours").stdout
    cameras = [line.split() for line in reference.decode().splitlines()[1:-1]]
    assert [line.split() for line in ours.splitlines()[1 : 1 + len(cameras)]] == cameras


@pytest.mark.parametrize(("threshold", "answered"), [(0, 1), (1, 0)])
def test_attributes_counts_right_wrong_and_withheld_answers(tmp_path, threshold, answered):
    vehicle = max((each for each in ROAD.vehicles(5) if each.visible > 0.99), key=lambda each: each.box_px[3])
    x1, y1, x2, y2 = map(round, vehicle.box_px)
    cv2.imwrite(str(tmp_path / "a.png"), ROAD.render(5)[y1:y2, x1:x2])
    wrong = "green" if vehicle.color != "green" else "red"
    (tmp_path / "t.csv").write_text(f"File;Colour;Pose\na.png;{vehicle.color};\na.png;{wrong};\n")
    options = ["--min-confidence", threshold, "-o", "r.json", *(["--charts", "."] if answered else [])]
    dave("evaluate", "attributes", "t.csv", *options, cwd=tmp_path).check_returncode()
    ((name, report),) = json.loads((tmp_path / "r.json").read_text()).items()
    assert (name, report["accuracy"], report["answered"]) == ("color", 0.5, answered)
    assert (tmp_path / "confusion-color.png").exists() == answered
