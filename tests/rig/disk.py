"""A small file system that can really be filled. Tests and benchmarks share it."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path


class SmallDisk:
    """A tmpfs at `path`. Mounting takes root: without it, this raises `PermissionError`."""

    def __init__(self, megabytes):
        self.path = Path(tempfile.mkdtemp(prefix="dave-disk-"))
        self._filler = self.path / "filler"
        command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes * 10**6}", "tmpfs", self.path]
        if (mounted := subprocess.run(command, capture_output=True, text=True)).returncode:
            self.path.rmdir()
            raise PermissionError(f"cannot mount a tmpfs: {mounted.stderr.strip()}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", "--lazy", self.path], check=True)
        self.path.rmdir()

    def fill(self, leave_megabytes=0):
        """As another program would. It gives space back if less than that is free."""
        with self._filler.open("ab", buffering=0) as file:
            while missing := (shutil.disk_usage(self.path).free - int(leave_megabytes * 10**6)) // 4096 * 4096:
                size = os.fstat(file.fileno()).st_size
                if missing < 0:
                    file.truncate(max(0, size + missing))
                    return
                with suppress(OSError):  # Somebody else took some of it meanwhile.
                    os.posix_fallocate(file.fileno(), size, missing)

    def empty(self):
        self._filler.unlink(missing_ok=True)
