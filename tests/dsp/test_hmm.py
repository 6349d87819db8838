import itertools

import numpy as np

from lmsenh.dsp.hmm import context_probabilities, state_posteriors


def test_forward_backward_against_all_paths():
    rng = np.random.default_rng(0)
    likelihoods, initial, transitions = rng.uniform(size=(4, 3)), rng.dirichlet([1] * 3), rng.dirichlet([1] * 3, 3)
    joint = np.zeros((4, 3))
    for path in itertools.product(range(3), repeat=4):
        joint[range(4), path] += (
            initial[path[0]] * transitions[path[:-1], path[1:]].prod() * likelihoods[range(4), path].prod()
        )
    for function, plain in ((state_posteriors, joint), (context_probabilities, joint / likelihoods)):
        found = function(likelihoods, initial, transitions)
        np.testing.assert_allclose(found, plain / plain.sum(axis=1, keepdims=True), rtol=1e-5)
