"""The settings of the default system. A value that no user should need is a constant beside its equation.

Levels and variances are those of the natural logarithm of a power, so a level of 1 is 4.3 dB.
"""

from dataclasses import dataclass

from lmsenh.lms.settings import SharedSettings
from lmsenh.method.settings import Between, ShortAudioBypass, setting


@dataclass(frozen=True)
class DefaultSettings(ShortAudioBypass, SharedSettings):
    gain_exponent: float = setting(
        0.5, "exponent on the filter's power gain; less removes less", Between(0, 2), main=True
    )
    gain_floor: float = setting(0.005, "the filter's least gain, in amplitude", Between(1e-4, 1), main=True)

    speech_level: bool = setting(True, "follow the speech's level through the recording")
    channel_heavy_tails: bool = setting(True, "Cauchy priors on the channel, which admit a filter's steep edge")
    harmonics: bool = setting(True, "give the speech's envelope the speaker's harmonics")
    scenes: bool = setting(True, "give each stretch of the recording the background of the stretches like it")
    noise_drift: bool = setting(True, "let the background's spectrum move within a scene")
    noise_states: bool = setting(True, "let the background of each frame be a lull or a burst")
    reverberation: bool = setting(True, "remove late reverberation")
    events: bool = setting(True, "remove noise that comes and goes, such as music or barking")
    impulses: bool = setting(True, "remove claps, knocks and clicks in the pauses")
    learnt_noise: bool = setting(True, "give the events the shapes that the model learnt from --noise")
    sparing: bool = setting(True, "bypass a voice alone, such as singing, and very short audio")

    rescoring: bool = setting(True, "score each match on the corpus's own frames, at a gain of its own")
    blends: int = setting(2, "times that the matches are blended to fit the input; 0 keeps their mean", Between(0, 8))
    blend_regions: int = setting(4, "regions of the spectrum with a blend of their own", Between(1, 24))

    noise_detail: bool = setting(True, "give the noise's envelope its hums and passing notes in the filter")
    speech_uncertainty: float = setting(1.6, "standard deviation of the speech's level in a bin", Between(0, 3))
    noise_uncertainty: float = setting(1.5, "standard deviation of the noise's level in a bin", Between(0, 3))
    feature_filter_share: float = setting(
        0.7, "the filter's weight in the features, beside the posterior mean", Between(0, 1)
    )

    raise_share: float = setting(0.65, "share of a band's loss to the channel that the audio gets back", Between(0, 1))
    fill: bool = setting(True, "fill the audio's lost bands with the matches' envelope")
    fill_depth: float = setting(2.6, "level of a filled band below its estimate", Between(0, 10))
    fill_empty_bands: bool = setting(False, "also fill a band that is empty, as above a telephone's 4 kHz")

    full_scan_hours: float = setting(8.0, "a longer corpus is scanned at half the frame rate", Between(0, 1e4))
    fit_stride: int = setting(3, "the model is fitted on one in so many frames", Between(1, 4))
    match_stride: int = setting(2, "a match is scored and blended on one in so many of its frames", Between(1, 4))
    talker_pitch_stride: int = setting(
        3, "the speaker's range of pitch is found on one in so many frames", Between(1, 8)
    )
