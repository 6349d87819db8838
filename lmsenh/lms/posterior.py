"""The posterior estimate: the matches are a prior for the speech, and the input is the evidence."""

import numpy as np

from lmsenh.lms.explanation import Explanation
from lmsenh.lms.features import FrontEnd


def estimate(spectrum: np.ndarray, explanation: Explanation, front: FrontEnd) -> np.ndarray:
    found = explanation.passes[-1]
    speech = np.exp(explanation.speech_mean + explanation.speech_variance / 2)
    return spectrum * ((speech / (speech + np.exp(found.noise_mean + found.noise_variance / 2))) @ front.spread)
