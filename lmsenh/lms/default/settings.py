"""The settings of the default system, stage by stage.

Levels and variances are those of the natural logarithm of a power, so a level of 1 is 4.3 dB. A width is the standard
deviation of a Gaussian kernel. A likelihood's exponent is below 1 because neighbouring bands and frames are correlated.
"""

from dataclasses import dataclass

from lmsenh.lms.settings import SharedSettings
from lmsenh.method.settings import Between, setting


@dataclass(frozen=True)
class EnvironmentSettings(SharedSettings):
    start_quiet_share: float = setting(
        0.23, "share of the frames, the quietest, that start the noise", Between(0.01, 1)
    )
    start_quiet_frames: int = setting(5, "frames over which loudness is averaged to find them", Between(1, 50))
    start_variance_scale: float = setting(1.5, "factor on their variance", Between(0.5, 4))
    start_variance_floor: float = setting(0.1, "least variance, before that factor", Between(0.05, 1))
    start_variance_ceiling: float = setting(2.0, "greatest variance, before that factor", Between(1, 4))
    start_oversubtraction: float = setting(1.5, "factor on the noise that the first channel leaves out", Between(0, 4))
    start_speech_floor: float = setting(0.03, "least share of a band's power that it keeps", Between(0.001, 1))
    start_channel_width: float = setting(3.0, "bands over which the first channel is smoothed", Between(0.1, 100))
    fit_stride: int = setting(2, "the first fits and the events see one in so many frames", Between(1, 4))
    coarse_steps: int = setting(3, "steps that fit the noise and the channel before the events", Between(0, 20))
    coarse_likelihood_exponent: float = setting(0.15, "on a frame's likelihood in those steps", Between(0, 1))
    refit_evidence_floor: float = setting(0.1, "least weight of a masked band in a step", Between(0.01, 1))

    noise_states: bool = setting(True, "let each frame's noise be a lull or a burst")
    lull_depth: float = setting(0.7, "level of a lull below the noise's spectrum", Between(0, 5))
    small_burst_level: float = setting(0.8, "level of a small burst above it", Between(0, 8))
    medium_burst_level: float = setting(1.8, "level of a medium burst", Between(0, 8))
    large_burst_level: float = setting(3.0, "level of a large burst", Between(0, 8))
    state_penalty: float = setting(16.0, "fall of a state's log prior for each unit of level", Between(0, 100))
    noise_variance_scale: float = setting(1.7, "factor on the noise's variance in the likelihoods", Between(0.5, 5))
    noise_variance_width: float = setting(1.0, "bands over which that variance is smoothed", Between(0.1, 100))
    noise_variance_floor: float = setting(0.05, "its least value", Between(0.02, 1))
    noise_variance_ceiling: float = setting(3.0, "its greatest value", Between(1, 6))

    noise_drift: bool = setting(True, "let the noise's spectrum move, on three time scales")
    slow_drift_frames: int = setting(51, "reach of the slow movement, each way", Between(1, 500))
    slow_drift_width: float = setting(2.0, "bands that move together in it", Between(0.1, 100))
    slow_drift_precision: float = setting(50.0, "precision of its prior", Between(1, 1e6))
    medium_drift_frames: int = setting(11, "reach of the medium movement", Between(1, 500))
    medium_drift_width: float = setting(4.0, "bands that move together in it", Between(0.1, 100))
    medium_drift_precision: float = setting(80.0, "precision of its prior", Between(1, 1e6))
    fast_drift_frames: int = setting(3, "reach of the fast movement", Between(1, 500))
    fast_drift_width: float = setting(15.0, "bands that move together in it", Between(0.1, 100))
    fast_drift_precision: float = setting(160.0, "precision of its prior", Between(1, 1e6))

    channel_heavy_tails: bool = setting(True, "Cauchy priors on the channel, which admit a filter's steep edge")
    channel_flat_precision: float = setting(5.0, "of the prior on its departure from its median", Between(0.01, 1e3))
    channel_flat_scale: float = setting(1.5, "departure at which that precision has halved", Between(0.01, 100))
    channel_smooth_precision: float = setting(600.0, "of the prior on its curvature", Between(0, 1e4))
    channel_smooth_scale: float = setting(0.08, "curvature at which that precision has halved", Between(0.01, 100))
    channel_depth_limit: float = setting(6.0, "how far below the noise it may put a band's speech", Between(0, 12))
    channel_speech_level: float = setting(1.5, "speech this far above the corpus's mean informs it", Between(-5, 5))


