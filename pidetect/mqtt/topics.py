"""Where each message goes: `<prefix>/<camera>/<kind>`."""

from typing import NamedTuple

ONLINE, OFFLINE = b"online", b"offline"
ON, OFF = b"ON", b"OFF"

EVERY = "+"
"""In place of a camera's or a zone's name, makes a filter that matches them all."""


class Topics:
    """One camera's topics."""

    def __init__(self, prefix: str, camera: str) -> None:
        self.root = f"{prefix}/{camera}"
        self.availability = f"{self.root}/availability"
        self.status = f"{self.root}/status"
        self.foreground = f"{self.root}/foreground"
        self.motion = f"{self.root}/motion"
        self.event = f"{self.root}/event"
        self.track = f"{self.root}/track"
        self.image = f"{self.root}/image"
        self.counts = f"{self.root}/counts"
        self.view = f"{self.root}/view"
        self.request = f"{self.root}/request"
        self.response = f"{self.root}/response"

    def zone_motion(self, zone: str) -> str:
        return f"{self.root}/zone/{zone}/motion"


class Address(NamedTuple):
    camera: str
    kind: str
    """The topic's last level, such as `status`."""
    zone: str | None = None


def parse_topic(prefix: str, topic: str) -> Address | None:
    """What a topic stands for, or None if it has another shape. The names in it are not checked."""
    if not topic.startswith(f"{prefix}/"):
        return None
    match topic[len(prefix) + 1 :].split("/"):
        case [camera, kind]:
            return Address(camera, kind)
        case [camera, "zone", zone, "motion"]:
            return Address(camera, "motion", zone)
    return None
