import itertools

import numpy as np

from lmsenh.dsp.hmm import Chain, state_posteriors


def test_forward_backward_against_all_paths():
    rng = np.random.default_rng(0)
    likelihoods, initial, transitions = rng.uniform(size=(4, 3)), rng.dirichlet([1] * 3), rng.dirichlet([1] * 3, 3)
    joint = np.zeros((4, 3))
    for path in itertools.product(range(3), repeat=4):
        joint[range(4), path] += (
            initial[path[0]] * transitions[path[:-1], path[1:]].prod() * likelihoods[range(4), path].prod()
        )
    context = Chain(initial, transitions).context_probabilities(likelihoods)
    for found, plain in ((state_posteriors(likelihoods, initial, transitions), joint), (context, joint / likelihoods)):
        np.testing.assert_allclose(found, plain / plain.sum(axis=1, keepdims=True), rtol=1e-5)


def test_leaving_out_unlikely_states_changes_no_posterior():
    rng = np.random.default_rng(0)
    likelihoods, transitions = np.exp(8 * rng.normal(size=(30, 150))), rng.dirichlet([0.3] * 150, 150) + 1e-5
    forward, backward = [np.ones(150)], [np.ones(150)]
    for t in range(29):
        forward.append(forward[-1] * likelihoods[t] @ transitions / (forward[-1] @ likelihoods[t]))
        backward.insert(0, transitions @ (backward[0] * likelihoods[-1 - t]) / (backward[0] @ likelihoods[-1 - t]))
    joint = likelihoods * forward * backward
    found = state_posteriors(likelihoods, np.ones(150), transitions)
    np.testing.assert_allclose(found, joint / joint.sum(axis=1, keepdims=True), atol=2e-3)
