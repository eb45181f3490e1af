import base64
import json
import time

import cv2
import numpy as np
import pytest

from pidetect.node.uplink.remote import MAX_REQUESTS
from tests.support.broker import wait_until

STATUS, EVENT, MOTION = (f"pidetect/porch/{kind}" for kind in ("status", "event", "motion"))
REQUEST, RESPONSE, AVAILABILITY = (
    f"pidetect/porch/{kind}" for kind in ("request", "response", "availability")
)
EVERYTHING = {f"remote.{name}": True for name in ("detector", "zones", "pause", "relearn", "snapshot")}
LEFT = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]


@pytest.fixture
def ask(listener):
    def ask(action, **settings):
        listener.wait_for(AVAILABILITY)
        transaction = f"t{len(listener.messages(REQUEST))}"
        listener.publish(REQUEST, {"id": transaction, "action": action, "settings": settings})
        return listener.wait_for(RESPONSE, lambda response: response["id"] == transaction)

    return ask


def test_it_is_off_until_the_config_allows_each_action(broker, listener, start, ask):
    daemon = start(broker)
    listener.wait_for(AVAILABILITY)
    listener.publish(REQUEST, {"id": "early", "action": "relearn"})
    daemon.reload({"remote.relearn": True})
    listener.wait_for(STATUS, lambda status: status["remote"] == ["relearn"])
    assert ask("relearn")["ok"]
    refusals = {
        "remote.snapshot": ask("snapshot"),
        "remote.pause": ask("pause"),
        "remote.detector": ask("set", **{"detector.mode": "pbas"}),
        "remote.zones": ask("set", scene={"zones": {"left": LEFT}}),
    }
    assert all(key in refusal["error"] and not refusal["ok"] for key, refusal in refusals.items())
    assert len(listener.values(RESPONSE)) == 5


def test_changes_apply_at_once_and_outlast_a_restart(broker, listener, start, ask):
    daemon = start(broker, EVERYTHING)
    answer = ask("set", **{"detector.mode": "PBAS", "scene.zones": {"left": LEFT}})
    assert answer == {"v": 1, "camera": "porch", "id": "t0", "ok": True}
    first = listener.wait_for(STATUS, lambda status: status["mode"] == "pbas" and status["zones"])
    daemon.kill()
    daemon.start()
    second = listener.wait_for(STATUS, lambda status: status["run"] != first["run"])
    assert (second["mode"], second["zones"]) == ("pbas", {"left": LEFT})


def test_paths_the_source_the_broker_and_bad_values_are_refused(broker, listener, start, ask):
    daemon = start(broker, EVERYTHING | {"detector.mode": "lfbbm+"})
    for settings, words in [
        ({"camera.source": "mock"}, "cannot be changed remotely"),
        ({"camera": {"source": "mock"}}, "cannot be changed remotely"),
        ({"detector.mode": "pbas", "state_dir": "/tmp"}, "cannot be changed remotely"),
        ({"mqtt.port": 1}, "cannot be changed remotely"),
        ({"remote.snapshot": True}, "cannot be changed remotely"),
        ({"detector.mode": "best"}, "lfbbm+"),
        ({"detector.mode": "pbas", "scene.zones.left": [[0, 0], [2, 0], [1, 1]]}, "scene.zones"),
        ({"scene.zones": {"a/#": LEFT}}, "scene.zones"),
        ({"detector": 3}, "detector"),
        ({"scene.ignore": json.loads("[" * 300 + "]" * 300)}, "scene.ignore"),
        ({}, "needs settings"),
    ]:
        assert words in ask("set", **settings).get("error", "")
    assert "action" in ask("reboot")["error"]
    assert daemon.status()["mode"] == "lfbbm+"


def test_retained_oversized_and_malformed_requests_do_nothing(broker, listener, start, ask):
    listener.publish(REQUEST, {"id": "old", "action": "pause"}, retain=True)
    daemon = start(broker, EVERYTHING)
    listener.wait_for(AVAILABILITY)
    listener.publish(REQUEST, {"id": "big", "action": "pause", "padding": "x" * 100_000})
    junk = [b"\xff\xfe", b"[]", b'{"x":' + b"[" * 60_000, b'{"id":"\xff"}', b'{"v":2,"action":"pause"}']
    for payload in junk:
        listener.publish(REQUEST, payload)
    assert ask("relearn")["ok"]
    assert [(each["id"], each["ok"]) for each in listener.values(RESPONSE)[:-1]] == [(None, False)] * len(
        junk
    )
    assert daemon.status()["health"] == "ok"


def test_a_flood_of_requests_is_cut_short(broker, listener, start):
    daemon = start(broker, EVERYTHING)
    listener.wait_for(AVAILABILITY)
    for number in range(10 * MAX_REQUESTS):
        listener.client.publish(REQUEST, json.dumps({"id": number, "action": "relearn"}))
    daemon.wait_for_log("too many")
    wait_until(lambda: len(listener.values(RESPONSE)) >= MAX_REQUESTS)
    assert daemon.stop() == 0
    assert len(listener.values(RESPONSE)) < 3 * MAX_REQUESTS
    assert daemon.log.count("\n") < 20


def test_a_pause_ends_motion_hides_the_picture_and_outlasts_a_restart(broker, listener, start, ask):
    daemon = start(broker, EVERYTHING, scene="moving")
    listener.wait_for(MOTION, "ON")
    assert ask("pause")["ok"]
    listener.wait_for(EVENT, lambda event: event.get("reason") == "paused")
    first = listener.wait_for(STATUS, lambda status: status["health"] == "paused")
    assert "paused" in ask("snapshot")["error"]
    assert daemon.stop() == 0

    daemon.start()
    second = listener.wait_for(STATUS, lambda status: status["run"] != first["run"])
    assert (second["health"], second["frames"], listener.latest(MOTION)) == ("paused", 0, "OFF")
    assert ask("resume")["ok"]
    listener.wait_for(EVENT, lambda event: event["id"].startswith(second["run"]))


def test_a_save_from_a_stale_copy_or_one_that_is_late_changes_nothing(broker, listener, start):
    daemon = start(broker, EVERYTHING)
    opened = listener.wait_for(STATUS)["scene_revision"]

    def save(name, settings, **conditions):
        listener.publish(REQUEST, {"id": name, "action": "set", "settings": settings, **conditions})
        return listener.wait_for(RESPONSE, lambda response: response["id"] == name)

    areas = {
        "zones": {"left": LEFT},
        "zone_heights": {"left": [0.2, 1]},
        "lines": {"gate": LEFT[:2]},
        "ignore": [LEFT],
    }
    saved = save("first", {"scene": areas}, if_revision=opened, expires=time.time() + 3600)["scene_revision"]
    assert saved != opened
    assert listener.latest(STATUS).items() >= (areas | {"scene_revision": saved}).items()

    assert save("second", {"scene.ignore": []}, if_revision=opened)["code"] == "conflict"
    assert save("late", {"scene.ignore": []}, if_revision=saved, expires=time.time() - 1)["code"] == "expired"
    daemon.kill()
    daemon.start()
    assert daemon.wait_for_status(bool).items() >= (areas | {"scene_revision": saved}).items()


def test_a_snapshot_is_a_jpeg_with_the_ignored_areas_blacked_out(broker, start, ask):
    start(broker, EVERYTHING | {"scene.ignore": [LEFT]})
    jpeg = base64.b64decode(ask("snapshot")["image"])
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert picture.shape == (120, 160, 3)
    assert picture[:, :72].max() < 8
    assert picture[:, 88:].mean() > 60
