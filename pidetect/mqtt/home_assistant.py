"""Home Assistant's MQTT discovery: one retained message describes a camera as a device."""

import re
from itertools import product
from typing import Any

from pidetect.mqtt.messages import Request, encode
from pidetect.mqtt.topics import Topics
from pidetect.settings.mqtt import MqttSettings
from pidetect.settings.schema import Settings
from pidetect.version import VERSION

BIRTH_TOPIC = "homeassistant/status"

Component = dict[str, Any]

_LEVEL = {"state_class": "measurement"}
_TOTAL = {"state_class": "total_increasing"}
DIAGNOSTICS: dict[str, Component] = {
    "health": {"name": "Health"},
    "mode": {"name": "Mode"},
    "fps": {"name": "Frame rate", "unit_of_measurement": "fps", **_LEVEL},
    "frame_ms": {"name": "Frame time", "unit_of_measurement": "ms", "device_class": "duration", **_LEVEL},
    "temperature": {
        "name": "Temperature",
        "unit_of_measurement": "°C",
        "device_class": "temperature",
        **_LEVEL,
    },
    "dropped": {"name": "Skipped frames", **_TOTAL},
    "dropped_events": {"name": "Lost events", **_TOTAL},
}
"""A sensor for each of these fields of `status`."""


def discovery_topic(prefix: str, camera: str) -> str:
    return f"homeassistant/device/{_device_id(prefix, camera)}/config"


def device_config(settings: Settings) -> dict[str, Any]:
    prefix, camera = settings.mqtt.prefix, settings.name
    topics = Topics(prefix, camera)
    identity = f"pidetect-{_device_id(prefix, camera)}"
    components = {"motion": _motion("Motion", topics.motion)}
    components["last_visit"] = {"platform": "image", "name": "Last visit", "image_topic": topics.image}
    if settings.remote.pause:
        components["armed"] = _armed(topics)
    for zone in settings.scene.zones:
        key = _safe(zone)
        components[f"zone_{key}"] = _motion(f"Motion in {zone}", topics.zone_motion(zone))
        components[f"objects_{key}"] = _count(f"Objects in {zone}", topics, "zones", zone, "objects") | _LEVEL
        components[f"entries_{key}"] = _count(f"Entries to {zone}", topics, "zones", zone, "entries") | _TOTAL
    for line, side in product(settings.scene.lines, ("left", "right")):
        components[f"{side}_{_safe(line)}"] = (
            _count(f"Crossings of {line} to the {side}", topics, "lines", line, side) | _TOTAL
        )
    components |= {key: _diagnostic(key, topics.status) | sensor for key, sensor in DIAGNOSTICS.items()}
    components["problem"] = _problem(topics.status)
    return {
        "device": {"identifiers": [identity], "name": camera, "model": "pidetect", "sw_version": VERSION},
        "origin": {"name": "pidetect", "sw_version": VERSION},
        "availability_topic": topics.availability,
        "qos": 1,
        "components": {key: each | {"unique_id": f"{identity}.{key}"} for key, each in components.items()},
    }


def _armed(topics: Topics) -> Component:
    return {
        "platform": "switch",
        "name": "Armed",
        "icon": "mdi:cctv",
        "command_topic": topics.request,
        "payload_on": encode(Request(action="resume")).decode(),
        "payload_off": encode(Request(action="pause")).decode(),
        "state_topic": topics.status,
        "value_template": "{{ 'OFF' if value_json.paused else 'ON' }}",
        "state_on": "ON",
        "state_off": "OFF",
    }


def _count(title: str, topics: Topics, table: str, name: str, count: str) -> Component:
    # Every character but letters and digits is escaped, so that no name can end the string or the template.
    literal = re.sub(r"[^A-Za-z0-9]", lambda other: f"\\U{ord(other[0]):08x}", name)
    # An entity outlives its zone, and the topic, by a moment. None makes its state unknown.
    value = f"value_json.{table}.get('{literal}', {{}}).get('{count}') if value else None"
    return {
        "platform": "sensor",
        "name": title,
        "state_topic": topics.counts,
        "value_template": f"{{{{ {value} }}}}",
    }


def _motion(name: str, topic: str) -> Component:
    return {"platform": "binary_sensor", "name": name, "device_class": "motion", "state_topic": topic}


def _diagnostic(key: str, topic: str) -> Component:
    template = f"{{{{ value_json.{key} }}}}"
    return {
        "platform": "sensor",
        "entity_category": "diagnostic",
        "state_topic": topic,
        "value_template": template,
    }


def _problem(topic: str) -> Component:
    return _diagnostic("problems", topic) | {
        "platform": "binary_sensor",
        "name": "Problem",
        "device_class": "problem",
        "value_template": "{{ 'ON' if value_json.problems else 'OFF' }}",
        "json_attributes_topic": topic,
        "json_attributes_template": "{{ {'problems': value_json.problems} | tojson }}",
    }


def _device_id(prefix: str, camera: str) -> str:
    """Under the default prefix it is the camera's name, which an ACL pattern can tie to the user name."""
    return _safe(camera if prefix == MqttSettings().prefix else f"{prefix}/{camera}")


def _safe(name: str) -> str:
    """Home Assistant allows few characters in an id. Spelling out the others keeps names apart."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda other: f"_{ord(other[0]):x}_", name)
