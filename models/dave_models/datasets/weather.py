"""What light, weather, lenses, codecs and things in the way do to a picture."""

import cv2
import numpy as np

from dave_models.arrays import Pixels
from dave_models.pictures import decode_jpeg, encode_jpeg
from dave_models.planes import shrink

_LEVELS = np.linspace(0, 1, 256)
_GRAY = np.tile([0.114, 0.587, 0.299], (3, 1))
_HIGHLIGHTS = (255 * ((_LEVELS - 0.75) * 4).clip(0, 1)).astype(np.uint8)
_LETTERS = np.array(list("ABCDEFGHKLMNOPRSTUWadeilnorstu00112234589   :/-"))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def relight(picture: Pixels, rng: np.random.Generator, *, keep_color: bool) -> Pixels:
    """Exposure, haze, white balance and glare. Unless `keep_color`, also night, infrared gray and other paint."""
    if keep_color:
        saturation, gain, gamma = rng.uniform(0.6, 1.2), rng.uniform(0.65, 1.12), log_uniform(rng, 0.8, 1.3)
    else:
        saturation = 0 if rng.random() < 0.1 else rng.uniform(0.5, 1.4)
        gain, gamma = log_uniform(rng, 0.6, 1.35), log_uniform(rng, 0.7, 1.5)
        if rng.random() < 0.12:
            gain, gamma = rng.uniform(0.35, 0.9), rng.uniform(1.3, 2.2)
    mix = saturation * np.eye(3) + (1 - saturation) * _GRAY
    if not keep_color and rng.random() < 0.2:
        mix = mix[:, rng.permutation(3)]
    # Dusk and sodium lamps move the balance between blue and amber far more than in any other direction.
    cast = 1 + (rng.normal(0, 0.035, 3) + rng.normal(0, 0.07) * np.array([1, 0, -1])) * (saturation > 0)
    haze = rng.uniform(0, 0.15 if keep_color else 0.4) * (rng.random() < 0.3)
    tones = (_LEVELS**gamma * gain * (1 - haze) + rng.uniform(0.3, 0.8) * haze).clip(0, 1) * 255
    tinted = cv2.transform(picture, (mix * cast[:, None]).astype(np.float32))
    lit = cv2.LUT(tinted, tones.astype(np.uint8))
    if not keep_color and rng.random() < 0.08:
        height, width = picture.shape[:2]
        glow = cv2.LUT(shrink(tinted, width // 4, height // 4), _HIGHLIGHTS)
        glow = cv2.resize(cv2.GaussianBlur(glow, (0, 0), rng.uniform(0.7, 2.5)), (width, height))
        lit = cv2.addWeighted(lit, 1, glow, rng.uniform(0.4, 1.2), 0)
    return lit


def obstruct(picture: Pixels, rng: np.random.Generator) -> Pixels:
    """Now and then a caption, a pole or a wire, a shadow or rain. All are thin or see-through, so labels hold."""
    if (luck := rng.random()) > 0.3:
        return picture
    (height, width), drawn = picture.shape[:2], picture.copy()

    def points(count: int) -> list[list[int]]:
        return list((rng.uniform(-0.1, 1.1, (count, 2)) * (width, height)).astype(int).tolist())

    opacity = rng.uniform(0.7, 1)
    if luck < 0.08:
        (x, y), text, size = points(1)[0], "".join(rng.choice(_LETTERS, rng.integers(3, 24))), rng.uniform(0.3, 0.7)
        (length, tall), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
        if rng.random() < 0.5:
            plate = rng.integers(0, 140, 3) * rng.integers(2)
            cv2.rectangle(drawn, (x - length // 2 - 3, y - tall - 3), (x + length // 2 + 3, y + 4), plate.tolist(), -1)
        ink = [(255, 255, 255), (255, 255, 255), (0, 230, 255), (0, 0, 0)][rng.integers(4)]
        cv2.putText(drawn, text, (x - length // 2, y), cv2.FONT_HERSHEY_SIMPLEX, size, ink, int(rng.integers(1, 3)))
    elif luck < 0.16:
        for _ in range(rng.integers(1, 4)):
            start, end = points(2)
            cv2.line(drawn, start, end, [int(rng.integers(20, 220))] * 3, int(rng.integers(1, 5)), cv2.LINE_AA)
    elif luck < 0.26:
        cv2.fillConvexPoly(drawn, cv2.convexHull(np.array(points(6), np.int32)), rng.integers(0, 25, 3).tolist())
        opacity = rng.uniform(0.2, 0.55)
    else:
        starts, fall = np.array(points(width * height // 500)), (int(rng.normal(0, 3)), int(rng.integers(6, 18)))
        cv2.polylines(drawn, list(np.stack([starts, starts + fall], 1).astype(np.int32)), False, (220, 220, 220))
        opacity = rng.uniform(0.1, 0.35)
    return cv2.addWeighted(drawn, opacity, picture, 1 - opacity, 0)


def degrade(picture: Pixels, rng: np.random.Generator, *, detail: float = 1.0) -> Pixels:
    """Motion blur, noise and compression, at `detail` times the resolution. The size stays."""
    height, width = picture.shape[:2]
    if detail < 1:
        picture = shrink(picture, max(4, round(width * detail)), max(4, round(height * detail)))
    if rng.random() < 0.12:
        length = int(rng.choice([3, 3, 5]))
        picture = cv2.blur(picture, (length, 1) if rng.random() < 0.5 else (1, length))
    if rng.random() < 0.12:
        noise = np.frombuffer(rng.bytes(picture.size), np.uint8).reshape(picture.shape)
        strength = rng.uniform(0.02, 0.1)
        picture = cv2.addWeighted(picture, 1, noise, strength, -128 * strength)
    if rng.random() < (0.6 if detail < 1 else 0.15):
        picture = decode_jpeg(encode_jpeg(picture, int(rng.integers(25, 85))))
    return shrink(picture, width, height)
