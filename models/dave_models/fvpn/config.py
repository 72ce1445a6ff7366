"""What an FVPN is built from."""

from typing import Literal, Self

from pydantic import BaseModel, PositiveInt, ValidationError, model_validator

from dave_models.errors import DaveError

STRIDE = 8
"""Pixels of a pyramid level to one cell of its finest heatmap."""


class Pyramid(BaseModel, frozen=True):
    """Which sizes of a picture a network is run over, and which vehicles it answers for in each."""

    long_side_px: int = 640
    """The size of the first level, unless a camera asks for another."""
    level_ratio: float = 4.0
    smallest_px: float = 8
    """A level answers for vehicles whose longer side is from here to `largest_px`."""
    largest_px: float = 168
    blind_px: float = 232
    """Confidence fades to nothing between `largest_px` and here, where the next level has taken over."""
    heatmaps: PositiveInt = 3
    """In each level. The first has a cell every `STRIDE` pixels, and each further one half as many each way."""


class FvpnConfig(Pyramid, frozen=True):
    """The defaults are the `fast` preset."""

    network: Literal["fvpn"] = "fvpn"
    widths: tuple[PositiveInt, ...] = (16, 32, 48, 80)
    """Channels at stride 4, and then in each stage: strides 8, 16 and so on. Multiples of 8 fill an AVX2 register."""
    depths: tuple[int, ...] = (1, 4, 3)
    """Residual convolutions in each stage."""

    @model_validator(mode="after")
    def _stages_match(self) -> Self:
        if not len(self.widths) - 1 == len(self.depths) >= self.heatmaps:
            raise ValueError(f"there must be one more width than depths, and at least {self.heatmaps} depths")
        return self


LARGE = FvpnConfig(widths=(40, 80, 144, 192), depths=(3, 4, 2))
"""The FVPN that teaches the fast one, in training and in learning a camera."""


def config_of(text: str) -> FvpnConfig:
    """A preset's name, or JSON."""
    try:
        return {"fast": FvpnConfig(), "large": LARGE}.get(text) or FvpnConfig.model_validate_json(text, extra="forbid")
    except ValidationError as error:
        faults = "; ".join(" ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors())
        raise DaveError(f"{text!r} is neither `fast`, `large` nor the JSON of a config: {faults}") from None
