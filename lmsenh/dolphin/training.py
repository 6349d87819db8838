"""Training. The shards do the signal processing; one round then fits each mixture to a bounded sample of frames."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from lmsenh.dolphin import location
from lmsenh.dolphin.features import BANK, STFT, Frames, Observation, beamform, cepstra, delay_and_sum
from lmsenh.dolphin.model import named
from lmsenh.dolphin.priors import Regression
from lmsenh.dsp import RATE
from lmsenh.dsp.gmm import Gmm, fit, powers
from lmsenh.errors import InputError
from lmsenh.method import Arrays, Recording, Trained, Trainer

_FRAMES_A_GAUSSIAN = 40  # the least that a Gaussian is given
_SAMPLE = 400  # frames a Gaussian: more are not read
_SPECTRA_SAMPLE = 80
_SPECTRA_STEP = 2  # of high-resolution frames only every second is kept
_CEPSTRAL_FLOOR, _SPECTRAL_FLOOR = 0.02, 0.5  # on variances


@dataclass(frozen=True)
class _Piece:
    """One recording's part of a memory-mapped shard."""

    speaker: str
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
            frames, channels = Frames.of(recording.audio), recording.audio.shape[1]
            if not frames.live.any():
                continue
            steering = delay_and_sum(np.zeros(channels))
            if channels > 1:
                covariance = location.overall(frames.spectra)
                sums[f"location{channels}"] += covariance * len(frames.spectra)
                if not recording.is_noise:
                    steering = delay_and_sum(location.delays(covariance))
            observed = Observation.of(beamform(frames.spectra, steering))
            features = cepstra(observed.bands)
            spectra = observed.bins[::_SPECTRA_STEP] if self.keeps_spectra(channels) else observed.bins[:0]
            sums["bands"] += Regression.statistics(features, observed.bands)
            sums["bins"] += Regression.statistics(features, observed.bins)
            rows["cepstra"].append(features)
            rows["spectra"].append(spectra.astype(np.float16))
            rows["sizes"].append([[len(features), len(spectra), channels]])
            rows["speakers"].append([recording.speaker])
            rows["is_noise"].append([recording.is_noise])
        return {**{name: np.concatenate(parts) for name, parts in rows.items()}, **sums}

    def accumulate(self, state: Arrays, shard: Arrays) -> Arrays:
        return {}

    def update(self, state: Arrays, shards: Sequence[Arrays], stats: Sequence[Arrays]) -> Trained:
        speech = [shard for shard in shards if "cepstra" in shard and not shard["is_noise"][0]]
        noise = [shard for shard in shards if "cepstra" in shard and shard["is_noise"][0]]
        if not speech:
            raise InputError("the training speech is all digital silence")
        arrays, info, notes = self._speech_priors(_pieces(speech))
        for name in ("bands", "bins"):
            arrays |= named(name, Regression.from_statistics(reduce(np.add, (shard[name] for shard in speech))))
        if noise:
            pieces = _pieces(noise)
            gmm = _mfcc_gmm(pieces, self.settings.gaussians)
            arrays |= named("noise", gmm)
            if any(len(piece.spectra) for piece in pieces):
                arrays |= named("noise_spectra", _spectral_gmm(pieces, gmm))
        sizes = np.concatenate([shard["sizes"] for shard in speech])
        info["channels"] = channels = int(np.bincount(sizes[:, 2], sizes[:, 0]).argmax())
        if (sizes[:, 2] != channels).any():
            notes.append(f"the speech files differ in their number of channels: the model is for {channels}")
        for source, group in (("speech", speech), ("noise", noise)):
            found = [shard[f"location{channels}"] for shard in group if f"location{channels}" in shard]
            if found:
                arrays[f"{source}_location"] = location.normalised(reduce(np.add, found))
            elif group and channels > 1:
                notes.append(f"no noise file has {channels} channels: its location will be learnt from each input")
        return Trained(arrays, info, notes)

    def _speech_priors(self, pieces: list[_Piece]) -> tuple[dict[str, Any], dict[str, Any], list[str]]:
        wanted = self.settings.gaussians
        by_speaker = defaultdict(list)
        for piece in pieces:
            by_speaker[piece.speaker].append(piece)
        least = wanted * _FRAMES_A_GAUSSIAN // 4
        speakers = sorted(name for name, own in by_speaker.items() if _frames(own) >= least)
        groups = [by_speaker[name] for name in speakers if len(by_speaker) > 1] + [pieces]  # a lone speaker's is both
        arrays: dict[str, Any] = defaultdict(list)
        for group in groups:
            gmm = _mfcc_gmm(group, wanted)
            mixtures = {"speech": gmm}
            if any(len(piece.spectra) for piece in pieces):
                own = any(len(piece.spectra) for piece in group)
                mixtures["spectra"] = _spectral_gmm(group if own else pieces, gmm)
            arrays["transitions"].append(_transitions(group, gmm).ravel())
            for prefix, mixture in mixtures.items():
                for name, array in named(prefix, mixture).items():
                    arrays[name].append(array)
                arrays[f"{prefix}_sizes"].append(np.array([len(mixture.weights)]))
        notes = []
        if _frames(pieces) < wanted * _FRAMES_A_GAUSSIAN:
            notes.append(f"the corpus is small: {arrays['speech_sizes'][-1][0]} Gaussians instead of {wanted}")
        if len(by_speaker) > max(len(speakers), 1):
            notes.append(
                f"{len(by_speaker) - len(speakers)} of {len(by_speaker)} speakers have under {_seconds(least):.0f} s"
                " of speech: they get the speaker-independent prior"
            )
        info = {"speakers": speakers, "seconds": _seconds(_frames(pieces))}
        return dict(arrays), info, notes


