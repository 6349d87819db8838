import os
import shutil
from collections import Counter

import numpy as np
import pytest
from core_helpers import contents, lmsenh, read, snr, table, voice, write, write_tables
from recipe_helpers import hiss, write_room, write_speakers

from lmsenh.cli.mix import parse_snrs
from lmsenh.errors import InputError
from lmsenh.io.audio.source import Source
from lmsenh.io.mixing.acoustics import read_channels, read_room
from lmsenh.io.mixing.noise import open_noise
from lmsenh.protocols.aurora import Aurora
from lmsenh.protocols.signals import excerpt, seeded
from lmsenh.recipe.noise import noise_types, write_noise
from lmsenh.steps.mix import sets_to_mix

SIX = {name: hiss(seed=seed) for seed, name in enumerate(["car", "babble", "restaurant", "street", "airport", "train"])}


def store(folder, **noises):
    for name, audio in noises.items():
        write(folder / f"recordings/{name}.wav", audio)
    write_noise(folder / "noise", noise_types(folder / "recordings"))
    return folder / "noise"


def mix(clean, noise, out, status=0, **changes):
    options = {"protocol": "aurora", "role": "test", "split_noise": "false", "snr": "5 15", "channels": "300-3400:3"}
    options |= {"room": "", "conditions": "", "jobs": 1} | changes
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert lmsenh("mix", *words, clean, noise, out) == status
    return out


def mixed(protocol, key, speech=None):
    speech = voice()[:, None] if speech is None else speech
    return protocol.reference(speech), [protocol.mixture(key, speech, one) for one in protocol.conditions()]


def parts(folder, key):
    """An utterance's reference, and what was added to it."""
    reference, mixture = (read(table(folder / name)[key]) for name in ("spk1.scp", "wav.scp"))
    return reference, (mixture.T - reference).T


@pytest.fixture
def clean(tmp_path):
    return write_speakers(tmp_path / "clean", speakers=2)


def test_six_noises_give_aurora_s_conditions_and_shares():
    protocol = Aurora([5, 15], SIX, read_channels("300-3400:3"))
    assert "".join(condition.group for condition in protocol.choose("a", "test")) == "ABBBBBBCDDDDDD"
    assert "".join(condition.group for condition in protocol.choose("a", "dev")) == "ABCD"
    groups = Counter(condition.group for key in range(1600) for condition in protocol.choose(str(key), "train"))
    assert [groups[group] / 1600 for group in "ABCD"] == pytest.approx([1 / 8, 3 / 8, 1 / 8, 3 / 8], abs=0.04)


def test_snrs_spread_over_their_range_and_a_noise_is_the_same_under_the_channel():
    protocol, snrs = Aurora([5, 15], SIX, read_channels("300-3400:3")), []
    for key in "abcdefgh":
        reference, mixtures = mixed(protocol, key)
        snrs += [snr(reference, mixture) for mixture in mixtures[1:7]]
        np.testing.assert_array_equal(mixtures[0], reference)
        np.testing.assert_allclose(mixtures[8] - mixtures[7], mixtures[1] - reference, atol=1e-12)
    assert 5 <= min(snrs) < 6 and 14 < max(snrs) <= 15


def test_a_filter_passes_its_band():
    [response] = read_channels("300-3400:3")
    gain = np.abs(np.fft.rfft(response, 16000))
    assert gain[[300, 1000, 3400]] == pytest.approx([0.707, 1, 0.707], abs=0.01)
    assert gain[[50, 7500]].max() < 0.01


def test_a_measured_response_keeps_the_speech_in_time(tmp_path):
    write(tmp_path / "a response.wav", np.eye(1, 4800, 300)[0] / 2, 48000)
    protocol = Aurora([10], {}, read_channels(str(tmp_path)))
    reference, [_, filtered] = mixed(protocol, "a")
    assert snr(reference, filtered) == pytest.approx(35, abs=1)


@pytest.mark.parametrize("setting", ["", "300-3400", "3400-300:2", "0-3400:2", "300-8000:2", "no/such/folder"])
def test_a_bad_channel_is_refused(setting):
    with pytest.raises(InputError, match="LOW-HIGH:ORDER"):
        read_channels(setting)


@pytest.mark.parametrize("text", ["", "5..15", "nan", "inf", "5 10 15", "900"])
def test_a_bad_snr_is_refused(text):
    with pytest.raises(InputError, match="--snr"):
        Aurora(parse_snrs(text), SIX).conditions()


def test_only_a_short_noise_is_looped():
    assert set(np.diff(excerpt("ramp", np.arange(10), 35, seeded("a"))) % 10) == {1}
    assert all(set(np.diff(excerpt("ramp", np.arange(10), 9, seeded(key)))) == {1} for key in "abcdefgh")


def test_noise_types_are_files_and_subfolders_in_any_format(tmp_path):
    write(tmp_path / "in/Café noir.FLAC", np.stack([hiss(3), hiss(3, 1)], axis=1), 48000)
    write(tmp_path / "in/street/a.ogg", hiss(1))
    write(tmp_path / "in/street/deeper/b.wav", np.pad(0.01 * hiss(1, 2), 16000), subtype="FLOAT")
    write_noise(tmp_path / "noise", noise_types(tmp_path / "in"))
    noises = {name: open_noise(Source(file)) for name, file in table(tmp_path / "noise/wav.scp").items()}
    assert {name: len(noise) for name, noise in noises.items()} == {"Café_noir": 16000, "street": 32000}
    is_first = np.repeat([True, False] * 3, [8000, 8000, 4000, 4000, 4000, 4000])  # each part has its share of both
    assert noises["street"][is_first].std() == pytest.approx(noises["street"][~is_first].std(), rel=0.01)


@pytest.mark.parametrize(
    ("noises", "message"),
    [
        ({"quiet": np.zeros(16000)}, "quiet.wav: the noise is silent"),
        ({"offset": np.full(16000, 0.1)}, "offset.wav: the noise is silent"),
    ],
)
def test_unusable_noise_is_named(tmp_path, noises, message):
    with pytest.raises(InputError, match=message):
        store(tmp_path, **noises)


@pytest.mark.parametrize("names", [["clean"], ["B"], ["average"], ["car", "car_ch"]])
def test_a_noise_whose_name_the_tables_use_is_refused(clean, tmp_path, capsys, names):
    mix(clean, store(tmp_path, **dict.fromkeys(names, hiss())), tmp_path / "out", status=1)
    assert f"'{names[-1]}' would stand for two things" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("noise", "changes", "message"),
    [
        (np.zeros(48000), {}, "hum.wav: the noise is silent"),
        (np.full(48000, 0.1), {}, "hum.wav: the noise is silent"),
        (np.pad(hiss(), (0, 32000)), {"split_noise": "true"}, "silent from 3.0 to 4.0 s, the part for test"),
        (np.pad(hiss(0.1), (0, 1600000)), {}, "the noise hum is silent in the 1.5 s"),
        (np.pad(hiss(0.1), (0, 1600000)), {"protocol": "chime"}, "the noise hum is silent in the 1.5 s"),
    ],
)
def test_silence_is_never_mixed_in_as_noise(clean, tmp_path, capsys, noise, changes, message):
    noises = write_tables(tmp_path / "noise", wav_scp=f"hum {write(tmp_path / 'hum.wav', noise)}")
    out = mix(clean, noises, tmp_path / "out", status=1, room=write_room(tmp_path / "room.sofa"), **changes)
    assert message in capsys.readouterr().err and not (out / "wav.scp").exists()


def test_channels_of_opposite_polarity_do_not_cancel(tmp_path):
    speech = np.stack([voice(), -voice()], axis=1)
    assert snr(mixed(Aurora([5], {}, [np.ones(1)]), "a")[0], Aurora([5], {}).reference(speech)) > 40
    noise = store(tmp_path, car=np.stack([hiss(), -hiss()], axis=1))
    assert np.corrcoef(read(noise / "wav/car.wav"), hiss())[0, 1] > 0.99


@pytest.mark.parametrize("role", ["test", "dev", "train"])
def test_a_noise_costs_only_its_own_conditions(tmp_path, role):
    def files_after(**noises):
        """Each mixture's two files, as written: a file that was mixed again has another time."""
        shutil.rmtree(tmp_path / "recordings", ignore_errors=True)
        out = mix(clean, store(tmp_path, **noises), tmp_path / "out", role=role, snr=-5)
        lists = [table(out / name) for name in ("wav.scp", "spk1.scp")]
        return {key: [(one[key], os.stat(one[key]).st_mtime_ns) for one in lists] for key in lists[0]}

    def changed(before, after):
        return {key.rpartition("-")[2].removesuffix("_ch") for key in after if before.get(key) != after[key]}

    clean, noises = write_speakers(tmp_path / "clean", 12), {"car": hiss(), "fan": hiss(seed=1)}
    bangs = 0.01 * hiss(seed=3) + 0.9 * (np.arange(32000) % 4000 == 0)  # their mixtures would clip
    first, added = files_after(**noises), files_after(**noises, bangs=bangs)
    assert changed(first, added) == {"bangs"} and any("scaled" in files[1][0] for files in added.values())
    altered = files_after(**noises, bangs=hiss(seed=2))
    assert changed(added, altered) == {"bangs"} and altered.keys() == added.keys()
    removed = files_after(**noises)
    assert removed.keys() == first.keys() and all(removed[key] == altered[key] for key in removed.keys() & altered)


def test_later_stages_do_only_a_new_noise_s_mixtures(tmp_path, monkeypatch):
    clean, enhanced, measured = write_speakers(tmp_path / "clean", 1), tmp_path / "enhanced", []
    monkeypatch.setattr(
        "lmsenh.steps.measure.scores", lambda measures, *_: measured.extend(measures) or dict.fromkeys(measures, 1)
    )
    times = []
    for noises in ({"car": hiss()}, {"bus": hiss(seed=1)}):
        assert lmsenh("enhance", "logmmse", mix(clean, store(tmp_path, **noises), tmp_path / "test"), enhanced) == 0
        assert lmsenh("measure", "--jobs", 1, enhanced, tmp_path / "test.csv") == 0
        times.append({file: os.stat(file).st_mtime_ns for file in table(enhanced / "wav.scp").values()})
    assert times[0].items() < times[1].items() and measured.count("stoi") == len(times[1]) == 6


def test_the_noises_of_a_dev_set_have_even_shares():
    drawn = Counter(Aurora([5], SIX).choose(str(key), "dev")[1].name for key in range(600))
    assert list(drawn.values()) == pytest.approx([100] * 6, abs=30)


def test_a_protocol_heeds_only_its_own_options_and_the_corpus_no_noise(clean, tmp_path):
    noise, room = store(tmp_path, car=hiss()), write_room(tmp_path / "room.sofa")
    for options, other in (
        ({}, {"room": room}),
        ({"protocol": "chime", "room": room, "role": "corpus"}, {"channels": "?"}),
    ):
        out = mix(clean, noise, tmp_path / options.get("role", "test"), **options)
        record = (out / ".lmsenh/record.json").stat().st_mtime_ns
        if options:
            store(tmp_path, bus=hiss(seed=1))
        assert (mix(clean, noise, out, **options, **other) / ".lmsenh/record.json").stat().st_mtime_ns == record


def test_the_sets_of_stage_1():
    def results(*options):
        return [result for *_, result in sets_to_mix(*options)]

    assert results("aurora", True, False) == ["dev", "test"] and results("aurora", False, True) == []
    assert results("aurora", True, True) == ["train_multi", "dev", "test"]
    assert results("chime", True, True) == ["train", "train_noise", "train_multi", "dev", "test"]
    assert sets_to_mix("chime", False, True) == [("train", "train", "train_noise", "train_multi")]


def test_an_utterance_s_bytes_depend_on_nothing_but_its_id(clean, tmp_path):
    first = contents(mix(clean, store(tmp_path / "1", car=hiss()), tmp_path / "first"))
    (clean / "s0/u0.wav").unlink()
    second = contents(mix(clean, store(tmp_path / "2", bus=hiss(seed=1), car=hiss()), tmp_path / "second"))
    shared = first.keys() & second.keys()
    assert len(shared) == 5 and all(first[name] == second[name] for name in shared)


def test_a_file_holds_its_mixture_rounded_once(tmp_path):
    speech, noise = write(tmp_path / "clean/a.wav", voice(4) + hiss(4)), store(tmp_path, car=hiss(5, 1))
    protocol = Aurora([5, 15], {"car": open_noise(Source(str(noise / "wav/car.wav")))}, read_channels("300-3400:3"))
    out = mix(speech.parent, noise, tmp_path / "out")
    for condition, mixture in zip(protocol.conditions(), mixed(protocol, "a", read(speech)[:, None])[1], strict=True):
        np.testing.assert_array_equal(read(out / f"wav/a-{condition.name}.wav") * 32768, np.rint(mixture * 32768))


def test_other_settings_or_noise_are_mixed_again(clean, tmp_path):
    noise, out = store(tmp_path, car=hiss()), tmp_path / "out"
    for wanted in (10, -3):
        reference, added = parts(mix(clean, noise, out, snr=wanted), "s0-u0-car")
        assert snr(reference, reference + added) == pytest.approx(wanted, abs=0.01)
    other = parts(mix(clean, store(tmp_path, car=hiss(seed=1)), out, snr=-3), "s0-u0-car")[1]
    assert abs(np.corrcoef(added, other)[0, 1]) < 0.1


def test_a_loud_mixture_is_turned_down_with_its_reference(clean, tmp_path):
    reference, added = parts(mix(clean, store(tmp_path, car=hiss()), tmp_path / "out", snr=-30), "s0-u0-car")
    assert np.abs(reference + added).max() <= 0.991
    assert snr(reference, reference + added) == pytest.approx(-30, abs=0.05)


def test_ids_stay_text_and_silent_speech_is_named(tmp_path, capsys):
    audio, noise = write(tmp_path / "a.wav", voice()), store(tmp_path, car=hiss())
    data = write_tables(tmp_path / "data", wav_scp=f"../$(x) {audio}\n", text="../$(x) <b> A\n")
    out = mix(data, noise, tmp_path / "out")
    assert table(out / "text")["../$(x)-car_ch"] == "<b> A"
    assert len(list((out / "wav").iterdir())) == 4
    write(audio, np.zeros(16000))
    mix(data, noise, out, status=1)
    assert "a.wav: the speech is silent" in capsys.readouterr().err
    assert len(table(out / "wav.scp")) == len(list((out / "wav").iterdir())) == 4


@pytest.mark.parametrize("protocol", ["aurora", "chime"])
def test_training_dev_and_test_hear_different_parts_of_the_noise(tmp_path, protocol):
    tones = np.concatenate([np.sin(2 * np.pi * hertz * np.arange(8000) / 16000) for hertz in (500, 500, 1000, 2000)])
    noise, clean = store(tmp_path, tones=0.1 * tones), write_speakers(tmp_path / "clean", 6)
    options = {"protocol": protocol, "room": write_room(tmp_path / "room.sofa"), "split_noise": "true", "snr": "-10"}
    for role, hertz in (("train", 500), ("dev", 1000), ("test", 2000)):
        out = mix(clean, noise, tmp_path / role, role=role, **options)
        keys = [key for key, condition in table(out / "utt2condition").items() if "clean" not in condition]
        spectrum = sum(np.abs(np.fft.rfft(parts(out, key)[1].T.ravel()[:16000])) ** 2 for key in keys)
        assert {tone for tone in (500, 1000, 2000) if spectrum[tone] > 1e-3 * spectrum.max()} == {hertz}


def snr_above_80_hz(speech, noise):
    powers = [np.abs(np.fft.rfft(each, axis=0)[-(-80 * len(each) // 16000) :]) ** 2 for each in (speech, noise)]
    return 10 * np.log10(powers[0].mean() / powers[1].mean())


def test_chime_s_protocol_puts_the_speaker_ahead_and_the_noise_aside(clean, tmp_path):
    options = {"protocol": "chime", "room": write_room(tmp_path / "room.sofa"), "snr": "-6 0 9"}
    noise = store(tmp_path, car=hiss())
    out = mix(clean, noise, tmp_path / "test", conditions=tmp_path / "conditions.tsv", **options)
    for condition, wanted in (("m6dB", -6), ("0dB", 0), ("9dB", 9)):
        reference, added = parts(out, f"s1-u0-{condition}")
        assert snr_above_80_hz(reference, added) == pytest.approx(wanted, abs=0.01)
        assert np.corrcoef(added[:-8, 0], added[8:, 1])[0, 1] > 0.999
        assert f"{condition}\t\t\tFalse\t{wanted}\n" in (tmp_path / "conditions.tsv").read_text()
    speaker = read(table(mix(clean, noise, tmp_path / "train", role="corpus", **options) / "wav.scp")["s1-u0"])
    np.testing.assert_allclose(speaker, np.stack([reference] * 2, axis=1), atol=1e-4)
    background = read(table(mix(clean, noise, tmp_path / "room", role="noise", **options) / "wav.scp")["s1-u0"])
    assert abs(np.corrcoef(background[:, 0], reference)[0, 1]) < 0.05


def test_recorded_backgrounds_keep_their_channels(tmp_path):
    write(tmp_path / "speech/a.wav", np.stack([voice()] * 2, axis=1))
    write(tmp_path / "backgrounds/b.wav", np.stack([hiss(9), -hiss(9)], axis=1))
    out = mix(tmp_path / "speech", tmp_path / "backgrounds", tmp_path / "out", protocol="chime", role="train", snr=3)
    reference, added = parts(out, "a-3dB")
    np.testing.assert_allclose(added[:, 0], -added[:, 1], atol=1e-4)
    assert snr_above_80_hz(reference, added) == pytest.approx(3, abs=0.01)


def test_a_room_is_resampled_and_a_wrong_one_is_named(tmp_path):
    assert read_room(write_room(tmp_path / "room.sofa", rate=32000)).sides.shape == (2, 32, 2)
    with pytest.raises(InputError, match="needs a source straight ahead"):
        read_room(write_room(tmp_path / "sides.sofa", azimuths=(90, 270)))
    with pytest.raises(InputError, match=r"room\.wav: cannot be read as a SOFA file"):
        read_room(write(tmp_path / "room.wav", hiss()))
