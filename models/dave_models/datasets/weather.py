"""What light, lenses and codecs do to a picture."""

import cv2
import numpy as np

from dave_models.arrays import Pixels
from dave_models.pictures import decode_jpeg, encode_jpeg
from dave_models.planes import shrink

_LEVELS = np.linspace(0, 1, 256)
_GRAY = np.tile([0.114, 0.587, 0.299], (3, 1))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def relight(picture: Pixels, rng: np.random.Generator, *, keep_color: bool) -> Pixels:
    """Exposure, haze and white balance. Unless `keep_color`, also night, infrared gray and other paint."""
    if keep_color:
        saturation, gain, gamma = rng.uniform(0.55, 1.15), rng.uniform(0.7, 1.1), log_uniform(rng, 0.8, 1.25)
    else:
        saturation = 0 if rng.random() < 0.1 else rng.uniform(0.5, 1.4)
        gain, gamma = log_uniform(rng, 0.65, 1.35), log_uniform(rng, 0.7, 1.45)
        if rng.random() < 0.1:
            gain, gamma = rng.uniform(0.35, 0.9), rng.uniform(1.3, 2.2)
    mix = saturation * np.eye(3) + (1 - saturation) * _GRAY
    if not keep_color and rng.random() < 0.2:
        mix = mix[:, rng.permutation(3)]
    cast = 1 + rng.normal(0, 0.06, (3, 1)) * (saturation > 0)
    haze = rng.uniform(0, 0.15 if keep_color else 0.35) * (rng.random() < 0.3)
    tones = (_LEVELS**gamma * gain * (1 - haze) + 0.7 * haze).clip(0, 1) * 255
    return cv2.LUT(cv2.transform(picture, mix * cast), tones.astype(np.uint8))


def degrade(picture: Pixels, rng: np.random.Generator, *, detail: float = 1.0) -> Pixels:
    """Motion blur, noise and compression, at `detail` times the resolution. The size stays."""
    height, width = picture.shape[:2]
    if detail < 1:
        picture = shrink(picture, max(4, round(width * detail)), max(4, round(height * detail)))
    if rng.random() < 0.12:
        picture = cv2.blur(picture, (3, 1) if rng.random() < 0.5 else (1, 3))
    if rng.random() < 0.12:
        noise = rng.integers(0, 256, picture.shape, np.uint8)
        strength = rng.uniform(0.02, 0.1)
        picture = cv2.addWeighted(picture, 1, noise, strength, -128 * strength)
    if rng.random() < (0.6 if detail < 1 else 0.15):
        picture = decode_jpeg(encode_jpeg(picture, int(rng.integers(25, 85))))
    return shrink(picture, width, height)
