"""The settings of the baselines. Where Loizou's programs have a constant, it is the default."""

from dataclasses import dataclass

from lmsenh.method.settings import Between, setting

_SHARE, _DECIBELS, _FACTOR, _HOPS = Between(0, 1), Between(-60, 60), Between(0, 100), Between(64, 2048)
_HOP = "samples from one frame to the next; a frame is twice as long"
_NOISE_MEMORY = "the share of the noise estimate that a frame of noise keeps"
_LIKELIHOOD = "a frame is noise if its mean log likelihood ratio of speech is below this"
_LEAST_PRIOR = "the floor on the a priori SNR"


@dataclass(frozen=True)
class BaselineSettings:
    """The frames and the noise estimate."""

    track_noise: bool = setting(True, "update the noise in pauses; false keeps its first estimate", main=True)
    hop: int = setting(160, _HOP, _HOPS)
    pause_seconds: float = setting(0.12, "the length of the pause that gives the first estimate", Between(0, 10))
    pause_margin_db: float = setting(
        9.0, "the opening is that pause if it is this close to a quiet stretch; 0 always takes the stretch", _FACTOR
    )
    quiet_share: float = setting(0.1, "the share of all stretches that are quieter than that stretch", _SHARE)
    noise_memory: float = setting(0.98, _NOISE_MEMORY, Between(0.01, 1))
    spared_seconds: float = setting(0.3, "audio up to this long is left as it is; 0 spares none", Between(0, 10))


@dataclass(frozen=True)
class DecisionDirectedSettings(BaselineSettings):
    snr_memory: float = setting(0.98, "the previous frame's share in the a priori SNR", _SHARE, main=True)
    least_snr_db: float = setting(-60.0, _LEAST_PRIOR, _DECIBELS, main=True)
    speech_threshold: float = setting(0.15, _LIKELIHOOD, _FACTOR)


@dataclass(frozen=True)
class WienerSettings(DecisionDirectedSettings):
    gain_exponent: float = setting(0.5, "the power of the gain; 1 is the textbook's filter", Between(0, 4), main=True)


@dataclass(frozen=True)
class LogMmseSettings(DecisionDirectedSettings):
    least_snr_db: float = setting(-25.0, _LEAST_PRIOR, _DECIBELS, main=True)
    most_snr_db: float = setting(16.02, "the limit on the a posteriori SNR", _DECIBELS)
    # The reference compares 0.15 with a sum over the bins divided by the frame's length, which is twice the mean.
    speech_threshold: float = setting(0.075, _LIKELIHOOD, _FACTOR)


@dataclass(frozen=True)
class FrameSnrSettings(BaselineSettings):
    """For a rule that subtracts less as a frame's SNR rises."""

    least_snr_db: float = setting(-5.0, "a lower SNR counts as this", _DECIBELS)
    most_snr_db: float = setting(20.0, "a higher SNR counts as this", _DECIBELS)


@dataclass(frozen=True)
class KltSettings(FrameSnrSettings):
    hop: int = setting(256, _HOP, _HOPS)
    mu: float = setting(4.2, "the weight of residual noise against distortion, at 0 dB SNR", _FACTOR, main=True)
    mu_slope: float = setting(0.16, "what mu falls by for each dB of SNR", Between(0, 10))
    half_order: int = setting(32, "half the samples in a signal vector", Between(1, 64))
    tapers: int = setting(16, "sine tapers in the estimate of a covariance", Between(1, 64))
    speech_threshold: float = setting(1.2, "a frame is noise if its power over the noise's is below this", _FACTOR)


@dataclass(frozen=True)
class MultiBandSettings(FrameSnrSettings):
    over_subtraction: float = setting(4.0, "alpha at 0 dB SNR", _FACTOR, main=True)
    add_back: float = setting(0.05, "the share of the smoothed power that is added back", _SHARE, main=True)
    high_add_back: float = setting(0.01, "the same in the highest band", _SHARE)
    gain_floor_db: float = setting(-27.0, "the gain where the subtraction leaves nothing", Between(-100, 0), main=True)
    over_subtraction_slope: float = setting(0.15, "what alpha falls by for each dB of SNR", Between(0, 10))
    bands: int = setting(6, "bands of equal width, each with its own alpha", Between(2, 32))
    low_weight: float = setting(1.0, "a factor on alpha in the lowest band", _FACTOR)
    middle_weight: float = setting(2.5, "the same in the bands between", _FACTOR)
    high_weight: float = setting(1.5, "the same in the highest band", _FACTOR)
    smoothing: float = setting(0.25, "the share of each neighbouring frame in an amplitude", Between(0, 0.35))
    far_smoothing: float = setting(0.09, "the same for the two frames beyond those", Between(0, 0.15))
    bin_smoothing: float = setting(0.1, "the same for the bin below", _SHARE)
    noise_memory: float = setting(0.9, _NOISE_MEMORY, Between(0.01, 1))
    speech_threshold: float = setting(0.45, "a frame is noise if its mean snr - log10(snr) - 1 is below this", _FACTOR)
