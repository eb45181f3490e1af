"""The `image` and `counts` topics, from observations that are made by hand."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from pidetect.detect.result import Result
from pidetect.errors import MessageError
from pidetect.frame import Frame
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.visit_image import read_caption
from pidetect.node.event_loop import EventLoop
from pidetect.node.uplink import last_visit
from pidetect.node.uplink.counts import CountPublisher
from pidetect.scene.observation import Observation, SceneEvent, SceneObject, TrackEvent
from pidetect.settings.load import changed
from pidetect.settings.schema import Settings
from tests.support.broker import Listener, wait_until

IMAGE, COUNTS = "pidetect/porch/image", "pidetect/porch/counts"
LEFT = [[0, 0], [0.25, 0], [0.25, 1], [0, 1]]
BOX = (300, 200, 100, 100)
TRIANGLE = ((300, 200), (400, 200), (300, 300))
IN_TRIANGLE, BESIDE_TRIANGLE, ON_PATH = (220, 320), (285, 385), (400, 500)
"""Rows and columns."""


class Camera:
    def __init__(self, broker, listener, changes):
        own = {"name": "porch", "mqtt.host": broker.host, "mqtt.port": broker.port}
        self.settings = changed(Settings(), own | {"publish.home_assistant": True} | changes)
        self.listener, self.loop = listener, EventLoop()
        self.connection = Connection(self.settings.mqtt, lambda _: None)
        self.visit = last_visit.LastVisit(self.connection, self.loop, self.settings, "run")
        self.connection.open()
        self.run_until(lambda: self.connection.connected)

    def run_until(self, condition):
        def step():
            self.connection.poll(0)
            self.loop.run_ready()
            return condition()

        return wait_until(step)

    def see(self, *objects, starts=None, tracks=(), grey=200):
        mask = cv2.fillPoly(np.zeros((480, 640), np.uint8), [np.array(TRIANGLE)], 255)
        result = Result(np.zeros((0, 2), np.int32), np.zeros(0, bool), mask, "pbas")
        events = [SceneEvent("start", 5.0, 0, None, starts)] if starts else []
        seen = Observation(result, True, list(objects), events, True, {}, list(tracks))
        self.visit.offer(Frame(0, 5.0, 0, (np.full((480, 640), grey, np.uint8),)), seen)

    def image(self, number):
        payload = self.run_until(lambda: self.listener.messages(IMAGE)[number - 1 :])[0].payload
        return payload and (
            read_caption(payload),
            cv2.imdecode(np.frombuffer(payload, np.uint8), cv2.IMREAD_COLOR),
        )


@pytest.fixture
def camera(broker, monkeypatch, request):
    monkeypatch.setattr(last_visit, "FIRST_IMAGE_SECONDS", 0)
    monkeypatch.setattr(last_visit, "SPACING_SECONDS", 0)
    with Listener(broker) as listener:
        camera = Camera(broker, listener, request.param)
        with closing(camera.connection):
            yield camera


def clearest(number=1, box=BOX):
    return SceneObject(id=number, box=box, zones=(), confirmed=True, clearest=True)


def track(kind, number=1, **fields):
    return TrackEvent(kind, 6.0, 9, 3, number, BOX, **fields)


def is_yellow(pixel):
    return pixel[0] < 60 and pixel[2] > 200


@pytest.mark.parametrize("camera", [{}, {"publish.foreground": False}], indirect=True)
def test_the_drawing_shows_an_outline_if_it_may_and_then_the_path(camera):
    camera.see(clearest(), starts=3)
    caption, first = camera.image(1)
    assert (caption.kind, caption.episode, caption.camera) == ("outline", "run-e3", "porch")
    camera.see(tracks=[track("done", outline=TRIANGLE, path=((5.0, 100, 400), (6.0, 600, 400)))])
    _, last = camera.image(2)
    for picture in first, last:
        assert is_yellow(picture[IN_TRIANGLE]) == camera.settings.publish.foreground
        assert not is_yellow(picture[BESIDE_TRIANGLE])
        assert picture[:100].max() < 80, "nothing of the frame shows"
    assert first[ON_PATH][1] < 80 < 160 < last[ON_PATH][1]


@pytest.mark.parametrize("camera", [{"publish.photos": True, "scene.ignore": [LEFT]}], indirect=True)
def test_the_photo_is_of_the_largest_object_with_ignored_areas_black(camera):
    camera.see(clearest(), starts=3, grey=100)
    camera.see(clearest(), grey=150)
    camera.see(clearest(2, (0, 0, 10, 10)), grey=200)
    caption, picture = camera.image(1)
    assert caption.kind == "photo"
    assert picture[:, :150].max() < 8
    assert picture[:, 170:] == pytest.approx(np.full((480, 470, 3), 150), abs=3)


@pytest.mark.parametrize("camera", [{"publish.photos": True}], indirect=True)
@pytest.mark.parametrize("change", [{"publish.photos": False}, {"scene.ignore": [LEFT]}])
def test_a_photo_that_new_settings_forbid_is_cleared_now_or_at_the_next_start(camera, change):
    camera.see(clearest(), starts=3)
    camera.image(1)
    photo, stricter = camera.listener.messages(IMAGE)[0].payload, changed(camera.settings, change)
    for settings in camera.settings, stricter:
        last_visit.LastVisit(camera.connection, camera.loop, settings, "next").on_retained(photo)
    camera.visit.configure(stricter)
    camera.see(clearest(), starts=4)
    assert [bool(camera.image(number)) for number in (2, 3, 4)] == [False, False, True]


@pytest.mark.parametrize("payload", [b"", b"{}", b"\xff\xd8\xff\xe0\x00\x02\xff\xfe\xff\xff{"])
def test_what_has_no_caption_is_refused(payload):
    with pytest.raises(MessageError):
        read_caption(payload)


@pytest.mark.parametrize("camera", [{"scene.zones.path": LEFT, "scene.lines.gate": LEFT[:2]}], indirect=True)
def test_counts(camera):
    counts = CountPublisher(camera.connection, camera.loop, camera.settings)
    counts.add(
        [track("enter", 1, zone="path"), track("enter", 2, zone="path"), track("leave", 1, zone="path")]
    )
    counts.add([track("cross", line="gate", direction="left"), track("done")])
    counts.configure(camera.settings)
    counts.configure(changed(camera.settings, {"publish.home_assistant": False}))
    camera.run_until(lambda: len(camera.listener.messages(COUNTS)) == 2)
    first, cleared = camera.listener.values(COUNTS)
    assert first["zones"] == {"path": {"objects": 1, "entries": 2}}
    assert first["lines"] == {"gate": {"left": 1, "right": 0}}
    assert cleared == ""
