"""The settings with which DOLPHIN and its comparison systems are trained."""

from dataclasses import dataclass

from lmsenh.method.settings import Between, setting

_FRAMES, _PASSES, _VARIANCE = Between(1, 100000), Between(0, 100), Between(1e-4, 100)


@dataclass(frozen=True)
class TrainSettings:
    """A model whose manifest lacks one of these was trained with its default."""

    gaussians: int = setting(256, "Gaussians in each speaker's mixture and in the noise's", Between(1, 1024), main=True)
    speaker_priors: bool = setting(True, "fit a mixture for each speaker besides the shared one", main=True)
    speaker_frames: int = setting(10, "frames per Gaussian that a speaker needs for their own mixture", _FRAMES)
    least_frames: int = setting(40, "frames per Gaussian below which a mixture gets fewer Gaussians", _FRAMES)
    most_frames: int = setting(400, "the most frames per Gaussian that an MFCC mixture is fitted to", _FRAMES)
    least_occupancy: float = setting(4.0, "a Gaussian that holds fewer frames is dropped", Between(0.01, 1000))
    split_passes: int = setting(3, "EM passes after each doubling of an MFCC mixture", _PASSES)
    final_passes: int = setting(4, "further EM passes of an MFCC mixture at its full size", _PASSES)
    cepstral_floor: float = setting(0.02, "the floor on an MFCC mixture's variances", _VARIANCE)
    transition_smoothing: float = setting(0.01, "the mixture weights' share in each transition", Between(1e-6, 1))
    spectra_frames: int = setting(80, "frames per Gaussian for a mixture of high-resolution spectra", _FRAMES)
    spectra_step: int = setting(2, "every Nth frame is kept for the high-resolution mixtures", Between(1, 100))
    spectra_passes: int = setting(2, "EM passes of a high-resolution mixture", _PASSES)
    spectral_floor: float = setting(0.5, "the floor on a high-resolution mixture's variances", _VARIANCE)
