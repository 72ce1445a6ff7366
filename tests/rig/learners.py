"""Stand-ins for the learning, which takes minutes, so that all that surrounds it can be tested."""

from types import SimpleNamespace

from dave.schema.adaptation import AdaptResult
from dave_models.checkpoint import Checkpoint, checkpoint_path

BETTER = AdaptResult(improved=True, before=0.5, after=0.75, frames=60, fvpn="00000001")


def renamed(checkpoint, version):
    """The bytes of the same network under another version, of eight characters."""
    return checkpoint.path.read_bytes().replace(f'"{checkpoint.version}"'.encode(), f'"{version}"'.encode(), 1)


def improving(version):
    def learner(shots, start, output, **options):
        assert Checkpoint.find("fvpn", start.path.parent) == start
        options["on_progress"](f"from {start.version}", 0.5)
        checkpoint_path(output, "fvpn").write_bytes(renamed(start, version))
        return SimpleNamespace(improved=True, before=0.5, after=0.75, frames=sum(map(len, shots)))

    return learner


def futile(shots, _start, _output, **_):
    return SimpleNamespace(improved=False, before=0.5, after=0.25, frames=sum(map(len, shots)))
