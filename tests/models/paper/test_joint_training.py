import numpy as np
import pytest
import torch
import torchvision
from numpy.testing import assert_allclose
from PIL import Image
from scipy.io import savemat

from dave_models.aln.network import Aln
from dave_models.boxes import iou
from dave_models.datasets.crops import Crop
from dave_models.datasets.scenes import Scene
from dave_models.errors import DaveError
from dave_models.labels import CAR_TYPES
from dave_models.paper.atlas import Atlas, octaves
from dave_models.paper.augmentation import augment, frame, resample, resampling
from dave_models.paper.config import ALN
from dave_models.paper.corpus import Corpus, backgrounds, label_rows
from dave_models.paper.equations import MISSING
from dave_models.paper.recipe import aln_config, read_sources
from dave_models.paper.training import JointTask, Pair

SHALLOW = ALN.model_copy(update={"backbone": "fvpn", "crop_px": 60})


def red_vehicle():
    picture = np.zeros((200, 300, 3), np.uint8)
    picture[80:120, 100:180, 2] = 255
    return Scene(picture, "gate", np.array([[100.0, 80, 180, 120]]), ["vehicle"], np.ones(1))


@pytest.fixture
def task():
    torch.manual_seed(0)
    scene = red_vehicle()
    photos = [Crop(Scene(scene.picture, ""), "", labels={"color": ("red",)})]
    photos += [Crop(scene, "", scene.boxes[0], {"pose": ("side",)})] * 50
    return JointTask(Pair(SHALLOW, pretrained=False), Corpus(photos, [scene], SHALLOW, threads=1), batch_size=8)


def test_the_networks_have_the_published_shapes():
    pair = Pair(ALN, pretrained=False).eval()
    kernels = [tuple(each.shape) for each in (*pair.fvpn.parameters(), *pair.knowledge.parameters()) if each.ndim > 1]
    assert kernels == [(32, 3, 5, 5), (64, 32, 5, 5), (64, 64, 3, 3), *((n, 64, 10, 10) for n in (2, 4, 1024))]
    assert pair.fvpn(torch.zeros(1, 60, 68, 3))[1].shape == (1, 4, 1, 3)
    assert pair.aln(torch.zeros(1, 224, 224, 3))[0].shape == (1, 1 + 5 + (5 + 1) + (6 + 1))


def test_googlenet_takes_torchvisions_weights_and_pools_what_torchvision_does(tmp_path, monkeypatch):
    """Random weights stand in torch's download folder for the real ones."""
    published = torchvision.models.googlenet(transform_input=True, init_weights=False).eval()
    for kernel in (each for each in published.parameters() if each.ndim == 4):
        torch.nn.init.kaiming_normal_(kernel)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (folder := tmp_path / "hub" / "checkpoints").mkdir(parents=True)
    torch.save(published.state_dict(), folder / torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1.url.split("/")[-1])
    published.fc, crops = torch.nn.Identity(), torch.randint(256, (1, 224, 224, 3))
    pixels = torchvision.transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))(crops.movedim(3, 1) / 255)
    with torch.no_grad():
        expected, pooled = published(pixels), Aln(ALN, pretrained=True).eval().pool(crops)
    assert (pooled - expected).norm() < 0.02 * expected.norm()


def test_the_atlas_cuts_what_slicing_would_and_shrinks_without_aliasing():
    noise = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    atlas, rgb = Atlas([octaves(noise[:5, :1]), octaves(noise)]), noise[..., ::-1]
    boxes = torch.tensor([[10.0, 20, 18, 28], [32, 0, 64, 32], [-4, 60, 4, 68]])
    same, shrunk, over_the_edge = atlas.cut(torch.tensor([1, 1, 1]), boxes, 8).numpy()
    assert_allclose(same, rgb[20:28, 10:18], atol=0.01)
    assert_allclose(shrunk, rgb[:32, 32:64].reshape(8, 4, 8, 4, 3).mean((1, 3)), atol=1)
    assert_allclose(over_the_edge, np.pad(rgb[60:, :4], ((0, 4), (4, 0), (0, 0)), constant_values=128), atol=0.01)


def test_a_window_is_half_as_large_again_as_its_vehicle_and_always_holds_it():
    torch.manual_seed(0)
    boxes = torch.tensor([[100.0, 80, 180, 120]]).repeat(200, 1)
    windows, targets = frame(boxes, torch.arange(200) > 0)
    assert_allclose([windows[0], targets[0]], [[80, 40, 200, 160], [1 / 6, 1 / 3, 2 / 3, 1 / 3]], atol=1e-5)
    assert_allclose(windows[:, :2] + targets[:, :2] * (windows[:, 2:] - windows[:, :2]), boxes[:, :2], atol=1e-3)
    assert targets.min() >= 0
    assert 0.95 < (targets[:, :2] + targets[:, 2:]).max() <= 1


