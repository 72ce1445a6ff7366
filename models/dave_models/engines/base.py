"""What every engine offers."""

from typing import Literal, Protocol

from dave_models.arrays import Floats, Pixels

Device = Literal["auto", "cpu", "cuda"]


class Engine(Protocol):
    def run(self, *inputs: Pixels) -> list[Floats]:
        """The network's outputs, in the order of its `forward`."""
