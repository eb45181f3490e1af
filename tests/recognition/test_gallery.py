import sqlite3
import time
from contextlib import closing
from itertools import permutations

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pidetect.coordinator.history import SECONDS_PER_DAY
from pidetect.database import DiskFullError
from pidetect.errors import PidetectError
from pidetect.mqtt.views import MAX_FEATURES, MIN_FEATURES
from pidetect.recognition.gallery import SIGHTINGS_PER_OBJECT, Gallery
from pidetect.recognition.recogniser import WAITING_VIEWS, Recogniser
from pidetect.recognition.store import Sighting
from tests.support.broker import wait_until
from tests.support.photographs import pattern, view_of
from tests.support.released import restore

VIEWS = [view_of(pattern(seed)) for seed in range(8)]


def seen(number, camera, time=0.0):
    return replace(VIEWS[number], camera=camera, time=time)


def groups(gallery):
    return sorted(each.cameras for each in gallery.objects())


def test_an_object_lists_who_saw_it_and_when(gallery):
    for view in seen(0, "porch", 10), seen(1, "porch", 11), seen(0, "porch", 12), seen(0, "gate", 30):
        gallery.add(view)
    gallery.add(view_of(np.rot90(pattern(0)), "porch", 100))
    again, once = gallery.objects()
    assert (again.id, again.cameras, again.first, again.last) == (1, ["gate", "porch"], 10, 100)
    assert again.sightings == [
        Sighting("porch", 100, 100),
        Sighting("gate", 30, 30),
        Sighting("porch", 10, 12),
    ]
    assert once.sightings == [Sighting("porch", 11, 11)]


@pytest.mark.parametrize("order", ["".join(order) for order in permutations("abXY")][::2])
def test_views_of_two_things_at_once_do_not_join_them(order, gallery):
    one, other = pattern(0, (120, 180)), pattern(1, (120, 180))
    both = np.hstack([one, other])
    pictures = {"a": one, "b": other, "X": both, "Y": np.rot90(both)}
    for name in order * 2:
        gallery.add(view_of(pictures[name], name))
    assert not any({"a", "b"} <= set(cameras) for cameras in groups(gallery))
    assert any({"X", "Y"} <= set(cameras) for cameras in groups(gallery))


def test_a_view_between_two_others_joins_them(gallery):
    picture = pattern(0)
    for camera, width in ("left", 140), ("right", 400):
        gallery.add(view_of(cv2.resize(picture, (width, 180)), camera))
    assert groups(gallery) == [["left"], ["right"]]
    assert gallery.add(view_of(picture, "front")) == 1
    assert groups(gallery) == [["front", "left", "right"]]


def test_it_survives_a_restart(tmp_path):
    with closing(Gallery(tmp_path / "gallery")) as gallery:
        gallery.add(seen(0, "porch"))
        gallery.add(seen(1, "porch"))
        before = gallery.objects()
    with closing(Gallery(tmp_path / "gallery")) as gallery:
        assert gallery.objects() == before
        assert gallery.add(seen(1, "gate")) == 2


def test_a_gallery_of_the_first_release_opens_whole(tmp_path):
    with closing(Recogniser(restore("gallery", tmp_path / "gallery"), retention_days=365)) as recogniser:
        twice, once = recogniser.objects()
        assert (twice.id, twice.name, once.id) == (1, None, 2)
        assert twice.sightings == [
            Sighting("gate", *[1700000200] * 2),
            Sighting("porch", *[1700000000.5] * 2),
        ]
        assert once.sightings == [Sighting("porch", 1700000100, 1700000100)]
        assert len(twice.outline) >= 3
        recogniser.offer(seen(2, "yard"))
        recogniser.offer(seen(3, "yard"))
        recogniser.rename(2, "van")
        found = [(each.id, each.name, each.cameras) for each in recogniser.objects()]
        assert found[1:] == [(2, "van", ["porch", "yard"]), (5, None, ["yard"])]


@pytest.mark.parametrize("days", [(0, 400, 0), (-400, 0, 0), (400, -400, 4000)])
def test_no_step_of_the_clock_deletes_anything(days, tmp_path, monkeypatch):
    now = time.time()
    for number, ahead in enumerate(days):
        monkeypatch.setattr(time, "time", lambda ahead=ahead: now + ahead * SECONDS_PER_DAY)
        with closing(Recogniser(tmp_path / "gallery", retention_days=1)) as recogniser:
            recogniser.submit(lambda gallery, number=number: gallery.add(seen(number, "porch"))).result()
            monkeypatch.setattr(
                time, "time", lambda: now + 800 * SECONDS_PER_DAY
            )  # Closing applies retention.
        assert len(recogniser.objects()) == number + 1


