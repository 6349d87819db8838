"""Training LMS in this process, without jobs or files."""

import numpy as np

from lmsenh.lms.corpus.training import LmsTrainer
from lmsenh.method import Trained


def train(settings, *parts):
    """The model's arrays, and all that training left. Each part is one shard's recordings."""
    trainer = LmsTrainer(settings)
    shards, state = [trainer.extract(part) for part in parts], {}
    while not isinstance(state, Trained):
        state = trainer.update(state, shards, [trainer.accumulate(state, shard) for shard in shards])
    arrays = {name: np.concatenate(part) if isinstance(part, list) else part for name, part in state.arrays.items()}
    return arrays, state
