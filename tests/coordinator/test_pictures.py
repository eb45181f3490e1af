"""The store of photos and layouts."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from pidetect.coordinator.pictures import PictureStore, layout_at, photo_of, read_photo
from pidetect.database import open_for_reading
from pidetect.mqtt.visit_image import Caption, with_caption
from tests.support.broker import wait_until
from tests.support.coordinator import episode, send_events

LIMIT = 1_000_000


def caption(number, **changes):
    return Caption(
        **{"v": 1, "camera": "porch", "episode": f"p{number}", "time": number, "kind": "photo"} | changes
    )


@pytest.fixture
def store(tmp_path):
    with closing(PictureStore(tmp_path / "pictures", LIMIT)) as opened:
        yield opened


@pytest.fixture
def reading(store, tmp_path):
    with closing(open_for_reading(tmp_path / "pictures")) as database:
        yield database


def photo(database, number):
    return read_photo(database, photo_of(database, "porch", f"p{number}", -1, -1))


def test_the_oldest_photos_make_room_and_the_file_stays_near_its_limit(store, reading, tmp_path):
    store.add_layout("porch", 0, b"{}")
    for number in range(100):
        store.add_photo(caption(number), bytes([number]) * 100_000)
    assert [number for number in range(100) if photo(reading, number)] == list(range(91, 100))
    assert layout_at(reading, "porch", 50) == b"{}"
    reading.close()
    store.close()
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < LIMIT + 200_000


def test_an_episode_keeps_its_last_photo_until_that_expires(store, reading):
    store.add_photo(caption(1), b"first")
    store.add_photo(caption(1, time=2), b"better")
    cut_off = store.clock.now()
    store.add_photo(caption(1, time=2), b"better")  # The broker sends a retained one again.
    store.add_photo(caption(5), b"next")
    assert (
        photo(reading, 1) == read_photo(reading, photo_of(reading, "porch", "in-a-zone", 1.5, 3)) == b"better"
    )
    store.expire(cut_off)
    assert (photo(reading, 1), photo(reading, 5)) == (None, b"next")


def test_an_episode_is_drawn_on_the_zones_of_its_time(store, reading):
    for time, layout in [(100, b"old"), (130, b"old"), (200, b"new")]:
        store.add_layout("porch", time, layout)
    assert [layout_at(reading, "porch", time) for time in (0, 150, 250)] == [b"old", b"old", b"new"]
    assert layout_at(reading, "shed", 150) is None


def test_only_a_cameras_own_photos_are_kept_and_only_until_it_is_forgotten(coordinator, client):
    jpeg = cv2.imencode(".jpg", np.zeros((48, 64), np.uint8))[1].tobytes()
    send_events(client, [each for number in (1, 2, 3) for each in episode(number, 100 * number, 5)])
    coordinator.wait_for_events(6)
    client.publish("pidetect/shed/image", with_caption(jpeg, caption(1)))
    client.publish("pidetect/porch/image", "<script>")
    client.publish("pidetect/porch/image", with_caption(jpeg, caption(2, kind="outline")))
    client.publish("pidetect/porch/image", with_caption(jpeg, caption(3)))

    def photos():
        return [each["photo"] for each in coordinator.get("episodes?tracks=true")]

    wait_until(lambda: photos() == [1, None, None])
    assert coordinator.get("health")["rejected"] == 2
    answer = coordinator.fetch("/api/photos/1")
    assert (answer.headers["Content-Type"], answer.body) == ("image/jpeg", with_caption(jpeg, caption(3)))
    client.publish("pidetect/porch/availability", "")
    wait_until(lambda: not any(photos()))
    missing = ["photos/1", f"photos/{10**30}", f"episodes/{10**30}", "objects/1"]
    assert {coordinator.fetch(f"/api/{path}").status for path in missing} == {404}
