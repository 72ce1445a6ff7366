"""`dave train`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dave.cli.options import DeviceOption, ThreadsOption
from dave.cli.terminal import notice, progress_bar, track

if TYPE_CHECKING:
    from dave_models.training.loop import Task

app = typer.Typer(help="Train a network. Run the same command again to resume.", no_args_is_help=True)

Data = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Laid out as docs/training.md describes.")]
Output = Annotated[Path, typer.Option(help="For the checkpoint, the log and the state. Serve it with --models.")]
Steps = Annotated[int, typer.Option(min=1)]
HoldOut = Annotated[list[str] | None, typer.Option(help="A camera to validate on, and not to train on. Repeatable.")]
ValidateEvery = Annotated[int, typer.Option(min=1, help="Steps between validations, each of which saves a checkpoint.")]


@app.command()
def fvpn(
    data: Data,
    output: Output = Path("runs/fast"),
    steps: Steps = 68_000,
    hold_out: HoldOut = None,
    validate_every: ValidateEvery = 2000,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Train the detector from scratch."""
    from dave_models.training.recipe import fvpn_task

    _limit_threads(threads)
    _run(fvpn_task(data, hold_out or []), output, steps, validate_every, device)


@app.command()
def aln(
    data: Data,
    output: Output = Path("runs/fast"),
    steps: Steps = 13_000,
    hold_out: HoldOut = None,
    validate_every: ValidateEvery = 1000,
    fvpn: Annotated[Path | None, typer.Option(help="The folder of the FVPN whose false alarms to learn.")] = None,
    teacher_crops: Annotated[int, typer.Option(min=0, help="Crops for SigLIP to name the colour of.")] = 4400,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Train verification, pose, colour and type. Downloads a backbone and a teacher from huggingface.co."""
    from dave_models.checkpoint import Checkpoint, checkpoint_path
    from dave_models.fvpn.detector import load_detector
    from dave_models.training.recipe import aln_task

    logging.getLogger("timm").setLevel(logging.ERROR)  # It warns of the ImageNet head, which is left out on purpose.
    _limit_threads(threads)
    folder = fvpn or (output if checkpoint_path(output, "fvpn").exists() else None)
    detector = load_detector(Checkpoint.find("fvpn", folder), device=device or "auto", threads=threads or 1)
    task = aln_task(data, hold_out or [], detector, output=output, teacher_crops=teacher_crops, track=track)
    _run(task, output, steps, validate_every, device)


def _limit_threads(threads: int | None) -> None:
    import torch

    torch.set_num_threads(threads or torch.get_num_threads())
    torch.set_flush_denormal(True)  # Weights that decay towards zero would otherwise slow the CPU manyfold.


def _run(task: "Task", output: Path, steps: int, validate_every: int, device: DeviceOption) -> None:
    from dave_models.engines.choice import resolve_device
    from dave_models.training.loop import train

    with progress_bar() as bar:
        row = bar.add_task(task.config.network, total=steps)
        for step in train(
            task, output, steps=steps, validate_every=validate_every, device=resolve_device(device or "auto")
        ):
            bar.update(row, completed=step.number, description=f"loss {sum(step.losses.values()):.2f}")
            if step.validation is not None:
                figures = "".join(f", {name} {value:.3f}" for name, value in {**step.losses, **step.validation}.items())
                notice(f"step {step.number} of {steps}{figures}")
    notice(f"Trained for {steps} steps. Use it with --models {output}")
