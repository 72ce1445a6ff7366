"""`dave train`."""

import logging
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dave.cli.options import DeviceOption, ModelsOption, SplitOption, ThreadsOption, VehicleOption, load_models
from dave.cli.terminal import notice, progress_bar, track
from dave_models.errors import DaveError

if TYPE_CHECKING:
    from dave_models.training.loop import Task
    from dave_models.training.recipe import Material

app = typer.Typer(help="Train a network. Run the same command again to resume.", no_args_is_help=True)

Data = Annotated[Path, typer.Argument(exists=True, help="COCO, YOLO, Pascal VOC, or as docs/training.md describes.")]
Output = Annotated[Path, typer.Option(help="For the checkpoint, the log and the state. Serve it with --models.")]
Steps = Annotated[int, typer.Option(min=1)]
Minutes = Annotated[float | None, typer.Option(min=0.01, help="End by then, even with steps left.")]
Batch = Annotated[int, typer.Option(min=2, help="Windows or crops in a step. A GPU wants 20 times the default.")]
HoldOut = Annotated[list[str] | None, typer.Option(help="A camera to validate on, and not to train on. Repeatable.")]
ValidateEvery = Annotated[int, typer.Option(min=1, help="Steps between validations, each of which saves a checkpoint.")]
Labels = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="From `dave train labels`.")]
Sheets = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="A table of crops in DATA's pictures.")]
StartFrom = Annotated[Path | None, typer.Option(help="A folder whose checkpoint to start from, or `shipped`.")]


