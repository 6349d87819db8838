"""Generated audio with the rough shape of speech, for tests that train and enhance through the commands."""

import numpy as np
import soundfile

RATE = 16000


def write_voices(folder, count, seconds, noise=0.001, seed=0):
    """Syllables of harmonics under a moving resonance, in one subfolder for each of two speakers."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        time = np.arange(int(RATE * seconds * rng.uniform(0.7, 1.3))) / RATE
        harmonics = rng.uniform(100, 220) * np.arange(1, 25)
        resonance = 1500 + 1000 * np.sin(rng.uniform(3, 9) * time)
        weights = 1 / (1 + ((harmonics - resonance[:, None]) / 300) ** 2)
        voice = (weights * np.sin(2 * np.pi * np.outer(time, harmonics))).sum(axis=1) * np.sin(5 * time) ** 4
        path = folder / f"s{index % 2}" / f"u{index:02}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, 0.05 * voice + noise * rng.normal(size=len(time)), RATE, "PCM_16")
    return folder
