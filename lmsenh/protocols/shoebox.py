"""Simulated rooms: Allen and Berkley's image method (1979), for a box whose walls all reflect alike."""

from dataclasses import dataclass

import numpy as np
import scipy

from lmsenh.dsp import RATE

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
        gains = np.einsum("i,j,k->ijk", *(self.reflection ** np.abs(order) for order in orders))
        responses = []
        for microphone in microphones:
            x, y, z = np.ix_(*((image - place) ** 2 for image, place in zip(images, microphone, strict=True)))
            distances = np.sqrt(x + y + z)
            distances, heard = distances[distances < reach], gains[distances < reach]
            arrivals = np.rint(distances * (RATE * _OVERSAMPLING / SOUND_SPEED)).astype(int)
            responses.append(np.bincount(arrivals, heard / distances, taps * _OVERSAMPLING + 1))
        sampled = _OVERSAMPLING * scipy.signal.resample_poly(responses, 1, _OVERSAMPLING, axis=1)
        return scipy.signal.sosfilt(scipy.signal.butter(2, _LOWEST_HERTZ, "high", fs=RATE, output="sos"), sampled).T
