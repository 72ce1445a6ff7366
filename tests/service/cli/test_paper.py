import csv
import json

import cv2
import numpy as np
import pytest
from tests.rig.footage import ROAD
from tests.rig.service import dave

from dave.pipeline.models import Models
from dave.pipeline.picture import annotate_picture
from dave_models.engines.onnx import OnnxEngine
from dave_models.engines.torch import TorchEngine
from dave_models.networks import restore

VEHICLES = [vehicle for vehicle in ROAD.vehicles(5) if vehicle.visible > 0.99]


@pytest.fixture
def folder(tmp_path):
    cv2.imwrite(str(tmp_path / "road.png"), picture := ROAD.render(5))
    (tmp_path / "crops").mkdir()
    for number, (x1, y1, x2, y2) in enumerate(map(round, vehicle.box_px) for vehicle in VEHICLES):
        cv2.imwrite(str(tmp_path / "crops" / f"{number}.png"), picture[y1:y2, x1:x2])
    return tmp_path


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_one_command_trains_both_networks_and_they_serve(folder):
    rows = [f"road.png,{str(each.box_px)[1:-1]},{each.color},=Make,Model {n}" for n, each in enumerate(VEHICLES)]
    (folder / "table.csv").write_text("\n".join(["file,x1,y1,x2,y2,color,make,model", *rows]))
    (folder / "empty").mkdir()
    cv2.imwrite(str(folder / "empty" / "a.png"), np.zeros((90, 160, 3), np.uint8))
    options = ["--steps", 2, "--batch", 4, "--backbone", "fvpn", "--make-and-model", "--threads", 1, "--output", "run"]
    done = dave("train", "paper", "table.csv", "--backgrounds", "empty", *options, cwd=folder)
    assert done.returncode == 0, done.stderr
    first, second = (json.loads((folder / "run" / f"paper-{phase}.log.jsonl").read_text()) for phase in (1, 2))
    assert second["losses"].keys() - first["losses"].keys() == {"color"}

    models = Models(folder / "run", device="cpu")
    level = np.random.default_rng(0).integers(0, 256, (1, 60, 92, 3), np.uint8)
    engines = OnnxEngine(models.fvpn.export(), threads=1), TorchEngine(restore(models.fvpn), "cpu")
    for exported, original in zip(*(engine.run(level) for engine in engines), strict=True):
        np.testing.assert_allclose(exported, original, atol=1e-4)
    assert models.aln.version in annotate_picture(ROAD.render(5)[200:220], models=models).models

    dave("classify", "crops/0.png", "--models", "run", "-o", "out.csv", cwd=folder).check_returncode()
    (row,) = rows_of(folder / "out.csv")
    assert (row["make"], row["make_confidence"], row["model"][:5]) == ("'=Make", "1.0", "Model")


def test_a_heatmap_is_warm_on_vehicles_and_verification_keeps_them(folder):
    dave("detect", "road.png", "--verify", "--heatmaps", "heat", "-o", "found.json", cwd=folder).check_returncode()
    drawn = cv2.imread(str(folder / "heat" / "0001-road.jpg")).astype(int)
    warmth = drawn[..., 2] - drawn[..., 0]
    for x1, y1, x2, y2 in (map(round, vehicle.box_px) for vehicle in VEHICLES):
        assert warmth[y1:y2, x1:x2].max() > 40
    assert (warmth > 40).mean() < 0.1
    assert len(json.loads((folder / "found.json").read_text())) >= len(VEHICLES)


def test_retrieval_finds_a_smaller_copy_first(folder):
    cv2.imwrite(str(folder / "q.png"), cv2.resize(cv2.imread(str(folder / "crops" / "1.png")), None, fx=0.9, fy=0.9))
    dave("retrieve", "q.png", "--gallery", "crops", "--top", 2, "-o", "out.csv", cwd=folder).check_returncode()
    first, second = rows_of(folder / "out.csv")
    assert (first["query"], first["match"], second["rank"]) == ("q.png", "crops/1.png", "2")
    assert float(first["distance"]) < float(second["distance"])
