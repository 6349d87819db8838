"""Mixing in jobs. Each mixture or session is an item of its own, so that a noise costs only its own conditions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import astuple
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from lmsenh.dsp import RATE
from lmsenh.errors import InputError
from lmsenh.io.atomic import file_name
from lmsenh.io.audio.files import read_audio, write_audio
from lmsenh.io.audio.source import Source
from lmsenh.io.kaldi.datadir import DataDir, Utterance, read_data
from lmsenh.io.mixing.acoustics import read_channels, read_room, response_files
from lmsenh.io.mixing.conditions import write_conditions
from lmsenh.io.mixing.noise import open_noise, recorded_noise
from lmsenh.jobs.contents import fingerprint
from lmsenh.jobs.step import Work
from lmsenh.jobs.task import Item, Output, Task
from lmsenh.jobs.utterances import estimated_seconds
from lmsenh.protocols import Protocol, Session, SessionProtocol
from lmsenh.protocols.conditions import Condition, check_names
from lmsenh.protocols.registry import protocol_class
from lmsenh.protocols.signals import headroom, in_16_bits

Settings = Mapping[str, Any]  # as steps/mix.py makes them
Tables = dict[str, dict[str, object]]


def _noises(settings: Settings) -> list[Utterance]:
    return read_data(Path(settings["noise"])).utterances if "noise" in settings else []


def open_protocol(settings: Settings) -> Protocol:
    kind, noises = protocol_class(settings["protocol"]), _noises(settings)
    channels = read_channels(settings["channels"]) if "channels" in settings else []
    if settings.get("room") == "" and not kind.simulates_room:
        return kind(settings["snr"], {}, channels, recorded_noise=partial(recorded_noise, noises))
    room = read_room(Path(settings["room"])) if settings.get("room") else None
    return kind(settings["snr"], {one.key: open_noise(one.source, settings["part"]) for one in noises}, channels, room)


def _speech(source: Source) -> np.ndarray:
    speech = read_audio(source, RATE)[0]
    if not np.ptp(speech, axis=0).any():
        raise InputError(f"{source.location}: the speech is silent, so it has no SNR")
    return speech


class MixTask(Task):
    """An item is one utterance in one condition. An item without a condition is the reference, or unmixed audio."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.protocol = open_protocol(settings)
        self.speech = lru_cache(1)(_speech)  # the items of an utterance follow each other

    def run(self, item: Any, output: Output) -> dict[str, Any]:
        """Returns the length in seconds, and the names of the files by the table that lists them."""
        key, source, condition = item[0], Source(*item[1]), item[2] and Condition(*item[2])
        speech, role = self.speech(source), self.settings["role"]
        name = f"{file_name(f'{key}-{condition.name}' if condition else key)}.wav"
        if role in self.protocol.room_roles:
            signals = {f"wav/{name}": self.protocol.unmixed(key, speech, role)}
        elif not condition:
            signals = {f"spk1/{name}": self.protocol.reference(speech)}
        else:
            signals = {f"wav/{name}": self.protocol.mixture(key, speech, condition)}
            own = self.protocol.own_reference(key, speech, condition)
            reference = self.protocol.reference(speech) if own is None else own
            if own is not None or headroom(*signals.values(), reference) < 1:  # or is scaled down with its reference
                signals[f"spk1/scaled/{name}"] = reference
        gain = headroom(*signals.values())
        for file, signal in signals.items():
            write_audio(output(file), in_16_bits(gain * signal), RATE)
        return {"seconds": len(speech) / RATE, "files": list(signals)}


def _items(work: Work, settings: Settings, protocol: Protocol, speech: DataDir) -> Iterator[Item]:
    """An item's key is the utterance's, a space, and the name of any condition."""
    noises = {one.key: work.identity(one.source) for one in _noises(settings)}
    files = [file for name in protocol.options for file in response_files(settings[name])]
    acoustics = [work.identity(Source(str(file))) for file in files]
    is_unmixed = settings["role"] in protocol.room_roles
    heard: dict[Condition | None, Any] = {None: noises if is_unmixed else {}}
    for one in protocol.conditions():
        heard[one] = noises if protocol.recorded_noise else {name: noises[name] for name in protocol.noises_in(one)}
    depends = {condition: fingerprint([own, acoustics]) for condition, own in heard.items()}
    for utterance in sorted(speech.utterances, key=lambda one: astuple(one.source)):
        key, source = utterance.key, utterance.source
        identity, seconds = work.identity(source), estimated_seconds(source)
        for condition in [None, *([] if is_unmixed else protocol.choose(key, settings["role"]))]:
            value = [key, astuple(source), condition and astuple(condition)]
            yield Item(f"{key} {condition.name}" if condition else key, value, seconds, [identity, depends[condition]])


