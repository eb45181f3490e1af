"""`GET /metrics`, for Prometheus."""

from collections.abc import Callable, Iterator
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pidetect.coordinator.hub import Hub

Camera = dict[str, Any]
"""An entry of `GET /api/cameras`."""

COORDINATOR_COUNTERS = {
    "received_messages": ("received", "Messages from the broker."),
    "rejected_messages": ("rejected", "Messages dropped as invalid."),
    "stored_events": ("stored_events", "Events added to the history."),
    "stored_tracks": ("stored_tracks", "Track messages added to the history."),
    "duplicate_events": ("duplicate_events", "Events that the history already had."),
    "unanswered_fetches": ("unanswered_fetches", "Requests for missed messages that got no answer."),
    "dropped_views": ("dropped_views", "Views that came faster than they could be matched."),
}
"""Each metric's field in `GET /api/health`, and its help."""


def _running(field: str, scale: float = 1) -> Callable[[Camera], float | None]:
    """A figure that means something only while the camera handles frames."""

    def read(camera: Camera) -> float | None:
        running = camera["availability"] == "online" and camera["health"] in ("ok", "degraded")
        return camera[field] * scale if running and camera[field] is not None else None

    return read


CAMERA_METRICS: dict[str, tuple[str | Callable[[Camera], float | None], str]] = {
    "online": (lambda camera: camera["availability"] == "online", "Whether it is connected to the broker."),
    "healthy": (
        lambda camera: camera["availability"] == "online" and camera["health"] == "ok",
        "Whether it is online, and its health is ok.",
    ),
    "paused": ("paused", "Whether it is paused."),
    "motion": ("motion", "Whether it sees motion."),
    "silence_seconds": ("silence", "The time since its last message."),
    "frames_per_second": (_running("fps"), "Frames handled."),
    "frame_seconds": (_running("frame_ms", 0.001), "The mean time to handle a frame."),
    "temperature_celsius": ("temperature", "Its processor's temperature, as last reported."),
    "clock_skew_seconds": ("clock_skew", "How far its clock is ahead of the coordinator's."),
    "queued_events": ("queued_events", "Events that wait in its outbox."),
    "missing_events": ("missing_events", "Its events that never reached the history."),
    "dropped_frames_total": ("dropped", "Frames that it skipped in this run."),
    "lost_messages_total": ("lost_messages", "Foreground messages of this run that never arrived."),
}
"""Each metric's field or formula, and its help."""


class Metrics(Collector):
    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    def collect(self) -> Iterator[Metric]:
        health: dict[str, Any] = self._hub.health()
        yield GaugeMetricFamily(
            "pidetect_broker_connected", "Whether the broker answers.", health["connected"]
        )
        yield GaugeMetricFamily("pidetect_problems", "With the broker or the disk.", len(health["problems"]))
        for name, (field, text) in COORDINATOR_COUNTERS.items():
            yield CounterMetricFamily(f"pidetect_{name}", text, health[field])
        # Without the broker nothing is known of any camera, and Prometheus should see that as no data.
        cameras: list[Camera] = self._hub.cameras() if health["connected"] else []
        for name, (source, text) in CAMERA_METRICS.items():
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"pidetect_camera_{name}", text, labels=["camera"])
            for camera in cameras:
                if (value := camera[source] if isinstance(source, str) else source(camera)) is not None:
                    family.add_metric([camera["camera"]], value)
            yield family
