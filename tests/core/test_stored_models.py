"""Models that were stored by earlier releases still open, and still give their output."""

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
