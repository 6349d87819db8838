"""The mixing of one utterance, in a job."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name
from lmsenh.io.audio import duration, read_audio, write_audio
from lmsenh.io.datadir import Utterance, read_data
from lmsenh.jobs.task import Output
from lmsenh.jobs.utterances import UtteranceTask
from lmsenh.mixing.acoustics import read_channels, read_room
from lmsenh.mixing.aurora import AuroraMixer
from lmsenh.mixing.chime import ChimeMixer
from lmsenh.mixing.noise import open_noise
from lmsenh.mixing.signals import at_level, excerpt, headroom, part_of, seeded


def make_mixer(settings: Mapping[str, Any]) -> AuroraMixer | ChimeMixer:
    if settings["protocol"] == "chime" and not settings["room"]:
        return ChimeMixer(partial(_recorded_background, read_data(Path(settings["noise"])).utterances), settings["snr"])
    noises = {name: part_of(noise, settings["part"]) for name, noise in open_noise(Path(settings["noise"])).items()}
    if settings["protocol"] == "aurora":
        return AuroraMixer(noises, read_channels(settings["channels"]), settings["snr"])
    room = read_room(Path(settings["room"]))
    return ChimeMixer(partial(room.background, list(noises.values())), settings["snr"], room)


def _recorded_background(recordings: Sequence[Utterance], length: int, rng: np.random.Generator) -> np.ndarray:
    """An excerpt of noise that was recorded in the talker's room. Only that much of the recording is read."""
    source = recordings[int(rng.integers(len(recordings)))].source
    if (slack := duration(source) - length / RATE) > 0:
        start = source.start + rng.uniform(0, slack)
        source = replace(source, start=start, end=start + length / RATE)
    noise = read_audio(source, RATE)[0]
    if not np.ptp(noise):
        raise InputError(f"{source.location}: the noise is silent at {source.start:.1f} s")
    return excerpt(noise, length, rng)


def audio_name(key: str, folder: str = "wav") -> str:
    return f"{folder}/{file_name(key)}.wav"


class Mix(UtteranceTask):
    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self.mixer = make_mixer(settings)

    def process(self, utterance: Utterance, extra: Any, output: Output) -> dict[str, Any]:
        """Returns the length in seconds, and the condition of each key that it wrote."""
        key, role, speech = utterance.key, self.settings["role"], read_audio(utterance.source, RATE)[0]
        if not np.ptp(speech, axis=0).any():
            raise InputError(f"{utterance.source.location}: the speech is silent, so it has no SNR")
        if role in ("corpus", "noise"):
            conditions, signals = {key: ""}, {audio_name(key): self._alone(key, speech, role)}
        else:
            chosen = self.mixer.choose(key, role)
            conditions = {f"{key}-{condition.name}": condition.name for condition in chosen}
            reference, mixtures = self.mixer.mix(key, speech, chosen)
            signals = dict(zip(map(audio_name, conditions), mixtures, strict=True))
            signals[audio_name(key, "spk1")] = reference
        gain = headroom(*signals.values())
        for name, signal in signals.items():
            write_audio(output(name), gain * signal, RATE)
        return {"seconds": len(speech) / RATE, "conditions": conditions}

    def _alone(self, key: str, speech: np.ndarray, role: str) -> np.ndarray:
        """The talker in the quiet room, or as long a stretch of the room's noise without the talker."""
        assert isinstance(self.mixer, ChimeMixer) and self.mixer.room
        if role == "corpus":
            return at_level(self.mixer.room.talker(speech))
        return self.mixer.background(len(speech), seeded(key, role))
