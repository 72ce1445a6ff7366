"""`dave annotate`."""

from pathlib import Path
from typing import Annotated

import typer

from dave.cli.lines import LineOption, parse_lines
from dave.cli.options import DeviceOption, ModelsOption, ThreadsOption, load_models
from dave.cli.outputs import check_outputs


def annotate(
    source: Annotated[str, typer.Argument(metavar="VIDEO", help="A video file, or a camera's URL (until Ctrl-C).")],
    events: Annotated[
        Path | None, typer.Option(help="JSON lines. Without any output, they go to standard output.")
    ] = None,
    tracks: Annotated[Path | None, typer.Option(help="MOTChallenge text, of verified vehicles.")] = None,
    video: Annotated[Path | None, typer.Option(help="A copy with boxes, labels, lines and counts drawn in.")] = None,
    lines: LineOption = None,
    config: Annotated[
        Path | None, typer.Option(help="A camera's fields as YAML: lines, region, masks and so on.")
    ] = None,
    models: ModelsOption = None,
    device: DeviceOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Find, follow, describe and count the vehicles of one video, with no service."""
    from setproctitle import setproctitle

    setproctitle("dave annotate")  # The URL may hold a password.

    from dave.cli.survey import survey
    from dave.schema.base import read_yaml
    from dave.schema.camera import camera_of

    check_outputs([events, tracks, video], filter(None, [Path(source), config]))
    fields = read_yaml(config) if config else {}
    if lines:
        fields["lines"] = [*camera_of(source, fields).lines, *parse_lines(lines)]
    survey(camera_of(source, fields), load_models(models, device, threads), events=events, tracks=tracks, video=video)
