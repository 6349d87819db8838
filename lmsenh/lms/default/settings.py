"""The settings of the default system. A value that no user should need is a constant beside its equation.

Log powers are in nats, and 1 nat is 4.3 dB.
"""

from dataclasses import dataclass

from lmsenh.lms.settings import SharedSettings
from lmsenh.method.settings import Between, ShortAudioBypass, setting


@dataclass(frozen=True)
class DefaultSettings(ShortAudioBypass, SharedSettings):
    gain_exponent: float = setting(
        0.5, "exponent on the filter's power gain; a smaller one removes less noise", Between(0, 2), main=True
    )
    gain_floor: float = setting(0.005, "the floor on the filter's amplitude gain", Between(1e-4, 1), main=True)

    speech_level: bool = setting(True, "track changes of the speech's level within the recording")
    channel_heavy_tails: bool = setting(
        True, "Cauchy priors on the channel, which allow steep band edges; false gives Gaussian ones"
    )
    harmonics: bool = setting(True, "multiply the speech's envelope by a harmonic comb at the speaker's pitch")
    scenes: bool = setting(
        True, "estimate a background spectrum for each acoustic scene (frames with a similar noise floor)"
    )
    noise_drift: bool = setting(True, "let the background's spectrum drift within a scene")
    noise_states: bool = setting(True, "let each frame's background take one of five levels, from -3 to +13 dB")
    reverberation: bool = setting(True, "remove late reverberation")
    events: bool = setting(True, "remove non-stationary noise, such as music or barking, by NMF")
    impulses: bool = setting(True, "remove claps, knocks and clicks in the pauses")
    learnt_noise: bool = setting(True, "add the NMF bases that the model learnt from --noise to those of the events")
    sparing: bool = setting(
        True, "bypass clean voices that the corpus lacks, such as singing, and audio under spared_seconds"
    )

    rescoring: bool = setting(True, "rescore each match on the corpus's log-mel frames, at its best gain")
    blends: int = setting(
        2, "iterations of fitting a linear combination of the matches to the input; 0 takes their mean", Between(0, 8)
    )
    blend_regions: int = setting(4, "frequency regions, each with its own linear combination", Between(1, 24))

    noise_detail: bool = setting(
        True, "add the noise's fine structure, such as hums and musical notes, to its envelope"
    )
    speech_uncertainty: float = setting(
        1.6, "standard deviation of the speech's log power in a bin, in nats", Between(0, 3)
    )
    noise_uncertainty: float = setting(
        1.5, "standard deviation of the noise's log power in a bin, in nats", Between(0, 3)
    )
    feature_filter_share: float = setting(
        0.7, "the filter's weight in the features; the posterior mean has the rest", Between(0, 1)
    )

    raise_share: float = setting(
        0.65, "share of a band's channel attenuation beyond 9 dB that is equalised in the audio", Between(0, 1)
    )
    fill: bool = setting(True, "give bands that the channel removed the matches' spectral envelope")
    fill_depth: float = setting(2.6, "how far a filled band lies below its estimate, in nats", Between(0, 10))
    fill_empty_bands: bool = setting(False, "also fill a band that is empty, as above a telephone's 4 kHz")

    full_scan_hours: float = setting(8.0, "a longer corpus is scanned at half the frame rate", Between(0, 1e4))
    fit_stride: int = setting(3, "the model is fitted on every Nth frame", Between(1, 4))
    match_stride: int = setting(2, "a match is scored and blended on every Nth frame", Between(1, 4))
    talker_pitch_stride: int = setting(3, "the speaker's pitch range is estimated on every Nth frame", Between(1, 8))
