"""Jobs of a kind that are too heavy to run side by side on one machine."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def turn(scratch: Path, activity: str) -> Iterator[None]:
    """Waits for the jobs whose folders are beside this one's."""
    with (scratch.parent / f"{activity}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
