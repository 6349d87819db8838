"""Training. The shards do the signal processing; each mixture is then fitted to a bounded sample of frames."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import reduce
from typing import Any

import numpy as np

from lmsenh.dolphin.features import BANK, STFT, Frames, Observation, cepstra, delay_and_sum, delays
from lmsenh.dolphin.regression import Regression
from lmsenh.dolphin.train_settings import TrainSettings
from lmsenh.dsp import RATE
from lmsenh.dsp.channels import Channels
from lmsenh.dsp.channels.microphones import Microphones
from lmsenh.dsp.gmm import Gmm, fit, powers
from lmsenh.dsp.spatial import beamform, normalised, overall
from lmsenh.errors import InputError
from lmsenh.method import Arrays, Recording, Trained, Trainer

_SHARED, _NOISE = "shared", "noise"  # parts; a speaker's is "speaker-" and their place among the sorted names


@dataclass(frozen=True)
class _Chunk:
    """One recording's part of a memory-mapped shard."""

    cepstra: np.ndarray
    spectra: np.ndarray  # may have no rows


class DolphinTrainer(Trainer):
    def keeps_spectra(self, channels: int) -> bool:
        """Whether to train conventional DOLPHIN's mixtures too. The paper starts its multi-channel method from it."""
        return channels > 1

    def extract(self, recordings: Iterable[Recording]) -> Arrays:
        rows: dict[str, list[Any]] = defaultdict(list)
        sums: dict[str, Any] = defaultdict(float)
        for recording in recordings:
            microphones = Microphones.of(Channels(recording.audio).synchronised(), recording.is_noise)
            is_whole = len(microphones.channels) == recording.audio.shape[1]
            audio = microphones.audio if is_whole else microphones.combined[:, None]
            frames, channels = Frames.of(audio), audio.shape[1]
            if not frames.live.any():
                continue
            steering = delay_and_sum(np.zeros(channels))
            if channels > 1:
                covariance = overall(frames.spectra)
                sums[f"location{channels}"] += covariance * len(frames.spectra)
                if not recording.is_noise:
                    steering = delay_and_sum(delays(covariance))
            observed = Observation.of(beamform(frames.spectra, steering))
            features = cepstra(observed.bands)
            spectra = (
                observed.bins[:: self.settings.spectra_step] if self.keeps_spectra(channels) else observed.bins[:0]
            )
            sums["bands"] += Regression.statistics(features, observed.bands)
            sums["bins"] += Regression.statistics(features, observed.bins)
            rows["cepstra"].append(features)
            rows["spectra"].append(spectra.astype(np.float16))
            rows["sizes"].append([[len(features), len(spectra), channels]])
            rows["speakers"].append([recording.speaker])
            rows["is_noise"].append([recording.is_noise])
        return {**{name: np.concatenate(parts) for name, parts in rows.items()}, **sums}

    def parts(self, state: Arrays, shards: Sequence[Arrays]) -> list[str]:
        """Each speaker's mixture, the shared one, and the noise's."""
        speech, noise = _speech_and_noise(shards)
        frames = _frames_by_speaker(speech)
        own = self._speakers(frames) if len(frames) > 1 else []  # the shared mixture is a lone speaker's own
        return [f"speaker-{index}" for index in range(len(own))] + [_SHARED] + [_NOISE] * bool(noise)

    def fit(self, part: str, state: Arrays, shards: Sequence[Arrays]) -> Arrays:
        settings, (speech, noise) = self.settings, _speech_and_noise(shards)
        if part == _NOISE:
            chunks = _chunks(noise)
            gmm = _mfcc_gmm(chunks, settings)
            spectra = _named("noise_spectra", _spectral_gmm(chunks, gmm, settings)) if _has_spectra(noise) else {}
            return _named("noise", gmm) | spectra
        speakers = self._speakers(_frames_by_speaker(speech))
        chunks = _chunks(speech, None if part == _SHARED else speakers[int(part.removeprefix("speaker-"))])
        mixtures = {"speech": (gmm := _mfcc_gmm(chunks, settings))}
        if _has_spectra(speech):
            has_own = any(len(chunk.spectra) for chunk in chunks)
            mixtures["spectra"] = _spectral_gmm(chunks if has_own else _chunks(speech), gmm, settings)
        arrays = {"transitions": _transitions(chunks, gmm, settings).ravel()}
        for prefix, mixture in mixtures.items():
            arrays |= _named(prefix, mixture) | {f"{prefix}_sizes": np.array([len(mixture.weights)])}
        return arrays

    def update(self, state: Arrays, shards: Sequence[Arrays], stats: Sequence[Arrays]) -> Trained:
        speech, noise = _speech_and_noise(shards)
        priors = stats[:-1] if noise else stats
        arrays: dict[str, Any] = {name: [prior[name] for prior in priors] for name in priors[0]}
        arrays |= stats[-1] if noise else {}
        for name in ("bands", "bins"):
            arrays |= _named(name, Regression.from_statistics(reduce(np.add, (shard[name] for shard in speech))))
        frames, sizes = _frames_by_speaker(speech), np.concatenate([shard["sizes"] for shard in speech])
        notes = self._notes_on_size(frames, int(priors[-1]["speech_sizes"][0]))
        channels = int(np.bincount(sizes[:, 2], sizes[:, 0]).argmax())
        if (sizes[:, 2] != channels).any():
            notes.append(f"the speech files differ in their number of live channels: the model is for {channels}")
        for source, group in (("speech", speech), ("noise", noise)):
            found = [shard[f"location{channels}"] for shard in group if f"location{channels}" in shard]
            if found:
                arrays[f"{source}_location"] = normalised(reduce(np.add, found))
            elif group and channels > 1:
                notes.append(f"no noise file has {channels} channels: its location will be learnt from each input")
        info = {"speakers": self._speakers(frames), "seconds": _seconds(frames.total()), "channels": channels}
        return Trained(arrays, info, notes)

    @property
    def _speaker_frames(self) -> int:
        return self.settings.gaussians * self.settings.speaker_frames

    def _speakers(self, frames: Counter[str]) -> list[str]:
        """The speakers who get a prior of their own."""
        enough = (name for name, count in frames.items() if count >= self._speaker_frames)
        return sorted(enough) if self.settings.speaker_priors else []

    def _notes_on_size(self, frames: Counter[str], gaussians: int) -> list[str]:
        notes, wanted, short = [], self.settings.gaussians, len(frames) - len(self._speakers(frames))
        if frames.total() < wanted * self.settings.least_frames:
            notes.append(f"the corpus is small: {gaussians} Gaussians instead of {wanted}")
        if short and len(frames) > 1 and self.settings.speaker_priors:
            notes.append(
                f"{short} of {len(frames)} speakers have under {_seconds(self._speaker_frames):.0f} s"
                " of speech: they get the speaker-independent prior"
            )
        return notes


