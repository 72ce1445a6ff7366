"""What an ALN is built from."""

from typing import Literal

from pydantic import BaseModel

from dave_models.labels import HEADS


class EmbeddingConfig(BaseModel, frozen=True):
    hidden: int = 160
    parts: int = 4


class AlnConfig(BaseModel, frozen=True):
    """The defaults are the `fast` preset."""

    network: Literal["aln"] = "aln"
    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    """A timm model, or one of the paper's: googlenet, alexnet or fvpn."""
    crop_px: int = 128
    labels: dict[str, tuple[str, ...]] = HEADS
    embedding: EmbeddingConfig | None = None
    """Set once that branch has been trained, which comes last."""

    @property
    def columns(self) -> dict[str, slice]:
        """Where each attribute lies in a row of scores. Column 0 is verification."""
        found, start = {}, 1
        for attribute, values in self.labels.items():
            found[attribute] = slice(start, start + len(values))
            start += len(values)
        return found

    @property
    def width(self) -> int:
        return 1 + sum(map(len, self.labels.values()))