def test_augmentation_darkens_brightens_and_shrinks():
    gray = augment(torch.full((96, 20, 20, 3), 100.0), (torch.arange(96) + 0.5) / 96, downsample=True)
    assert dict(zip(*np.unique(gray.round(), return_counts=True), strict=True)) == dict.fromkeys((60, 100, 140), 38400)
    stripes = torch.tensor([0.0, 200]).repeat(1, 3, 20, 10).permute(0, 2, 3, 1)
    assert_allclose(resample(stripes, resampling(20, 0.5)[None]), 100, atol=1e-3)


def test_background_includes_near_misses_but_never_a_vehicle():
    scene = red_vehicle()
    overlap = iou(backgrounds(scene, (300, 200), np.random.default_rng(0)), scene.boxes)
    assert 0.2 < overlap.max() < 0.5


def test_other_colours_and_types_fall_to_the_catch_all():
    labels = [
        {"pose": ("rear",), "color": ("green",), "type": ("suv",)},
        {"type": ("bus", "truck")},
        {"type": CAR_TYPES},
    ]
    rows = label_rows([Crop(None, "", labels=each) for each in labels], ALN)
    assert rows.tolist() == [[1, 0, 2], [MISSING, MISSING, 0], [MISSING] * 3]


def test_the_second_phase_halves_the_rate_and_adds_colour(task):
    found = []
    for phase in task.phases():
        (optimizer,), batch = phase.optimizers(), phase.batch(np.random.default_rng(0))
        losses = phase.losses([torch.from_numpy(each) for each in batch])
        settings = [optimizer.defaults[name] for name in ("lr", "momentum", "weight_decay")]
        found.append([*settings, (batch[0] == 0).sum(), "color" in losses])
    assert found == [[1e-3, 0.9, 5e-4, 0, False], [5e-4, 0.9, 5e-4, 2, True]]


def test_mining_picks_the_windows_that_the_fvpn_likes_best(task):
    task.network.fvpn.forward = lambda windows: [windows[..., 0].mean((1, 2)) - windows[..., 1].mean((1, 2))]
    rows = torch.arange(task.corpus.vehicles, len(task.corpus))
    redness = task.corpus.cut(rows, 8)[..., 0].mean()
    assert task.corpus.cut(task.hardest(rows, 5), 8)[..., 0].mean() > 3 * redness


def test_the_box_to_learn_is_where_the_vehicle_is_in_the_window_mirrored_or_not(task):
    samples = task.samples(torch.arange(1, 41))
    for window, target in zip(samples.windows, samples.targets, strict=True):
        rows, columns = (window[..., 0] - window[..., 1] > window[30, 30, 0] / 2).nonzero().T
        seen = [columns.min(), rows.min(), columns.unique().numel(), rows.unique().numel()]
        assert_allclose(target * 60, seen, atol=2)


def cells(rows):
    return np.array(rows, object)


@pytest.fixture
def compcars(tmp_path):
    web, surveillance = tmp_path / "data", tmp_path / "sv_data"
    files = {"2/3/2012/a": "4\n1\n11 21 90 60\n", "2/3/2012/b": "-1\n1\n1 1 9 9\n", "1/1/unknown/c": "1\n1\n1 1 9 9\n"}
    texts = {web / "label" / f"{name}.txt": text for name, text in files.items()}
    texts[web / "misc" / "attributes.txt"] = (
        "model_id speed displacement doors seats type\n1 0 0 0 0 0\n3 9 1.8 5 5 5\n"
    )
    pictures = [*(web / "image" / f"{name}.jpg" for name in files), surveillance / "image" / "1" / "d.jpg"]
    for path in (*texts, *pictures):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(texts[path]) if path in texts else Image.new("RGB", (100, 80)).save(path)
    names = {"make_names": cells([["ABT"], ["Audi"]]), "model_names": cells([["A3"], [""], ["Q5"]])}
    savemat(web / "misc" / "make_model_name.mat", names)
    savemat(surveillance / "color_list.mat", {"color_list": cells([["1/d.jpg", 9], ["2/unpublished.jpg", -1]])})
    savemat(surveillance / "sv_make_model_name.mat", {"sv_make_model_name": cells([["Audi", "Q5", 3], ["A", "B", 1]])})
    return tmp_path


def test_compcars_is_read_in_its_published_layout(compcars):
    crops = read_sources([compcars], [compcars / "sv_data"]).crops
    model = {"type": ("van",), "make": ("Audi",), "model": ("Q5",)}
    expected = [{**model, "pose": ("front_side",)}, model, {**model, "pose": ("front",), "color": ("gray",)}]
    assert [crop.labels for crop in crops] == expected
    assert crops[0].box.tolist() == [10, 20, 90, 60]
    assert aln_config(crops, "googlenet", all_classes=False, make_and_model=True).labels["model"] == ("Q5",)


def test_data_that_cannot_teach_the_fvpn_is_refused(compcars):
    with pytest.raises(DaveError, match="add --backgrounds"):
        read_sources([compcars], [])
    (table := compcars / "crops.csv").write_text("file,color\nsv_data/image/1/d.jpg,red")
    with pytest.raises(DaveError, match="vehicles with boxes"):
        read_sources([table], [compcars])
