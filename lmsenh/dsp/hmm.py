"""The forward-backward algorithm for a hidden Markov model.

`likelihoods` are (frames, states), at any scale in each frame. `initial` (states,) weighs the first frame's states, and
`transitions` are (from, to). The results are float32.
"""

import numpy as np

from lmsenh.dsp.kernels import aligned, in_lanes, inline, kernel
from lmsenh.dsp.simd import item, lane_sum, store, vectors_of

LANES = 64
load, fill = vectors_of(LANES)


class Chain:
    """The transitions, laid out once for any number of passes.

    A state with less than the share `beam` of a frame's probability passes no message on.
    """

    def __init__(self, initial: np.ndarray, transitions: np.ndarray, beam: float = 1e-7) -> None:
        self._forward = initial, in_lanes(transitions, LANES), beam
        self._backward = np.ones(len(initial)), in_lanes(transitions.T, LANES), beam

    def context_probabilities(self, likelihoods: np.ndarray) -> np.ndarray:
        """(frames, states): each state's probability given all frames but its own."""
        context = _messages(likelihoods, *self._forward)
        context *= _messages(likelihoods[::-1], *self._backward)[::-1]
        return context[:, : likelihoods.shape[1]] / context.sum(axis=1, keepdims=True)


def state_posteriors(likelihoods: np.ndarray, initial: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """(frames, states): each state's probability given all frames."""
    joint = Chain(initial, transitions).context_probabilities(likelihoods)
    joint *= likelihoods
    return joint / joint.sum(axis=1, keepdims=True)


def _messages(likelihoods: np.ndarray, first: np.ndarray, transitions: np.ndarray, beam: float) -> np.ndarray:
    """The forward messages: each frame's state distribution given the frames before it."""
    likelihoods = in_lanes(likelihoods, LANES)
    messages = aligned(likelihoods.shape)
    messages[:1] = in_lanes(first, LANES)
    _pass_on(likelihoods, transitions, np.float32(beam), np.empty(len(first), np.intp), messages)
    return messages


@kernel
def _pass_on(joint: np.ndarray, transitions: np.ndarray, beam: float, likely: np.ndarray, messages: np.ndarray) -> None:
    """`joint` starts as the likelihoods, and `likely` is scratch space."""
    width = joint.shape[1]
    for row in range(0, joint.size - width, width):
        sums = fill(0)
        for at in range(row, row + width, LANES):
            product = load(joint, at) * load(messages, at)
            store(joint, at, product)
            sums += product
        total = lane_sum(sums)
        count = indices_above(joint, row, beam * total, likely)
        for lane in range(0, width, LANES):
            sums = fill(0)
            for i in range(count):
                state = item(likely, i)
                sums += load(transitions, state * width + lane) * item(joint, row + state)
            store(messages, row + width + lane, sums / total)


@inline
def indices_above(values: np.ndarray, first: int, least: float, out: np.ndarray) -> int:
    """List which of the `len(out)` values from the flat index `first` on exceed `least`, and return how many do."""
    count = 0
    for index in range(len(out)):
        out[np.uintp(count)] = index
        count += item(values, first + index) > least
    return count
