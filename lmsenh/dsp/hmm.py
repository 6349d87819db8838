"""The forward-backward algorithm for a hidden Markov model.

`likelihoods` are (frames, states), at any scale in each frame. `initial` (states,) weighs the first frame's states, and
`transitions` are (from, to). The results are float32.
"""

import numpy as np

from lmsenh.dsp.simd import kernel


def context_probabilities(likelihoods: np.ndarray, initial: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """(frames, states): each state's probability given all frames but its own."""
    return _forward_backward(*(np.array(each, np.float32, order="C") for each in (likelihoods, initial, transitions)))


def state_posteriors(likelihoods: np.ndarray, initial: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """(frames, states): each state's probability given all frames."""
    joint = context_probabilities(likelihoods, initial, transitions)
    joint *= likelihoods
    return joint / joint.sum(axis=1, keepdims=True)


@kernel
def _forward_backward(likelihoods: np.ndarray, initial: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    context = np.empty_like(likelihoods)
    message = initial
    for t in range(len(likelihoods)):
        context[t] = message
        message = message * likelihoods[t]
        message = (message / message.sum()) @ transitions
    message = np.ones_like(initial)
    for t in range(len(likelihoods) - 1, -1, -1):
        context[t] *= message / (context[t] @ message)
        message = message * likelihoods[t]
        message = transitions @ (message / message.sum())
    return context
