"""How much work can run side by side."""

import os


def usable_cores() -> int:
    """Fewer than the machine has, where this process is confined to some."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
