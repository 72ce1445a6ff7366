"""Runs `dave` commands in forks of one process that has imported them, which saves seconds of CPU on each.

Each line of input orders one command, and is answered with its process id.
"""

import json
import os
import signal
import sys
from importlib import import_module

from dave.cli.main import main


def _become(arguments, environment, log):
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    os.environ.update(environment)
    sys.argv = ["dave", *arguments]
    try:
        main()
    except SystemExit as end:
        print(f"exit: {end.code}", flush=True)
        raise


if __name__ == "__main__":
    for module in ("dave.workers.supervisor", "dave.api.app", "dave.store.postgres"):
        import_module(module)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for line in sys.stdin:
        if not (pid := os.fork()):
            _become(**json.loads(line))
        print(pid, flush=True)