def _tables(speech: DataDir, results: Mapping[str, Any], role: str, out: Path) -> Tables:
    tables: Tables = defaultdict(dict)
    for item, result in results.items():
        (source, _, condition), (file, *own_reference) = item.partition(" "), result["files"]
        if not file.startswith("wav/"):
            continue
        key = f"{source}-{condition}" if condition else source
        if key in tables["wav.scp"]:
            raise InputError(f"two mixtures would have the key {key}; rename the utterance {source}, or the noise")
        tables["wav.scp"][key], tables["utt2dur"][key] = out / file, result["seconds"]
        tables["utt2spk"][key] = speech.tables["utt2spk"][source] if role != "noise" else "room"
        if "text" in speech.tables and role != "noise":
            tables["text"][key] = speech.tables["text"][source]
        if condition:
            tables["utt2condition"][key] = condition
            tables["spk1.scp"][key] = out / (own_reference or results[source]["files"])[0]
    return tables


class SessionTask(Task):
    """An item is a session: its room and condition, and each turn's key, source and speaker."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.protocol = cast(SessionProtocol, open_protocol(settings))

    def run(self, item: Any, output: Output) -> list[tuple[float, float]]:
        """Returns each turn's start and length in seconds."""
        room, condition, (keys, sources, speakers) = item[0], Condition(*item[1]), zip(*item[2], strict=True)
        speech = [_speech(Source(*source)) for source in sources]
        mixed = self.protocol.session(Session(room, condition, keys), speakers, speech)
        files = [_file("wav", room, condition), *(_file("spk1", key, condition) for key in keys)]
        gain = headroom(*(signals := [mixed.audio, *mixed.references]))
        for file, signal in zip(files, signals, strict=True):
            write_audio(output(file), in_16_bits(gain * signal), RATE)
        return [(start / RATE, len(each) / RATE) for start, each in zip(mixed.starts, speech, strict=True)]


def _file(folder: str, key: str, condition: Condition) -> str:
    return f"{folder}/{file_name(f'{key}-{condition.name}')}.wav"


def _mix_sessions(work: Work, settings: Settings, protocol: SessionProtocol, speech: DataDir, out: Path) -> Tables:
    utterances = {one.key: one for one in speech.utterances}
    noises = {one.key: work.identity(one.source) for one in _noises(settings)}
    planned = protocol.sessions(speech.tables["utt2spk"], settings["role"])
    sessions, items = {f"{one.room}-{one.condition.name}": one for one in planned}, []
    for name, one in sessions.items():
        turns = [utterances[key] for key in one.keys]
        value = [one.room, astuple(one.condition), list(map(astuple, turns))]
        items.append(Item(name, value, len(turns), [noises, [work.identity(turn.source) for turn in turns]]))
    tables: Tables = defaultdict(dict)
    for name, times in work.map(SessionTask, settings, items, "mix", "session").items():
        condition = sessions[name].condition
        tables["wav.scp"][name] = out / _file("wav", sessions[name].room, condition)
        for source, (start, seconds) in zip(sessions[name].keys, times, strict=True):
            key = f"{source}-{condition.name}"
            tables["segments"][key], tables["utt2dur"][key] = f"{name} {start} {round(start + seconds, 7)}", seconds
            tables["spk1.scp"][key] = out / _file("spk1", source, condition)
            tables["utt2condition"][key] = condition.name
            for table in {"utt2spk", "text"} & speech.tables.keys():
                tables[table][key] = speech.tables[table][source]
    return tables


def mix_set(work: Work, settings: Settings, speech: Path, out: Path, conditions: Path | None) -> None:
    clean, protocol = read_data(speech), open_protocol(settings)
    check_names(protocol.conditions())
    if isinstance(protocol, SessionProtocol):
        work.write_data(_mix_sessions(work, settings, protocol, clean, out.resolve()))
    else:
        results = work.map(MixTask, settings, list(_items(work, settings, protocol, clean)), "mix", "file")
        work.write_data(_tables(clean, results, settings["role"], out.resolve()))
    if conditions:
        write_conditions(conditions, protocol.conditions())
