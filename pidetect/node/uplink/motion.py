"""The retained `motion` topics: one for the whole frame, and one for each zone."""

from collections.abc import Iterable

from pidetect.mqtt.connection import Connection
from pidetect.mqtt.topics import OFF, ON, Topics
from pidetect.scene.observation import SceneEvent


class MotionTopics:
    def __init__(self, connection: Connection, topics: Topics, zones: Iterable[str]) -> None:
        self._connection = connection
        self._topics = topics
        self._moving: dict[str | None, bool] = dict.fromkeys([None, *zones], False)
        """By zone, with None for the whole frame."""

    def follow(self, events: Iterable[SceneEvent]) -> None:
        for event in events:
            if event.type != "scene_change" and event.zone in self._moving:
                self._set(event.zone, event.type == "start")

    def end_all(self) -> None:
        for zone in self._moving:
            self._set(zone, False)

    def set_zones(self, zones: Iterable[str]) -> None:
        before = self._moving
        self._moving = {zone: before.get(zone, False) for zone in [None, *zones]}
        for zone in before.keys() ^ self._moving.keys():
            self._publish(zone)

    def publish_all(self) -> None:
        for zone in self._moving:
            self._publish(zone)

    def on_retained(self, zone: str) -> None:
        """Clears a zone that was removed while there was no connection."""
        if zone not in self._moving:
            self._publish(zone)

    def _set(self, zone: str | None, moving: bool) -> None:
        if moving != self._moving[zone]:
            self._moving[zone] = moving
            self._publish(zone)

    def _publish(self, zone: str | None) -> None:
        topic = self._topics.motion if zone is None else self._topics.zone_motion(zone)
        payload = {True: ON, False: OFF, None: b""}[self._moving.get(zone)]
        self._connection.publish(topic, payload, retain=True)
