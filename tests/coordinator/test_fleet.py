import json
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from pidetect.coordinator.forget import forget
from pidetect.coordinator.roster import MAX_NEWCOMERS
from pidetect.mqtt.home_assistant import discovery_topic
from pidetect.settings.mqtt import MqttSettings
from tests.support.broker import Listener, Mosquitto, wait_until
from tests.support.coordinator import Coordinator, event, foreground, send_events, status


def test_a_camera_appears_with_its_health_gaps_and_skew(coordinator, client):
    client.publish("pidetect/porch/availability", "online", retain=True)
    client.publish("pidetect/porch/status", status(unknown=[1]), retain=True)
    client.publish("pidetect/porch/zone/path/motion", "ON")
    client.publish("pidetect/porch/motion", "ON")
    for seq in (4, 5, 9):
        client.publish("pidetect/porch/foreground", foreground(seq, time=time.time() - 3600))
    send_events(client, [event(1), event(2), event(6)])

    camera = coordinator.wait_for_camera(lost_messages=3, missing_events=3, event_holes=[[3, 5]])
    assert {"availability": "online", "health": "ok", "mode": "pbas", "fps": 15}.items() <= camera.items()
    assert (camera["motion"], camera["zones_in_motion"]) == (True, ["path"])
    assert camera["clock_skew"] == pytest.approx(-3600, abs=40)
    assert camera["bytes_per_second"] > 0

    send_events(client, [event(4)])
    client.publish("pidetect/porch/foreground", foreground(0, run="next"))
    client.publish("pidetect/porch/availability", "offline", retain=True)
    coordinator.wait_for_camera(availability="offline", motion=False, lost_messages=0, missing_events=2)

    coordinator.kill()
    coordinator.start()
    coordinator.wait_for_camera(availability="offline", health="ok", clock_skew=None, missing_events=2)


def test_a_whole_fleet_appears_from_its_retained_topics(broker, client, tmp_path):
    for name in map("camera{}".format, range(1000)):
        client.publish(f"pidetect/{name}/status", status(name), retain=True)
        client.publish(f"pidetect/{name}/availability", "online", retain=True)
        client.publish(f"pidetect/{name}/motion", "ON", retain=True)
    with Coordinator(broker, tmp_path) as coordinator:
        coordinator.wait_for_health(received=3000)
        states = [
            (each["availability"], each["health"], each["motion"]) for each in coordinator.get("cameras")
        ]
        assert states == [("online", "ok", True)] * 1000


def hostile_messages():
    def nested(message, depth):
        return json.dumps(message)[:-1] + f', "x": {"[" * depth}{"]" * depth}}}'

    huge = {"width": 10**5, "height": 10**5, "mask": {"size": [10**5, 10**5], "counts": "0"}}
    for kind, good in {"event": event(), "status": status(), "foreground": foreground(), "view": {}}.items():
        yield from (
            (f"porch/{kind}", payload)
            for payload in (
                *(b"\xff\xfe", "{", "[]", "null", "[" * 100_000, b" " * 3_000_000),
                *(good | {"v": 2}, good | {"camera": "other"}, good | {"time": 1e300}, nested(good, 30_000)),
                json.dumps(good | {"time": float("nan")}),
            )
        )
    yield "porch/foreground", foreground() | huge
    yield "porch/foreground", foreground() | {"mask": huge["mask"]}
    yield "porch/event", ""
    yield "porch/event", nested(event(), 100)
    yield "porch/event", event(seq=1) | {"seq": 2**70}
    yield "porch/event", event(extra="\ud800")
    yield "porch/event", json.dumps(event(extra="?")).encode().replace(b"?", b"\xff")
    yield "porch/event", json.dumps(event(extra="?")).replace('"?"', "1e999")
    yield "porch/availability", "maybe"
    yield "/availability", "online"
    yield f"{'x' * 60_000}/availability", "online"
    yield f"porch/zone/{'x' * 100}/motion", "ON"


def test_hostile_messages_are_counted_and_dropped(coordinator, client):
    messages = list(hostile_messages()) * 2  # more bad events than the broker leaves unacknowledged
    for topic, payload in messages:
        client.publish(f"pidetect/{topic}", payload)
    coordinator.wait_for_health(received=len(messages), rejected=len(messages))
    assert coordinator.get("cameras") == coordinator.get("events") == coordinator.get("objects") == []
    assert len(coordinator.log.splitlines()) == 1

    send_events(client, [event(1)])
    assert coordinator.wait_for_events(1) == [event(1)]


