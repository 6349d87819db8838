"""Section 3.1: normalise the corpus, fit its GMM, and turn each utterance into a sequence of Gaussians."""

from collections.abc import Iterable, Sequence

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.dsp.channels import one_channel
from lmsenh.dsp.gmm import Gmm, fit
from lmsenh.errors import InputError
from lmsenh.lms.corpus import noise_shapes
from lmsenh.lms.corpus.features import HOP, FrontEnd, level
from lmsenh.lms.corpus.model import AUDIO_SCALE, SHORTEST, gmm_arrays, stored_gmm
from lmsenh.lms.corpus.selection import selected
from lmsenh.method import Arrays, Recording, Trained, Trainer

_SAMPLED_GAUSSIANS = 1024  # a smaller GMM starts on a sample as large as this one's


class LmsTrainer(Trainer):
    """Round 0 grows two GMMs on an even sample, later rounds refine one on all frames, and the last labels them."""

    def extract(self, recordings: Iterable[Recording]) -> Arrays:
        front = FrontEnd(self.settings)
        keys, features, samples = [], [np.empty((0, self.settings.bands), np.float16)], [np.empty(0, np.int16)]
        noises = [np.empty((0, noise_shapes.STFT.bins), np.float16)]
        for recording in recordings:
            audio = one_channel(recording.audio)
            frames = front.stft.count(len(audio))
            if recording.is_noise and audio.any():
                noises.append(noise_shapes.log_spectra(audio))
            if recording.is_noise or frames < SHORTEST or not audio.any():
                continue
            audio = audio / level(audio)
            keys.append(recording.key)
            features.append(front.log_mel(front.density(front.stft.analyse(audio))).astype(np.float16))
            if self.settings.store_audio:
                padded = np.pad(audio, (0, frames * HOP - len(audio)))
                samples.append(np.clip(np.rint(padded * AUDIO_SCALE), -32767, 32767).astype(np.int16))
        return {
            "keys": np.array(keys, str),
            "lengths": np.array([len(part) for part in features[1:]], np.int64),
            "features": np.concatenate(features),
            "audio": np.concatenate(samples),
            "noise": np.concatenate(noises),
        }

    def parts(self, state: Arrays, shards: Sequence[Arrays]) -> Sequence[str]:
        if not any(len(shard["features"]) for shard in shards):
            raise InputError(f"the corpus holds no speech: LMS needs recordings of {SHORTEST * HOP / RATE} s or more")
        has_noise = any(len(shard["noise"]) for shard in shards)
        return () if state else ("gmm", "coarse", "power", *["noise_shapes"] * has_noise)

    def fit(self, part: str, state: Arrays, shards: Sequence[Arrays]) -> Arrays:
        settings, frames = self.settings, sum(len(shard["features"]) for shard in shards)
        if part == "noise_shapes":
            return {part: noise_shapes.fit_shapes([shard["noise"] for shard in shards], settings.noise_shapes)}
        if part == "power":
            total = np.sum([np.exp(shard["features"], dtype=np.float64).sum(axis=0) for shard in shards], axis=0)
            return {"power": (total / frames).astype(np.float32)}
        count = min(settings.gaussians, max(frames // settings.frames_per_gaussian, 1))
        stride = max(frames // (settings.frames_per_gaussian * max(count, _SAMPLED_GAUSSIANS)), 1)
        sample = np.concatenate([shard["features"][::stride] for shard in shards], dtype=np.float32)
        if part == "gmm":
            return gmm_arrays(fit(sample, count, settings.variance_floor, settings.split_passes))
        count = min(count, settings.coarse_gaussians)
        return gmm_arrays(fit(sample, count, settings.variance_floor, settings.coarse_split_passes), "coarse_")

    def accumulate(self, state: Arrays, shard: Arrays) -> Arrays:
        if state["passes"] < self.settings.corpus_passes:
            return {"statistics": stored_gmm(state).statistics(shard["features"])}
        return {"labels": stored_gmm(state).best(shard["features"]).astype(np.uint16)}

    def update(self, state: Arrays, shards: Sequence[Arrays], stats: Sequence[Arrays]) -> Arrays | Trained:
        if not state:
            return {name: array for part in stats for name, array in part.items()} | {"passes": np.asarray(0)}
        if state["passes"] < self.settings.corpus_passes:
            statistics = np.zeros(stats[0]["statistics"].shape)
            for part in stats:
                statistics += part["statistics"]
            gmm = Gmm.from_statistics(statistics, self.settings.variance_floor)
            return {**state, **gmm_arrays(gmm), "passes": np.asarray(state["passes"] + 1)}
        return self._finish(state, shards, stats)

    def _finish(self, state: Arrays, shards: Sequence[Arrays], stats: Sequence[Arrays]) -> Trained:
        settings, gaussians = self.settings, len(state["weights"])
        heard = sum(len(shard["features"]) for shard in shards)
        parts: Sequence[Arrays] = [{**shard, **labels} for shard, labels in zip(shards, stats, strict=True)]
        if 0 < (limit := settings.kept_minutes * 60 * RATE / HOP) < heard:
            parts = selected(parts, limit, settings.excerpt_frames)
        starts = np.cumsum(np.concatenate([[0], *(part["lengths"] for part in parts)]))
        names = ("labels", "features", "audio") if settings.store_audio else ("labels", "features")
        stored = {name: [part[name] for part in parts] for name in names}
        if step := settings.feature_step:
            stored["features"] = [_rounded(features, step) for features in stored["features"]]
        small = f"{heard * HOP / RATE:.0f} s of speech is too little for {settings.gaussians} Gaussians"
        return Trained(
            {**{name: array for name, array in state.items() if name != "passes"}, "starts": starts, **stored},
            {
                "seconds": float(starts[-1] * HOP / RATE),
                "gaussians": gaussians,
                "keys": [key for part in parts for key in part["keys"].tolist()],
            },
            [f"{small}: using {gaussians}"] if heard < settings.gaussians * settings.frames_per_gaussian else [],
        )


def _rounded(features: np.ndarray, step: float) -> np.ndarray:
    return (np.rint(features.astype(np.float64) / step) * step).astype(np.float16)
