"""The retained `image` topic: a drawing of the last visit or, if the owner opts in, a photo of it."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from zlib import crc32

from pidetect.errors import MessageError
from pidetect.frame import Frame
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import V, encode
from pidetect.mqtt.topics import Topics
from pidetect.mqtt.visit_image import Caption, read_caption, with_caption
from pidetect.node.event_loop import EventLoop
from pidetect.node.privacy import blacked_out
from pidetect.node.uplink.snapshot import jpeg_of
from pidetect.node.uplink.visit_drawing import Figure, draw_visit
from pidetect.scene.observation import Observation, SceneObject
from pidetect.settings.schema import Settings

FIRST_IMAGE_SECONDS = 1.0
"""After the start of motion, when a visitor is often only partly in view."""
SPACING_SECONDS = 2.0
"""Between two images of one visit, so that a busy scene costs little processor time and bandwidth."""
MAX_FIGURES = 8
"""The newest objects that are drawn. More would hide one another."""


@dataclass
class _Visit:
    episode: int
    time: float = 0.0
    shape: tuple[int, int] = (1, 1)
    figures: dict[int, Figure] = field(default_factory=dict)
    photo: Frame | None = None
    subject: SceneObject | None = None
    """The object that the photo was taken for."""


class LastVisit:
    """`offer` is for the frame loop's thread, and all else for the main one."""

    def __init__(self, connection: Connection, loop: EventLoop, settings: Settings, run: str) -> None:
        self._topic = Topics(settings.mqtt.prefix, settings.name).image
        self._connection = connection
        self._loop = loop
        self._settings = settings
        self._run = run
        self._visit: _Visit | None = None
        self._has_changed = False
        self._image = b""
        self._is_sending = False
        self._next_at = 0.0
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """An image that the new settings would not have allowed is taken off the broker."""
        before, self._settings = self._settings, settings
        if settings.publish.photos or settings.publish.home_assistant:
            import_module("cv2")  # now, since at a visit it would hold up `motion`
        if _privacy(before) != _privacy(settings):
            self._visit = self._visit and _Visit(self._visit.episode)
            self._has_changed = False
            if self._image:
                self._image = b""
                self._send()

    def offer(self, frame: Frame, observation: Observation) -> None:
        settings = self._settings
        if not (settings.publish.photos or settings.publish.home_assistant):
            return
        clearest = [each for event in observation.events if not event.zone for each in event.objects]
        clearest += [each for each in observation.objects if each.clearest]
        if clearest or observation.events or observation.tracks:
            photo = (
                blacked_out(frame, settings.scene.ignore) if clearest and settings.publish.photos else None
            )
            self._loop.post(self._update, settings, frame.time, observation, clearest, photo)

    def on_connect(self) -> None:
        self._is_sending = False
        if self._image:
            self._send()
        self._publish_soon()

    def on_retained(self, payload: bytes) -> None:
        """An earlier run's image is kept if these settings would have allowed it, and cleared if not."""
        if self._image:
            return
        with suppress(MessageError):
            if read_caption(payload).privacy == _privacy(self._settings):
                self._image = payload
                return
        self._send()

    def _update(
        self,
        settings: Settings,
        when: float,
        seen: Observation,
        clearest: list[SceneObject],
        photo: Frame | None,
    ) -> None:
        for event in seen.events:
            if event.type == "start" and not event.zone:
                self._publish()  # what is still due of the visit before
                self._visit, self._has_changed = _Visit(event.episode), False
                self._next_at = time.monotonic() + FIRST_IMAGE_SECONDS
        visit = self._visit
        if visit is None or _privacy(settings) != _privacy(self._settings):
            return
        if photo:
            has_changed = _keep_best_photo(visit, photo, clearest)
        else:
            has_changed = not settings.publish.photos and _keep_figures(visit, seen, clearest, settings)
        if has_changed:
            visit.time, visit.shape, self._has_changed = when, seen.result.shape, True
            self._publish_soon()

    def _publish_soon(self) -> None:
        self._loop.call_later(self._next_at - time.monotonic(), self._publish)

    def _publish(self) -> None:
        visit, settings = self._visit, self._settings
        if not (visit and self._has_changed and self._connection.connected) or self._is_sending:
            return
        if visit.photo:
            jpeg = jpeg_of(visit.photo, settings.scene.ignore)
        else:
            drawing = draw_visit(visit.figures.values(), visit.shape, settings.scene)
            jpeg = jpeg_of(Frame(0, 0, 0, (drawing,)), ignore=())
        caption = Caption(
            v=V,
            camera=settings.name,
            episode=f"{self._run}-e{visit.episode}",
            time=round(visit.time, 3),
            kind="photo" if visit.photo else "outline",
            privacy=_privacy(settings),
        )
        self._image, self._has_changed = with_caption(jpeg, caption), False
        self._next_at = time.monotonic() + SPACING_SECONDS
        self._send()

    def _send(self) -> None:
        """One image at a time, so that a slow link is left free for events."""
        self._is_sending = True
        self._connection.publish(self._topic, self._image, retain=True)
        self._connection.round_trip(self._on_sent)

    def _on_sent(self) -> None:
        self._is_sending = False
        self._publish_soon()


def _keep_best_photo(visit: _Visit, photo: Frame, clearest: list[SceneObject]) -> bool:
    """The clearest view of the largest object."""
    subject, best = max(clearest, key=_area), visit.subject
    if best and best.id != subject.id and _area(best) > _area(subject):
        return False
    visit.photo, visit.subject = photo, subject
    return True


def _keep_figures(visit: _Visit, seen: Observation, clearest: list[SceneObject], settings: Settings) -> bool:
    shows_shapes = settings.publish.foreground
    figures = {each.id: Figure(each.box, seen.result if shows_shapes else None) for each in clearest}
    for track in seen.tracks:
        if track.type == "done" and (known := visit.figures.get(track.object)):
            outline = (track.outline or ()) if shows_shapes else ()
            figures[track.object] = Figure(
                known.box, None, outline, tuple(each[1:] for each in track.path or ())
            )
    visit.figures = dict(list((visit.figures | figures).items())[-MAX_FIGURES:])
    return bool(figures)


def _area(found: SceneObject) -> int:
    return found.box[2] * found.box[3]


def _privacy(settings: Settings) -> int:
    """Changes with the settings that decide what an image may show."""
    publish = settings.publish
    return crc32(
        encode(
            (
                settings.scene.ignore,
                publish.photos or publish.home_assistant,
                publish.photos,
                publish.foreground,
            )
        )
    )
