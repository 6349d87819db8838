"""Default LMS does not damage speech that is band-limited, cut, or unlike its corpus."""

import subprocess

import numpy as np
import pytest
import soxr
from lms_helpers import band_pass
from scipy import signal
from scipy.ndimage import uniform_filter1d

from lmsenh.api import Enhancer
from lmsenh.dsp import RATE, kaldi_mfcc
from lmsenh.dsp.stft import Stft, power
from lmsenh.lms.default import voice

STFT = Stft(640, 160, 640)


def snr(clean, audio):
    return 10 * np.log10(np.sum(clean**2.0) / (np.sum((audio - clean) ** 2.0) + 1e-20))


def loudest(audio):
    return int(uniform_filter1d(audio**2, 400).argmax())


def white(audio, decibels):
    return np.random.default_rng(0).standard_normal(len(audio), np.float32) * audio.std() * 10 ** (decibels / 20)


@pytest.fixture(scope="module")
def enhance(real_lms):
    method = real_lms()
    return lambda audio: method.enhance(np.float32(audio[:, None]))


DAMAGE = {
    "starts": lambda audio, at: audio[at:],
    "ends": lambda audio, at: audio[:at],
    "muted": lambda audio, at: np.concatenate([audio[:at], np.zeros(4000), audio[at + 4000 :]]),
    "dropout": lambda audio, at: np.concatenate([audio[:at], np.zeros(20), audio[at + 20 :]]),
    "spliced": lambda audio, at: np.delete(audio, slice(at, at + 3001)),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("band", [(0, 5500), (0, 2000), (300, 3400), (1000, 8000), (100, 2500, 8)], ids=str)
def test_band_limited_speech_that_is_cut_in_mid_word_does_not_click(enhance, dev_speech, band, damage):
    narrow = band_pass(dev_speech, *band)
    audio = DAMAGE[damage](narrow, loudest(narrow))
    output = enhance(audio).audio
    assert np.abs(output).max() < 1.2 * np.abs(audio).max()
    assert snr(audio, output) > 12
    assert damage != "muted" or not output[loudest(narrow) :][:4000].any()


def test_noisy_telephone_speech_is_no_worse_at_16_khz_than_at_8(real_lms, dev_speech):
    enhancer, start = Enhancer("lms", "default", real_lms()), loudest(dev_speech[:24000])
    pair = [soxr.resample(audio, RATE, 8000) for audio in (dev_speech, dev_speech + white(dev_speech, -3))]
    clean, noisy = (audio[start // 2 :] for audio in pair)
    wide_clean, wide_noisy = (soxr.resample(audio, 8000, RATE)[start // 2 * 2 :] for audio in pair)
    narrow = snr(clean, enhancer.enhance(noisy, 8000))
    assert snr(wide_clean, enhancer.enhance(wide_noisy)) > narrow - 0.3 > snr(clean, noisy) + 3


@pytest.mark.parametrize("seconds", [0.01, 0.1, 0.2, 0.3, 0.5, 0.8])
def test_a_short_stretch_of_clean_speech_is_spared(enhance, dev_speech, seconds):
    for start in loudest(dev_speech) - 80, 12000, 20000, 28000:
        audio = dev_speech[start:][: int(seconds * RATE)]
        assert snr(audio, enhance(audio).audio) > (40 if seconds <= 0.3 else 15)


def whispered(speech):
    """Noise under the speech's envelope, with nothing below 500 Hz."""
    envelope = uniform_filter1d(np.abs(STFT.analyse(speech)), 13, axis=1) * (np.arange(STFT.bins) > 20)
    return STFT.synthesise(envelope * np.exp(2j * np.pi * np.random.default_rng(0).random(envelope.shape)), len(speech))


def without_pauses(speech):
    frames = speech.reshape(-1, 320)
    energies = np.square(frames).mean(axis=1)
    return frames[energies > energies.mean() / 10].ravel()


def sung(notes):
    """One vowel, with vibrato."""
    time = np.arange(3 * RATE) / RATE
    pitch = np.repeat(notes, len(time) // len(notes)) * (1 + 0.02 * np.sin(35 * time))
    harmonics = np.arange(1, 7000 // max(notes))
    source = np.sin(np.outer(2 * np.pi * np.cumsum(pitch) / RATE, harmonics)) @ harmonics**-1.0
    vowel = signal.lfilter(*signal.iirpeak(800, 2, fs=RATE), source) / 10
    return vowel + white(vowel, -55)


VOICES = {
    "whisper": whispered,
    "child": lambda speech: soxr.resample(speech, 1.8, 1),
    "lowered": lambda speech: soxr.resample(speech, 1, 1.4),
    "no pauses": without_pauses,
    "song": lambda _: sung([220, 262, 330, 294]),
    "scale from G4": lambda _: sung([392, 440, 494, 523, 587, 659, 740, 784]),
    "bass": lambda _: sung([98, 110, 123]),
    "held note": lambda _: sung([440]),
}


@pytest.mark.parametrize("name", VOICES)
def test_a_clean_voice_unlike_the_corpus_is_spared(enhance, dev_speech, name):
    audio = VOICES[name](dev_speech)
    assert snr(audio, enhance(audio).audio) > 22


def test_the_features_get_an_empty_band_back(enhance, dev_speech):
    narrow = band_pass(dev_speech, 0, 3400)
    errors = [
        features - kaldi_mfcc.mfcc(dev_speech) for features in (enhance(narrow).features, kaldi_mfcc.mfcc(narrow))
    ]
    assert errors[0].var(axis=0).sum() < errors[1].var(axis=0).sum()


def test_the_features_of_a_spared_input_are_its_own(enhance, dev_speech):
    audio = dev_speech[loudest(dev_speech) :][:1600]
    np.testing.assert_allclose(enhance(audio).features, kaldi_mfcc.mfcc(audio), atol=0.5)


def test_a_whisper_still_loses_its_noise(enhance, dev_speech):
    whisper = whispered(dev_speech)
    assert snr(whisper, enhance(whisper + white(whisper, -5)).audio) > 8


def test_a_hum_is_not_taken_for_a_voice(enhance, dev_speech):
    hum = np.sin(2 * np.pi * 200 * np.outer(np.arange(len(dev_speech)) / RATE, np.arange(1, 6))).sum(axis=1)
    assert snr(dev_speech, enhance(dev_speech + hum / hum.std() * dev_speech.std() / 2).audio) > 10


def test_noise_and_a_channel_are_removed_in_full(enhance, dev_speech):
    narrow = band_pass(dev_speech, 300, 3400, order=3)
    details = enhance(narrow + white(narrow, -5)).details
    assert details["noise_confidence"] == details["channel_confidence"] == 1


@pytest.mark.parametrize("pitch", [100, 320])
def test_a_pitch_is_found_with_the_noise_between_its_harmonics_and_none_in_noise(pitch):
    pulses = np.float32(np.arange(RATE) % (RATE // pitch) == 0)
    spectra = [power(STFT.analyse(each + white(pulses, -10)))[3:-3] for each in (pulses, 0)]
    noisy, noise = map(voice.Voice.of, spectra)
    assert np.median(noisy.voiced) > 0.5 > 0.01 > noise.voiced.mean()
    assert np.median(voice._PITCHES[noisy.pitch]) == pytest.approx(pitch, rel=0.01)
    assert 0.7 * spectra[1].mean() < noisy.between_harmonics(spectra[0]).mean() < spectra[0].mean() / 3


@pytest.mark.parametrize("change", ["pitch=1.5", "tempo=0.25"])
@pytest.mark.parametrize("speaker", ["1970", "4640"])
def test_a_raised_or_drawn_out_voice_loses_no_syllable(enhance, dev_sentences, need, change, speaker):
    raw = "-f", "f32le", "-ar", str(RATE)
    command = need("ffmpeg"), "-v", "error", *raw, "-i", "-", "-af", f"rubberband={change}", *raw, "-"
    done = subprocess.run(command, input=dev_sentences[speaker][: 4 * RATE].tobytes(), capture_output=True, check=True)
    audio = np.frombuffer(done.stdout, np.float32)
    output = enhance(audio).audio
    before, after = (uniform_filter1d(each**2, RATE // 5) for each in (audio, output))
    assert snr(audio, output) > 15
    assert (after / before)[before > before.mean() / 4].min() > 0.5