@dataclass(frozen=True)
class MatchingSettings(SharedSettings):
    window_steps: int = setting(5, "length of a matched window, in steps of 4 frames", Between(1, 8))
    candidate_spacing: int = setting(16, "neighbouring corpus positions that give one candidate", Between(1, 256))
    match_stride: int = setting(2, "a match is scored and blended on one in so many of its frames", Between(1, 4))
    rescoring: bool = setting(True, "score each match on the corpus's own frames, at a gain of its own")
    rescoring_variance_scale: float = setting(1.5, "factor on the GMM's mean variance there", Between(0.5, 10))
    match_gain_precision: float = setting(50.0, "of the prior on a match's log gain", Between(10, 1e6))
    average_likelihood_exponent: float = setting(0.05, "on a match's likelihood in their average", Between(0, 1))
    average_added_variance: float = setting(0.5, "share of the GMM's mean variance added to theirs", Between(0.1, 4))

    blends: int = setting(2, "times that the matches are blended to fit the input; 0 keeps the average", Between(0, 8))
    blend_regions: int = setting(4, "regions of the spectrum with a blend of their own", Between(1, 24))
    blend_region_width: float = setting(0.8, "regions whose evidence counts in a region's blend", Between(0.1, 24))
    blend_likelihood_exponent: float = setting(0.005, "on a match's likelihood in a blend", Between(0, 1))
    blend_covariance_scale: float = setting(0.15, "factor on the matches' covariance in a blend", Between(0, 2))
    blend_evidence_floor: float = setting(0.02, "least weight of a masked band in a blend", Between(0.01, 1))
    blend_variance_scale: float = setting(0.3, "share of the matches' variance that a blend keeps", Between(0, 2))
    blend_added_variance: float = setting(0.45, "share of the GMM's mean variance added to it", Between(0.1, 4))


@dataclass(frozen=True)
class BandLimitSettings:
    empty_level: float = setting(-11.5, "of an empty band, against white noise as loud as the input", Between(-17, 0))
    empty_margin: int = setting(3, "bands beside an empty one that are treated like it", Between(0, 24))
    empty_quantile: float = setting(0.9, "share of the frames, by amplitude, that lie below it", Between(0.5, 1))


@dataclass(frozen=True)
class PitchSettings:
    harmonics: bool = setting(True, "give the speech's envelope the talker's harmonics")
    lowest_pitch: float = setting(65.0, "in Hz", Between(40, 150))
    highest_pitch: float = setting(420.0, "in Hz", Between(200, 1000))
    pitch_step: float = setting(0.01, "between the log pitches that are tried", Between(0.005, 0.1))
    pitch_glide: float = setting(0.025, "mean change of the log pitch from frame to frame", Between(0.001, 1))
    voicing_switch: float = setting(0.02, "chance that voicing starts or stops at a frame", Between(0.001, 0.5))
    pitch_likelihood_exponent: float = setting(0.35, "on a frame's likelihood of a pitch", Between(0, 1))
    pitch_degrees_of_freedom: float = setting(4.0, "of a bin's distribution; a Gaussian has very many", Between(1, 100))
    pitch_envelope_width: float = setting(120.0, "Hz over which the matches' harmonics are smoothed", Between(10, 1000))
    harmonic_jitter: float = setting(0.01, "share of its frequency by which a harmonic widens", Between(0, 0.1))
    comb_depth: float = setting(0.99, "the harmonics' share of the power", Between(0, 0.999))
    comb_cutoff: float = setting(2200.0, "Hz at which that share has halved", Between(200, 8000))
    talker_pitch_width: float = setting(
        12.0, "pitch steps over which the talker's range is smoothed", Between(0.1, 100)
    )
    talker_pitch_stride: int = setting(3, "that range is found on one in so many frames", Between(1, 8))
    talker_pitch_floor: float = setting(0.02, "relative chance of a pitch outside that range", Between(0.001, 1))
    talker_pitch_exponent: float = setting(0.3, "on that range, as a factor on each frame's likelihood", Between(0, 1))


