"""No stretch of time is in two of the parts for training, dev and test, however many recordings hold it."""

import numpy as np
import pytest
from core_helpers import read, table, write
from recipe_helpers import hiss
from scipy.signal import resample_poly

from lmsenh.io.audio.source import Source
from lmsenh.io.mixing.noise import open_noise
from lmsenh.recipe.noise import noise_types, write_noise
from lmsenh.recipe.sessions import hashes, links_by_sound

SECONDS = 16
TIME = np.arange(SECONDS * 16000) / 16000
CLOCK = 0.1 * np.sin(2 * np.pi * (3000 * TIME + 100 * TIME**2))  # a tone of 3000 + 200 t Hz, above the hashes' bands
SESSION = hiss(SECONDS) + CLOCK


def seconds(start, end, audio=SESSION):
    return audio[round(start * 16000) : round(end * 16000)]


def moments(noise):
    """The twentieths of a second of the session that are heard, by the pitch of the clock's tone."""
    frames = noise[: len(noise) // 800 * 800].reshape(-1, 800) * np.hanning(800)
    spectra = np.abs(np.fft.rfft(frames, 3200))
    return set((spectra.argmax(axis=1) * 5 - 3000) // 10)


def heard(folder):
    """By type, the moments in each part."""
    write_noise(folder / "noise", noise_types(folder / "in"))
    files = table(folder / "noise/wav.scp")
    return {
        name: [moments(open_noise(Source(file), part)) for part in ("train", "dev", "test")]
        for name, file in files.items()
    }


def far_apart(names, ends=(SECONDS,) * 4):
    """Microphones whose sound has nothing in common but the clock."""
    return {
        name: seconds(0, end, hiss(SECONDS, seed) + CLOCK)
        for seed, (name, end) in enumerate(zip(names, ends, strict=True))
    }


CORPORA = {
    "DEMAND": far_apart([f"DKITCHEN/ch0{number}.wav" for number in range(1, 5)]),
    "other names": far_apart(["hall/left.wav", "hall/right.flac", "hall/rear/0.wav", "hall/by the door.wav"]),
    "a type for each microphone": far_apart(["ch01.wav", "ch02.wav", "ch03.wav", "ch04.wav"]),
    "stopped in turn": far_apart([f"hall/{name}.wav" for name in "abcd"], [16, 15.5, 15, 14.6]),
    "a microphone that drops out": {"hall/a.wav": SESSION, "hall/b.wav": (hiss(SECONDS, 1) + CLOCK) * (TIME > 7)},
    "copies": {"cafe/a.wav": SESSION, "cafe/a (1).wav": SESSION, "cafe/a.mp3": SESSION / 4, "cafe/a.ogg": -SESSION},
    "an excerpt": {"cafe/whole.wav": SESSION, "cafe/end.mp3": seconds(11.003, 16)},
    "an excerpt as a type": {"cafe.wav": SESSION, "cups.ogg": seconds(12.507, 15.5)},
    "overlapping cuts": {f"cafe/{start}.wav": seconds(start, start + 8) for start in (0, 3.995, 8)},
    "a copy after silence": {"cafe.wav": SESSION, "padded.wav": np.pad(SESSION, (80000, 0))},
}


@pytest.mark.parametrize("corpus", CORPORA)
def test_no_moment_is_in_two_parts(tmp_path, corpus):
    for name, audio in CORPORA[corpus].items():
        write(tmp_path / "in" / name, audio)
    types = heard(tmp_path)
    train, dev, test = (set().union(*parts) for parts in zip(*types.values(), strict=True))
    assert not train & test and not train & dev and not dev & test
    assert all(all(parts) for parts in types.values())
    assert len(train | dev | test) > 0.7 * SECONDS * 20


def test_a_copy_at_another_rate_is_placed_too(tmp_path):
    write(tmp_path / "in/cafe_16k/a.wav", SESSION)
    write(tmp_path / "in/cafe_48k/a.wav", resample_poly(seconds(9, 16), 3, 1), 48000)
    first, second = heard(tmp_path).values()
    assert not (first[0] | second[0]) & (first[2] | second[2])


def test_a_recording_by_itself_is_stored_whole_and_in_order(tmp_path):
    write(tmp_path / "in/fan.wav", np.pad(hiss(3), 1600))
    write(tmp_path / "in/other.wav", hiss(3, 1))
    write_noise(tmp_path / "noise", noise_types(tmp_path / "in"))
    assert np.corrcoef(read(tmp_path / "noise/wav/fan.wav"), hiss(3))[0, 1] > 0.9999


def test_hums_and_unrelated_noises_are_no_session():
    hum = np.sin(2 * np.pi * 50 * np.outer(TIME[:64000], np.arange(1, 30))).sum(axis=1) / 100
    assert links_by_sound([hashes(audio) for audio in (hum, hum[1234:], *(hiss(4, seed) for seed in range(8)))]) == []
