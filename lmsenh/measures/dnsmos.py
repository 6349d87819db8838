"""DNSMOS P.835 (Reddy, Gopal and Cutler, 2022): listeners' ratings, predicted from the audio alone.

The network and the polynomials that map its outputs to ratings are Microsoft's, from its package speechmos.
"""

from functools import cache, partial
from importlib.resources import files
from typing import Any

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.measures import Measure, shared

SECONDS = 9.01
WINDOW = 144160  # samples
POLYNOMIALS = (  # in the order of the outputs: speech, background, overall
    (-0.08397278, 1.22083953, 0.0052439),
    (-0.13166888, 1.60915514, -0.39604546),
    (-0.06766283, 1.11546468, 0.04602535),
)


def window_starts(samples: int) -> list[int]:
    """The windows' starts, a second apart. They must be those of Microsoft's script to give its figure.

    It cuts each at int((second + 9.01) * RATE), and drops those that rounding leaves a sample short, such as 7 to 23.
    """
    seconds = range(max(samples // RATE - 9, 1))
    return [RATE * second for second in seconds if int((second + SECONDS) * RATE) - RATE * second == WINDOW]


@shared
def _ratings(audio: np.ndarray) -> list[float]:
    audio = audio.astype(np.float32)
    while len(audio) < WINDOW:
        audio = np.tile(audio, 2)
    windows = (audio[None, start : start + WINDOW] for start in window_starts(len(audio)))
    outputs = np.array([_network().run(None, {"input_1": window})[0][0] for window in windows], float)
    return [float(np.polyval(one, column).mean()) for one, column in zip(POLYNOMIALS, outputs.T, strict=True)]


@cache
def _network() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    weights = files("speechmos").joinpath("dnsmos_models/sig_bak_ovr.onnx").read_bytes()
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


def _rating(output: int, audio: np.ndarray) -> float:
    return _ratings(audio)[output]


def _measure(output: int, what: str) -> Measure:
    needs = ("speechmos", "onnxruntime")
    return Measure(f"DNSMOS, {what}", f"DNSMOS {what}", 2, True, rate=partial(_rating, output), needs=needs)


SPEECH, BACKGROUND, OVERALL = _measure(0, "speech"), _measure(1, "background"), _measure(2, "overall")
