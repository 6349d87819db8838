"""Tools for data directories. A folder of audio can replace any data directory that is only read."""

import argparse
from pathlib import Path

from lmsenh.errors import InputError, failure
from lmsenh.io.kaldi import edit
from lmsenh.io.kaldi.datadir import DataDir, read_data, write_data
from lmsenh.io.kaldi.tables import read_lines
from lmsenh.io.lock import locked
from lmsenh.runtime.program import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    tools = parser.add_subparsers(required=True, metavar="TOOL")

    def tool(function: object, name: str, *paths: str) -> argparse.ArgumentParser:
        command = tools.add_parser(name, help=function.__doc__, description=function.__doc__)
        command.set_defaults(tool=function)
        for path in paths:
            command.add_argument(path, type=Path, metavar=path.upper())
        return command

    tool(_validate, "validate", "data").add_argument(
        "--audio", action="store_true", help="also read and check all audio"
    )
    tool(_fix, "fix", "data")
    choice = tool(_subset, "subset", "data", "out").add_mutually_exclusive_group(required=True)
    choice.add_argument("--count", type=positive, metavar="N", help="N utterances, chosen by a hash of their ids")
    choice.add_argument("--utt-list", type=Path, metavar="FILE", help="the utterances in a file's first column")
    choice.add_argument("--spk-list", type=Path, metavar="FILE", help="the speakers in a file's first column")
    tool(_split, "split", "data").add_argument("parts", type=positive, metavar="N")
    tool(_combine, "combine", "out").add_argument("data", type=Path, nargs="+", metavar="DATA")


def run(args: argparse.Namespace) -> int:
    args.tool(args)
    return 0


def _validate(args: argparse.Namespace) -> None:
    """check that Kaldi and lmsenh can use a directory"""
    data = edit.validate(args.data)
    if args.audio:
        from lmsenh.io.audio.files import validate_audio

        errors = []
        for utterance in data.utterances:
            try:
                validate_audio(utterance.source)
            except InputError as error:
                errors.append(f"{utterance.key}: {error}")
        if errors:
            raise failure(errors, len(data.utterances), f"{args.data} is not valid")
    print(f"{args.data} is valid: {_size(data)}")


def _fix(args: argparse.Namespace) -> None:
    """sort and clean the tables in place, and drop utterances that any table lacks; the old tables are backed up"""
    if not args.data.is_dir():
        raise InputError(f"{args.data}: no such directory")
    with locked(args.data):
        data, dropped = edit.fixed(args.data)
        backup = write_data(args.data, data.tables)
    print(f"{args.data}: kept {_size(data)}" + (f"; the old tables are in {backup}" if backup else ""))
    if dropped:
        print(f"Dropped {len(dropped)}: {' '.join(dropped[:20])}{' ...' * (len(dropped) > 20)}")


def _subset(args: argparse.Namespace) -> None:
    """copy some of the utterances to a new directory"""
    from lmsenh.jobs.contents import fingerprint

    data = read_data(args.data)
    speakers = data.tables["utt2spk"]
    if args.count:
        if args.count > len(speakers):
            raise InputError(f"{args.data}: has only {len(speakers)} utterances")
        keys = sorted(speakers, key=fingerprint)[: args.count]
    else:
        listing, names = args.utt_list or args.spk_list, speakers if args.spk_list else {key: key for key in speakers}
        wanted, known = {line.split()[0]: number for number, line in read_lines(listing)}, set(names.values())
        if not wanted:
            raise InputError(f"{listing}: is empty")
        if unknown := [name for name in wanted if name not in known]:
            raise InputError(f"{listing}, line {wanted[unknown[0]]}: {unknown[0]} is not in {args.data}")
        keys = [key for key in speakers if names[key] in wanted]
    _write(args.out, data.subset(keys), [args.data])


def _split(args: argparse.Namespace) -> None:
    """write N parts of about equal duration to DATA/splitN/1 to N"""
    from lmsenh.io.audio.files import estimated_seconds
    from lmsenh.jobs.work import balance

    data = read_data(args.data)
    utterances = data.utterances
    if args.parts > len(utterances):
        raise InputError(f"{args.data}: has only {len(utterances)} utterances")
    for part, indices in enumerate(balance([estimated_seconds(one.source) for one in utterances], args.parts), 1):
        _write(args.data / f"split{args.parts}" / str(part), data.subset(utterances[at].key for at in indices), [])


def _combine(args: argparse.Namespace) -> None:
    """join directories into a new one"""
    data, left_out = edit.combined(args.data)
    _write(args.out, data, args.data)
    if left_out:
        print(f"Left out, as not every directory has them: {' '.join(left_out)}")


def _write(out: Path, data: DataDir, inputs: list[Path]) -> None:
    from lmsenh.jobs.step import Step

    if out.exists() and any(out.samefile(path) for path in inputs):
        raise InputError(f"{out}: is an input; name a new directory for the output")
    Step(out, "tables", {}, [], lambda work: work.write_data(data.tables), always=True).run()
    print(f"{out}: {_size(data)}")


def _size(data: DataDir) -> str:
    return f"{len(data.tables['utt2spk'])} utterances of {len(set(data.tables['utt2spk'].values()))} speakers"
