"""Home Assistant's MQTT discovery: one retained message describes a camera as a device."""

import re

DISCOVERY_PREFIX = "homeassistant"
BIRTH_TOPIC = f"{DISCOVERY_PREFIX}/status"


def discovery_topic(camera: str) -> str:
    """The camera's name has a level of its own, so that an ACL pattern can tie it to the user name."""
    return f"{DISCOVERY_PREFIX}/device/{_safe(camera)}/pidetect/config"


def _safe(name: str) -> str:
    """Home Assistant allows few characters in an id. Spelling out the others keeps names apart."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda other: f"_{ord(other[0]):x}_", name)
