"""The settings with which DOLPHIN and its comparison systems enhance. Log-powers are in nats."""

from dataclasses import dataclass

from lmsenh.method.settings import ArrayChoice, Between, ShortAudioBypass, setting

_SHARE, _PASSES, _VARIANCE = Between(0, 1), Between(1, 100), Between(1e-3, 100)
_WEIGHT, _FRAMES, _PRECISION = Between(0, 100), Between(0.01, 1e6), Between(0, 1e6)


@dataclass(frozen=True)
class GainSettings(ShortAudioBypass):
    """The settings of all three methods: the initial estimates of the noise and the channel."""

    noise_quantile: float = setting(
        0.3, "the quantile of each band's frames that is its initial noise estimate", _SHARE
    )
    level_subtraction: float = setting(2.0, "the over-subtraction factor in estimating the speech's level", _WEIGHT)
    weak_bands: bool = setting(True, "lower the initial channel in bands that never reach the prior's loud speech")
    loud_quantile: float = setting(
        0.98, "weak_bands: the quantile over the Gaussians that counts as loud speech", _SHARE
    )
    click_frames: int = setting(4, "weak_bands: a peak of up to this many frames is ignored as a click", _WEIGHT)
    deficit_threshold: float = setting(
        3.5, "weak_bands: nats by which a band's peak may lie below the prior's loud speech", _WEIGHT
    )
    deficit_ramp: float = setting(
        2.0, "weak_bands: nats beyond deficit_threshold at which the channel is lowered by the whole deficit", _VARIANCE
    )


@dataclass(frozen=True)
class VtsSettings(GainSettings):
    passes: int = setting(8, "EM passes on the noise and the speech's level", _PASSES, main=True)
    fit_level: bool = setting(True, "fit the speech's level; false keeps the first guess")
    first_noise_variance: float = setting(0.5, "the noise's variance before the first pass", _VARIANCE)
    least_noise_variance: float = setting(0.05, "the floor on the noise's variance", _VARIANCE)


@dataclass(frozen=True)
class StartSettings(GainSettings):
    """LogMax in the mel domain."""

    start_passes: int = setting(5, "EM passes of the initial estimate", _PASSES)
    likelihood_exponent: float = setting(
        0.12, "the exponent on a frame's likelihood, as its bands are correlated", _SHARE
    )
    markov_chain: bool = setting(True, "the speech's Gaussians form a Markov chain; false takes each frame alone")
    first_noise_variance: float = setting(1.0, "the noise's variance before the first pass", _VARIANCE)
    least_noise_variance: float = setting(0.1, "the floor on the noise's variance", _VARIANCE)
    most_noise_variance: float = setting(
        1.5, "the ceiling on the noise's variance, so that it cannot explain speech", _VARIANCE
    )
    mean_acceleration: float = setting(10.0, "the largest factor on the EM step of the noise's mean", Between(1, 100))
    variance_acceleration: float = setting(
        2.0, "the largest factor on the EM step of the noise's variance; 1 is plain EM", Between(1, 100)
    )
    fit_channel: bool = setting(True, "fit the speech's level and channel; false keeps the first guess")
    channel_flatness: float = setting(100.0, "the prior's precision on a band's offset from the level", _PRECISION)
    channel_smoothness: float = setting(
        300.0, "the prior's precision on the difference of neighbouring bands", _PRECISION
    )


@dataclass(frozen=True)
class LocationSettings(StartSettings):
    location: bool = setting(True, "use location, if the input has two or more channels", main=True)
    noise_leak: float = setting(0.01, "the share of noise in a bin that the speech dominates", _SHARE)
    band_posterior_floor: float = setting(1e-3, "the floor on a source's share of a band", Between(1e-6, 0.5))
    dominance_passes: int = setting(1, "EM passes of the rough estimate that finds the noise-dominated bins", _PASSES)
    noise_guess_exponent: float = setting(
        8.0, "the exponent on the noise's dominance in its initial location model", _WEIGHT
    )
    noise_share_exponent: float = setting(
        2.0, "the exponent on the noise's dominance in the EM passes on its location", _WEIGHT
    )
    location_passes: int = setting(3, "EM passes on a location; 0 keeps the trained one", Between(0, 100))
    noise_prior_frames: float = setting(10.0, "the weight of the noise's trained location model, in frames", _FRAMES)