@app.command()
def fvpn(
    data: Data,
    output: Output = Path("runs/fast"),
    steps: Steps = 68_000,
    minutes: Minutes = None,
    batch: Batch = 8,
    hold_out: HoldOut = None,
    validate_every: ValidateEvery = 2000,
    labels: Labels = None,
    start_from: StartFrom = None,
    config: Annotated[str, typer.Option(help="`fast`, `large`, or JSON with `widths` and `depths`.")] = "fast",
    teacher: Annotated[
        Path | None, typer.Option(help="The folder of a wider FVPN to learn from, or `shipped`.")
    ] = None,
    split: SplitOption = "train",
    vehicle: VehicleOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Train the detector."""
    from dave_models.checkpoint import Checkpoint
    from dave_models.training.fvpn import fvpn_task

    start = Checkpoint.find("fvpn", _folder(start_from)) if start_from else None
    wider = (Checkpoint.find("fvpn", teacher) if _folder(teacher) else Checkpoint.large()) if teacher else None
    material = _material(data, hold_out, labels, None, split, vehicle, threads)
    task = fvpn_task(material, start or config, teacher=wider, batch=batch)
    run(task, output, steps, minutes, validate_every, device, threads)
    notice(f"Use it with --models {output}")


@app.command()
def aln(
    data: Data,
    output: Output = Path("runs/fast"),
    steps: Steps = 13_000,
    minutes: Minutes = None,
    batch: Batch = 48,
    hold_out: HoldOut = None,
    validate_every: ValidateEvery = 1000,
    labels: Labels = None,
    sheets: Sheets = None,
    start_from: StartFrom = None,
    fvpn: Annotated[Path | None, typer.Option(help="The folder of the FVPN whose false alarms to learn.")] = None,
    split: SplitOption = "train",
    vehicle: VehicleOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Train verification, pose, colour and type. Without --start-from, downloads a backbone from huggingface.co."""
    from dave_models.checkpoint import Checkpoint, checkpoint_path
    from dave_models.fvpn.detector import load_detector
    from dave_models.training.aln import aln_task

    logging.getLogger("timm").setLevel(logging.ERROR)  # It warns of the ImageNet head, which is left out on purpose.
    start = Checkpoint.find("aln", _folder(start_from)) if start_from else None
    folder = fvpn or (output if checkpoint_path(output, "fvpn").exists() else None)
    detector = load_detector(Checkpoint.find("fvpn", folder), device="cpu", threads=1)
    material = _material(data, hold_out, labels, sheets, split, vehicle, threads)
    run(aln_task(material, detector, start, batch=batch), output, steps, minutes, validate_every, device, threads)
    notice(f"Use it with --models {output}")


@app.command()
def tracks(
    videos: Annotated[list[Path], typer.Argument(exists=True, help="Recordings, or folders of them.")],
    output: Annotated[Path, typer.Option(file_okay=False, help="A new folder for the crops.")] = Path("runs/tracks"),
    models: ModelsOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Cut each passing vehicle's crops from recordings, in VeRi-776's layout. Each recording counts as a camera."""
    from dave.pipeline.views import tracked_views
    from dave.schema.camera import camera_of
    from dave.video.source import open_source
    from dave_models.datasets.annotations import files_in
    from dave_models.datasets.corpus import VIDEO_SUFFIXES
    from dave_models.datasets.veri import sighting_path
    from dave_models.pictures import encode_jpeg

    if not (
        files := [file for path in videos for file in (files_in(path, VIDEO_SUFFIXES) if path.is_dir() else [path])]
    ):
        raise DaveError(f"{videos[0]} holds no videos")
    if any((folder := sighting_path(output, "train", 0, 0, 0).parent).glob("*")):
        raise DaveError(f"{folder} is not empty, and two runs would give different vehicles one number")
    networks, vehicle = load_models(models, device, threads), 0
    folder.mkdir(parents=True, exist_ok=True)
    for camera, file in enumerate(track(files, "Tracking"), 1):
        with open_source(camera_of(str(file), {}).source, threads=networks.threads) as frames:
            for views in tracked_views(frames, networks):
                vehicle += 1
                for view in views:
                    sighting_path(output, "train", vehicle, camera, view.frame).write_bytes(encode_jpeg(view.crop, 95))
        notice(f"Camera {camera} is {file}")
    notice(f"Wrote {vehicle} vehicles to {folder}")


@app.command()
def paper(
    data: Annotated[list[Path], typer.Argument(exists=True, help="CompCars, tables of crops, or labelled pictures.")],
    backgrounds: Annotated[
        list[Path] | None, typer.Option(exists=True, file_okay=False, help="Pictures of no vehicle. Repeatable.")
    ] = None,
    output: Output = Path("runs/paper"),
    epochs: Annotated[int, typer.Option(min=1, help="In each of the two phases.")] = 10,
    steps: Annotated[int | None, typer.Option(min=1, help="In each phase, in place of --epochs.")] = None,
    batch: Annotated[int, typer.Option(min=2, help="Samples in a step.")] = 64,
    validate_every: ValidateEvery = 10_000,
    backbone: Annotated[str, typer.Option(help="googlenet, alexnet, fvpn, or a timm model.")] = "googlenet",
    pretrained: Annotated[bool, typer.Option(help="Download the backbone's ImageNet weights.")] = True,
    knowledge: Annotated[bool, typer.Option(help="Let the ALN's feature guide the FVPN.")] = True,
    all_classes: Annotated[bool, typer.Option("--all-classes", help="Every colour and type, not the paper's.")] = False,
    make_and_model: Annotated[bool, typer.Option("--make-and-model", help="Learn these too.")] = False,
    split: SplitOption = "train",
    vehicle: VehicleOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Train the published FVPN and ALN together. Wants a GPU."""
    from dave_models.engines.choice import resolve_device
    from dave_models.paper import recipe

    sources = recipe.read_sources(data, backgrounds or [], split, vehicle or ())
    config = recipe.aln_config(sources.crops, backbone, all_classes=all_classes, make_and_model=make_and_model)
    task = recipe.joint_task(sources, config, pretrained=pretrained, threads=threads or os.cpu_count() or 1)
    task.batch_size, task.beta = batch, task.beta * knowledge
    for phase in task.phases():  # A batch is only row numbers, so a GPU needs no cores to make them.
        cores = 1 if resolve_device(device or "auto") == "cuda" else threads
        run(phase, output, steps or recipe.steps_of(task, epochs), None, validate_every, device, cores, steady=True)
    notice(f"Use them with --models {output}")


@app.command("labels")
def model_label(
    data: Data,
    output: Annotated[Path, typer.Option(help="For labels.npz, the logs and the states.")] = Path("runs/teachers"),
    unlabelled: Annotated[list[Path] | None, typer.Option(help="Further pictures and videos. Repeatable.")] = None,
    sheets: Sheets = None,
    box_steps: Steps = 3000,
    attribute_steps: Steps = 1500,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="For each teacher, even with steps left.")] = None,
    batch: Annotated[int, typer.Option(min=2, help="Windows in a step. A step has six times as many crops.")] = 32,
    hold_out: HoldOut = None,
    split: SplitOption = "train",
    vehicle: VehicleOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Tune two large teachers on DATA, and let them label all of it. Wants a GPU; downloads from huggingface.co."""
    from dave_models.engines.choice import resolve_device

    try:
        from dave_models.teachers.labelling import model_label
    except ImportError:
        raise DaveError("the teachers need an extra: pip install '.[teachers]'") from None

    def teach(task: "Task") -> None:
        steps = box_steps if task.name == "box-teacher" else attribute_steps
        run(task, output, steps, minutes, steps, device, threads)

    material = _material(data, hold_out, None, sheets, split, vehicle, threads)
    path = output / "labels.npz"
    model_label(material, unlabelled or [], path, teach, batch=batch, device=resolve_device(device or "auto"))
    notice(f"Use them with --labels {path}")


def _folder(given: Path) -> Path | None:
    return None if given == Path("shipped") else given


def _material(
    data: Path,
    hold_out: list[str] | None,
    labels: Path | None,
    sheets: Path | None,
    split: SplitOption,
    vehicle: list[str] | None,
    threads: int | None,
) -> "Material":
    from dave_models.datasets.model_labels import ModelLabels
    from dave_models.training.recipe import Material

    known = ModelLabels.load(labels) if labels else None
    return Material(data, hold_out or [], known, sheets, split, vehicle or (), threads or os.cpu_count() or 1)


def run(
    task: "Task",
    output: Path,
    steps: int,
    minutes: float | None,
    validate_every: int,
    device: DeviceOption,
    threads: int | None,
    *,
    steady: bool = False,
) -> None:
    """On a GPU the CPU's cores make batches; without one they train."""
    from dave_models.engines.choice import resolve_device
    from dave_models.training.loop import Budget, train, use_cores

    device, cores = resolve_device(device or "auto"), threads or os.cpu_count() or 1
    use_cores(cores if device == "cpu" else 1)
    budget, workers = Budget(steps, 60 * (minutes or math.inf), steady=steady), 0 if device == "cpu" else cores - 1
    with progress_bar() as bar:
        row = bar.add_task(task.name, total=steps)
        for step in train(task, output, budget, validate_every=validate_every, device=device, workers=workers):
            if device == "cpu" or step.number % 50 == 0:
                loss = sum(map(float, step.losses.values()))
                bar.update(row, completed=step.progress * steps, description=f"loss {loss:.2f}")
            if step.validation is not None:
                figures = "".join(f", {name} {value:.3f}" for name, value in (step.losses | step.validation).items())
                notice(f"step {step.number} of {steps}{figures}")
