"""`dave tokens`."""

from typing import Annotated, Literal

import typer

from dave.cli.options import ConfigOption, DataDirOption
from dave.cli.remote import Remote, ServerOption, listing_group
from dave.cli.terminal import notice
from dave.client.remote import path_of

app = listing_group(
    "/v1/tokens",
    ("name", "role", "builtin", "created", "last_used"),
    about="List, create and revoke the tokens of a running service.",
    listing="Every token's name and role.",
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Who or what holds it.")]


@app.command()
def create(
    name: Name,
    role: Annotated[Literal["viewer", "admin"], typer.Option(help="A viewer can change nothing.")] = "viewer",
    server: ServerOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Print a new token, and nothing else on standard output."""
    print(Remote(server, data_dir, config).request("POST", "/v1/tokens", json={"name": name, "role": role})["token"])
    notice(f"Keep this {role} token: it cannot be shown again.")


@app.command()
def revoke(
    name: Name, server: ServerOption = None, data_dir: DataDirOption = None, config: ConfigOption = None
) -> None:
    """Refuse a token from now on, and close its WebSockets."""
    Remote(server, data_dir, config).request("DELETE", path_of("tokens", name))
    print(f"Revoked {name}.")
