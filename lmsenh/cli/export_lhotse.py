"""Describe a data directory, such as an enhanced set, in lhotse's recordings.jsonl.gz and supervisions.jsonl.gz."""

import argparse
import gzip
import json
import shlex
from itertools import count
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.io.atomic import atomic
from lmsenh.io.audio.channel_files import members
from lmsenh.io.audio.files import open_audio
from lmsenh.io.audio.source import Source
from lmsenh.io.audio.timeline import ffmpeg_command
from lmsenh.io.kaldi.datadir import DataDir, Utterance, read_data
from lmsenh.io.lock import locked
from lmsenh.io.sets.folder import UNKNOWN_SPEAKER
from lmsenh.io.sets.manifests import Item

_NOT_CUSTOM = ("utt2spk", "utt2dur", "utt2num_frames")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a data directory or a folder of audio")
    parser.add_argument("out", type=Path, help="the directory for the manifests; the audio stays where it is")


def _recording(key: str, location: str) -> Item:
    source = Source(location)
    if files := members(location):
        parts, numbers = [_recording(key, file) for file in files], count()
        sources = [{**part["sources"][0], "channels": [next(numbers) for _ in part["channel_ids"]]} for part in parts]
        shortest = min(parts, key=lambda part: part["num_samples"])
        return {**shortest, "sources": sources, "channel_ids": list(range(next(numbers)))}
    if not source.is_command and source.files() != [location]:  # lhotse reads an archive only through a command
        location = f"wav-copy {shlex.quote(location)} -|"
    with open_audio(source) as reader:
        if (streams := reader.recording.video_streams) and not location.endswith("|"):  # lhotse ignores timestamps
            location = ffmpeg_command(location, *streams)
        channels = list(range(reader.channels))
        kind = "command" if location.endswith("|") else "file"
        return {
            "id": key,
            "sources": [{"type": kind, "channels": channels, "source": location.removesuffix("|")}],
            "sampling_rate": reader.rate,
            "num_samples": reader.samples,
            "duration": reader.samples / reader.rate,
            "channel_ids": channels,
        }


def _supervision(data: DataDir, utterance: Utterance, recording: Item) -> Item:
    key, source, tables = utterance.key, utterance.source, data.tables
    with open_audio(source) as reader:
        duration = reader.samples / reader.rate
    channels = recording["channel_ids"] if source.channel < 0 else [source.channel]
    custom = {name[4:]: tables[name][key] for name in tables if name.startswith("utt2") and name not in _NOT_CUSTOM}
    item = {
        "id": key,
        "recording_id": recording["id"],
        "start": source.start,
        "duration": duration,
        "channel": channels[0] if len(channels) == 1 else channels,
        "text": tables.get("text", {}).get(key),
        "speaker": None if utterance.speaker == UNKNOWN_SPEAKER else utterance.speaker,
        "gender": tables.get("spk2gender", {}).get(utterance.speaker),
        "custom": custom or None,
    }
    return {name: value for name, value in item.items() if value is not None}


def run(args: argparse.Namespace) -> int:
    data = read_data(args.data)
    owners = {utterance.key: data.owner("wav.scp", utterance.key) for utterance in data.utterances}
    recordings = {key: _recording(key, data.tables["wav.scp"][key]) for key in dict.fromkeys(owners.values())}
    supervisions = [_supervision(data, each, recordings[owners[each.key]]) for each in data.utterances]
    # The recordings are written last. Supervisions alone are refused when read, but recordings alone look complete.
    files = {
        args.out / f"{kind}.jsonl.gz": gzip.compress("".join(f"{json.dumps(one)}\n" for one in items).encode(), mtime=0)
        for kind, items in (("supervisions", supervisions), ("recordings", recordings.values()))
    }
    with locked(args.out):
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path}: exists and describes other data; remove it, or name another directory")
        for path, content in files.items():
            with atomic(path) as temporary:
                temporary.write_bytes(content)
    print(f"Wrote {len(recordings)} recordings and {len(supervisions)} supervisions to {args.out}")
    return 0
