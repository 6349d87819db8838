"""The searched bands as vectors that are loaded straight from the corpus's frames."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lmsenh.dsp.kernels import aligned
from lmsenh.lms.corpus.model import Corpus

LANES = 16  # no more than the fewest bands that a corpus can have


@dataclass(frozen=True)
class BandLanes:
    """Each region of bands takes equally many vectors. None reaches past its frame, so some lanes may be idle."""

    starts: np.ndarray  # (vectors,) the first band of each, in the corpus's frames
    places: np.ndarray  # (searched bands,) the lane of each, counted over all vectors

    @classmethod
    def of(cls, corpus: Corpus, *edges: int) -> "BandLanes":
        """For the regions between `edges`, which count the searched bands from 0."""
        offsets, starts, places = range(0, np.diff(edges).max(), LANES), [], list[int]()
        for low, high in pairwise(corpus.first_band + edge for edge in edges):
            for first in (low + offset for offset in offsets):
                starts.append(min(first, corpus.features.shape[1] - LANES))
                lane = (len(starts) - 1) * LANES + first - starts[-1]
                places += range(lane, lane + min(high - first, LANES))
        return cls(np.array(starts), np.array(places))

    def packed(self, values: np.ndarray, idle: float = 0) -> np.ndarray:
        """(..., searched bands) -> (..., all lanes) float32."""
        lanes = aligned((*values.shape[:-1], len(self.starts) * LANES))
        if len(self.places) == lanes.shape[-1]:
            lanes[:] = values
        else:
            lanes[:] = idle
            lanes[..., self.places] = values
        return lanes
