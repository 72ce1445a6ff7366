"""`dave evaluate`."""

import typer

app = typer.Typer()
