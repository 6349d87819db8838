"""LMS on real speech that two recorders hear."""

import pytest
from core_helpers import snr
from room_helpers import on_another_clock, scene

from lmsenh.api import Enhancer


@pytest.mark.parametrize(("ppm", "offset"), [(100, 0), (-300, 0.3)])
def test_two_clocks_do_as_well_as_one(real_lms, dev_speech, ppm, offset):
    (noisy, early), enhancer = scene(dev_speech), Enhancer("lms", "default", real_lms())
    recorded = on_another_clock(noisy, ppm, offset)
    assert snr(early[:, 0], enhancer.enhance(recorded)) > snr(early[:, 0], enhancer.enhance(noisy)) - 1
    assert enhancer.features(recorded).shape == enhancer.features(noisy).shape
