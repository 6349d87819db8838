"""The settings of the baselines. Where Loizou's programs have a constant, it is the default."""

from dataclasses import dataclass

from lmsenh.method.settings import Between, ShortAudioBypass, setting

_SHARE, _DECIBELS, _FACTOR, _HOPS = Between(0, 1), Between(-60, 60), Between(0, 100), Between(64, 2048)
_HOP = "samples from one frame to the next; a frame is twice as long"
_NOISE_MEMORY = "the smoothing factor of the noise estimate: the old estimate's weight in each update"
_LIKELIHOOD = "VAD threshold: a frame is noise if its mean log likelihood ratio of speech is lower"
_MIN_PRIOR = "the floor on the a priori SNR"


@dataclass(frozen=True)
class BaselineSettings(ShortAudioBypass):
    """The frames and the noise estimate."""

    track_noise: bool = setting(True, "update the noise in pauses; false keeps its first estimate", main=True)
    hop: int = setting(160, _HOP, _HOPS)
    pause_seconds: float = setting(0.12, "the length of the pause that gives the first noise estimate", Between(0, 10))
    pause_margin_db: float = setting(
        9.0, "the audio's start serves as the pause if its level is within so many dB of a quiet stretch", _FACTOR
    )
    quiet_share: float = setting(0.1, "the quantile of level at which a stretch is taken as the quiet one", _SHARE)
    noise_memory: float = setting(0.98, _NOISE_MEMORY, Between(0.01, 1))


@dataclass(frozen=True)
class DecisionDirectedSettings(BaselineSettings):
    snr_memory: float = setting(0.98, "the previous frame's weight in the a priori SNR", _SHARE, main=True)
    least_snr_db: float = setting(-60.0, _MIN_PRIOR, _DECIBELS, main=True)
    speech_threshold: float = setting(0.15, _LIKELIHOOD, _FACTOR)


@dataclass(frozen=True)
class WienerSettings(DecisionDirectedSettings):
    gain_exponent: float = setting(0.5, "the exponent of the gain; 1 is the textbook filter", Between(0, 4), main=True)


@dataclass(frozen=True)
class LogMmseSettings(DecisionDirectedSettings):
    least_snr_db: float = setting(-25.0, _MIN_PRIOR, _DECIBELS, main=True)
    most_snr_db: float = setting(16.02, "the limit on the a posteriori SNR", _DECIBELS)
    # The reference compares 0.15 with a sum over the bins divided by the frame's length, which is twice the mean.
    speech_threshold: float = setting(0.075, _LIKELIHOOD, _FACTOR)


@dataclass(frozen=True)
class FrameSnrSettings(BaselineSettings):
    """The settings of a rule that subtracts less as a frame's SNR rises."""

    least_snr_db: float = setting(-5.0, "the floor on a frame's SNR", _DECIBELS)
    most_snr_db: float = setting(20.0, "the ceiling on a frame's SNR", _DECIBELS)


@dataclass(frozen=True)
class KltSettings(FrameSnrSettings):
    hop: int = setting(256, _HOP, _HOPS)
    mu: float = setting(4.2, "the weight of residual noise against distortion, at 0 dB SNR", _FACTOR, main=True)
    mu_slope: float = setting(0.16, "the decrease of mu per dB of SNR", Between(0, 10))
    half_order: int = setting(32, "half the samples in a signal vector", Between(1, 64))
    tapers: int = setting(16, "sine tapers in the estimate of a covariance", Between(1, 64))
    speech_threshold: float = setting(1.2, "a frame is noise if its power over the noise's is below this", _FACTOR)


@dataclass(frozen=True)
class MultiBandSettings(FrameSnrSettings):
    over_subtraction: float = setting(4.0, "the over-subtraction factor alpha at 0 dB SNR", _FACTOR, main=True)
    add_back: float = setting(0.05, "the share of the smoothed power that is added back", _SHARE, main=True)
    high_add_back: float = setting(0.01, "add_back for the highest band", _SHARE)
    gain_floor_db: float = setting(-27.0, "the gain where the subtraction leaves nothing", Between(-100, 0), main=True)
    over_subtraction_slope: float = setting(0.15, "the decrease of alpha per dB of SNR", Between(0, 10))
    bands: int = setting(6, "bands of equal width, each with its own alpha", Between(2, 32))
    low_weight: float = setting(1.0, "a factor on alpha in the lowest band", _FACTOR)
    middle_weight: float = setting(2.5, "a factor on alpha in the middle bands", _FACTOR)
    high_weight: float = setting(1.5, "a factor on alpha in the highest band", _FACTOR)
    smoothing: float = setting(0.25, "the weight of each adjacent frame in a smoothed amplitude", Between(0, 0.35))
    far_smoothing: float = setting(0.09, "the weight of each frame at a distance of two hops", Between(0, 0.15))
    bin_smoothing: float = setting(0.1, "the weight of the next lower bin in a smoothed amplitude", _SHARE)
    noise_memory: float = setting(0.9, _NOISE_MEMORY, Between(0.01, 1))
    speech_threshold: float = setting(0.45, "a frame is noise if its mean snr - log10(snr) - 1 is below this", _FACTOR)