@dataclass(frozen=True)
class BinSettings(PitchSettings):
    """What the filter and the fit of the events share."""

    filter_frame_ms: int = setting(40, "length of the filter's frames, which must resolve harmonics", Between(32, 64))
    noise_scale: float = setting(1.2, "factor on the noise's power in the filter", Between(0.05, 10))
    speech_variance_share: float = setting(0.2, "of the prior's variance, added to the speech's level", Between(0, 0.5))


@dataclass(frozen=True)
class EventSettings:
    events: bool = setting(True, "fit shapes to noise that comes and goes, such as music or barking")
    learnt_noise: bool = setting(True, "add the shapes that the model learnt from --noise")
    learnt_kept: int = setting(6, "of them stay after the first fit: the loudest in pauses", Between(1, 256))
    event_shapes: int = setting(10, "spectral shapes that are fitted to the input", Between(1, 64))
    event_steps: int = setting(8, "updates in each fit", Between(1, 100))
    event_coarse_steps: int = setting(3, "fits of the events before the scan", Between(0, 20))
    event_exponent: float = setting(0.62, "on all powers in the fit", Between(0.3, 1))
    event_whitening: float = setting(0.8, "exponent on the mean spectrum that they are divided by", Between(0, 1))
    event_width: float = setting(1.5, "frames over which the activations are smoothed", Between(0.1, 10))
    event_margin: float = setting(2.0, "factor on the steady noise, whose ups and downs are no events", Between(1, 8))
    event_scale: float = setting(1.5, "factor on the events' power", Between(0, 8))
    speech_gain_regions: int = setting(8, "regions of a frame in which the fit may scale the speech", Between(2, 24))
    speech_gain_prior: float = setting(0.02, "pull of those gains towards 1 in each update", Between(0.001, 1))
    speech_gain_ceiling: float = setting(6.0, "their greatest value", Between(1, 100))
    event_pause_level: float = setting(0.23, "share of the speech's mean loudness that is a pause", Between(0.01, 2))
    event_pause_frames: int = setting(17, "least length of such a pause", Between(1, 50))
    event_pause_doubt: float = setting(0.05, "weight there of the speech as it seemed before any event", Between(0, 10))
    event_pause_prior: float = setting(2.0, "silent frames that are added to the pauses", Between(0.01, 100))
    event_speech_frames: int = setting(30, "of speech that events must leave; in full from twice that", Between(1, 500))
    event_independence: float = setting(0.06, "share of its level that a noise's shape keeps in pauses", Between(0, 1))
    event_independence_range: float = setting(0.08, "further share at which it is removed in full", Between(0.01, 1))


@dataclass(frozen=True)
class ReverberationSettings(EnvironmentSettings):
    reverberation: bool = setting(True, "remove late reverberation")
    reverberation_time: float = setting(0.5, "seconds in which its model decays by 60 dB", Between(0.1, 3))
    early_frames: int = setting(6, "frames after which reverberation is late", Between(1, 20))
    reverberation_quantile: float = setting(0.1, "share of the input that may lie below it", Between(0.01, 0.5))
    dry_strength: float = setting(0.06, "strength that dry speech may seem to have", Between(0, 1))
    reverberation_scale: float = setting(2.5, "factor on the strength beyond that", Between(0, 10))


@dataclass(frozen=True)
class ChangingNoiseSettings(BinSettings, EventSettings, BandLimitSettings, ReverberationSettings):
    """Those of the events and the reverberation."""


@dataclass(frozen=True)
class SearchSettings(ChangingNoiseSettings, MatchingSettings):
    """Those of `search=windows`."""


@dataclass(frozen=True)
class FilterSettings(BinSettings):
    gain_exponent: float = setting(0.65, "on the filter's gain; less removes less", Between(0, 2), main=True)
    gain_floor: float = setting(0.005, "the filter's least gain, in amplitude", Between(1e-4, 1), main=True)
    gain_width: float = setting(0.6, "frames over which the gain is smoothed", Between(0, 10))
    speech_scale: float = setting(0.6, "factor on the speech's power in the filter", Between(0.05, 10))
    speech_uncertainty: float = setting(1.6, "standard deviation of the speech's level in a bin", Between(0, 3))
    noise_uncertainty: float = setting(1.5, "that of the noise's; with both 0 the gain is Wiener's", Between(0, 3))

    noise_detail: bool = setting(True, "give the noise's envelope its hums and passing notes")
    detail_ratio_ceiling: float = setting(8.0, "greatest ratio of observed to expected power in them", Between(1, 100))
    lasting_detail_prior: float = setting(5.0, "frames of evidence that a bin holds no hum", Between(0.1, 1e6))
    passing_detail_prior: float = setting(0.3, "weight of the evidence that it holds no note", Between(0.01, 1e6))
    passing_detail_frames: float = setting(6.0, "width over which a note is measured", Between(0, 50))
    passing_detail_bins: float = setting(0.5, "the same in frequency", Between(0, 10))


