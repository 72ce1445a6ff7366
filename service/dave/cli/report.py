"""`dave report`."""

import typer

app = typer.Typer()
