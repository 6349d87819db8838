"""Models that were stored by earlier releases still open, and still give their output."""

import numpy as np
import pytest
from core_helpers import lmsenh, read, snr, voice
from stored_models import NOISY, STORED, stored_output

from lmsenh.io.model import FORMAT_VERSION
from lmsenh.method.registry import TRAINED

MODELS = sorted(str(path.parent.relative_to(STORED)) for path in STORED.glob("v*/*/manifest.json"))


def test_every_method_has_a_stored_model_of_this_format():
    assert {f"v{FORMAT_VERSION}/{method}" for method in TRAINED} <= set(MODELS)


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_gives_its_expected_output(name):
    assert lmsenh("info", STORED / name) == 0
    output = stored_output(STORED / name)
    assert snr(read(STORED / f"{name}.wav"), output) > 30  # processors round differently
    assert output[9000:11000].std() < 0.5 * read(NOISY)[9000:11000].std()  # a pause
    assert output.std() > 0.5 * voice(1.3).std()


@pytest.mark.parametrize("setting", ["output=wiener", "output=corpus", "output=corpus-phase", "features=corpus"])
def test_outputs_from_the_corpus_need_its_audio_which_the_first_models_all_hold(setting, tmp_path, capsys):
    assert lmsenh("enhance", STORED / "v1/lms.no-audio", NOISY, tmp_path / "out.wav", "--set", setting) == 1
    assert "--set store_audio=true" in capsys.readouterr().err and not any(tmp_path.iterdir())
    assert lmsenh("enhance", STORED / "v1/lms", NOISY, tmp_path / "out.wav", "--set", setting) == 0
    assert np.std(read(tmp_path / "out.wav")) > 0.5 * voice(1.3).std()
