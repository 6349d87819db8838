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
        8, "the most microphones that are used; 1 takes the reference alone", Between(1, 64)
    )
    array_turns: int = setting(1, "iterations in which the matches steer the beamformer again", Between(0, 8))
    search_again: bool = setting(False, "search the last beamformer's output too")
