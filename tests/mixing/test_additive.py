"""The protocol of additive noise alone."""

import numpy as np
import pytest
from core_helpers import lmsenh, read, table, write
from recipe_helpers import write_speakers
from report_tree import Tree
from report_tree import table as report_table

from lmsenh.protocols.additive import Additive
from lmsenh.protocols.changing import Changing
from lmsenh.protocols.signals import LEVEL
from lmsenh.recipe.noise import noise_types, write_noise
from lmsenh.steps.mix import sets_to_mix

TONES = {f"tone{hertz}": np.sin(2 * np.pi * hertz * np.arange(64000) / 16000) for hertz in (500, 1500, 3000, 6000)}
SPEECH = np.random.default_rng(0).normal(size=(48000, 1))


def pitch(audio):
    return round(np.abs(np.fft.rfft(audio)).argmax() * 16000 / len(audio), -2)


def snr_of(noise):
    return 20 * np.log10(LEVEL / noise.std())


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


def test_a_grid_has_every_noise_at_every_snr():
    grid = Additive([10, -5, 0, 5], TONES)
    clean, *noisy = grid.choose("key", "test")
    np.testing.assert_array_equal(grid.mixture("key", SPEECH, clean), grid.reference(SPEECH))
    added = {one.name: grid.mixture("key", SPEECH, one) - grid.reference(SPEECH) for one in noisy}
    assert {name: (pitch(noise), round(snr_of(noise), 6)) for name, noise in added.items()} == {
        f"tone{hertz}_{name}dB": (hertz, snr)
        for hertz in (500, 1500, 3000, 6000)
        for name, snr in {"m5": -5, "0": 0, "5": 5, "10": 10}.items()
    }
    assert [one.snr for one in grid.choose("key", "dev")] == ["", "-5", "0", "5", "10"]
    assert {grid.choose(str(key), "train")[0].snr for key in range(60)} == {"", "-5", "0", "5", "10"}


def test_the_report_of_a_grid_gives_each_noise_at_each_snr(tmp_path):
    conditions = Changing([-5, 0, 5, 10], {"car": [], "fan": []}).conditions()
    tree = Tree(tmp_path, conditions, protocol="changing").add_set()
    for system, gain in ("unprocessed", 0), ("lms", 4):
        offsets = {"car": gain, "fan": 2 - gain}
        tree.measure(system, lambda _, c, offsets=offsets: float(c.snr) + offsets[c.noise] if c.noise else 30)
    markdown, rows = tree.report("lms")
    assert report_table(markdown, "SI-SDR (dB), by noise and SNR") == [
        ["Noise", "System", "-5 dB", "0 dB", "5 dB", "10 dB", "Average"],
        ["car", "unprocessed", "-5.0", "0.0", "5.0", "10.0", "2.5"],
        ["car", "lms", "-1.0", "4.0", "9.0", "14.0", "6.5"],
        ["fan", "unprocessed", "-3.0", "2.0", "7.0", "12.0", "4.5"],
        ["fan", "lms", "-7.0", "-2.0", "3.0", "8.0", "0.5"],
    ]
    assert "| car | lms | **-1.0** |" in markdown and "| fan | unprocessed | **-3.0** |" in markdown
    assert report_table(markdown, "SI-SDR (dB), test")[0][1:4] == ["clean", "changing", "-5 dB"]
    assert float(rows["lms", "test", "m5dB", "si_sdr"]["value"]) == -4


def test_a_changing_background_is_three_noises_in_turn_and_one_is_quiet():
    protocol, quiet_places = Changing([0, 10], TONES), set()
    assert [one.group for one in protocol.choose("key", "dev")] == ["A", "B", "E"]
    condition = protocol.conditions()[-1]
    assert protocol.noises_in(condition) == list(TONES)
    for key in map(str, range(12)):
        noise = protocol.mixture(key, SPEECH, condition) - protocol.reference(SPEECH)
        parts = noise[:4000], noise[22600:25400], noise[-4000:]  # no change falls in these
        snrs = list(map(snr_of, parts))
        assert len(set(map(pitch, parts))) == 3
        assert max(snrs) == pytest.approx(35, abs=0.1) and -0.1 < min(snrs) <= sorted(snrs)[1] < 10.1
        quiet_places.add(np.argmax(snrs))
    assert quiet_places == {0, 1, 2}


def test_the_changing_protocol_keeps_the_additive_mixtures():
    additive, changing = (kind([0, 10], TONES) for kind in (Additive, Changing))
    assert changing.choose("key", "dev")[:2] == additive.choose("key", "dev")
    for one in additive.conditions():
        np.testing.assert_array_equal(changing.mixture("key", SPEECH, one), additive.mixture("key", SPEECH, one))
