"""What a diariser's errors cost LMS in a meeting.

    python benchmarks/diarisation.py MODEL DATA

DATA has `segments`, and each segment's reference in spk1.scp, as egs/meetings/data/dev does. The figure is the mean
SI-SDR in dB over the turns of all but each recording's first speaker, without 0.25 s at either end.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lmsenh import Enhancer, Turn, load
from lmsenh.dsp import RATE
from lmsenh.io.audio.files import read_audio
from lmsenh.io.kaldi.datadir import read_data
from lmsenh.measures.si_sdr import scale_invariant_sdr

SHIFT = 0.25  # seconds


def versions(turns: list[Turn], missed: str) -> dict[str, list[Turn | None]]:
    shifts = np.random.default_rng(0).choice([-SHIFT, SHIFT], (len(turns), 2))
    return {
        "True turns": [*turns],
        "Boundaries 0.25 s off": [
            Turn(one.speaker, *(one[1:] + shift)) for one, shift in zip(turns, shifts, strict=True)
        ],
        "A speaker missed": [None if one.speaker == missed else one for one in turns],
        "Each turn under its own name": [one._replace(speaker=str(index)) for index, one in enumerate(turns)],
        "All under one name": [one._replace(speaker="") for one in turns],
    }


def outputs(lms: Enhancer, audio: np.ndarray, turns: list[Turn]) -> Iterator[tuple[str, int, Turn, np.ndarray]]:
    """A row's name, a turn's index, the turn as it was given, and its output."""
    for name, version in versions(turns, turns[0].speaker).items():
        given = {index: turn for index, turn in enumerate(version) if turn}
        for (index, turn), output in zip(given.items(), lms.enhance_turns(audio, given.values()), strict=True):
            yield name, index, turn, output
    for index, (turn, output) in enumerate(zip(turns, lms.enhance_turns(audio[:, 0], turns), strict=True)):
        cut = audio[round(turn.start * RATE) : round(turn.end * RATE)]
        yield "No turns: each segment cut out", index, turn, lms.enhance(cut)
        yield "One microphone, true turns", index, turn, output
        yield "One microphone, each segment cut out", index, turn, lms.enhance(cut[:, 0])
        yield "One microphone, unprocessed", index, turn, cut[:, 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    lms, data, scores = load(args.model), read_data(args.data), defaultdict(list)
    for location in data.tables["wav.scp"].values():
        own = [one for one in data.utterances if one.source.location == location]
        turns = [Turn(one.speaker, one.source.start, one.source.end) for one in own]
        for name, index, given, output in outputs(lms, read_audio(location, RATE)[0], turns):
            if (true := turns[index]).speaker != turns[0].speaker:
                margin = round(SHIFT * RATE)
                reference = read_audio(data.source(own[index].key, "spk1.scp"), RATE)[0][margin:-margin, 0]
                first = round(true.start * RATE) + margin - round(given.start * RATE)
                scores[name].append(scale_invariant_sdr(reference, output[first : first + len(reference)]))
    for name, each in scores.items():
        print(f"| {name} | {np.mean(each):.1f} |")


if __name__ == "__main__":
    main()
