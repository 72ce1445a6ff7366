"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from dave.pipeline.models import Models

ModelsOption = Annotated[
    Path | None,
    typer.Option("--models", envvar="DAVE_MODELS", help="A folder of checkpoints. Default: the shipped ones."),
]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda"] | None,
    typer.Option(
        envvar="DAVE_DEVICE", help="Default: auto, which runs on the CPU and trains on a GPU if there is one."
    ),
]
ThreadsOption = Annotated[int | None, typer.Option(envvar="DAVE_THREADS", min=1, help="The most CPU cores to use.")]
DataDirOption = Annotated[Path | None, typer.Option(help="Where the service keeps its records. Default: dave-data.")]
SplitOption = Annotated[Literal["train", "val", "test", "all"], typer.Option(help="Where the data has splits.")]
VehicleOption = Annotated[list[str] | None, typer.Option(help="A further class that is a vehicle. Repeatable.")]
ConfigOption = Annotated[Path | None, typer.Option(envvar="DAVE_CONFIG", help="A YAML file of settings.")]

_USEFUL_THREADS = 4
"""The networks are too small to gain from more."""


def load_models(folder: Path | None, device: Literal["auto", "cpu", "cuda"] | None, threads: int | None) -> "Models":
    from dave.pipeline.cores import usable_cores
    from dave.pipeline.models import Models

    return Models(folder, device=device or "auto", threads=threads or min(usable_cores(), _USEFUL_THREADS))
