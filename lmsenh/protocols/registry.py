"""The table of protocols."""

from lmsenh.protocols import Protocol
from lmsenh.runtime.registry import look_up

PROTOCOLS = {
    "aurora": "lmsenh.protocols.aurora:Aurora",
    "additive": "lmsenh.protocols.additive:Additive",
    "changing": "lmsenh.protocols.changing:Changing",
    "chime": "lmsenh.protocols.chime:Chime",
    "rooms": "lmsenh.protocols.rooms:Rooms",
    "meetings": "lmsenh.protocols.meetings:Meetings",
}
DEFAULT = "aurora"


def protocol_class(name: str) -> type[Protocol]:
    return look_up(PROTOCOLS, name, "protocol")
