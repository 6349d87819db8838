"""Simulated rooms: Allen and Berkley's image method (1979), for a box whose walls all reflect alike."""

from dataclasses import dataclass

import numpy as np
import scipy

from lmsenh.dsp import RATE
from lmsenh.dsp.kernels import kernel
from lmsenh.dsp.polyphase import resampled

SOUND_SPEED = 343  # m/s
_OVERSAMPLING = 16  # arrivals are rounded to this fraction of a sample
_LOWEST_HERTZ = 50  # the images all have one sign, and so add up to a large constant


@dataclass(frozen=True)
class Shoebox:
    size: np.ndarray  # (3,) metres
    reverberation_time: float  # seconds for a fall of 60 dB, by Sabine's formula

    @property
    def reflection(self) -> float:
        """The walls' amplitude reflection coefficient."""
        volume, surface = self.size.prod(), 2 * (self.size * np.roll(self.size, 1)).sum()
        absorption = 24 * np.log(10) * volume / (SOUND_SPEED * surface * self.reverberation_time)
        return float(np.sqrt(max(1 - absorption, 0)))

    def response(self, source: np.ndarray, microphones: np.ndarray) -> np.ndarray:
        """(taps, channels) from a source at (3,) to microphones at (channels, 3). A path of 1 m has a gain of 1."""
        taps = round(RATE * (self.reverberation_time + np.linalg.norm(self.size) / SOUND_SPEED))
        reach = taps * SOUND_SPEED / RATE
        orders = [np.arange(-count, count + 1) for count in np.ceil(reach / self.size).astype(int)]
        images = [
            order * side + np.where(order % 2, side - place, place)
            for order, side, place in zip(orders, self.size, source, strict=True)
        ]
        gains, responses = tuple(self.reflection ** np.abs(order) for order in orders), []
        for microphone in microphones:
            squares = tuple((image - place) ** 2 for image, place in zip(images, microphone, strict=True))
            _add_images(squares, gains, reach, arrivals := np.zeros(taps * _OVERSAMPLING + 1))
            responses.append(_OVERSAMPLING * resampled(arrivals, 1, _OVERSAMPLING, 20 * _OVERSAMPLING + 1, beta=5))
        return scipy.signal.sosfilt(scipy.signal.butter(2, _LOWEST_HERTZ, "high", fs=RATE, output="sos"), responses).T


@kernel
def _add_images(squares: tuple[np.ndarray, ...], gains: tuple[np.ndarray, ...], reach: float, out: np.ndarray) -> None:
    """Add gain / distance at each image's time. For each axis, the images' squared distances and gains are given."""
    x, y, z = squares
    x_gains, y_gains, z_gains = gains
    for i in range(len(x)):
        for j in range(len(y)):
            for k in range(len(z)):
                square = x[i] + y[j] + z[k]
                if square < reach * reach:
                    distance = np.sqrt(square)
                    arrival = int(distance * (RATE * _OVERSAMPLING / SOUND_SPEED) + 0.5)
                    out[arrival] += x_gains[i] * y_gains[j] * z_gains[k] / distance
