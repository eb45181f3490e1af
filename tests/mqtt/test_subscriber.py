import json
import re
import socket
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco

import pidetect
from pidetect.errors import SettingsError
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.subscriber import MAX_WAITING, unpack
from pidetect.mqtt.topics import Address
from pidetect.settings.mqtt import MqttSettings
from tests.support.broker import DEADLINE, Listener, Mosquitto, free_port, wait_until
from tests.support.coordinator import event, foreground, send_events, track
from tests.support.throttle import Throttle

TOPIC = "pidetect/porch/foreground"
masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40))


def unpacked(message):
    return unpack(Address("porch", "foreground"), json.dumps(message).encode())


def test_it_yields_arrays_and_skips_what_is_malformed(broker):
    with (
        Listener(broker) as camera,
        pidetect.subscribe(broker.host, broker.port, timeout=DEADLINE) as messages,
    ):
        camera.publish(TOPIC, "{")
        camera.publish(TOPIC, foreground() | {"mask": {"size": [48, 64], "counts": "~~ü"}})
        camera.publish(TOPIC, foreground(7, objects=[{"id": 3, "box": [20, 10, 20, 20], "zones": ["path"]}]))
        camera.publish(TOPIC, foreground(8, mask=np.zeros((48, 64)), keypoints=[]))
        full, empty = next(messages), next(messages)
    assert (full.camera, full.seq, messages.rejected) == ("porch", 7, 2)
    assert full.keypoints.tolist() == [[21, 12], [38, 28]]
    assert (full.mask.shape, full.mask[10:30, 20:40].min(), full.mask.sum()) == ((48, 64), 255, 400 * 255)
    assert (full.objects[0].box, full.objects[0].zones) == ((20, 10, 20, 20), ("path",))
    assert (empty.keypoints.shape, empty.mask.any()) == ((0, 2), False)


def test_it_follows_one_camera_under_a_prefix_through_a_restart(broker):
    with pidetect.subscribe(
        broker.host, broker.port, camera="shed", prefix="farm", timeout=DEADLINE
    ) as messages:
        broker.restart()
        with Listener(broker) as camera:
            for name in ("porch", "shed"):
                camera.publish(f"farm/{name}/foreground", foreground(camera=name), retain=True)
        assert next(messages).camera == "shed"


def test_a_slow_loop_loses_the_oldest_frames_and_no_event(broker):
    last = MAX_WAITING + 99
    with (
        Listener(broker, "none") as camera,
        pidetect.subscribe(broker.host, broker.port, topics=["foreground", "event"]) as messages,
    ):
        send_events(camera, [event(1)])
        for seq in range(last + 1):
            camera.publish(TOPIC, foreground(seq))
        waiting = messages._inbox._frames
        wait_until(lambda: waiting and json.loads(waiting[-1].payload)["seq"] == last)
        assert next(messages).topic == "event"
        assert [next(messages).seq for _ in range(MAX_WAITING)] == list(range(100, last + 1))


def test_it_yields_the_events_and_tracks_of_several_cameras_once_and_in_order(broker):
    wanted = {"camera": ["porch", "shed"], "topics": ["event", "track"], "timeout": DEADLINE}
    with (
        Listener(broker, "none") as camera,
        pidetect.subscribe(broker.host, broker.port, **wanted) as messages,
    ):
        camera.publish(TOPIC, foreground())
        send_events(camera, [event(1, "gate"), event(1, objects=[{"id": 3, "box": [1, 2, 3, 4]}]), event(1)])
        camera.publish("pidetect/porch/track", "{}")
        camera.publish("pidetect/porch/track", track())
        send_events(camera, [event(1, "shed")])
        start, done, other = (next(messages) for _ in range(3))
    assert [(each.topic, each.camera) for each in (start, done, other)] == [
        ("event", "porch"),
        ("track", "porch"),
        ("event", "shed"),
    ]
    assert (start.objects[0].box, done.type, messages.rejected) == ((1, 2, 3, 4), track()["type"], 1)


@pytest.mark.parametrize(
    "wrong", [{"topics": "events"}, {"topics": []}, {"camera": []}, {"camera": ["a", "#"]}]
)
def test_a_wrong_topic_or_camera_is_refused(wrong):
    with pytest.raises(SettingsError, match=r"topics|camera|name"):
        pidetect.subscribe("127.0.0.1", free_port(), **wrong)


def test_the_loop_ends_on_a_time_out_or_close_and_then_disconnects(broker):
    assert list(pidetect.subscribe(broker.host, broker.port, timeout=0.05)) == []
    endless = pidetect.subscribe(broker.host, broker.port)
    threading.Timer(0.05, endless.close).start()
    assert list(endless) == []
    wait_until(lambda: broker.log.count(" disconnected.") == broker.log.count("New client connected") > 0)


def test_it_says_why_it_cannot_start(tmp_path):
    with pytest.raises(ConnectionError, match="not listening"):
        pidetect.subscribe("127.0.0.1", free_port())
    with Mosquitto(tmp_path, users={"me": "secret"}) as broker:
        with pytest.raises(ConnectionError, match="refused the login"):
            pidetect.subscribe(broker.host, broker.port, username="me", password="wrong")
        with pytest.raises(SettingsError, match="username"):
            pidetect.subscribe(broker.host, broker.port, user_name="me")
        pidetect.subscribe(broker.host, broker.port, username="me", password="secret").close()


@pytest.mark.parametrize("refusal", [b"\x20\x02\x00\x01", b""], ids=["refuses", "hangs up"])
def test_it_falls_back_for_a_broker_without_mqtt_5(refusal):
    versions = []

    def old_broker():
        for _ in range(2):
            connection, _ = server.accept()
            with connection:
                versions.append(connection.recv(1024).partition(b"MQTT")[2][0])
                if versions[-1] == 5:
                    connection.sendall(refusal)
                    continue
                connection.sendall(b"\x20\x02\x00\x00")
                packet_id = connection.recv(1024)[2:4]
                connection.sendall(b"\x90\x03" + packet_id + b"\x00")
                connection.recv(1024)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=old_broker, daemon=True).start()
        pidetect.subscribe(*server.getsockname()).close()
    assert versions == [5, 4]


@pytest.mark.parametrize("dropped", [1, 2, 3])
def test_connections_that_are_dropped_at_first_do_not_cost_mqtt_5(broker, dropped):
    with Throttle(broker, drop_first=dropped) as link:
        connection = Connection(MqttSettings(host=broker.host, port=link.port), print, ["none"])
        connection.start()
        wait_until(lambda: connection.problem is None)
        connection.close()
    assert re.findall(r"New client connected .*\((p\d)", broker.log)[-1] == "p5"


@given(masks)
def test_it_reads_any_mask_that_pycocotools_writes(mask):
    assert np.array_equal(unpacked(foreground(mask=mask)).mask, mask * 255)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
@settings(max_examples=600)
@given(masks, st.data())
def test_damaged_counts_are_refused_or_read_as_pycocotools_reads_them(mask, data):
    message = foreground(mask=mask)
    counts = message["mask"]["counts"]
    start = data.draw(st.integers(0, len(counts)))
    noise = data.draw(st.text(st.characters(min_codepoint=48, max_codepoint=111), max_size=16) | st.text())
    message["mask"]["counts"] = counts[:start] + noise + counts[start + data.draw(st.integers(0, 3)) :]
    try:
        decoded = unpacked(message).mask
    except ValueError:
        return
    assert np.array_equal(decoded, coco.decode(message["mask"]) * 255)
