"""Child processes that come back when they die, and die with their parent.

They are forked: a restart takes milliseconds, and the imported code is shared. The parent must hold no thread,
no CUDA context and no database connection when it starts one.
"""

import ctypes
import logging
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from multiprocessing.process import BaseProcess
from types import FrameType

from setproctitle import setproctitle

from dave.bus.bus import BusError
from dave_models.errors import DaveError

_PR_SET_PDEATHSIG = 1
_STEADY_SECONDS, _LONGEST_DELAY_SECONDS = 3, 10

log = logging.getLogger(__name__)


class Stop:
    """Whether a signal has asked this process to stop. A plain flag, as a handler must take no lock."""

    def __init__(self, *signals: signal.Signals, then: Callable[[], None] = lambda: None) -> None:
        self.requests, self._then = 0, then
        for number in signals or (signal.SIGTERM,):
            signal.signal(number, self._request)

    def __bool__(self) -> bool:
        return self.requests > 0

    def _request(self, _number: int, _frame: FrameType | None) -> None:
        self.requests += 1
        self._then()


def _enter(name: str, work: Callable[[], object], parent: int, *, own_group: bool) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if own_group:
        os.setpgid(0, 0)  # Ctrl-C then reaches only the supervisor, which stops the others in order.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        return
    setproctitle(f"dave {name}")
    try:
        work()
    except (DaveError, BusError) as error:
        log.error("%s: %s", name, error)
        sys.exit(1)


class Child:
    def __init__(
        self, name: str, work: Callable[[], object], *, before_fork: Callable[[], None] = lambda: None
    ) -> None:
        self.name, self.restarts = name, 0
        self._work, self._before_fork = work, before_fork
        self._process: BaseProcess | None = None
        self._started_at = self._due_at = self._delay = 0.0

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.is_alive()

    @property
    def status(self) -> int | None:
        """Once it has ended: its exit status, or minus the signal that ended it."""
        return self._process.exitcode if self._process else None

    def tend(self) -> None:
        """Start it if it is not running: at once after a steady run, ever more slowly if it keeps dying."""
        now = time.monotonic()
        if self._process and not self._process.is_alive():
            steady = now - self._started_at > _STEADY_SECONDS
            self._delay = 0 if steady else min(2 * self._delay + 0.25, _LONGEST_DELAY_SECONDS)
            log.warning("%s stopped with status %s; starting it again", self.name, self._process.exitcode)
            self._process, self._due_at, self.restarts = None, now + self._delay, self.restarts + 1
        if not self._process and now >= self._due_at:
            self._before_fork()
            arguments = (self.name, self._work, os.getpid())
            keywords = {"own_group": multiprocessing.parent_process() is None}
            self._process = multiprocessing.get_context("fork").Process(target=_enter, args=arguments, kwargs=keywords)
            self._process.start()
            self._started_at = now

    def ask_to_stop(self) -> None:
        if self._process:
            self._process.terminate()

    def reap(self, deadline: float) -> None:
        if self._process:
            self._process.join(max(0, deadline - time.monotonic()))
            self._process.kill()
            self._process.join()
            self._process = None


def stop_all(children: Iterable[Child], grace_seconds: float) -> None:
    children, deadline = list(children), time.monotonic() + grace_seconds
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.reap(deadline)
