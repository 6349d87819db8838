import lms_helpers
import pytest
import soundfile

from lmsenh.dsp import RATE
from lmsenh.lms.corpus.settings import TrainSettings
from lmsenh.lms.method import EnhanceSettings, Lms
from lmsenh.method import Recording


@pytest.fixture(scope="session")
def real_lms(test_data):
    """real_lms(**settings) is LMS with a few minutes of real speech."""
    root, settings = test_data / "LibriSpeech/train-clean-5", TrainSettings(gaussians=64, store_audio=True)
    paths = [path for speaker in ("19", "163", "226", "332") for path in sorted(root.glob(f"{speaker}/*/*.flac"))[:4]]
    recordings = (Recording(path.stem, "", soundfile.read(path, dtype="float32")[0][:, None]) for path in paths)
    arrays, trained = lms_helpers.train(settings, recordings)
    return lambda **changes: Lms(arrays, trained.info, settings, EnhanceSettings(**changes))


@pytest.fixture(scope="session")
def dev_speech(test_data):
    """Three seconds of a speaker who is not in that corpus."""
    path = test_data / "LibriSpeech/train-clean-5/1867/154075/1867-154075-0003.flac"
    return soundfile.read(path, dtype="float32")[0][: 3 * RATE]


@pytest.fixture(scope="session")
def dev_sentences(test_data):
    """Five seconds of each of three such speakers, at one level."""
    root, found = test_data / "LibriSpeech/train-clean-5", {}
    for speaker in "1867", "1970", "4640":
        path = next(path for path in sorted(root.glob(f"{speaker}/*/*.flac")) if soundfile.info(path).duration > 5)
        audio = soundfile.read(path, dtype="float32")[0][: 5 * RATE]
        found[speaker] = audio * 0.03 / audio.std()
    return found
