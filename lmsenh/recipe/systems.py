"""A recipe's systems: methods and their variants under names, and the models that they need."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lmsenh.errors import InputError
from lmsenh.method import registry

UNPROCESSED = "unprocessed"
TUNED = "-tuned"  # ends the name of a system at the strength that the dev set chose
TUNING = "exp/tuning/{}/strength.json"  # that choice, by the name of the system in full


def audio_of(root: Path, system: str, set_name: str) -> Path:
    """The data directory that holds a set after a system, in a recipe's directory."""
    return root / "data" / set_name if system == UNPROCESSED else root / "exp/enhanced" / system / set_name


@dataclass(frozen=True)
class System:
    method: str = ""  # empty for an external program
    preset: str = registry.DEFAULT
    settings: Mapping[str, str] = field(default_factory=dict)
    train_settings: Mapping[str, str] = field(default_factory=dict)
    without_channel: Mapping[str, str] = field(default_factory=dict)  # more settings, where a condition has no channel
    data: str = "train"  # the speech that its model is trained on, below data/ or as a path
    noise: str = ""  # the same for noise alone, which is used if it exists
    after: str = UNPROCESSED  # the system whose output it takes
    input: str = "both"  # what the recogniser decodes, as for steps/asr/score.sh
    command: str = ""
    base: str = ""  # the system that it is a variant of

    def training(self) -> tuple[Any, ...]:
        return registry.train_settings(self.method, self.preset, self.train_settings), self.data, self.noise


class Systems(dict[str, System]):
    """Every method is a system under its own name."""

    def __init__(self) -> None:
        super().__init__({name: System(name) for name in registry.METHODS})

    def __missing__(self, name: str) -> System:
        raise InputError(f"no system is called '{name}'; conf/systems.sh and the recipe.conf list them")

    def add(self, name: str, system: System) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w.+-]*", name, re.ASCII):
            raise InputError(f"a system's name holds letters, digits and _.+- alone, unlike '{name}'")
        if name in self or name == UNPROCESSED:
            raise InputError(f"the name {name} is taken")
        self[name] = system

    def add_variant(
        self, name: str, base: str, settings: dict, train_settings: dict, without_channel: dict, **changes: str
    ) -> None:
        """Add a variant. A method may be its own base, which changes it for the variants that follow.

        The variant's `settings` hold in every condition, whatever its base does without a channel.
        """
        old = self[base]
        if old.command:
            raise InputError(f"{base} is an external program, and has no variants")
        kept = {key: value for key, value in old.without_channel.items() if key not in settings}
        new = replace(
            old,
            settings={**old.settings, **settings},
            train_settings={**old.train_settings, **train_settings},
            without_channel=kept | without_channel,
        )
        if name == old.method == base and "after" not in changes:
            self[name] = replace(new, **changes)  # type: ignore[arg-type]
        else:
            self.add(name, replace(new, base=base, **changes))  # type: ignore[arg-type]

    def in_preset(self, name: str, preset: str) -> str:
        """The system that replaces another under a preset, such as lms-paper-it2 for lms-it2."""
        method = self[name].method
        twin = f"{method}-{preset}{name.removeprefix(method)}"
        return twin if twin in self else name

    def model_of(self, name: str) -> str:
        """The system after which a system's model is named: its base, as long as that is trained alike."""
        system = self[name]
        if system.method not in registry.TRAINED:
            return ""
        is_shared = system.base and self[system.base].training() == system.training()
        return self.model_of(system.base) if is_shared else name

    def needed_for(self, names: Sequence[str]) -> list[str]:
        """The systems, each after the one whose output it takes, with their settings checked."""
        needed: list[str] = []
        for name in (name for name in names if name != UNPROCESSED):
            if (system := self[name]).after == name:
                raise InputError(f"the system {name} cannot come after itself")
            if system.method:
                registry.enhance_settings(system.method, system.preset, system.settings)
                registry.enhance_settings(system.method, system.preset, system.without_channel)
                system.training()
            needed += [*self.needed_for([system.after]), name]
        return list(dict.fromkeys(needed))
