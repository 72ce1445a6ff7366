"""Other people's programs that tests run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
_PATH = os.pathsep.join([str(ROOT / ".tools" / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])


def tool(name):
    """Its path. Without it a test is skipped, and in CI it fails."""
    if not (path := shutil.which(name, path=_PATH)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on the PATH; .ci/run shows how to get it")
    return str(Path(path).resolve())


def run(name, *arguments, cwd=ROOT, **options):
    """What it printed. It must succeed."""
    done = subprocess.run([tool(name), *arguments], cwd=cwd, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr
