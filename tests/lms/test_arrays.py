"""LMS on real speech that an array hears in a simulated room."""

import tracemalloc

import numpy as np
import pytest
from core_helpers import snr
from room_helpers import EARLY, heard, room_noise, scene, with_fault

from lmsenh import InputError
from lmsenh.api import Enhancer
from lmsenh.dsp import RATE, kaldi_mfcc
from lmsenh.dsp.channels import one_channel
from lmsenh.dsp.samples import resample
from lmsenh.lms.array.tracking import Track
from lmsenh.lms.method import EnhanceSettings
from lmsenh.lms.settings import ENHANCE_PRESETS
from lmsenh.method import Enhanced, Method
from lmsenh.method.chunks import enhance_stream
from lmsenh.method.settings import ArrayChoice, with_strength

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def enhance(real_lms):
    def run(audio, rate=RATE, output_channels=None, **settings):
        method = real_lms()
        method.settings = with_strength(EnhanceSettings)(**settings)
        return Enhancer("lms", "default", method).enhance(audio, rate, output_channels=output_channels)

    return run


@pytest.fixture(scope="module")
def room(dev_speech):
    return scene(dev_speech)


@pytest.fixture(scope="module")
def alone(enhance, room):
    """The SNR of the first two channels, each enhanced by itself."""
    return [snr(room[1][:, index], enhance(room[0][:, index])) for index in range(2)]


@pytest.mark.parametrize(("channels", "gain"), [(2, 0.5), (4, 2), (64, 2)])
def test_any_array_beats_its_first_channel(enhance, dev_speech, channels, gain):
    noisy, early = scene(dev_speech, channels=channels)
    assert snr(early[:, 0], enhance(noisy)) > snr(early[:, 0], enhance(noisy[:, 0])) + gain


@pytest.mark.parametrize("fault", ["dead", "hiss", "clipped", "dropout", "inverted", "quiet", "copy", "very late"])
def test_a_faulty_channel_does_no_harm(enhance, room, alone, fault):
    assert snr(room[1][:, 0], enhance(with_fault(room[0], fault, 1))) > alone[0] + 1


def test_the_reference_is_the_first_sound_channel_or_the_chosen_one(enhance, room, alone):
    noisy, early = room
    for output in (enhance(with_fault(noisy, "clipped", 0)), enhance(noisy, reference_channel=2)):
        assert snr(early[:, 1], output) > max(alone[1] + 1, snr(early[:, 0], output) + 1)
    for only in ({"most_microphones": 1}, {"location": False}):
        assert np.array_equal(enhance(noisy, reference_channel=2, **only), enhance(noisy[:, 1]))
    with pytest.raises(InputError, match="reference_channel=5: the audio has only 4"):
        enhance(noisy, reference_channel=5)


def test_a_speaker_who_moves_is_followed(enhance, dev_speech, monkeypatch):
    parts = [(np.concatenate([dev_speech * first, dev_speech * (1 - first)]), 5 - 4.5 * first) for first in (0, 1)]
    speaker, early = (sum(heard(speech, angle, taps) for speech, angle in parts) for taps in (None, EARLY))
    noisy = speaker + room_noise(len(speaker), 0.5 * speaker.std())
    followed = snr(early[:, 0], enhance(noisy))
    monkeypatch.setattr(Track, "of", lambda white, *_: Track.stationary(len(white)))
    assert followed > max(snr(early[:, 0], each) for each in (enhance(noisy[:, 0]), enhance(noisy))) + 1


def test_an_absent_speaker_leaves_quiet(enhance, dev_speech):
    noisy, early = scene(np.pad(dev_speech, (4 * RATE, 0)), snr=2)
    output, single, pause = enhance(noisy), enhance(noisy[:, 0]), slice(4 * RATE)
    assert snr(early[:, 0], output) > snr(early[:, 0], single) + 2
    assert output[pause].std() < single[pause].std()
    assert enhance(noisy[pause]).std() < 0.5 * noisy[pause].std()


def test_close_clean_speech_is_spared(enhance, dev_speech):
    clean = heard(dev_speech, 0.5, distance=0.25, reverberation_time=0.11)
    assert snr(clean[:, 0], enhance(clean)) > min(snr(clean[:, 0], enhance(clean[:, 0])), 25)


def test_channels_that_differ_only_as_a_codec_makes_them_lose_little(enhance, room, alone):
    copies = room[0][:, :1] * (1 + np.random.default_rng(0).normal(0, 0.03, (len(room[0]), 2)))
    assert snr(room[1][:, 0], enhance(copies)) > alone[0] - 0.5


def test_the_beamformer_alone(enhance, real_lms, room):
    noisy, early = room
    output = enhance(noisy, post_filter=False)
    assert snr(early[:, 0], noisy[:, 0]) + 5 < snr(early[:, 0], output)
    assert np.array_equal(enhance(noisy, post_filter=False, strength=0.5), output)
    assert np.array_equal(enhance(noisy[:, 0], post_filter=False), enhance(noisy[:, 0]))
    result = real_lms(post_filter=False).enhance(noisy)
    np.testing.assert_allclose(result.features, kaldi_mfcc.mfcc(result.audio))


def test_strength_mixes_in_the_reference(enhance, room):
    assert snr(room[0][:, 2], enhance(room[0], strength=0, reference_channel=3)) > 40


@pytest.mark.parametrize("settings", [{"array_turns": 0}, {"array_turns": 2, "search_again": True}])
def test_other_numbers_of_turns(enhance, room, alone, settings):
    assert snr(room[1][:, 0], enhance(room[0], **settings)) > alone[0] + 1


def test_the_paper_combines_the_channels(real_lms, room):
    paper, noisy = real_lms(**ENHANCE_PRESETS["paper"] | {"iterations": 1}), room[0][:RATE]
    assert np.array_equal(paper.enhance(noisy).audio, paper.enhance(one_channel(noisy)[:, None]).audio)


@pytest.mark.parametrize(("width", "rate"), [(0.2, 44100), (1.5, RATE)])
def test_stereo_keeps_its_image_and_gains_from_location(enhance, dev_speech, width, rate):
    noisy, early = (
        resample(each * np.float32([1, 0.6]), RATE, rate) for each in scene(dev_speech, 0, channels=2, width=width)
    )
    located, plain = (enhance(noisy, rate, "same", location=location) for location in (True, False))
    assert all(snr(early[:, index], located[:, index]) > snr(early[:, index], plain[:, index]) for index in range(2))
    left, right = (located * early).sum(axis=0) / (early**2).sum(axis=0)
    assert left == pytest.approx(right, rel=0.12)


@pytest.mark.parametrize("crosstalk", [0, 0.1])
def test_both_speakers_of_a_call_are_kept(enhance, dev_speech, crosstalk):
    sides = np.stack([np.pad(dev_speech, (0, RATE)), np.pad(0.5 * dev_speech[: -RATE - 1 : -1], (3 * RATE, 0))], axis=1)
    call = sides + crosstalk * sides[:, ::-1] + np.random.default_rng(0).normal(0, 0.03 * sides.std(), sides.shape)
    assert np.linalg.lstsq(sides, enhance(call))[0].min() > 0.8


@pytest.mark.parametrize("seed", range(12))
def test_odd_arrays_stay_finite_and_no_louder(real_lms, room, seed):
    rng = np.random.default_rng(seed)
    noisy = room[0][RATE : RATE + rng.choice([1, 9600, 14000])]
    click, silenced = np.eye(1, len(noisy), len(noisy) // 2)[0], noisy[:, 1] * (np.arange(len(noisy)) > 9000)
    kinds = [*noisy.T, noisy[:, 0], 0 * click, click, silenced, np.sin(np.arange(len(noisy)))]
    audio = np.stack([kinds[i] * rng.choice([1, 1e-4]) for i in rng.integers(len(kinds), size=rng.integers(2, 7))], 1)
    audio = (audio * rng.choice([1e-12, 1, 1e5])).astype(np.float32)
    result = real_lms().enhance(audio)
    assert np.isfinite(result.features).all()
    assert np.abs(result.audio).max() <= 4 * np.abs(audio[:, 0]).max()


def test_digital_silence_stays_silent(enhance, room, alone):
    output = enhance(np.pad(room[0], [(RATE, 0), (0, 0)]))
    assert not output[:RATE].any()
    assert snr(room[1][:, 0], output[RATE:]) > alone[0] + 1


def test_chunks_join_without_a_seam(enhance, dev_speech):
    noisy, early = scene(np.tile(dev_speech, 11), channels=2)
    output = enhance(noisy)
    turns = [snr(one, two) for one, two in zip(*(each.reshape(11, -1) for each in (early[:, 0], output)), strict=True)]
    assert turns[7] > np.median(turns) - 1.5  # the chunks overlap from 22 to 24 s


class Reference(Method):
    array_settings = ArrayChoice()

    def enhance(self, audio, speaker=None):
        return Enhanced(audio[:, 0])


def test_a_long_recording_keeps_its_reference_in_bounded_memory(room):
    """The first channel is dead at the start, and inverted: going back to it would cancel in the overlap."""
    noisy = (room[0] * np.float32([-1, 1, 1, 1]))[:, :3]

    def peak(seconds):
        blocks = (np.split(noisy, 3)[second % 3] * np.float32([second > 24, 1, 1]) for second in range(seconds))
        tracemalloc.start()
        last = [each[-100:].copy() for each in enhance_stream(Reference({}, {}, None, None), blocks, RATE, None)][-1]
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert snr(noisy[-100:, 1], last) > 20
        return most

    assert peak(162) < 1.2 * peak(72)