@pytest.mark.parametrize(
    ("names", "after"), [((None, "van"), ["van"]), (("van", None), ["van"]), (("van", "box"), ["box", "van"])]
)
def test_a_name_outlasts_a_merge_and_two_names_prevent_one(names, after, gallery):
    for width, name in zip((140, 400), names, strict=True):
        gallery.rename(gallery.add(view_of(cv2.resize(pattern(0), (width, 180)))), name)
    gallery.add(seen(0, "front"))
    assert sorted(each.name for each in gallery.objects()) == after


def test_a_full_gallery_keeps_named_objects(tmp_path):
    with closing(Gallery(tmp_path / "gallery", capacity=2)) as gallery:
        gallery.rename(gallery.add(seen(0, "porch")), "van")
        for number in range(1, 5):
            gallery.add(seen(number, f"street{number}"))
        assert groups(gallery) == [["porch"], ["street4"]]
    with closing(Gallery(tmp_path / "gallery", capacity=2)) as gallery:
        assert {each.name for each in gallery.objects()} == {"van", None}


def test_a_gallery_that_a_full_disk_keeps_shut_opens_later(tmp_path, monkeypatch):
    def refuse(*_):
        raise DiskFullError("full")

    with monkeypatch.context() as full:
        full.setattr("pidetect.recognition.store.open_for_writing", refuse)
        recogniser = Recogniser(tmp_path / "gallery", retention_days=1)
    with closing(recogniser):
        assert recogniser.objects() == []
        recogniser.offer(seen(0, "porch"))
        wait_until(recogniser.objects)


def test_a_newer_gallery_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "gallery")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(PidetectError, match="newer"):
        Gallery(tmp_path / "gallery")


def test_a_full_gallery_lets_objects_seen_once_go_first(tmp_path):
    with closing(Gallery(tmp_path / "gallery", capacity=5)) as gallery:
        gallery.add(seen(0, "porch"))
        gallery.add(seen(0, "gate"))
        for number in range(1, 8):
            gallery.add(seen(number, f"street{number}"))
        assert groups(gallery) == [["gate", "porch"], ["street5"], ["street6"], ["street7"]]


def test_a_full_gallery_of_recurring_objects_still_learns(tmp_path):
    with closing(Gallery(tmp_path / "gallery", capacity=4)) as gallery:
        for number in range(4):
            gallery.add(seen(number, f"a{number}"))
            gallery.add(seen(number, f"b{number}"))
        assert groups(gallery) == [["a2", "b2"], ["a3", "b3"]]


def test_one_busy_camera_does_not_crowd_out_another(gallery):
    gallery.add(seen(0, "gate"))
    for visit in range(1, SIGHTINGS_PER_OBJECT + 5):
        gallery.add(seen(0, "porch", 60 * visit))
    (only,) = gallery.objects()
    assert (only.cameras, len(only.sightings)) == (["gate", "porch"], SIGHTINGS_PER_OBJECT)


def test_what_has_expired_is_neither_listed_nor_matched(gallery):
    gallery.add(seen(0, "porch"))
    gallery.add(seen(1, "porch"))
    cut_off = gallery.clock.now()
    gallery.add(seen(1, "gate"))
    gallery.expire(before=cut_off)
    assert groups(gallery) == [["gate"]]
    assert gallery.add(seen(0, "porch")) == 4


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    count=st.sampled_from([MIN_FEATURES, 100, MAX_FEATURES]),
    spread=st.tuples(*[st.sampled_from([0, 0.01, 100, 8192])] * 2),
    kinds=st.sampled_from([1, 2, 256]),
    seed=st.integers(0, 3),
)
def test_any_valid_view_is_accepted(gallery, count, spread, kinds, seed):
    random = np.random.default_rng(seed)
    keypoints = (random.random((count, 3)) * (*spread, 359)).tolist()
    descriptors = (255 - random.integers(kinds, size=32 * count)).astype(np.uint8).tobytes()
    view = replace(VIEWS[0], keypoints=keypoints, descriptors=descriptors)
    assert gallery.add(view) in {each.id for each in gallery.objects()}


def test_the_recogniser_applies_retention_and_forgets_cameras(tmp_path):
    with closing(Recogniser(tmp_path / "gallery", retention_days=1)) as recogniser:
        for view in seen(0, "porch"), seen(0, "gate"), seen(1, "porch"):
            recogniser.offer(view)
        wait_until(lambda: groups(recogniser) == [["gate", "porch"], ["porch"]])
        recogniser.forget("porch")
        wait_until(lambda: groups(recogniser) == [["gate"]])
    with closing(Recogniser(tmp_path / "gallery", retention_days=0.2 / SECONDS_PER_DAY)) as recogniser:
        recogniser.offer(seen(2, "yard"))
        wait_until(lambda: not recogniser.objects())


def test_a_flood_is_shed_and_counted(tmp_path):
    with closing(Recogniser(tmp_path / "gallery", retention_days=1)) as recogniser:
        for _ in range(20 * WAITING_VIEWS):
            recogniser.offer(VIEWS[0])
        assert recogniser.dropped > 0