@dataclass(frozen=True)
class OutputSettings(FilterSettings, BandLimitSettings):
    prior_variance_scale: float = setting(0.7, "factor on the prior's variance in the posterior mean", Between(0.2, 4))
    feature_filter_share: float = setting(0.7, "in the features; the posterior mean has the rest", Between(0, 1))

    raise_share: float = setting(0.65, "share of a band's loss to the channel that the audio gets back", Between(0, 1))
    raise_threshold: float = setting(2.0, "loss that counts as the talker's own, and stays", Between(0, 10))
    raise_range: float = setting(6.0, "most loss beyond it that counts, since noise rises too", Between(0, 10))
    fill: bool = setting(True, "fill the audio's lost bands with the matches' envelope")
    lost_threshold: float = setting(4.0, "loss at which a band starts to count as lost", Between(1, 20))
    lost_range: float = setting(3.0, "further loss at which it is wholly lost", Between(0.1, 20))
    fill_depth: float = setting(2.6, "level of a filled band below its estimate", Between(0, 10))
    fill_frames: float = setting(1.0, "width over which the power left in a band is measured", Between(0, 10))
    fill_bins: float = setting(3.0, "the same in frequency", Between(1, 20))
    fill_empty_bands: bool = setting(False, "also fill a band that is empty, as above a telephone's 4 kHz")
    restoration_headroom: float = setting(0.0, "how far above the prior a band may be restored", Between(-5, 10))

    sparing: bool = setting(True, "spare an input whose noise or channel seems to be its own speech")
    spare_frames: int = setting(35, "an input of so many frames is spared: it may hold no pause", Between(0, 500))
    spare_frames_range: int = setting(30, "further frames over which that ends", Between(1, 500))
    spare_variance: float = setting(2.15, "variance from which a noise without pauses counts as speech", Between(0, 6))
    spare_variance_range: float = setting(0.25, "further variance at which it wholly does", Between(0.01, 6))
    spare_loudness_exponent: float = setting(0.3, "on a band's noise power, as its weight in that", Between(0, 1))
    pause_weight: float = setting(10.0, "what the share of pauses takes off that variance", Between(0, 100))
    pause_bands: float = setting(
        0.15, "in a pause, speech exceeds the noise in a smaller share of bands", Between(0, 1)
    )
    lasting_event_share: float = setting(
        0.05, "events that stay above this share of the speech make a pause where it is as far below", Between(0, 1)
    )
    pause_prior_frames: int = setting(100, "frames without a pause that are added to the input's", Between(0, 1000))
    spare_excess: float = setting(2.8, "level above the floor from which a noise counts as speech", Between(0, 20))
    spare_excess_range: float = setting(1.4, "further level at which it wholly does", Between(0.01, 20))
    spare_swing: float = setting(1.4, "range of the frames' levels from which speech lies beside it", Between(0, 20))
    spare_swing_range: float = setting(0.7, "further range at which it wholly does", Between(0.01, 20))
    floor_quantile: float = setting(0.1, "share of the weakest values that mark the input's floor", Between(0.01, 0.5))
    floor_bins: int = setting(8, "neighbouring bins that share one floor", Between(1, 64))
    floor_hum_range: float = setting(
        0.8, "range of the frames' levels over which a lasting tone is a hum", Between(0, 20)
    )
    spare_periodicity: float = setting(
        0.21, "up to this periodicity a voice is a whisper, with no channel", Between(0, 1)
    )
    spare_periodicity_range: float = setting(0.06, "further periodicity at which it is voiced", Between(0.01, 1))
    periodicity_loudness_exponent: float = setting(0.15, "on a bin's envelope, as its weight in that", Between(0, 1))
    spare_pitch: float = setting(250.0, "Hz from which the bands below a voice's pitch are spared", Between(0, 1000))
    spare_pitch_range: float = setting(30.0, "further Hz at which they wholly are", Between(1, 1000))
