"""Progress of work that goes through stages: a bar on a terminal, and otherwise a line for each stage."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dave.cli.terminal import notice, progress_bar


@contextmanager
def stage_bar() -> Iterator[Callable[[str, float], None]]:
    """Yields a function that takes the stage's name and how much is done, 0..1."""
    with progress_bar() as bar:
        task, shown, done = bar.add_task("", total=100), "", 0.0

        def report(stage: str, progress: float) -> None:
            nonlocal shown, done
            if stage != shown and not sys.stderr.isatty():
                notice(f"{stage}...")
            (bar.reset if progress < done else bar.update)(task, description=stage, completed=int(100 * progress))
            shown, done = stage, progress

        yield report
