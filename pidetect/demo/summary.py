"""What an ordinary subscriber receives, summed up for the terminal."""

import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from paho.mqtt.client import MQTTMessage

from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import Event
from pidetect.mqtt.reader import read_json
from pidetect.mqtt.subscriber import unpack
from pidetect.mqtt.topics import Address, Topics, parse_topic
from pidetect.settings.mqtt import MqttSettings


@dataclass
class _Heard:
    messages: int = 0
    size: int = 0
    foreground: bytes = b""
    event: bytes = b""


class Summary:
    def __init__(self, settings: MqttSettings, cameras: list[str]) -> None:
        self._prefix = settings.prefix
        self._heard = {camera: _Heard() for camera in cameras}
        topics = [Topics(settings.prefix, camera) for camera in cameras]
        filters = [topic for each in topics for topic in (each.foreground, each.event)]
        self.connection = Connection(settings, self._receive, filters)

    def lines(self) -> list[str]:
        """One for each camera."""
        width = max(map(len, self._heard))
        return [
            f"{camera:{width}} {heard.messages:5} messages {heard.size / 1000:6.0f} kB"
            f"  {self._view(camera):27}  {self._event(camera)}".rstrip()
            for camera, heard in self._heard.items()
        ]

    def _receive(self, message: MQTTMessage) -> None:
        if address := parse_topic(self._prefix, message.topic):
            heard = self._heard[address.camera]
            heard.messages += 1
            heard.size += len(message.payload)
            setattr(heard, address.kind, message.payload)

    def _view(self, camera: str) -> str:
        with suppress(ValueError):
            latest = unpack(Address(camera, "foreground"), self._heard[camera].foreground)
            if share := np.count_nonzero(latest.mask) / latest.mask.size:
                return f"{len(latest.keypoints):4} keypoints, mask {share:5.1%}"
        return "no foreground"

    def _event(self, camera: str) -> str:
        with suppress(ValueError):
            event = read_json(Address(camera, "event"), self._heard[camera].event, Event)
            return f"{event.type} {time.strftime('%H:%M:%S', time.localtime(event.time))}"
        return ""
