"""The settings of LMS for an array."""

from dataclasses import dataclass

from lmsenh.method.settings import ArrayChoice, Between, setting


@dataclass(frozen=True)
class ArraySettings(ArrayChoice):
    location: bool = setting(True, "beamform the channels of an array; false combines them into one", main=True)
    post_filter: bool = setting(
        True, "filter the beamformer's output; false gives it alone, at any strength", main=True
    )
    most_microphones: int = setting(8, "of a larger array, so many are used; 1 takes the reference", Between(1, 64))
    array_turns: int = setting(1, "times that the matches steer the beamformer anew", Between(0, 8))
    search_again: bool = setting(False, "search the last beamformer's output too")

    array_hop_ms: int = setting(64, "from one of the beamformer's frames to the next; each lasts 3", Between(8, 128))
    frames_a_microphone: float = setting(10.0, "short audio gets shorter frames, to have so many", Between(1, 100))
    least_array_seconds: float = setting(0.6, "shorter audio is enhanced from the reference alone", Between(0.1, 30))
    coarse_stride: int = setting(3, "the coarse GMM sees one in so many of the search's frames", Between(1, 8))
    first_location_steps: int = setting(3, "EM steps of the mixture of directions from the coarse GMM", Between(0, 50))
    location_steps: int = setting(1, "the same from the matches", Between(0, 50))
    least_share: float = setting(0.02, "least prior share of a bin, for speech and for noise", Between(1e-4, 0.5))
    array_loading: float = setting(2e-4, "share of a covariance's diagonal that is added to it", Between(1e-5, 1))
    power_floor: float = setting(0.5, "share of the mean noise that is added to the speech's power", Between(0.01, 100))
    power_width: float = setting(0.7, "bins over which that power is smoothed", Between(0.1, 100))
    level_hertz: float = setting(150.0, "width of the bands in which the output's level is restored", Between(1, 8000))
    useful_reduction: float = setting(1.25, "a band whose noise falls by less keeps the reference", Between(0, 10))
    useful_reduction_range: float = setting(0.3, "further factor at which it keeps none of it", Between(0.01, 10))
    useful_change: float = setting(0.015, "a beamformer that changes the speech less has no benefit", Between(0, 1))
    useful_change_range: float = setting(0.03, "further relative change at which it has all", Between(1e-4, 1))
    least_change: float = setting(0.02, "a smaller relative change to the reference's power is dropped", Between(0, 1))

    prediction_frames: int = setting(2, "earlier frames that predict the late reverberation", Between(0, 16))
    prediction_delay_ms: int = setting(64, "from the last of those to the predicted one", Between(8, 1000))
    frames_a_tap: float = setting(8.0, "short audio gets fewer, to have so many for each weight", Between(1, 100))

    tracking: bool = setting(True, "let the beamformer follow a talker who moves, or talkers who take turns")
    block_seconds: float = setting(0.5, "stretch for which the talker is taken to stay", Between(0.2, 30))
    place_width: float = setting(0.7, "blocks over which the talker's place is measured", Between(0.1, 10))
    same_place_quantile: float = setting(
        0.9, "of a block's similarities to the others, which counts as 1", Between(0, 1)
    )
    same_place: float = setting(0.4, "similarity up to which two blocks are of different places", Between(0, 1))
    same_place_range: float = setting(0.3, "further similarity at which they are of the same", Between(0.01, 1))
    other_place_share: float = setting(0.03, "a block's weight in the beamformer of another place", Between(1e-4, 1))

    elsewhere_share: float = setting(0.85, "in the filter's noise, of the sound from other places", Between(0, 1))
    elsewhere_scale: float = setting(1.0, "factor on that sound's power", Between(0.1, 10))
    elsewhere_width: float = setting(1.0, "frames and bins over which it is smoothed", Between(0, 10))
    elsewhere_loading: float = setting(1e-3, "as array_loading, where it is whitened", Between(1e-5, 1))
    leak_limit: float = setting(0.6, "it is not used if it rises by this share of the speech", Between(0.01, 100))
    leak_hertz: float = setting(150.0, "width over which that is measured", Between(10, 8000))
