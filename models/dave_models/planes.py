"""Pictures as video decoders deliver them, so that whole frames never need converting."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self

import cv2
import numpy as np

from dave_models.arrays import Floats, Pixels

_STUDIO_LUMA, _STUDIO_CHROMA, _STUDIO_BLACK = 219 / 255, 224 / 255, 16
LUMA_TO_STUDIO, CHROMA_TO_STUDIO = (_STUDIO_LUMA, _STUDIO_BLACK), (_STUDIO_CHROMA, 128 * (1 - _STUDIO_CHROMA))
"""From full range: a factor, and what to add."""
_MONOCHROME_SPREAD = 0.6
"""In chroma levels: what rounding and compression leave in a gray picture."""

Window = tuple[slice, slice]


def shrink(picture: Pixels, width: int, height: int) -> Pixels:
    """Resize without aliasing. Exact halving has a vectorised path in OpenCV; other area ratios are far slower."""
    while picture.shape[1] >= 2 * width and picture.shape[0] >= 2 * height:
        half_height, half_width = picture.shape[0] // 2, picture.shape[1] // 2
        even = picture[: 2 * half_height, : 2 * half_width]
        picture = cv2.resize(even, (half_width, half_height), interpolation=cv2.INTER_AREA)
    return picture if picture.shape[:2] == (height, width) else cv2.resize(picture, (width, height))


def _fitted(width: int, height: int, longest_side_px: int | None) -> tuple[int, int]:
    scale = min(1.0, longest_side_px / max(width, height)) if longest_side_px else 1.0
    return max(1, round(width * scale)), max(1, round(height * scale))


def shrink_to_fit(picture: Pixels, longest_side_px: int) -> Pixels:
    """It keeps its proportions. One that fits is returned as it is."""
    return shrink(picture, *_fitted(picture.shape[1], picture.shape[0], longest_side_px))


@cache
def yuv_to_bgr(full_range: bool, bt709: bool) -> Floats:
    red, blue = (0.2126, 0.0722) if bt709 else (0.299, 0.114)
    u, v, green = 2 * (1 - blue), 2 * (1 - red), 1 - red - blue
    matrix = np.array([[1, u, 0], [1, -u * blue / green, -v * red / green], [1, 0, v]])
    if not full_range:
        matrix /= (_STUDIO_LUMA, _STUDIO_CHROMA, _STUDIO_CHROMA)
    return np.column_stack([matrix, -matrix @ (0 if full_range else _STUDIO_BLACK, 128, 128)])


@dataclass(frozen=True)
class Planes:
    """An 8-bit YUV 4:2:0 picture: `y` (height, width), and `u` and `v` at half that size."""

    y: Pixels
    u: Pixels
    v: Pixels
    full_range: bool = False
    bt709: bool = False
    on_device: ClassVar[bool] = False

    @classmethod
    def from_bgr(cls, picture: Pixels) -> Self:
        height, width = picture.shape[:2]
        if height % 2 or width % 2:
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        packed = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
        u, v = packed[len(picture) :].reshape(2, len(picture) // 2, -1)
        return cls(packed[:height, :width], u, v)

    @property
    def width(self) -> int:
        return int(self.y.shape[1])

    @property
    def height(self) -> int:
        return int(self.y.shape[0])

    def copy(self) -> "Planes":
        """In main memory of its own, so that it holds on to no decoder's frame."""
        return Planes(self.y.copy(), self.u.copy(), self.v.copy(), self.full_range, self.bt709)

    def view(self, luma: Window, chroma: Window) -> "Planes":
        return Planes(self.y[luma], self.u[chroma], self.v[chroma], self.full_range, self.bt709)

    def resized(self, width: int, height: int) -> "Planes":
        u, v = (shrink(plane, (width + 1) // 2, (height + 1) // 2) for plane in (self.u, self.v))
        return Planes(shrink(self.y, width, height), u, v, self.full_range, self.bt709)

    def cropped(self, box: Floats) -> "Planes":
        """A view of `box` (0..1), on the chroma grid and never empty."""
        left = min(2 * round(max(box[0], 0) * self.width / 2), (self.width - 1) // 2 * 2)
        top = min(2 * round(max(box[1], 0) * self.height / 2), (self.height - 1) // 2 * 2)
        right = max(2 * round(box[2] * self.width / 2), left + 2)
        bottom = max(2 * round(box[3] * self.height / 2), top + 2)
        return self.view(np.s_[top:bottom, left:right], np.s_[top // 2 : bottom // 2, left // 2 : right // 2])

    def is_monochrome(self) -> bool:
        """Whether all of it has one tint, as under infrared light."""
        step = max(1, self.width // 128)
        sample = self.view(np.s_[::step, ::step], np.s_[::step, ::step])
        return all(cv2.meanStdDev(plane)[1].item() < _MONOCHROME_SPREAD for plane in (sample.u, sample.v))

    def studio_range(self) -> tuple[Pixels, Pixels]:
        """Luma (1, height, width) and chroma (2, height / 2, width / 2), with black at 16 and white at 235."""
        luma, chroma = self.y, np.concatenate([self.u, self.v])
        if self.full_range:
            luma = cv2.convertScaleAbs(luma, None, *LUMA_TO_STUDIO)
            chroma = cv2.convertScaleAbs(chroma, None, *CHROMA_TO_STUDIO)
        return luma[None], chroma.reshape(2, *self.u.shape)

    @staticmethod
    def pyramid(pictures: Sequence[Any], sizes: Iterable[tuple[int, int]]) -> Iterator[tuple[Any, Any]]:
        """For each size, all the pictures' `studio_range` as two batches. They are of one class, shape and range."""
        for size in sizes:
            pictures = [picture.resized(*size) for picture in pictures]
            lumas, chromas = zip(*(picture.studio_range() for picture in pictures), strict=True)
            yield (np.stack(lumas), np.stack(chromas)) if len(pictures) > 1 else (lumas[0][None], chromas[0][None])

    def fitted(self, longest_side_px: int | None) -> tuple[int, int]:
        """Its width and height, shrunk if need be."""
        return _fitted(self.width, self.height, longest_side_px)

    def to_bgr(self, *, longest_side_px: int | None = None) -> Pixels:
        size = self.fitted(longest_side_px)
        merged = cv2.merge([shrink(plane, *size) for plane in (self.y, self.u, self.v)])
        return cv2.transform(merged, yuv_to_bgr(self.full_range, self.bt709))
