"""A real camera's events and tracks reach a real coordinator's history, whatever the broker does."""

import json
import signal
import time
from contextlib import closing, contextmanager

import pytest

from pidetect.node.uplink.outbox import Outbox
from pidetect.scene.observation import SceneEvent, TrackEvent
from tests.support.broker import Listener, Mosquitto, wait_until
from tests.support.coordinator import Coordinator
from tests.support.released import DUMPS, restore

EVENT, TRACK, REQUEST, RESPONSE, STATUS = (
    f"pidetect/porch/{kind}" for kind in ("event", "track", "request", "response", "status")
)
OUTLINE = ((10, 10), (30, 10), (20, 40))


def fill(state_dir, events, tracks=0, run="earlier"):
    """Lets messages wait in the outbox. Returns the settings of a camera that finds them."""
    with closing(Outbox(state_dir, "porch", run)) as outbox:
        now = time.time()
        outbox.add_events(SceneEvent("scene_change", now, 0, None, number) for number in range(events))
        done = TrackEvent(
            "done", now, 0, 1, 1, (10, 10, 20, 30), duration=2, path=((now, 20, 40),), outline=OUTLINE
        )
        outbox.add_tracks([done] * tracks, (120, 160))
        outbox.save()
    return {"state_dir": str(state_dir)}


def is_drained(status):
    return not (status["queued_events"] or status["queued_tracks"])


def seqs(events):
    return sorted(event["seq"] for event in events)