@dataclass(frozen=True)
class ConventionalSettings(LocationSettings):
    conventional_passes: int = setting(3, "EM passes of conventional DOLPHIN", _PASSES)


@dataclass(frozen=True)
class DolphinSettings(ArrayChoice, ConventionalSettings):
    steps: int = setting(6, "MAP steps; 0 gives the initial estimate", Between(0, 1000), main=True)
    noise: str = setting("gm", "the noise's prior: gm (fitted to the input) or gmm (trained)", ("gm", "gmm"), main=True)
    start: str = setting(
        "hmm",
        "the initialisation: hmm (LogMax over all Gaussians), paper, or conventional (paper, but VTS on one channel)",
        ("hmm", "paper", "conventional"),
        main=True,
    )
    refine: bool = setting(True, "build equation 15's spectra on the mel estimates, not on 13 MFCCs alone", main=True)
    adapt: bool = setting(True, "with location: fit the location models and the beamformer to the input", main=True)
    covariance_floor: float = setting(0.3, "the floor on the eigenvalues of the MFCC-GM's covariance", _VARIANCE)
    error_variance_scale: float = setting(
        6.0, "a factor on the variances xi of equation 5, since the bands' errors are correlated", _VARIANCE
    )
    noise_offset: bool = setting(True, "fit the offset of the noise's regression to the input, at each MAP step")
    noise_lift: float = setting(
        4.0, "nats by which the noise starts nearer the input, with the speaker's own prior and no location", _WEIGHT
    )

    start_share: float = setting(
        0.2, "refine: the initial estimate's weight in its average with the MAP estimate", _SHARE
    )
    shared_start_share: float = setting(0.5, "refine: start_share for a speaker without their own prior", _SHARE)
    mel_detail: bool = setting(True, "refine: add what the speech's mel estimate holds beyond its MFCCs")
    fine_structure: bool = setting(True, "refine: give the noise the fine structure seen where it dominates")
    flat_prior_frames: float = setting(
        5.0, "refine: the weight of the prior of a flat fine structure, in frames", _FRAMES
    )
    most_fine_excess: float = setting(
        3.0, "refine: the limit on a bin's excess over the noise, in nats", Between(0, 50)
    )

    minimum_variance: bool = setting(True, "adapt: an MVDR beamformer; false keeps delay-and-sum")
    distortion_weight: float = setting(4.0, "adapt: the beamformer's weight on diffuse speech, against noise", _WEIGHT)
    band_odds_weight: float = setting(3.0, "adapt: a factor on a band's log-odds, which pool many bins", _WEIGHT)
    bin_odds_weight: float = setting(0.8, "adapt: a factor on a bin's log-odds", _WEIGHT)
    find_talker: bool = setting(True, "adapt: learn the speaker's location where no trained one fits the input")
    least_location_share: float = setting(
        0.01, "adapt: the share of the speech that the trained location must explain to be used", _SHARE
    )
    location_test_passes: int = setting(15, "adapt: EM passes that estimate the trained location's share", _PASSES)
    location_test_leak: float = setting(
        0.05, "adapt: the weight of the input's covariance in the trained one during those passes", _SHARE
    )
    most_microphones: int = setting(
        8, "adapt: the most microphones that are used of an untrained array", Between(2, 64)
    )
    dominance_floor: float = setting(
        0.02, "adapt: the floor on a source's prior when both locations are learnt", Between(1e-6, 0.5)
    )
    learnt_odds_weight: float = setting(0.5, "adapt: a factor on the log-odds of two learnt locations", _WEIGHT)


PAPER = {"steps": 15, "start": "conventional", "refine": False, "adapt": False, "noise_offset": False}
