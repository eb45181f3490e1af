"""Real daemons, a real broker and a real coordinator."""

import base64
import subprocess
import sys

import msgspec
import pytest

from pidetect.camera.writer import ClipWriter
from pidetect.mqtt.messages import encode
from pidetect.mqtt.views import MAX_FEATURES, MAX_VIEW_BYTES
from tests.support.broker import DEADLINE, Listener, wait_until
from tests.support.coordinator import Coordinator
from tests.support.photographs import FPS, Clip, Mover, pattern, view_of


@pytest.fixture
def coordinator(broker, tmp_path):
    with Coordinator(broker, tmp_path) as running, Listener(broker, "none") as client:
        client.publish("pidetect/porch/availability", "online", retain=True)
        wait_until(running.cameras, "the coordinator to subscribe")
        yield running


def groups(coordinator):
    return sorted(each["cameras"] for each in coordinator.get("objects"))


def start_daemon(broker, folder, name, mover, descriptors):
    with ClipWriter(folder / f"{name}.avi", FPS) as writer:
        for frame in Clip(pattern(99, (320, 240)), [mover]):
            writer.write(frame)
    settings = [f"name={name}", f"camera.source={folder / name}.avi", f"state_dir={folder / name}"]
    settings += ["publish.descriptors=true"] if descriptors else []
    options = [part for setting in settings for part in ("--set", setting)]
    return subprocess.Popen([sys.executable, "-m", "pidetect", "run", *broker.arguments, *options])


def test_cameras_that_saw_the_same_object_are_linked(broker, coordinator, tmp_path):
    movers = {
        "porch": Mover(pattern(1), 0.3),
        "gate": Mover(pattern(1), 0.5, (1.1, 0.1), (0.4, 0.15), degrees=70),  # Cut by the edge to the end.
        "yard": Mover(pattern(2), 0.3),
        "shy": Mover(pattern(1), 0.3),
    }
    with Listener(broker, "pidetect/shy/#") as shy:
        daemons = [start_daemon(broker, tmp_path, *each, each[0] != "shy") for each in movers.items()]
        assert [daemon.wait(DEADLINE) for daemon in daemons] == [0] * len(daemons)
        shy.wait_for("pidetect/shy/foreground")
        assert not shy.messages("pidetect/shy/view")
    wait_until(lambda: ["gate", "porch"] in groups(coordinator) and ["yard"] in groups(coordinator))
    assert coordinator.stop() == 0
    coordinator.start()
    assert [cameras for cameras in groups(coordinator) if len(cameras) > 1] == [["gate", "porch"]]


def test_bad_views_are_dropped(broker, coordinator):
    good = msgspec.json.decode(encode(view_of(pattern(1), "bad")))
    too_many = {"keypoints": [[1, 1, 0]] * (MAX_FEATURES + 1)}
    faults = [
        {"v": 2},
        {"camera": "another"},
        {"descriptors": good["descriptors"][:-4]},
        {"descriptors": "not base64!"},
        {"keypoints": [], "descriptors": ""},
        {"keypoints": [[1e30, 1, 0], *good["keypoints"][1:]]},
        too_many | {"descriptors": base64.b64encode(bytes(32 * (MAX_FEATURES + 1))).decode()},
        {"padding": " " * MAX_VIEW_BYTES},
    ]
    with Listener(broker, "none") as client:
        for payload in [*(good | fault for fault in faults), b"[" * 50_000]:
            client.publish("pidetect/bad/view", payload)
        client.publish("pidetect/porch/view", good | {"camera": "porch", "a_later_field": 1})
    assert wait_until(lambda: groups(coordinator)) == [["porch"]]
