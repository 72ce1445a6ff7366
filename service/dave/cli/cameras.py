"""`dave cameras`."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from dave.cli.lines import LineOption, RulesOption, read_rules
from dave.cli.options import ConfigOption, DataDirOption
from dave.cli.remote import Remote, ServerOption
from dave.client.remote import camera_path
from dave_models.errors import DaveError

app = typer.Typer(help="List, add, change and remove the cameras of a running service.")

Id = Annotated[str, typer.Argument(metavar="ID")]
Name = Annotated[str | None, typer.Option(help="A name for people.")]
Username = Annotated[str | None, typer.Option(help="Its password comes from DAVE_CAMERA_PASSWORD, or is asked for.")]
Labels = Annotated[list[str] | None, typer.Option("--label", metavar="NAME=VALUE", help="Repeatable.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.callback(invoke_without_command=True)
def cameras(
    context: typer.Context, server: ServerOption = None, data_dir: DataDirOption = None, config: ConfigOption = None
) -> None:
    if not context.invoked_subcommand:
        list_cameras(server=server, data_dir=data_dir, config=config)
    else:  # These options may stand before the subcommand as well as after it.
        given = {"server": server, "data_dir": data_dir, "config": config}
        context.default_map = {context.invoked_subcommand: {name: value for name, value in given.items() if value}}


def _fields(
    url: str | None, name: str | None, username: str | None, labels: Labels, lines: LineOption, rules_file: Path | None
) -> dict[str, Any]:
    from setproctitle import setproctitle

    password = os.environ.get("DAVE_CAMERA_PASSWORD") if username else None
    setproctitle("dave cameras")  # The URL may hold a password.
    if username and not password:
        password = typer.prompt("Password", hide_input=True, err=True)
    if wrong := [label for label in labels or () if "=" not in label]:
        raise DaveError(f"--label {wrong[0]}: expected NAME=VALUE")
    if url and "://" not in url and Path(url).exists():
        url = str(Path(url).resolve())
    fields = {
        "url": url,
        "name": name,
        "username": username,
        "password": password,
        "labels": dict(label.split("=", 1) for label in labels) if labels else None,
    }
    rules = read_rules(rules_file, lines)
    given = {name: value for name, value in fields.items() if value is not None}
    return given | (rules.model_dump(mode="json", exclude_unset=True) if rules else {})


@app.command("list")
def list_cameras(
    as_json: AsJson = False, server: ServerOption = None, data_dir: DataDirOption = None, config: ConfigOption = None
) -> None:
    """Every camera with its state and last error."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    found = Remote(server, data_dir, config).request("GET", "/v1/cameras")["items"]
    if as_json:
        print(json.dumps(found, indent=2))
        return
    fields = ("id", "state", "fps", "url", "last_error")
    table = Table(*(Column(field.replace("_", " "), overflow="fold") for field in fields), box=None)
    for camera in found:
        table.add_row(*(Text(str(camera[field] or "")) for field in fields))
    console = Console()
    console.width = console.width if console.is_terminal else 4096
    console.print(table)


@app.command()
def show(
    camera_id: Id, server: ServerOption = None, data_dir: DataDirOption = None, config: ConfigOption = None
) -> None:
    """One camera, as JSON."""
    print(json.dumps(Remote(server, data_dir, config).request("GET", camera_path(camera_id)), indent=2))


@app.command()
def add(
    camera_id: Id,
    url: Annotated[str, typer.Argument(metavar="URL", help="A camera's URL, or a file under the media folder.")],
    name: Name = None,
    username: Username = None,
    labels: Labels = None,
    lines: LineOption = None,
    rules_file: RulesOption = None,
    server: ServerOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Register a camera. It starts at once."""
    fields = {"id": camera_id, **_fields(url, name, username, labels, lines, rules_file)}
    Remote(server, data_dir, config).request("POST", "/v1/cameras", json=fields)
    print(f"Added {camera_id}. `dave cameras` shows whether it is online.")


@app.command()
def update(
    camera_id: Id,
    url: str | None = None,
    name: Name = None,
    username: Username = None,
    labels: Labels = None,
    lines: LineOption = None,
    rules_file: RulesOption = None,
    server: ServerOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Change what is given. Labels, lines and each kind of rule replace the old ones."""
    Remote(server, data_dir, config).request(
        "PATCH", camera_path(camera_id), json=_fields(url, name, username, labels, lines, rules_file)
    )
    print(f"Updated {camera_id}.")


@app.command("disable", help="Stop a camera. It stays stopped across restarts.")
@app.command("enable", help="Start a camera that was disabled.")
def switch(
    context: typer.Context,
    camera_id: Id,
    server: ServerOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    enabled = context.info_name == "enable"
    Remote(server, data_dir, config).request("PATCH", camera_path(camera_id), json={"enabled": enabled})
    print(f"{'Enabled' if enabled else 'Disabled'} {camera_id}.")


@app.command()
def remove(
    camera_id: Id, server: ServerOption = None, data_dir: DataDirOption = None, config: ConfigOption = None
) -> None:
    """Delete a camera. Its vehicles and events stay."""
    Remote(server, data_dir, config).request("DELETE", camera_path(camera_id))
    print(f"Removed {camera_id}.")