def test_real_cameras_outlast_a_flood_of_names(tmp_path):
    with (
        Mosquitto(tmp_path, config="max_queued_messages 0") as broker,
        Listener(broker, "none") as client,
        Coordinator(broker, tmp_path) as coordinator,
    ):
        client.publish("pidetect/before/status", status("before"))
        for number in range(3000):
            client.publish(f"pidetect/junk{number}/availability", "online", qos=0)
        client.publish("pidetect/after/status", status("after"))
        coordinator.wait_for_camera("after")
        assert "before" in coordinator.cameras()
        assert len(coordinator.cameras()) == MAX_NEWCOMERS
        assert coordinator.get("health")["dropped_names"] == 3002 - MAX_NEWCOMERS


def open_stream(coordinator):
    address = urlsplit(coordinator.address)
    browser = socket.create_connection((address.hostname, address.port), timeout=40)
    browser.sendall(b"GET /api/stream?camera=porch HTTP/1.0\r\nHost: localhost\r\n\r\n")
    return browser


def test_a_browser_that_stops_reading_holds_nothing_up(coordinator, client):
    large = foreground()
    large["mask"]["counts"] = "0" * 1_500_000  # The coordinator passes it on, and never decodes it.
    with open_stream(coordinator), open_stream(coordinator) as reading, reading.makefile("rb") as lines:
        next(line for line in lines if line.startswith(b"event: fleet"))
        for seq in range(12):  # far more than the sockets' buffers hold
            client.publish("pidetect/porch/foreground", large | {"seq": seq})
            frame = next(line for line in lines if b'"counts"' in line)
            assert json.loads(frame.removeprefix(b"data: ")) == large | {"seq": seq}
        send_events(client, [event(1)])
        coordinator.wait_for_events(1)
        assert coordinator.stop() == 0
    assert coordinator.log == ""


def run_forget(broker, name, *options):
    command = [sys.executable, "-m", "pidetect", "forget", name, *broker.arguments, *options]
    return subprocess.run(command, capture_output=True, text=True)


def test_forget_clears_one_camera_and_keeps_its_history(broker, coordinator, client):
    for name in ("porch", "porch2"):
        root = f"pidetect/{name}"
        retained = {
            "availability": "offline",
            "status": status(name),
            "motion": "OFF",
            "zone/a/motion": "OFF",
        }
        for topic, payload in retained.items():
            client.publish(f"{root}/{topic}", payload, retain=True)
        client.publish(discovery_topic("pidetect", name), {}, retain=True)
    send_events(client, [event(1)])
    coordinator.wait_for_events(1)

    assert run_forget(broker, "+").returncode == 78
    assert run_forget(broker, "porch2", "--set", "mqtt.prefix=elsewhere").stdout.startswith(
        "The broker shows"
    )
    assert run_forget(broker, "porch").stdout.count("Cleared") == 5
    wait_until(lambda: list(coordinator.cameras()) == ["porch2"])
    assert coordinator.get("events") == [event(1)]
    with Listener(broker) as late:
        late.publish("last", "word")
        late.wait_for("last")
        assert ["porch2" in each.topic for each in late.heard if each.retained] == [True] * 5


def test_forget_does_not_rely_on_the_broker_being_quick(broker, client, monkeypatch):
    client.publish("pidetect/porch/status", status(), retain=True)
    monkeypatch.setattr("pidetect.coordinator.forget.QUIET_SECONDS", 0)
    assert list(forget(MqttSettings(host=broker.host, port=broker.port), "porch")) == [
        "pidetect/porch/status"
    ]


def test_the_shipped_acl_serves_the_coordinator_and_forget(tmp_path):
    acl = (Path(__file__).parents[2] / "deploy/mosquitto.acl").read_text()
    users = dict.fromkeys(("porch", "coordinator", "admin"), "secret")
    with (
        Mosquitto(tmp_path, users=users, acl=acl) as broker,
        Listener(broker, login=("porch", "secret")) as camera,
        Coordinator(broker, tmp_path, "mqtt.username=coordinator", "mqtt.password=secret") as coordinator,
    ):
        camera.publish("pidetect/porch/availability", "offline", retain=True)
        send_events(camera, [event(1)])
        coordinator.wait_for_events(1)
        coordinator.wait_for_camera(availability="offline")
        login = ["--set", "mqtt.username=admin", "--set", "mqtt.password=secret"]
        assert run_forget(broker, "porch", *login).returncode == 0
        wait_until(lambda: not coordinator.cameras())


def test_forget_says_when_the_broker_ignored_it(tmp_path):
    with Mosquitto(tmp_path, acl="topic readwrite #") as broker, Listener(broker) as client:
        client.publish("pidetect/porch/availability", "offline", retain=True)
        broker.set_acl("topic read #\npattern write nothing")
        result = run_forget(broker, "porch")
    assert result.returncode == 1
    assert "kept pidetect/porch/availability" in result.stderr
    assert "not listening" in run_forget(broker, "porch").stderr
