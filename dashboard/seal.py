"""Records which sources the committed bundle was built from, so that a test can tell without Node if it is stale."""

import hashlib
from pathlib import Path

HERE = Path(__file__).parent
SEAL = HERE / "built.sha256"
_PAGE = HERE.parent / "service" / "dave" / "api" / "page"
_TEXT = {".css", ".html", ".js", ".json", ".svg", ".ts", ".tsx", ".txt"}


def fingerprint() -> str:
    """Of the sources and the bundle together. Declarations and tests leave no trace in a bundle."""
    inputs = [HERE / name for name in ("index.html", "package-lock.json", "vite.config.ts")]
    digest = hashlib.sha256()
    for path in sorted([*inputs, *(HERE / "src").rglob("*"), *_PAGE.rglob("*")]):
        if path.suffix in _TEXT and not path.name.endswith((".d.ts", ".test.ts")):
            digest.update(f"{path.relative_to(HERE.parent).as_posix()}\n{path.read_text('utf-8')}\n".encode())
    return f"{digest.hexdigest()}\n"


if __name__ == "__main__":
    SEAL.write_text(fingerprint())
