"""Synchronising a video's sound with its picture."""

import math
import shlex
from collections.abc import Iterator

import av
import numpy as np

from lmsenh.io.audio.decode import Decoder, samples_of

_JITTER = 0.04  # seconds, one picture at 25 Hz: timestamps are rounded, and a recorder reads them from its wall clock
_LONGEST_STEP = 10  # seconds: in a broadcast stream, the ffmpeg command takes a longer step for a change of clock


def in_time_with_picture(decoder: Decoder, picture: av.VideoStream) -> Iterator[tuple[int, np.ndarray]]:
    """(sample rate, samples) for each block. Time 0 is the start of the picture or the sound, whichever is first.

    Silence fills a late start and any gap, and samples that overlap earlier ones are left out. Where the clock changes,
    as between joined files or in a damaged one, the sound goes straight on.
    """
    picture_start = math.inf if picture.start_time is None else float(picture.start_time * (picture.time_base or 0))
    latest = math.inf if decoder.may_change_clock else _stated_end(decoder.container) + _LONGEST_STEP
    end, previous = 0.0, None  # on the file's clock: the end of the samples, and the last frame's start
    seconds = 0.0  # of samples so far
    for frame in decoder.frames():
        audio, rate, time = samples_of(frame), frame.rate, end if frame.time is None else frame.time
        leap = time - end - max(decoder.picture_seconds - seconds, 0)  # the part of a gap that has no picture either
        if previous is None:
            end = min(time, picture_start)
        elif not previous - _JITTER <= time <= latest or (decoder.may_change_clock and leap > _LONGEST_STEP):
            end = time
        gap = round((time - end) * rate) if previous is None or abs(time - end) > _JITTER else 0
        for start in range(0, gap, rate):
            yield rate, np.zeros((min(gap - start, rate), audio.shape[1]), np.float32)
        yield rate, audio[max(-gap, 0) :]
        added = max(gap + len(audio), 0) / rate
        end, seconds, previous = end + added, seconds + added, time


def _stated_end(container: av.container.InputContainer) -> float:
    return ((container.start_time or 0) + (container.duration or math.inf)) / av.time_base


def ffmpeg_command(path: str, sound: int, picture: int) -> str:
    """A wav.scp command with the same timing, for other programs. FFmpeg needs the picture mapped to keep its start."""
    in_time = f"aresample=async=1:first_pts=0:min_hard_comp={_JITTER}"
    outputs = f"-map 0:{sound} -af {in_time} -f wav - -map 0:{picture} -c copy -f null /dev/null"
    return f"ffmpeg -nostdin -v error -i {shlex.quote(path)} {outputs}|"
