"""A Kaldi model's log-likelihoods for all states at once, by one matrix product.

Kaldi's GMM decoders score one state and one frame at a time. On noisy speech nearly every state is active, and
that costs more than the search itself. Its `-mapped` decoders take these matrices instead.
"""

import re

import numpy as np

_BLOCK = 128  # frames
_FLOOR = np.float32(-30)  # smaller terms add nothing to a float32 sum, and their exponentials are slow


class StateScorer:
    def __init__(self, model: str) -> None:
        """`model` is the output of `gmm-copy --binary=false`."""
        constants, means, precisions = (
            [np.array(values.split(), np.float32) for values in re.findall(rf"<{name}>\s*\[([^\]]*)\]", model)]
            for name in ("GCONSTS", "MEANS_INVVARS", "INV_VARS")
        )
        sizes = np.array([len(state) for state in constants])
        linear, quadratic = (np.concatenate(part).reshape(sizes.sum(), -1) for part in (means, precisions))
        weights = np.column_stack([np.concatenate(constants), linear, -0.5 * quadratic])
        # Layer k holds the k-th Gaussian of each state that has one, the largest states first.
        order = np.argsort(-sizes, kind="stable")
        firsts = (np.cumsum(sizes) - sizes)[order]
        layers = [firsts[sizes[order] > rank] + rank for rank in range(sizes.max())]
        self._weights = weights[np.concatenate(layers)]
        self._ends = np.cumsum([len(layer) for layer in layers[:-1]], dtype=int)
        self._places = np.argsort(order)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """(frames, dimension) -> (frames, states)."""
        result = np.empty((len(features), len(self._places)), np.float32)
        for start in range(0, len(features), _BLOCK):
            block = features[start : start + _BLOCK]
            terms = np.hstack([np.ones((len(block), 1), np.float32), block, block * block])
            layers = np.split(self._weights @ terms.T, self._ends)
            best, total = layers[0].copy(), np.zeros_like(layers[0])
            for layer in layers[1:]:
                np.maximum(best[: len(layer)], layer, out=best[: len(layer)])
            for layer in layers:
                layer -= best[: len(layer)]
                total[: len(layer)] += np.exp(np.maximum(layer, _FLOOR, out=layer), out=layer)
            result[start : start + _BLOCK] = (best + np.log(total))[self._places].T
        return result
