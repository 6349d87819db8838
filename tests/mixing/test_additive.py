"""The protocol of additive noise alone."""

import numpy as np
import pytest
from core_helpers import lmsenh, read, table, write
from recipe_helpers import write_speakers

from lmsenh.recipe.noise import noise_types, write_noise
from lmsenh.steps.mix import sets_to_mix


def test_noise_is_trained_on_where_dev_and_test_never_hear_it(tmp_path):
    """The noise is a low tone in its first half, and a high one in its second."""
    time = np.arange(8 * 16000) / 16000
    write(tmp_path / "recordings/tones.wav", 0.1 * np.sin(2 * np.pi * np.where(time < 4, 500, 6000) * time))
    write_noise(tmp_path / "noise", noise_types(tmp_path / "recordings"))
    write_speakers(tmp_path / "clean")
    plan = sets_to_mix("additive", True, False)
    assert [out for *_, out in plan] == ["train_noise", "dev", "test"]
    for role, _, _, out in plan:
        options = "--protocol=additive", f"--role={role}", "--split-noise=true", "--jobs=1"
        assert lmsenh("mix", *options, tmp_path / "clean", tmp_path / "noise", tmp_path / out) == 0

    def pitch(audio):
        return round(np.abs(np.fft.rfft(audio)).argmax() * 16000 / len(audio), -2)

    assert {pitch(read(path)) for path in table(tmp_path / "train_noise/wav.scp").values()} == {500}
    for name in "dev", "test":
        mixtures, references, conditions = (
            table(tmp_path / name / one) for one in ("wav.scp", "spk1.scp", "utt2condition")
        )
        assert set(conditions.values()) == {"clean", "tones"}
        noisy = [key for key in mixtures if conditions[key] == "tones"]
        assert {pitch(read(mixtures[key]) - read(references[key])) for key in noisy} == {6000}


@pytest.mark.parametrize("repeats", [1, 2, 7])
def test_a_looped_recording_is_kept_once(tmp_path, repeats):
    rng = np.random.default_rng(repeats)
    looped = np.tile(rng.normal(0, 0.1, 24000), repeats)
    write(tmp_path / "recordings/loop.wav", looped + rng.normal(0, 0.001, len(looped)))
    write_noise(tmp_path / "noise", noise_types(tmp_path / "recordings"))
    assert len(read(tmp_path / "noise/wav/loop.wav")) == 24000
