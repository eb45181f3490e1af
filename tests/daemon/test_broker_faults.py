import pytest

from tests.support.broker import Listener, Mosquitto, wait_until
from tests.support.daemon import assert_whole_history
from tests.support.throttle import Throttle

STATUS, EVENT, MOTION = (f"pidetect/porch/{kind}" for kind in ("status", "event", "motion"))
FOREGROUND, AVAILABILITY = "pidetect/porch/foreground", "pidetect/porch/availability"
OPEN = "topic readwrite #"


def finish(daemon, listener):
    """Stop the daemon, and check that every event got through."""
    daemon.wait_for_status(lambda status: status["queued_events"] == 0)
    assert daemon.stop() == 0
    last = listener.wait_for(STATUS, lambda status: status["health"] == "stopped")
    assert last["queued_events"] == 0
    assert_whole_history(listener.values(EVENT))
    return last


def test_events_wait_for_a_broker_that_is_down_at_boot(tmp_path, start):
    with Mosquitto(tmp_path, persistence=True) as broker:
        Listener(broker, session="history").close()
        broker.stop()
        daemon = start(broker, scene="busy")
        waiting = daemon.wait_for_status(lambda status: status["queued_events"] >= 3)
        assert "not listening" in waiting["problems"][0]
        assert waiting["dropped_messages"] > 0
        broker.start()
        with Listener(broker, session="history") as listener:
            finish(daemon, listener)
    assert daemon.log.count("not listening") == 1


def test_retained_state_returns_to_a_broker_that_restarts_empty(broker, start):
    start(broker, {"scene.zones.all": [[0, 0], [1, 0], [1, 1], [0, 1]]}, scene="moving")
    with Listener(broker) as listener:
        listener.wait_for(MOTION, "ON")
    broker.restart()
    with Listener(broker) as listener:
        listener.wait_for(AVAILABILITY)
    with Listener(broker) as late:
        wait_until(lambda: len([each for each in late.heard if each.retained]) == 4)
        retained = {each.topic: each.value for each in late.heard if each.retained}
    assert retained.pop(STATUS)["health"] == "ok"
    assert retained == {AVAILABILITY: "online", MOTION: "ON", "pidetect/porch/zone/all/motion": "ON"}


def test_a_quiet_camera_sends_one_empty_foreground_after_a_reconnect(broker, listener, start):
    with Throttle(broker) as link:
        daemon = start(link)
        daemon.wait_for_status(lambda status: status["frames"] > 100)
        before = wait_until(lambda: (last := listener.latest(FOREGROUND)) and not last["keypoints"] and last)
        link.cut()
        after = listener.wait_for(FOREGROUND, lambda message: message["seq"] > before["seq"])
        daemon.wait_for_status(lambda status: status["frames"] > after["frame"] + 30)
    assert (after["seq"], after["keypoints"]) == (before["seq"] + 1, [])
    assert listener.latest(FOREGROUND) == after


def test_a_frozen_broker_costs_no_memory_and_no_event(broker, listener, start):
    daemon = start(broker, {"camera.width": 320, "camera.height": 240}, scene="busy", period=0.002)
    listener.wait_for(EVENT, lambda event: event["seq"] == 4)
    with broker.frozen():
        memory = daemon.usage()[0]
        daemon.wait_for_status(
            lambda status: status["dropped_messages"] > 200 and status["queued_events"] > 4
        )
        assert daemon.usage()[0] - memory < 3000
    last = finish(daemon, listener)
    stream = listener.values(FOREGROUND)
    assert len(stream) + last["dropped_messages"] == stream[-1]["seq"]


def test_a_stop_does_not_wait_for_a_frozen_broker_and_the_next_run_delivers(broker, listener, start):
    daemon = start(broker, scene="moving", long_waits=False)
    listener.wait_for(MOTION, "ON")
    with broker.frozen():
        assert daemon.stop() == 0
    listener.wait_for(AVAILABILITY, "offline")
    daemon.order(scene="still")
    daemon.start()
    daemon.wait_for_status(lambda status: status["queued_events"] == 0)
    listener.wait_for(EVENT, lambda event: event.get("reason") == "stopped")
    assert_whole_history(listener.values(EVENT))


def test_a_link_that_carries_a_quarter_drops_old_frames_and_no_event(broker, listener, start):
    with Throttle(broker) as link:
        daemon = start(link, scene="moving", period=0.02, constants={"node.health.RATE_SECONDS": 2})
        listener.wait_for(MOTION, "ON")
        count = len(listener.messages(FOREGROUND))
        wait_until(lambda: len(listener.messages(FOREGROUND)) > count + 50)
        sample = listener.messages(FOREGROUND)[count:]
        link.rate = sum(len(each.payload) for each in sample) / (sample[-1].at - sample[0].at) / 4
        listener.wait_for(STATUS, lambda status: "too slow" in "".join(status["problems"]))
        # Messages that queued would all arrive, however late. Those that are replaced leave gaps.
        slowed = len(listener.messages(FOREGROUND))
        wait_until(lambda: len(listener.messages(FOREGROUND)) > slowed + 40)
        first, *_, newest = listener.values(FOREGROUND)[slowed : slowed + 40]
        link.rate = None
        last = finish(daemon, listener)
    assert newest["seq"] - first["seq"] > 40
    assert last["dropped_messages"] > 50


@pytest.mark.parametrize(
    "denying",
    ["topic read #", f"topic deny {EVENT}\n{OPEN}"],
    ids=["everything", "only events"],
)
def test_events_that_an_acl_throws_away_are_kept_and_sent_again(tmp_path, start, denying):
    constants = {"node.uplink.presence.ECHO_SECONDS": 0.5, "node.uplink.sender.ECHO_SECONDS": 0.5}
    with Mosquitto(tmp_path, acl=denying) as broker, Listener(broker) as listener:
        daemon = start(broker, scene="busy", constants=constants)
        for _ in ("from the start", "under a connection that was working"):
            broker.set_acl(denying)
            held = daemon.wait_for_status(lambda status: status["queued_events"] >= 2 and status["problems"])
            assert "ACL" in held["problems"][0]
            broker.set_acl(OPEN)
            daemon.wait_for_status(lambda status: not status["queued_events"] and not status["problems"])
        listener.wait_for(AVAILABILITY, "online")
        finish(daemon, listener)


def test_a_camera_that_may_read_only_its_status_still_delivers(tmp_path, start):
    acl = f"user porch\ntopic write pidetect/porch/#\ntopic read {STATUS}\nuser reader\ntopic read #"
    with (
        Mosquitto(tmp_path, users={"porch": "a", "reader": "b"}, acl=acl) as broker,
        Listener(broker, login=("reader", "b")) as listener,
    ):
        daemon = start(broker, {"mqtt.username": "porch", "mqtt.password": "a"}, scene="busy")
        listener.wait_for(EVENT, lambda event: event["seq"] == 2)
        assert finish(daemon, listener)["problems"] == []
