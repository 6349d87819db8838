"""The table of recognisers."""

from lmsenh.asr.recogniser import Recogniser
from lmsenh.errors import InputError
from lmsenh.runtime.registry import look_up

RECOGNISERS = {
    "kaldi": "lmsenh.asr.kaldi.recogniser:Kaldi",
    "pocketsphinx": "lmsenh.asr.sphinx:PocketSphinx",
    "hf:": "lmsenh.asr.hugging_face:HuggingFace",  # a name that ends in a colon is followed by an argument
    "kaldi:": "lmsenh.asr.kaldi.external:ExternalKaldi",
    "command:": "lmsenh.asr.command:Command",
}
AUTO = "auto"
NAMES = ", ".join(name + "..." * name.endswith(":") for name in RECOGNISERS)  # for --help


def split(spec: str) -> tuple[str, str]:
    """The name in the table, and its argument."""
    name, colon, argument = spec.partition(":")
    return name + colon, argument


def recogniser_class(spec: str) -> type[Recogniser]:
    return look_up(RECOGNISERS, split(spec)[0], "recogniser")


def resolve(spec: str) -> str:
    """A name of the table, with any argument. `auto` is the first that is installed, or else the table's first."""
    if spec != AUTO:
        if recogniser_class(spec).is_outside and not split(spec)[1].strip():
            raise InputError(f"the recogniser {spec} needs a model or a command after the colon")
        return spec
    own = [name for name in RECOGNISERS if not name.endswith(":")]
    return next((name for name in own if not recogniser_class(name).missing()), own[0])


def check(spec: str) -> None:
    """Refuse an external recogniser that cannot run, before any other work is done."""
    if (recogniser := recogniser_class(spec)).is_outside:
        recogniser.files(split(spec)[1])
        if missing := recogniser.missing():
            raise InputError(missing)


def those_with(ability: str) -> str:
    """The names of the recognisers for which `is_trainable` or `takes_features` holds, for a message."""
    return " or ".join(one.__name__ for one in map(recogniser_class, RECOGNISERS) if getattr(one, ability))


def is_trainable(name: str) -> bool:
    """Whether a recogniser can be trained on a system's output."""
    return recogniser_class(resolve(name)).is_trainable
