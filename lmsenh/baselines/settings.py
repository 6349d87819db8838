"""The settings of the baselines."""

from dataclasses import dataclass

from lmsenh.method.settings import Between, setting

_SHARE, _DECIBELS = Between(0, 1), Between(-60, 60)


@dataclass(frozen=True)
class SpectralSettings:
    """The analysis and the noise tracker."""

    track_noise: bool = setting(True, "follow the noise from frame to frame; false keeps its first estimate", main=True)
    hop: int = setting(256, "samples from one frame to the next; a frame is twice as long", Between(64, 2048))
    quiet_share: float = setting(0.15, "the share of the frames, the quietest, that give the first estimate", _SHARE)
    speech_snr_db: float = setting(15.0, "the a priori SNR that the tracker assumes where there is speech", _DECIBELS)
    noise_memory: float = setting(0.8, "the share of the noise estimate that a frame of noise keeps", Between(0.01, 1))
    presence_memory: float = setting(0.9, "the same for the mean probability of speech", _SHARE)
    presence_cap: float = setting(0.99, "the limit on that probability once its mean passes this; 1 sets none", _SHARE)
    spared_seconds: float = setting(0.3, "audio up to this long is left as it is; 0 spares none", Between(0, 10))


@dataclass(frozen=True)
class DecisionDirectedSettings(SpectralSettings):
    snr_memory: float = setting(0.98, "the previous frame's share in the a priori SNR", _SHARE, main=True)
    least_snr_db: float = setting(-25.0, "the floor on the a priori SNR", _DECIBELS, main=True)


@dataclass(frozen=True)
class FrameSnrSettings(SpectralSettings):
    """For a rule that subtracts less as a frame's SNR rises."""

    least_snr_db: float = setting(-5.0, "a lower SNR counts as this", _DECIBELS)
    most_snr_db: float = setting(20.0, "a higher SNR counts as this", _DECIBELS)


@dataclass(frozen=True)
class KltSettings(FrameSnrSettings):
    mu: float = setting(4.2, "the weight of residual noise against distortion, at 0 dB SNR", Between(0, 100), main=True)
    mu_slope: float = setting(0.16, "what mu falls by for each dB of SNR", Between(0, 10))
    half_order: int = setting(16, "half the samples in a signal vector", Between(1, 32))


@dataclass(frozen=True)
class MultiBandSettings(FrameSnrSettings):
    over_subtraction: float = setting(4.0, "alpha at 0 dB SNR", Between(0, 100), main=True)
    gain_floor_db: float = setting(-20.0, "the least gain", Between(-100, 0), main=True)
    over_subtraction_slope: float = setting(0.15, "what alpha falls by for each dB of SNR", Between(0, 10))
    low_weight: float = setting(1.0, "a factor on alpha below 1 kHz", Between(0, 100))
    middle_weight: float = setting(2.5, "the same from 1 to 6 kHz", Between(0, 100))
    high_weight: float = setting(1.5, "the same above 6 kHz", Between(0, 100))
    smoothing: float = setting(0.25, "the share of each neighbouring frame in an amplitude", Between(0, 0.5))
