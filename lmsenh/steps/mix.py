"""Stage 1: mix a data directory of clean speech into one that holds its conditions."""

from collections.abc import Sequence
from pathlib import Path

from lmsenh.errors import InputError
from lmsenh.jobs.step import Step, Work
from lmsenh.protocols import SetToMix
from lmsenh.protocols.registry import protocol_class

NOISE_PARTS = {"test": "test", "dev": "dev", "train": "train", "corpus": "train", "noise": "train"}  # by role
UNMIXED = ("corpus", "noise")  # the roles whose sets have no conditions


def sets_to_mix(protocol: str, mix: bool, multi: bool) -> list[SetToMix]:
    return protocol_class(protocol).sets(mix, multi)


def mix(
    speech: Path,
    noise: Path,
    out: Path,
    protocol: str,
    role: str,
    snrs: Sequence[float],
    acoustics: dict[str, str],
    split_noise: bool,
    conditions: Path | None,
) -> Step:
    """`acoustics` holds the options `channels` and `room`. The table of conditions is written to `conditions`."""
    kind = protocol_class(protocol)
    used = {name: acoustics[name] for name in kind.options}
    if role in UNMIXED and not (role in kind.room_roles and used.get("room") != ""):
        raise InputError(f"--role {role} needs a protocol that has such a set, and a --room if it takes one")
    files = {name: Path(value).absolute() for name, value in used.items() if value and Path(value).exists()}
    is_recorded = used.get("room") == "" and not kind.simulates_room
    settings = {
        "protocol": protocol,
        "role": role,
        "part": NOISE_PARTS[role] if split_noise and not is_recorded else "all",  # recordings are not split
        "snr": [0] if role in UNMIXED else snrs,
        # The corpus holds no noise, so a change of noise must not make it and its models out of date.
        **({"noise": str(noise.absolute())} if role != "corpus" else {}),
        **{name: str(files.get(name, value)) for name, value in used.items()},
    }

    def make(work: Work) -> None:
        from lmsenh.steps.mix_task import mix_set  # `sets_to_mix` and --check need no audio library

        mix_set(work, settings, speech, out, conditions)

    inputs = [speech, *([noise] if "noise" in settings else []), *files.values()]
    table = {"conditions": conditions and str(conditions.absolute())}
    lacks_table = bool(conditions and not conditions.exists())
    return Step(out, "data", settings | table, inputs, make, [kind], always=lacks_table)
