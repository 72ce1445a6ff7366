"""A picture that stays where a GPU decoded it. Only what is asked of it, a crop or a small copy, is downloaded."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from dave_models.arrays import Pixels
from dave_models.planes import CHROMA_TO_STUDIO, LUMA_TO_STUDIO, Planes, Window


def _shrink(planes: Tensor, width: int, height: int) -> Tensor:
    """What `planes.shrink` does, for a batch (n, channels, height, width) in half precision."""
    while planes.shape[3] >= 2 * width and planes.shape[2] >= 2 * height:
        planes = functional.avg_pool2d(planes, 2)
    resized: Tensor = functional.interpolate(planes, (height, width), mode="bilinear")
    return resized


def _bytes(planes: Tensor) -> Tensor:
    return planes.round().to(torch.uint8)


def _resized(luma: Tensor, chroma: Tensor, width: int, height: int) -> tuple[Tensor, Tensor]:
    return _shrink(luma, width, height), _shrink(chroma, (width + 1) // 2, (height + 1) // 2)


class DevicePlanes(Planes):
    """`luma` (1, height, width) and `chroma` (2, height / 2, width / 2) are bytes. `y`, `u` and `v` download."""

    luma: Tensor
    chroma: Tensor
    on_device = True

    def __init__(self, luma: Tensor, chroma: Tensor, full_range: bool, bt709: bool) -> None:
        vars(self).update(luma=luma, chroma=chroma, full_range=full_range, bt709=bt709)

    @classmethod
    def from_nv12(cls, planes: Iterable[Any], *, full_range: bool, bt709: bool) -> "DevicePlanes":
        """Views of a decoder's two planes, which speak DLPack. Of 16-bit samples the high bytes are taken."""
        luma, chroma = (torch.from_dlpack(plane.__dlpack__()) for plane in planes)  # type: ignore[attr-defined]
        if luma.dtype != torch.uint8:
            luma, chroma = (each.view(torch.uint8)[..., 1::2] for each in (luma, chroma))
        return cls(luma[None], chroma.permute(2, 0, 1), full_range, bt709)

    @cached_property
    def y(self) -> Pixels:
        return self.luma[0].contiguous().cpu().numpy()

    @cached_property
    def _uv(self) -> Pixels:
        return self.chroma.contiguous().cpu().numpy()

    @property
    def u(self) -> Pixels:
        return self._uv[0]  # type: ignore[no-any-return]

    @property
    def v(self) -> Pixels:
        return self._uv[1]  # type: ignore[no-any-return]

    @property
    def width(self) -> int:
        return self.luma.shape[2]

    @property
    def height(self) -> int:
        return self.luma.shape[1]

    def view(self, luma: Window, chroma: Window) -> Planes:
        return DevicePlanes(self.luma[:, *luma], self.chroma[:, *chroma], self.full_range, self.bt709)

    def resized(self, width: int, height: int) -> Planes:
        luma, chroma = _resized(self.luma[None].half(), self.chroma[None].half(), width, height)
        return DevicePlanes(_bytes(luma[0]), _bytes(chroma[0]), self.full_range, self.bt709)

    def to_bgr(self, *, longest_side_px: int | None = None) -> Pixels:
        size = self.fitted(longest_side_px)
        return Planes.to_bgr(self if size == (self.width, self.height) else self.resized(*size))

    @staticmethod
    def pyramid(pictures: Sequence[Any], sizes: Iterable[tuple[int, int]]) -> Iterator[tuple[Any, Any]]:
        luma = torch.stack([picture.luma for picture in pictures]).half()
        chroma = torch.stack([picture.chroma for picture in pictures]).half()
        for size in sizes:
            luma, chroma = level = _resized(luma, chroma, *size)
            if pictures[0].full_range:
                level = luma * LUMA_TO_STUDIO[0] + LUMA_TO_STUDIO[1], chroma * CHROMA_TO_STUDIO[0] + CHROMA_TO_STUDIO[1]
            yield _bytes(level[0]), _bytes(level[1])
