"""A constant-velocity Kalman filter over many boxes at once, in seconds.

A box's centre and size are four independent filters, so the covariance is three numbers each and no matrix is
inverted. Noise is in proportion to the box's size, which makes near and far vehicles behave alike.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dave_models.arrays import Floats

_POSITION, _VELOCITY, _POSITION_VARIANCE, _COVARIANCE, _VELOCITY_VARIANCE = range(5)
_MEASUREMENT_NOISE = np.array([0.04, 0.04, 0.06, 0.06])
"""Of the detector's centres and sizes, in box sizes."""
_ACCELERATION_NOISE = np.array([0.8, 0.8, 0.4, 0.4])
"""Box sizes a second that the velocity may stray in a second, for a standing vehicle."""
_PERSPECTIVE_NOISE = 0.6
"""The same, as a share of the speed: in perspective, a steady vehicle speeds up as it nears."""
_FIRST_VELOCITY_NOISE = np.array([5.0, 5.0, 0.7, 0.7])
_SMALLEST = 0.002
# On arrays this small, one product costs a fifth of slicing and joining.
_TO_CENTRE_AND_SIZE = np.kron([[0.5, -1], [0.5, 1]], np.eye(2)).astype(np.float64)
_TO_CORNERS = np.kron([[1, 1], [-0.5, 0.5]], np.eye(2)).astype(np.float64)
_TO_SIZES = np.kron([[0, 0], [1, 1]], np.eye(2)).astype(np.float64)


def _measured(boxes: Floats) -> Floats:
    return boxes @ _TO_CENTRE_AND_SIZE


def _corners(state: Floats) -> Floats:
    return state @ _TO_CORNERS


def _scale(state: Floats) -> Floats:
    return state @ _TO_SIZES


class Motion:
    def __init__(self) -> None:
        self._state: Floats = np.zeros((5, 0, 4))

    @property
    def boxes(self) -> Floats:
        return _corners(self._state[_POSITION])

    @property
    def velocities(self) -> Floats:
        """Of the centres, in pictures a second."""
        return self._state[_VELOCITY, :, :2]

    def distances(self, rows: NDArray[Any], boxes: Floats) -> Floats:
        """Squared Mahalanobis distance from each of `rows` to each of `boxes`."""
        position = self._state[_POSITION, rows]
        variance = self._state[_POSITION_VARIANCE, rows] + (2 * _MEASUREMENT_NOISE * _scale(position)) ** 2
        distances: Floats = ((_measured(boxes) - position[:, None]) ** 2 / variance[:, None]).sum(2)
        return distances

    def add(self, boxes: Floats) -> None:
        new = np.zeros((5, len(boxes), 4))
        new[_POSITION] = _measured(boxes)
        new[_POSITION_VARIANCE] = (_MEASUREMENT_NOISE * _scale(new[_POSITION])) ** 2
        new[_VELOCITY_VARIANCE] = (_FIRST_VELOCITY_NOISE * _scale(new[_POSITION])) ** 2
        self._state = np.concatenate([self._state, new], axis=1)

    def keep(self, rows: NDArray[Any]) -> None:
        self._state = self._state[:, rows]

    def coast(self, rows: NDArray[Any]) -> None:
        """Unseen boxes keep their size."""
        self._state[_VELOCITY, rows, 2:] = 0

    def halt(self, rows: NDArray[Any], boxes: Floats) -> None:
        self._state[_POSITION, rows], self._state[_VELOCITY, rows] = _measured(boxes), 0

    def predict(self, seconds: float) -> None:
        position, velocity, position_variance, covariance, velocity_variance = self._state
        noise = (_ACCELERATION_NOISE * _scale(position)) ** 2 + (_PERSPECTIVE_NOISE * velocity) ** 2
        position += velocity * seconds
        np.maximum(position[:, 2:], _SMALLEST, out=position[:, 2:])
        position_variance += seconds * (2 * covariance + seconds * (velocity_variance + seconds * noise / 3))
        covariance += seconds * (velocity_variance + seconds * noise / 2)
        velocity_variance += seconds * noise

    def correct(self, rows: NDArray[Any], boxes: Floats) -> Floats:
        """Returns the filtered boxes."""
        position, velocity, position_variance, covariance, velocity_variance = state = self._state[:, rows]
        spread = position_variance + (_MEASUREMENT_NOISE * _scale(position)) ** 2
        surprise, gain, velocity_gain = _measured(boxes) - position, position_variance / spread, covariance / spread
        position += gain * surprise
        velocity += velocity_gain * surprise
        velocity_variance -= velocity_gain * covariance
        position_variance *= 1 - gain
        covariance *= 1 - gain
        self._state[:, rows] = state
        return _corners(position)
