import json
import re
from pathlib import Path

from dashboard.seal import HERE, SEAL, fingerprint

import dave.api

PAGE = Path(dave.api.__file__).with_name("page")


def test_the_committed_bundle_was_built_from_these_sources():
    assert SEAL.read_text() == fingerprint(), "run `make dashboard`, and commit what it builds"


def test_every_library_in_the_bundle_has_its_licence_there():
    noticed = set(re.findall(r"^## (\S+) - ", (PAGE / "licenses.txt").read_text("utf-8"), re.MULTILINE))
    assert set(json.loads((HERE / "package.json").read_text())["dependencies"]) <= noticed


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (HERE / "package-lock.json").read_text("utf-8")
