"""`dave adapt`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dave.cli.options import ConfigOption, DataDirOption, DeviceOption, ModelsOption, ThreadsOption, load_models
from dave.cli.remote import Remote, ServerOption
from dave_models.errors import DaveError

if TYPE_CHECKING:
    from dave.schema.adaptation import AdaptOrder

_CAMERA, _LOCAL = "For a camera of a running service", "For videos, stills or a URL, with no service"


def _flag(name: str, text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, help=text, rich_help_panel=_CAMERA)
    return option


def adapt(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="CAMERA|VIDEO|FOLDER...", help="A camera's id; or videos, stills or a URL of one view."),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for --models. Needed for all but a camera.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="How long to watch a live camera. Default: 5. 0 uses the frames kept.")
    ] = None,
    cpu_minutes: Annotated[float | None, typer.Option(help="The CPU time that learning may take. Default: 10.")] = None,
    detach: Annotated[bool, _flag("--detach", "Start, and do not wait.")] = False,
    status: Annotated[bool, _flag("--status", "Print its weights and its latest job, as JSON.")] = False,
    cancel: Annotated[bool, _flag("--cancel", "Stop its job.")] = False,
    undo: Annotated[bool, _flag("--undo", "Go back to the weights that it had before.")] = False,
    forget: Annotated[bool, _flag("--forget", "Delete all its adapted weights and kept frames.")] = False,
    min_vehicle_px: Annotated[
        int | None, typer.Option(min=8, max=1000, help="As the camera will have it.", rich_help_panel=_LOCAL)
    ] = None,
    models: ModelsOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
    server: ServerOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Teach the FVPN one camera's view, with no labels. New weights are kept only if they are better."""
    from setproctitle import setproctitle

    setproctitle("dave adapt")  # A URL may hold a password.

    order = _order(minutes=minutes, cpu_minutes=cpu_minutes)
    flags = {"detach": detach, "status": status, "cancel": cancel, "undo": undo, "forget": forget}
    chosen = [name for name, given in (flags | {"output": output and not status}).items() if given]
    if len(chosen) > 1:
        raise DaveError(f"--{chosen[0]} and --{chosen[1]} cannot go together")
    if output and output.exists() and not output.is_dir():
        raise DaveError(f"{output} is a file; --output names a folder")
    if output:
        output.mkdir(parents=True, exist_ok=True)

    if not _names_a_camera(sources, prefer_file=chosen == ["output"]):
        if any(flags.values()):
            raise DaveError(f"--{chosen[0]} takes the id of one camera")
        if not output:
            raise DaveError("pass --output DIR, the folder for the adapted weights")
        from dave.cli.adapt_files import adapt_files
        from dave.schema.camera import Scope

        adapt_files(sources, order, Scope(min_vehicle_px=min_vehicle_px), load_models(models, device, threads), output)
        return

    from dave.cli.adapt_camera import RemoteCamera

    name = sources[0]
    try:
        camera = RemoteCamera(Remote(server, data_dir, config), name)
        state = None if forget else camera.state()
    except DaveError as error:
        hint = "To learn from the file or folder, pass --output DIR" if Path(name).exists() else "Nor is it a file"
        raise DaveError(f"{name} as a camera: {error}. {hint}.") from None
    if min_vehicle_px:
        raise DaveError("a camera has its own min_vehicle_px; leave out --min-vehicle-px")
    if state and status:
        print(state.model_dump_json(indent=2))
    elif cancel or undo or forget:
        (camera.cancel if cancel else camera.undo if undo else camera.forget)()
    elif detach:
        camera.start(order)
    else:
        camera.follow(camera.start(order))
    if output:
        camera.download(output)


def _order(**flags: float | None) -> "AdaptOrder":
    from pydantic import ValidationError

    from dave.schema.adaptation import AdaptOrder
    from dave.schema.base import explain

    try:
        return AdaptOrder.model_validate({name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise DaveError(f"--{explain(error.errors()[:1]).replace('_', '-')}") from None


def _names_a_camera(sources: list[str], *, prefer_file: bool) -> bool:
    """A camera is named after its file or folder as often as not, so --output decides between the two."""
    from dave.schema.camera import NAME_PATTERN

    could_be = len(sources) == 1 and re.fullmatch(NAME_PATTERN, sources[0])
    return bool(could_be) and not (prefer_file and Path(sources[0]).exists())
