"""What the commands that talk to a running service share."""

from typing import Annotated

import typer

from dave.client.remote import Remote

__all__ = ["Remote", "ServerOption"]

ServerOption = Annotated[
    str | None, typer.Option(envvar="DAVE_SERVER", help="The service's URL. Default: the one serving the data folder.")
]