class ConventionalTrainer(DolphinTrainer):
    def keeps_spectra(self, channels: int) -> bool:
        return True


class VtsTrainer(DolphinTrainer):
    def keeps_spectra(self, channels: int) -> bool:
        return False


def _named(prefix: str, part: Gmm | Regression) -> dict[str, np.ndarray]:
    """The arrays under which `Model` finds a part again."""
    return {f"{prefix}_{field.name}": getattr(part, field.name) for field in fields(part)}


def _speech_and_noise(shards: Sequence[Arrays]) -> tuple[list[Arrays], list[Arrays]]:
    audible = [shard for shard in shards if "cepstra" in shard]
    speech = [shard for shard in audible if not shard["is_noise"][0]]
    if not speech:
        raise InputError("the training speech is all digital silence")
    return speech, [shard for shard in audible if shard["is_noise"][0]]


def _has_spectra(shards: Sequence[Arrays]) -> bool:
    return any(len(shard["spectra"]) for shard in shards)


def _frames_by_speaker(shards: Sequence[Arrays]) -> Counter[str]:
    frames: Counter[str] = Counter()
    for shard in shards:
        for speaker, count in zip(shard["speakers"].tolist(), shard["sizes"][:, 0].tolist(), strict=True):
            frames[speaker] += count
    return frames


def _chunks(shards: Sequence[Arrays], speaker: str | None = None) -> list[_Chunk]:
    """One speaker's chunks, or by default all."""
    chunks = []
    for shard in shards:
        starts = np.cumsum(shard["sizes"], axis=0) - shard["sizes"]
        for index in range(len(starts)) if speaker is None else np.flatnonzero(shard["speakers"] == speaker):
            first, last = starts[index], starts[index] + shard["sizes"][index]
            chunks.append(_Chunk(shard["cepstra"][first[0] : last[0]], shard["spectra"][first[1] : last[1]]))
    return chunks


def _seconds(frames: int) -> float:
    return frames * STFT.hop / RATE


def _sample(parts: Sequence[np.ndarray], count: int) -> np.ndarray:
    """Up to `count` evenly spaced rows of the parts laid end to end. Only those rows are read."""
    starts = np.cumsum([0] + [len(part) for part in parts])
    chosen = np.linspace(0, starts[-1] - 1, min(count, starts[-1])).round().astype(int)
    groups = np.split(chosen, np.searchsorted(chosen, starts[1:-1]))
    return np.concatenate(
        [part[rows - start] for part, rows, start in zip(parts, groups, starts, strict=False)], dtype="f4"
    )


def _mfcc_gmm(chunks: Sequence[_Chunk], settings: TrainSettings) -> Gmm:
    floor, least = settings.cepstral_floor, settings.least_occupancy
    frames = _sample([chunk.cepstra for chunk in chunks], settings.gaussians * settings.most_frames)
    count = min(settings.gaussians, max(len(frames) // settings.least_frames, 1))
    gmm = fit(frames, count, floor, settings.split_passes, least)
    for _ in range(settings.final_passes):
        gmm = Gmm.from_statistics(gmm.statistics(frames), floor, least)
    return gmm


def _spectral_gmm(chunks: Sequence[_Chunk], start: Gmm, settings: TrainSettings) -> Gmm:
    """A GMM of high-resolution spectra, by EM from the classes of an MFCC-GMM."""
    floor, least = settings.spectral_floor, settings.least_occupancy
    frames = _sample([chunk.spectra for chunk in chunks], len(start.weights) * settings.spectra_frames)
    classes = start.posteriors(cepstra(np.log(np.exp(frames) @ BANK.T)))[0]
    gmm = Gmm.from_statistics(classes.T @ powers(frames), floor, least)
    for _ in range(settings.spectra_passes):
        gmm = Gmm.from_statistics(gmm.statistics(frames), floor, least)
    return gmm


def _transitions(chunks: Sequence[_Chunk], gmm: Gmm, settings: TrainSettings) -> np.ndarray:
    """Expected counts of neighbouring Gaussians, smoothed with the mixture weights so that any may follow any."""
    counts, smoothing = np.tile(gmm.weights, (len(gmm.weights), 1)), settings.transition_smoothing
    frames = sum(len(chunk.cepstra) for chunk in chunks)
    for chunk in chunks[:: max(frames // (len(gmm.weights) * settings.most_frames), 1)]:
        posteriors = gmm.posteriors(chunk.cepstra)[0] + np.float32(1e-9)  # smaller products would be slow denormals
        counts += posteriors[:-1].T @ posteriors[1:]
    return (1 - smoothing) * counts / counts.sum(axis=1, keepdims=True) + smoothing * gmm.weights
