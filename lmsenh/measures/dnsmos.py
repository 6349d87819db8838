"""DNSMOS P.835 (Reddy, Gopal and Cutler, 2022): listeners' ratings, predicted from the audio alone.

The network and the polynomials that map its outputs to ratings are Microsoft's, from its package speechmos.
"""

from functools import cache, lru_cache, partial
from importlib.resources import files
from typing import Any

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.measures import Measure

WINDOW = 144160  # samples: 9.01 s
DENSE_WINDOWS = 7  # up to so many lie a second apart, as in Microsoft's script
POLYNOMIALS = (  # in the order of the outputs: speech, background, overall
    (-0.08397278, 1.22083953, 0.0052439),
    (-0.13166888, 1.60915514, -0.39604546),
    (-0.06766283, 1.11546468, 0.04602535),
)


def window_starts(samples: int) -> list[int]:
    """A longer recording is covered by evenly spread windows, which costs a ninth of a hop of one second."""
    if (count := max(samples // RATE - 9, 1)) <= DENSE_WINDOWS:
        return [RATE * second for second in range(count)]
    return np.linspace(0, samples - WINDOW, max(DENSE_WINDOWS, -(-samples // WINDOW)), dtype=int).tolist()


@lru_cache(maxsize=1)  # the three measures share one pass
def _ratings(samples: bytes) -> list[float]:
    audio = np.frombuffer(samples, np.float32)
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
    return _ratings(audio.astype(np.float32).tobytes())[output]


def _measure(output: int, what: str) -> Measure:
    needs = ("speechmos", "onnxruntime")
    return Measure(f"DNSMOS, {what}", f"DNSMOS {what}", 2, True, rate=partial(_rating, output), needs=needs)


SPEECH, BACKGROUND, OVERALL = _measure(0, "speech"), _measure(1, "background"), _measure(2, "overall")
