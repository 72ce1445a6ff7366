"""The `dave` command."""

import os
import sys

import typer

from dave.cli import (
    adapt,
    annotate,
    backup,
    cameras,
    doctor,
    evaluate,
    events,
    pictures,
    report,
    search,
    serve,
    tokens,
    train,
    vehicles,
    webhooks,
    worker,
)
from dave_models.errors import DaveError

app = typer.Typer(
    help="Real-time vehicle analytics for traffic cameras.", no_args_is_help=True, pretty_exceptions_enable=False
)
app.command()(serve.serve)
app.command()(worker.worker)
app.command()(worker.api)
app.command()(annotate.annotate)
app.command()(pictures.detect)
app.command()(pictures.classify)
app.command()(pictures.retrieve)
app.command()(events.events)
app.command()(search.search)
app.command()(vehicles.retention)
app.command()(adapt.adapt)
app.command()(report.report)
app.command()(doctor.doctor)
app.command()(backup.backup)
app.command()(backup.restore)
app.add_typer(cameras.app, name="cameras")
app.add_typer(tokens.app, name="tokens")
app.add_typer(webhooks.app, name="webhooks")
app.add_typer(vehicles.app, name="vehicles")
app.add_typer(train.app, name="train")
app.add_typer(evaluate.app, name="evaluate")


def main() -> None:
    # Read when NumPy and OpenCV load. Their arrays here are small, and their thread pools would only spin.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    try:
        app(prog_name="dave")
    except DaveError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