@contextmanager
def suspended(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_a_coordinator_that_starts_later_gets_all_and_subscribers_nothing_again(
    broker, listener, start, tmp_path
):
    start(broker, fill(tmp_path / "card", 300, 100)).wait_for_status(is_drained)
    with Coordinator(broker, tmp_path) as coordinator:
        coordinator.wait_for_health(stored_events=300, stored_tracks=100, rejected=0, duplicate_events=0)
        assert coordinator.wait_for_events(300) == listener.values(EVENT)[::-1]
        assert coordinator.wait_for_camera()["missing_events"] == 0
        assert coordinator.stop() == 0
        answers = len(listener.values(RESPONSE))
        coordinator.start()
        wait_until(lambda: len(listener.values(RESPONSE)) >= answers + 2)
    assert answers > 2
    assert not any(answer["messages"] for answer in listener.values(RESPONSE)[answers:])
    assert [seqs(listener.values(topic)) for topic in (EVENT, TRACK)] == [[*range(1, 301)], [*range(1, 101)]]


def test_a_camera_that_reconnects_first_loses_nothing_to_a_broker_that_restarted_empty(
    broker, start, tmp_path
):
    with Coordinator(broker, tmp_path) as coordinator:
        with suspended(coordinator.process):
            broker.restart()
            start(broker, fill(tmp_path / "card", 100, 10)).wait_for_status(is_drained)
        coordinator.wait_for_health(stored_events=100, stored_tracks=10)


def test_what_a_killed_broker_had_queued_after_the_last_stored_event_is_fetched(start, tmp_path):
    with Mosquitto(tmp_path, persistence=True) as broker, Coordinator(broker, tmp_path) as coordinator:
        daemon = start(broker, fill(tmp_path / "card", 10))
        coordinator.wait_for_events(10)
        assert (coordinator.stop(), daemon.stop()) == (0, 0)
        fill(tmp_path / "card", 40, run="later")
        daemon.start().wait_for_status(is_drained)
        broker.kill()
        broker.start()
        coordinator.start()
        assert seqs(coordinator.wait_for_events(50)) == [*range(1, 51)]


def test_two_cameras_with_one_name_are_both_fetched_and_miss_nothing(broker, start, tmp_path):
    for run, events in (("old", 300), ("new", 3)):
        start(
            broker,
            fill(tmp_path / run, events, run=run),
            constants={
                "node.uplink.presence.STATUS_SECONDS": 0.5,
                "node.uplink.presence.FIRST_STATUS_SECONDS": 0,
            },
        ).wait_for_status(is_drained)
    with Coordinator(broker, tmp_path) as coordinator:
        coordinator.wait_for_health(stored_events=303)
        assert coordinator.wait_for_camera()["missing_events"] == 0


def test_what_was_sent_under_a_former_name_is_fetched_under_the_new_one(broker, start, tmp_path):
    daemon = start(broker, fill(tmp_path / "card", 5))
    daemon.wait_for_status(is_drained)
    daemon.reload({"name": "shed"})
    daemon.wait_for_status(lambda status: status["camera"] == "shed")
    with Coordinator(broker, tmp_path) as coordinator:
        assert {event["camera"] for event in coordinator.wait_for_events(5)} == {"shed"}


def test_the_first_releases_files_and_acl_lose_nothing_and_status_names_the_line_to_add(start, tmp_path):
    acl = (DUMPS / "mosquitto.acl").read_text()
    restore("outbox", tmp_path / "card/outbox-porch.sqlite3")
    restore("history", tmp_path / "state/history.sqlite3")
    constants = {f"node.uplink.{module}.ECHO_SECONDS": 0.5 for module in ("presence", "sender")}
    users = dict.fromkeys(["porch", "coordinator", "admin"], "pass")
    with (
        Mosquitto(tmp_path, users=users, acl=acl) as broker,
        Listener(broker, login=("admin", "pass")) as admin,
    ):
        settings = fill(tmp_path / "card", 1, 3) | {"mqtt.username": "porch", "mqtt.password": "pass"}
        daemon = start(broker, settings, constants=constants)
        status = admin.wait_for(STATUS, lambda status: status["problems"] and not status["queued_events"])
        assert (status["queued_tracks"], status["remote"], admin.values(TRACK)) == (3, [], [])
        with Coordinator(broker, tmp_path, "mqtt.username=coordinator", "mqtt.password=pass") as coordinator:
            coordinator.wait_for_health(stored_events=9, stored_tracks=3)
            assert seqs(coordinator.get("events?camera=porch")) == [1, 2, *range(5, 18)]
            assert coordinator.wait_for_camera()["event_holes"] == [[3, 4]]

        line = status["problems"][0].split("`")[1]
        broker.set_acl(f"{line}\n{acl}")
        daemon.wait_for_status(lambda status: is_drained(status) and not status["problems"])
        admin.wait_for(TRACK, lambda track: track["seq"] == 3)
    assert [seqs(admin.values(topic)) for topic in (EVENT, TRACK)] == [[*range(9, 18)], [1, 2, 3]]


def test_with_remote_off_a_fetch_is_all_that_is_answered(broker, listener, start, tmp_path):
    start(broker, fill(tmp_path / "card", 2)).wait_for_status(is_drained)
    requests = [
        {"action": "pause"},
        {"action": "fetch", "topic": "foreground"},
        {"action": "fetch", "run": "another"},
        {"action": "fetch", "cursor": "x" * 100_000},
        {"action": "fetch", "id": "last"},
    ]
    for request in requests:
        listener.publish(REQUEST, request)
    answer = listener.wait_for(RESPONSE)
    assert (answer["id"], answer["messages"], answer["more"]) == ("last", listener.values(EVENT), False)
    listener.publish(REQUEST, {"action": "fetch", "id": "again", "cursor": answer["cursor"]})
    assert listener.wait_for(RESPONSE, lambda answer: answer["id"] == "again")["messages"] == []


@pytest.mark.parametrize("foreground", [True, False])
def test_no_shape_leaves_a_camera_whose_foreground_is_off(broker, listener, start, tmp_path, foreground):
    daemon = start(broker, fill(tmp_path / "card", 0, 1) | {"publish.foreground": foreground}, scene="busy")
    listener.wait_for(EVENT, lambda event: event["type"] == "end")
    listener.publish(REQUEST, {"action": "fetch", "topic": "track"})
    listener.wait_for(RESPONSE)
    assert daemon.stop() == 0
    assert listener.wait_for(STATUS, lambda status: status["health"] == "stopped")["foreground"] == foreground
    assert bool(listener.messages("pidetect/porch/foreground")) == foreground
    for topic in (TRACK, RESPONSE):
        sent = json.dumps(listener.values(topic))
        assert ('"path"' in sent, '"outline"' in sent) == (True, foreground)


def test_turning_foreground_off_ends_it_with_an_empty_message(broker, listener, start):
    daemon = start(broker, scene="moving")
    listener.wait_for("pidetect/porch/foreground", lambda message: message["objects"])
    daemon.reload({"publish.foreground": False})
    off = listener.wait_for(STATUS, lambda status: not status["foreground"])
    daemon.wait_for_status(lambda status: status["frames"] > off["frames"] + 20)
    last = listener.latest("pidetect/porch/foreground")
    assert (last["objects"], last["frame"] <= off["frames"] + off["dropped"]) == ([], True)
