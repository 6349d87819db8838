"""Section 3.1: normalise the corpus, fit its GMM, and turn each utterance into a sequence of Gaussians."""

from collections.abc import Iterable, Sequence

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.gmm import Gmm, fit
from lmsenh.errors import InputError
from lmsenh.lms.corpus import AUDIO_SCALE, SHORTEST, gmm_arrays, stored_gmm
from lmsenh.lms.features import HOP, FrontEnd, level
from lmsenh.method import Arrays, Recording, Trained, Trainer

_FRAMES_A_GAUSSIAN = 32  # in the sample that starts the GMM, and the least that a corpus must have
_PASSES = 3  # of EM over the whole corpus
_VARIANCE_FLOOR = 0.05
_COARSE_GAUSSIANS = 128


class LmsTrainer(Trainer):
    """Round 0 grows a GMM on an even sample, _PASSES rounds refine it on all frames, and the last one labels them."""

    def extract(self, recordings: Iterable[Recording]) -> Arrays:
        front = FrontEnd(self.settings)
        keys, features, samples = [], [np.empty((0, self.settings.bands), np.float16)], [np.empty(0, np.int16)]
        for recording in recordings:
            audio = recording.audio.mean(axis=1)
            frames = front.stft.count(len(audio))
            if recording.is_noise or frames < SHORTEST or not audio.any():
                continue
            audio = audio / level(audio)
            keys.append(recording.key)
            features.append(front.log_mel(front.density(front.stft.analyse(audio))).astype(np.float16))
            padded = np.pad(audio, (0, frames * HOP - len(audio)))
            samples.append(np.clip(np.rint(padded * AUDIO_SCALE), -32767, 32767).astype(np.int16))
        return {
            "keys": np.array(keys, str),
            "lengths": np.array([len(part) for part in features[1:]], np.int64),
            "features": np.concatenate(features),
            "audio": np.concatenate(samples),
        }

    def accumulate(self, state: Arrays, shard: Arrays) -> Arrays:
        if not state:
            return {"power": np.exp(shard["features"], dtype=np.float64).sum(axis=0)}
        if state["passes"] < _PASSES:
            return {"statistics": stored_gmm(state).statistics(shard["features"])}
        return {"labels": stored_gmm(state).best(shard["features"]).astype(np.uint16)}

    def update(self, state: Arrays, shards: Sequence[Arrays], stats: Sequence[Arrays]) -> Arrays | Trained:
        if not state:
            return self._start(shards, stats)
        if state["passes"] < _PASSES:
            statistics = np.zeros(stats[0]["statistics"].shape)
            for part in stats:
                statistics += part["statistics"]
            gmm = Gmm.from_statistics(statistics, _VARIANCE_FLOOR)
            return {**state, **gmm_arrays(gmm), "passes": np.asarray(state["passes"] + 1)}
        return self._finish(state, shards, stats)

    def _start(self, shards: Sequence[Arrays], stats: Sequence[Arrays]) -> Arrays:
        frames = sum(len(shard["features"]) for shard in shards)
        if not frames:
            raise InputError(f"the corpus holds no speech: LMS needs recordings of {SHORTEST * HOP / RATE} s or more")
        count = min(self.settings.gaussians, frames // _FRAMES_A_GAUSSIAN)
        stride = max(frames // (_FRAMES_A_GAUSSIAN * max(count, 1024)), 1)
        sample = np.concatenate([shard["features"][::stride] for shard in shards], dtype=np.float32)
        return {
            **gmm_arrays(fit(sample, count, _VARIANCE_FLOOR, passes=2)),
            **gmm_arrays(fit(sample, min(count, _COARSE_GAUSSIANS), _VARIANCE_FLOOR), "coarse_"),
            "power": (np.sum([part["power"] for part in stats], axis=0) / frames).astype(np.float32),
            "passes": np.asarray(0),
        }

    def _finish(self, state: Arrays, shards: Sequence[Arrays], stats: Sequence[Arrays]) -> Trained:
        starts = np.cumsum(np.concatenate([[0], *(shard["lengths"] for shard in shards)]))
        seconds, gaussians = float(starts[-1] * HOP / RATE), len(state["weights"])
        small = starts[-1] < self.settings.gaussians * _FRAMES_A_GAUSSIAN
        return Trained(
            {
                **{name: array for name, array in state.items() if name != "passes"},
                "starts": starts,
                "labels": [part["labels"] for part in stats],
                **{name: [shard[name] for shard in shards] for name in ("features", "audio")},
            },
            {
                "seconds": seconds,
                "gaussians": gaussians,
                "keys": [key for shard in shards for key in shard["keys"].tolist()],
            },
            [f"{seconds:.0f} s of speech is too little for {self.settings.gaussians} Gaussians: using {gaussians}"]
            if small
            else [],
        )
