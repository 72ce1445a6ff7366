"""Pictures as video decoders deliver them, so that whole frames never need converting."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import cv2
import numpy as np

from dave_models.arrays import Floats, Pixels

_STUDIO_LUMA, _STUDIO_CHROMA, _STUDIO_BLACK = 219 / 255, 224 / 255, 16
_MONOCHROME_SPREAD = 0.6
"""In chroma levels: what rounding and compression leave in a gray picture."""


def shrink(picture: Pixels, width: int, height: int) -> Pixels:
    """Resize without aliasing. Exact halving has a vectorised path in OpenCV; other area ratios are far slower."""
    while picture.shape[1] >= 2 * width and picture.shape[0] >= 2 * height:
        half_height, half_width = picture.shape[0] // 2, picture.shape[1] // 2
        even = picture[: 2 * half_height, : 2 * half_width]
        picture = cv2.resize(even, (half_width, half_height), interpolation=cv2.INTER_AREA)
    return picture if picture.shape[:2] == (height, width) else cv2.resize(picture, (width, height))


@cache
def yuv_to_bgr(full_range: bool, bt709: bool) -> Floats:
    red, blue = (0.2126, 0.0722) if bt709 else (0.299, 0.114)
    u, v, green = 2 * (1 - blue), 2 * (1 - red), 1 - red - blue
    matrix = np.array([[1, u, 0], [1, -u * blue / green, -v * red / green], [1, 0, v]])
    if not full_range:
        matrix /= (_STUDIO_LUMA, _STUDIO_CHROMA, _STUDIO_CHROMA)
    return np.column_stack([matrix, -matrix @ (0 if full_range else _STUDIO_BLACK, 128, 128)])


@dataclass(frozen=True, slots=True)
class Planes:
    """An 8-bit YUV 4:2:0 picture: `y` (height, width), and `u` and `v` at half that size."""

    y: Pixels
    u: Pixels
    v: Pixels
    full_range: bool = False
    bt709: bool = False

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

    def resized(self, width: int, height: int) -> Self:
        half = (width + 1) // 2, (height + 1) // 2
        return replace(self, y=shrink(self.y, width, height), u=shrink(self.u, *half), v=shrink(self.v, *half))

    def cropped(self, box: Floats) -> Self:
        """A view of `box` (0..1), on the chroma grid and never empty."""
        left = min(2 * round(max(box[0], 0) * self.width / 2), (self.width - 1) // 2 * 2)
        top = min(2 * round(max(box[1], 0) * self.height / 2), (self.height - 1) // 2 * 2)
        right = max(2 * round(box[2] * self.width / 2), left + 2)
        bottom = max(2 * round(box[3] * self.height / 2), top + 2)
        half = np.s_[top // 2 : bottom // 2, left // 2 : right // 2]
        return replace(self, y=self.y[top:bottom, left:right], u=self.u[half], v=self.v[half])

    def is_monochrome(self) -> bool:
        """Whether all of it has one tint, as under infrared light."""
        step = max(1, self.width // 128)
        return all(float(plane[::step, ::step].std()) < _MONOCHROME_SPREAD for plane in (self.u, self.v))

    def studio_range(self) -> tuple[Pixels, Pixels]:
        """Luma (1, height, width) and chroma (2, height / 2, width / 2), with black at 16 and white at 235."""
        luma, chroma = self.y, np.concatenate([self.u, self.v])
        if self.full_range:
            luma = cv2.convertScaleAbs(luma, alpha=_STUDIO_LUMA, beta=_STUDIO_BLACK)
            chroma = cv2.convertScaleAbs(chroma, alpha=_STUDIO_CHROMA, beta=128 * (1 - _STUDIO_CHROMA))
        return luma[None], chroma.reshape(2, *self.u.shape)

    def to_bgr(self, *, longest_side_px: int | None = None) -> Pixels:
        scale = min(1.0, longest_side_px / max(self.width, self.height)) if longest_side_px else 1.0
        size = max(1, round(self.width * scale)), max(1, round(self.height * scale))
        merged = cv2.merge([shrink(plane, *size) for plane in (self.y, self.u, self.v)])
        return cv2.transform(merged, yuv_to_bgr(self.full_range, self.bt709))