def _pieces(shards: Sequence[Arrays]) -> list[_Piece]:
    pieces: list[_Piece] = []
    for shard in shards:
        ends = np.cumsum(shard["sizes"][:-1], axis=0)
        parts = np.split(shard["cepstra"], ends[:, 0]), np.split(shard["spectra"], ends[:, 1])
        pieces += map(_Piece, shard["speakers"].tolist(), *parts)
    return pieces


def _frames(pieces: Sequence[_Piece]) -> int:
    return sum(len(piece.cepstra) for piece in pieces)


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


def _mfcc_gmm(pieces: Sequence[_Piece], wanted: int) -> Gmm:
    frames = _sample([piece.cepstra for piece in pieces], wanted * _SAMPLE)
    gmm = fit(frames, min(wanted, max(len(frames) // _FRAMES_A_GAUSSIAN, 1)), _CEPSTRAL_FLOOR, least=4)
    for _ in range(4):
        gmm = Gmm.from_statistics(gmm.statistics(frames), _CEPSTRAL_FLOOR, least=4)
    return gmm


def _spectral_gmm(pieces: Sequence[_Piece], start: Gmm) -> Gmm:
    """A GMM of high-resolution spectra, by EM from the classes of an MFCC-GMM."""
    frames = _sample([piece.spectra for piece in pieces], len(start.weights) * _SPECTRA_SAMPLE)
    classes = start.posteriors(cepstra(np.log(np.exp(frames) @ BANK.T)))[0]
    gmm = Gmm.from_statistics(classes.T @ powers(frames), _SPECTRAL_FLOOR, least=4)
    for _ in range(2):
        gmm = Gmm.from_statistics(gmm.statistics(frames), _SPECTRAL_FLOOR, least=4)
    return gmm


def _transitions(pieces: Sequence[_Piece], gmm: Gmm) -> np.ndarray:
    """Expected counts of neighbouring Gaussians, smoothed with the mixture weights so that any may follow any."""
    counts = np.tile(gmm.weights, (len(gmm.weights), 1))
    for piece in pieces[:: max(_frames(pieces) // (len(gmm.weights) * _SAMPLE), 1)]:
        posteriors = gmm.posteriors(piece.cepstra)[0] + np.float32(1e-9)  # smaller products would be slow denormals
        counts += posteriors[:-1].T @ posteriors[1:]
    return 0.99 * counts / counts.sum(axis=1, keepdims=True) + 0.01 * gmm.weights
