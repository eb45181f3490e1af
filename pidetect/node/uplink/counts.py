"""The retained `counts` topic: objects in each zone now, and entries and crossings in this run."""

from collections import Counter
from collections.abc import Iterable

from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import Counts, LineCounts, V, ZoneCounts, encode
from pidetect.mqtt.topics import Topics
from pidetect.node.event_loop import EventLoop
from pidetect.scene.observation import TrackEvent
from pidetect.settings.schema import Settings

BATCH_SECONDS = 0.2
"""Changes within this time share a message, so that a crowd does not fill Home Assistant's database."""


class CountPublisher:
    """It publishes while `publish.home_assistant` is on."""

    def __init__(self, connection: Connection, loop: EventLoop, settings: Settings) -> None:
        self._connection = connection
        self._loop = loop
        self._settings = settings
        self._topic = Topics(settings.mqtt.prefix, settings.name).counts
        self._entered: Counter[str | None] = Counter()
        self._crossed: Counter[tuple[str | None, str | None]] = Counter()
        self._inside: set[tuple[str | None, int]] = set()
        """Zones and the objects in them."""

    def configure(self, settings: Settings) -> None:
        before, self._settings = self._settings, settings
        if before.publish.home_assistant:
            self.on_retained()
        self.publish()

    def on_retained(self) -> None:
        """Clears counts that are no longer kept up."""
        if not self._settings.publish.home_assistant:
            self._connection.publish(self._topic, b"", retain=True)

    def add(self, tracks: Iterable[TrackEvent]) -> None:
        for track in tracks:
            match track.type:
                case "enter":
                    self._entered[track.zone] += 1
                    self._inside.add((track.zone, track.object))
                case "leave":
                    self._inside.discard((track.zone, track.object))
                case "cross":
                    self._crossed[track.line, track.direction] += 1
                case _:
                    continue
            self._loop.call_within(BATCH_SECONDS, self.publish)

    def publish(self) -> None:
        if not self._settings.publish.home_assistant:
            return
        scene, present = self._settings.scene, Counter(zone for zone, _ in self._inside)
        counts = Counts(
            v=V,
            camera=self._settings.name,
            zones={name: ZoneCounts(present[name], self._entered[name]) for name in scene.zones},
            lines={
                name: LineCounts(self._crossed[name, "left"], self._crossed[name, "right"])
                for name in scene.lines
            },
        )
        self._connection.publish(self._topic, encode(counts), retain=True)
