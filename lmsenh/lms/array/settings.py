"""The settings of LMS for an array."""

from dataclasses import dataclass

from lmsenh.method.settings import ArrayChoice, Between, setting


@dataclass(frozen=True)
class ArraySettings(ArrayChoice):
    location: bool = setting(True, "beamform the channels of an array; false combines them into one", main=True)
    post_filter: bool = setting(
        True, "filter the beamformer's output; false gives it alone, at any strength", main=True
    )
    most_microphones: int = setting(
        8, "the limit on the number of microphones; 1 takes the reference channel alone", Between(1, 64)
    )
    array_turns: int = setting(
        1, "iterations of refitting the beamformer to the speech that the search found", Between(0, 8)
    )
    search_again: bool = setting(False, "search the corpus once more, for the last beamformer's output")
