"""Guided source separation (Boeddeker et al. 2018), the usual front end for a meeting.

WPE, then a mixture of complex angular central Gaussians with a class for each speaker and one for the noise. With the
activity a_k(t), which is 1 in speaker k's turns and always for the noise, class k's prior in a bin is

    pi_k a_k(t) / sum over j of pi_j a_j(t)

The speaker's posterior then weights an MVDR beamformer in Souden's form, on the frames of the turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lmsenh.baselines.arrays import Wpe, WpeSettings, dereverberated
from lmsenh.dsp import RATE, cholesky, spatial
from lmsenh.dsp.stft import total_power
from lmsenh.method import Enhanced, Turn, TurnEnhancer
from lmsenh.method.settings import Between, setting

_TINY = 1e-10  # at a peak of 1


@dataclass(frozen=True)
class GssSettings(WpeSettings):
    delay: int = setting(2, "the prediction delay, in frames", Between(1, 64), main=True)
    hop: int = setting(256, "samples from one frame to the next; a frame is four times as long", Between(32, 2048))
    mixture_steps: int = setting(20, "EM steps of the guided mixture", Between(1, 100), main=True)


class Gss(Wpe):
    """GSS needs turns to guide it. Without them, this method is WPE."""

    enhance_settings = GssSettings

    @property
    def uses_diarisation(self) -> bool:
        return True

    def fit_meeting(self, audio: np.ndarray, turns: Sequence[Turn]) -> TurnEnhancer:
        settings, peak = self.settings, np.abs(audio).max()
        if audio.shape[1] == 1 or not peak:
            return lambda turn, samples: Enhanced(audio[samples, 0])
        stft, spectra = dereverberated(audio / peak, settings)
        speakers, seconds = sorted({turn.speaker for turn in turns}), np.arange(len(spectra)) * stft.hop / RATE
        activity, margin = np.zeros((len(speakers) + 1, len(spectra)), bool), stft.length / 2 / RATE
        activity[-1] = True
        for speaker, start, end in turns:
            activity[speakers.index(speaker), (start - margin < seconds) & (seconds < end + margin)] = True
        posteriors = guided_posteriors(spectra, activity, settings.mixture_steps)

        def enhance(turn: Turn, samples: slice) -> Enhanced:
            frames, own = slice(samples.start // stft.hop, stft.count(samples.stop)), speakers.index(turn.speaker)
            first = np.count_nonzero(activity[own, : frames.start])
            share = posteriors[own][first : first + frames.stop - frames.start]
            output = spatial.beamform(spectra[frames], _souden_weights(spectra[frames], share))
            local = replace(stft, offset=frames.start * stft.hop - samples.start)
            return Enhanced(peak * local.synthesise(output, samples.stop - samples.start))

        return enhance


def guided_posteriors(spectra: np.ndarray, activity: np.ndarray, steps: int) -> list[np.ndarray]:
    """For each class, the (frames, bins) posterior in the frames in which it is active."""
    bins, sources = spectra.shape[2], activity.sum(axis=0, dtype=np.float32)
    posteriors = [np.repeat(1 / sources[active, None], bins, axis=1) for active in activity]
    distances = [total_power(spectra[active]) + np.float32(_TINY) for active in activity]
    for _ in range(steps):
        joints, best = [], np.full((len(spectra), bins), -np.inf, np.float32)
        for index, (active, posterior) in enumerate(zip(activity, posteriors, strict=True)):
            own = spectra[active]
            fit = spatial.AngularGaussian.of(
                own, spatial.normalised(spatial.covariance(own, posterior / distances[index]))
            )
            joints.append(fit.log_density() + np.log(posterior.mean(axis=0) + np.float32(_TINY)))
            best[active], distances[index] = np.maximum(best[active], joints[-1]), fit.distances
        total = np.zeros_like(best)
        for joint, active in zip(joints, activity, strict=True):
            total[active] += np.exp(np.maximum(joint - best[active], -60), out=joint)
        posteriors = [joint / total[active] for joint, active in zip(joints, activity, strict=True)]
    return posteriors


def _souden_weights(spectra: np.ndarray, share: np.ndarray) -> np.ndarray:
    """N^-1 S e / tr(N^-1 S), for the first channel e."""
    noise = spatial.normalised(spatial.covariance(spectra, 1 - share))
    ratio = cholesky.solved(noise, spatial.covariance(spectra, share))
    return (ratio[..., 0].conj().T / (np.einsum("kmm->k", ratio).real + _TINY)).astype(np.complex64)
