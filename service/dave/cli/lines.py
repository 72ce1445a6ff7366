"""Counting lines on the command line."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from dave_models.errors import DaveError

if TYPE_CHECKING:
    from dave.schema.geometry import Line

LineOption = Annotated[
    list[str] | None,
    typer.Option("--line", metavar="[NAME=]X1,Y1,X2,Y2", help="A counting line, in 0..1 of the picture. Repeatable."),
]


def parse_lines(texts: list[str] | None) -> "list[Line]":
    from pydantic import ValidationError

    from dave.schema.geometry import Line

    lines = []
    for number, text in enumerate(texts or (), 1):
        name, _, numbers = text.rpartition("=")
        try:
            x1, y1, x2, y2 = map(float, re.split(r"[,;\s]+", numbers.strip()))
            lines.append(Line(name=name or f"line-{number}", points=((x1, y1), (x2, y2))))
        except ValidationError as error:
            raise DaveError(f"--line {text}: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
        except ValueError:
            raise DaveError(f"--line {text}: expected four numbers, as in 0.1,0.6,0.9,0.6") from None
    return lines
