"""The four baselines frame by frame, on two-sided spectra and whole matrices, for audio that opens with a pause."""

import numpy as np
from scipy import linalg, signal, special

PAUSE = 1920  # 120 ms


def framed(audio, length):
    """Frames that overlap by half, from half a frame before the audio, and whether each lies wholly within it."""
    padded = np.pad(audio, length)
    starts = range(-length // 2, len(audio), length // 2)
    return [(padded[start + length : start + 2 * length], 0 <= start <= len(audio) - length) for start in starts]


def added(frames, window, samples):
    """The sum of the frames over the sum of their windows."""
    hop = len(window) // 2
    total, weight = np.zeros((2, (len(frames) + 1) * hop))
    for index, frame in enumerate(frames):
        total[index * hop :][: 2 * hop] += frame[: 2 * hop].real
        weight[index * hop :][: 2 * hop] += window
    return (total / weight)[hop : hop + samples]


def pause_amplitudes(audio, window, size, step):
    return np.abs([np.fft.fft(audio[start : start + 320] * window, size) for start in range(0, PAUSE - 319, step)])


def wiener(audio):
    window = np.hamming(320)
    noise, last, output = (pause_amplitudes(audio, window, 320, 160) ** 2).mean(axis=0), None, []
    for frame, whole in framed(audio, 320):
        spectrum = np.fft.fft(frame * window)
        gamma = np.abs(spectrum) ** 2 / noise
        xi = 0.98 * (1 if last is None else last) + 0.02 * np.maximum(gamma - 1, 0)
        gain = np.sqrt(xi / (1 + xi))
        if whole and np.mean(gamma * xi / (1 + xi) - np.log(1 + xi)) < 0.15:
            noise = 0.98 * noise + 0.02 * np.abs(spectrum) ** 2
        last = gain**2 * gamma
        output.append(np.fft.ifft(gain * spectrum))
    return added(output, window, len(audio))


def logmmse(audio):
    window = np.sin(np.pi * np.arange(1, 321) / 321) ** 2
    noise, output = pause_amplitudes(audio, window, 640, 320).mean(axis=0) ** 2, []
    speech = noise
    for frame, whole in framed(audio, 320):
        spectrum = np.fft.fft(frame * window, 640)
        gamma = np.minimum(np.abs(spectrum) ** 2 / noise, 40)
        xi = np.maximum(0.98 * speech / noise + 0.02 * np.maximum(gamma - 1, 0), 10 ** (-25 / 10))
        v = gamma * xi / (1 + xi)
        if whole and np.sum(v - np.log(1 + xi)) / 320 < 0.15:
            noise = 0.98 * noise + 0.02 * np.abs(spectrum) ** 2
        estimate = xi / (1 + xi) * np.exp(special.exp1(v) / 2) * spectrum
        speech = np.abs(estimate) ** 2
        output.append(np.fft.ifft(estimate))
    return added(output, window, len(audio))


def multi_band(audio):
    window, frames = np.sqrt(np.hamming(320)), framed(audio, 320)
    noise, output = (pause_amplitudes(audio, window, 512, 320) ** 2).mean(axis=0)[:257], []
    spectra = [np.fft.rfft(frame * window, 512) for frame, _ in frames]
    rows = [0.9 * row + 0.1 * np.append(row[0], row[:-1]) for row in np.abs(spectra)]
    rows = [rows[0], rows[0], *rows, rows[-1], rows[-1]]
    for index, (spectrum, (_, whole)) in enumerate(zip(spectra, frames, strict=True)):
        rows[index + 2] = np.dot([0.09, 0.25, 0.32, 0.25, 0.09], rows[index : index + 5])
        smoothed, speech = rows[index + 2] ** 2, np.empty(257)
        ratio = np.append(smoothed / noise, (smoothed / noise)[1:-1])
        if whole and np.mean(ratio - np.log10(ratio) - 1) < 0.45:
            noise = 0.9 * noise + 0.1 * smoothed
        for number, delta in enumerate([1, 2.5, 2.5, 2.5, 2.5, 1.5]):
            band = slice(42 * number, 42 * (number + 1) if number < 5 else None)
            decibels = 10 * np.log10(smoothed[band].sum() / noise[band].sum())
            alpha = 4.75 if decibels < -5 else 1 if decibels > 20 else 4 - 3 / 20 * decibels
            left = smoothed[band] - alpha * delta * noise[band]
            speech[band] = np.where(left < 0, 0.002 * smoothed[band], left)
            speech[band] += (0.05 if number < 5 else 0.01) * smoothed[band]
        output.append(np.fft.irfft(np.sqrt(speech) * np.exp(1j * np.angle(spectrum))))
    return added(output, window, len(audio))


def covariance(samples):
    """Of 64 samples, from 16 sine tapers."""
    length, lags = len(samples), np.zeros(64)
    for taper in range(1, 17):
        tapered = samples * np.sqrt(2 / (length + 1)) * np.sin(np.pi * taper * np.arange(1, length + 1) / (length + 1))
        lags += signal.correlate(tapered, tapered)[length - 1 :][:64]
    return linalg.toeplitz(lags)


def klt(audio):
    def by_vectors(estimator, frame):
        total = np.zeros(512)
        for start in range(0, 512 - 63, 32):
            total[start : start + 64] += np.hamming(64) * (estimator @ frame[start : start + 64])
        return total * np.hamming(512)

    noise, output = covariance(audio[:PAUSE]), []
    for frame, whole in framed(audio, 512):
        noisy = covariance(frame)
        if whole and noisy[0, 0] < 1.2 * noise[0, 0]:
            noise = 0.98 * noise + 0.02 * noisy
        values, vectors = linalg.eigh(noisy - noise, noise)
        values = np.maximum(values, 0)
        mu = 4.2 - np.clip(10 * np.log10(values.mean() + 1e-9), -5, 20) / 6.25
        output.append(by_vectors(np.linalg.inv(vectors.T) @ np.diag(values / (values + mu)) @ vectors.T, frame))
    return added(output, by_vectors(np.eye(64), np.ones(512)), len(audio))
