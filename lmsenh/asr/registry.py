"""The table of recognisers."""

from lmsenh.asr.recogniser import Recogniser
from lmsenh.registry import look_up

RECOGNISERS = {
    "kaldi": "lmsenh.asr.kaldi.recogniser:Kaldi",
    "pocketsphinx": "lmsenh.asr.sphinx:PocketSphinx",
}
AUTO = "auto"


def recogniser_class(name: str) -> type[Recogniser]:
    return look_up(RECOGNISERS, name, "recogniser")


def resolve(name: str) -> str:
    """A name of the table. `auto` is the first recogniser that is installed, or else the table's first."""
    if name != AUTO:
        recogniser_class(name)
        return name
    return next((known for known in RECOGNISERS if not recogniser_class(known).missing()), next(iter(RECOGNISERS)))


def those_with(ability: str) -> str:
    """For a message: the recognisers for which `is_trainable` or `takes_features` holds."""
    return " or ".join(one.__name__ for one in map(recogniser_class, RECOGNISERS) if getattr(one, ability))


def is_trainable(name: str) -> bool:
    """Whether a recogniser can be trained on a system's output."""
    return recogniser_class(resolve(name)).is_trainable
