"""Simulated rooms, and the protocol that puts arrays in them."""

import numpy as np
import pytest
from core_helpers import lmsenh, read, snr, table, write
from recipe_helpers import hiss, write_room

from lmsenh.protocols.shoebox import SOUND_SPEED, Shoebox
from lmsenh.recipe.noise import noise_types, write_noise


def test_a_room_has_its_paths_and_its_reverberation_time():
    box, metre = Shoebox(np.array([6, 5, 3]), 0.4), 16000 / SOUND_SPEED
    height = np.sqrt(100**2 - 60**2) / 2 / metre  # the direct path takes 60 samples, and the floor's 100
    response = box.response(np.array([3, 2.5, height]), np.array([[3 + 60 / metre, 2.5, height]]))[:, 0]
    assert np.abs(response[:48]).max() < 1e-3
    assert response[[60, 100]] == pytest.approx([metre / 60, box.reflection * metre / 100], rel=0.08)
    decay = 10 * np.log10(np.cumsum(response[::-1] ** 2)[::-1] / (response**2).sum())
    assert 3 * np.count_nonzero((decay < -5) & (decay > -25)) / 16000 == pytest.approx(0.4, rel=0.25)


@pytest.mark.parametrize("is_measured", [False, True])
def test_each_array_has_the_first_microphone_s_early_speech_as_reference(tmp_path, is_measured):
    write(tmp_path / "clean/u.wav", hiss(seed=1)[:16000])
    write_noise(tmp_path / "noise", noise_types(write(tmp_path / "recordings/hiss.wav", hiss()).parent))
    room = write_room(tmp_path / "room.sofa") if is_measured else ""
    options = "--protocol=rooms", "--snr=30", f"--room={room}", "--jobs=1"
    assert lmsenh("mix", *options, tmp_path / "clean", tmp_path / "noise", tmp_path / "out") == 0
    mixtures, references = (table(tmp_path / "out" / name) for name in ("wav.scp", "spk1.scp"))
    channels = {key: read(path).shape[1] for key, path in mixtures.items()}
    assert channels == ({"u-measured": 2} if is_measured else {"u-pair": 2, "u-circle4": 4, "u-circle8": 8})
    for key, path in mixtures.items():
        first, *others = (snr(read(references[key]), channel) for channel in read(path).T)
        assert first > (25 if is_measured else max(0, *others))
