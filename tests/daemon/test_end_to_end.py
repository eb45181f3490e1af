"""The command as users run it, heard by a subscriber that knows only paho, json and pycocotools."""

import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import paho.mqtt.client as mqtt
import pytest
from jsonschema import Draft202012Validator
from pycocotools import mask as coco

from pidetect.camera.mock import MockScene
from tests.support.broker import DEADLINE, free_port
from tests.support.daemon import ROOT

RUN = [sys.executable, "-m", "pidetect", "run", "--set", "name=porch"]
OBJECT, SHADOW = 255, 50

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def hear_a_run(broker, *settings):
    """Every message until `offline`, by the last level of its topic."""
    heard, subscribed, offline = {}, threading.Event(), threading.Event()

    def on_message(client, userdata, message):
        heard.setdefault(message.topic.removeprefix("pidetect/porch/"), []).append(message.payload)
        if message.payload == b"offline":
            offline.set()

    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_message = on_message
    client.on_subscribe = lambda *_: subscribed.set()
    client.connect(broker.host, broker.port)
    client.subscribe("pidetect/#", qos=1)
    client.loop_start()
    assert subscribed.wait(DEADLINE)
    subprocess.run([*RUN, *broker.arguments, *(f"--set={each}" for each in settings)], check=True)
    assert offline.wait(DEADLINE)
    client.disconnect()
    client.loop_stop()
    return heard


def test_keypoints_and_masks_of_a_real_video_match_its_ground_truth(broker, data):
    video = data / "baseline/highway"
    heard = hear_a_run(broker, f"camera.source={video / 'input'}", "camera.fps=60")

    first, last = map(int, (video / "temporalROI.txt").read_text().split())
    on_objects = keypoints = hits = errors = scored = 0
    for message in map(json.loads, heard["foreground"]):
        if not first <= message["frame"] + 1 <= last:
            continue
        truth = cv2.imread(str(video / f"groundtruth/gt{message['frame'] + 1:06}.png"), cv2.IMREAD_GRAYSCALE)
        labels = np.array([truth[y, x] for x, y in message["keypoints"]])
        on_objects += np.sum(labels == OBJECT)
        keypoints += np.sum((labels == OBJECT) | (labels <= SHADOW))
        mask = coco.decode(message["mask"]).astype(bool)
        hits += np.sum(mask & (truth == OBJECT))
        errors += np.sum(mask & (truth <= SHADOW)) + np.sum(~mask & (truth == OBJECT))
        scored += 1
    assert scored > 300
    assert on_objects / keypoints >= 0.8
    assert 2 * hits / (2 * hits + errors) >= 0.6


def test_a_recording_that_ends_during_motion_is_told_in_full(broker, tmp_path):
    scene, frames = MockScene(320, 240), 90
    for index in range(frames):
        cv2.imwrite(str(tmp_path / f"{index}.bmp"), scene.planes(index / 15)[0])
    heard = hear_a_run(broker, f"camera.source={tmp_path}", "camera.fps=15")

    assert heard["availability"] == [b"online", b"offline"]
    assert heard["motion"] == [b"OFF", b"ON", b"OFF"]
    start, end = map(json.loads, heard["event"])
    assert start.keys() >= {"v", "camera", "id", "seq", "type", "time", "frame", "zone", "episode"}
    assert (start["type"], start["zone"], end["type"], end["reason"]) == ("start", None, "end", "stopped")
    assert (start["seq"], end["seq"], end["episode"]) == (1, 2, start["episode"])
    assert end["duration"] == pytest.approx(end["time"] - start["time"], abs=0.05)

    *stream, last = map(json.loads, heard["foreground"])
    moving = stream[-1]
    assert list(moving) == (
        "v camera run seq frame time width height mode keypoints mask objects".split()  # noqa: SIM905
    )
    assert list(moving["objects"][0]) == ["id", "box", "zones", "confirmed"]
    truth, mask = scene.mask(moving["frame"] / 15) > 0, coco.decode(moving["mask"]) > 0
    assert np.sum(truth & mask) > 0.4 * np.sum(truth | mask)
    assert (last["keypoints"], last["objects"], coco.decode(last["mask"]).any()) == ([], [], False)

    status = json.loads(heard["status"][-1])
    assert status["health"] == "stopped"
    assert status["frames"] + status["dropped"] == last["frame"] + 1 <= frames
    assert len(stream) + 1 + status["dropped_messages"] == last["seq"]


def test_the_mock_at_its_defaults_stays_small(broker, listener, tmp_path):
    command = [sys.executable, "-X", "importtime", *RUN[1:], *broker.arguments, "--set=camera.source=mock"]
    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, stderr=log) as daemon:
        try:
            listener.wait_for("pidetect/porch/event")
            peak = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{daemon.pid}/status").read_text())
        finally:
            daemon.terminate()
    assert daemon.returncode == 0
    assert int(peak[1]) * 1024 < 70e6
    assert not re.search(r"\| +(cv2|rich|tomlkit)$", (tmp_path / "log").read_text(), re.MULTILINE)


@pytest.mark.parametrize(
    ("setting", "code", "words"),
    [
        ("camera.source=/nowhere/clip.mp4", 1, "/nowhere/clip.mp4 does not exist"),
        ("camera.source=pi", 1, "camera"),
        ("camera.fsp=10", 78, "camera.fps"),
        ("name=a/b", 78, "name"),
        ("mqtt.prefix=a/#", 78, "mqtt.prefix"),
        ("mqtt.host=mqtt://me:hunter2@broker", 78, "mqtt.host"),
        ("mqtt.ca_file=/nowhere/ca.pem", 78, "/nowhere/ca.pem"),
        ("scene.zones.path=[[0, 0], [2, 0], [1, 1]]", 78, "scene.zones"),
    ],
)
def test_a_faulty_start_gets_one_line(setting, code, words):
    command = [*RUN, "--set", "mqtt.host=127.0.0.1", "--set", f"mqtt.port={free_port()}", "--set", setting]
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)
    assert (outcome.returncode, outcome.stdout, outcome.stderr.count("\n")) == (code, "", 1), outcome.stderr
    assert words in outcome.stderr
    assert "hunter2" not in outcome.stderr


def test_a_visit_is_told_as_events_and_tracks_that_fit_their_schemas(broker, listener, start):
    areas = {
        "scene.zones.middle": [[0.3, 0], [0.7, 0], [0.7, 1], [0.3, 1]],
        "scene.lines.gate": [[0.5, 1], [0.5, 0]],
    }
    daemon = start(
        broker, areas | {"clips.enabled": True, "camera.width": 320, "camera.height": 240}, scene="busy"
    )
    done = listener.wait_for("pidetect/porch/track", lambda track: track["type"] == "done")
    listener.wait_for("pidetect/porch/event", lambda event: event["type"] == "end" and not event["zone"])
    assert daemon.stop() == 0

    heard = {
        kind: listener.values(f"pidetect/porch/{kind}") for kind in ("event", "track", "foreground", "status")
    }
    for kind, messages in heard.items():
        validator = Draft202012Validator(json.loads((ROOT / f"docs/schemas/{kind}.json").read_text()))
        for message in messages[:20]:
            validator.validate(message)
    began = heard["event"][0]
    own = [track for track in heard["track"] if track["object"] == done["object"]]
    assert [track["type"] for track in own] == ["enter", "cross", "leave", "done"]
    assert [track["seq"] for track in heard["track"]] == list(range(1, len(heard["track"]) + 1))
    assert (done["episode"], done["width"], began["objects"][0]["id"]) == (
        began["episode"],
        320,
        done["object"],
    )
    assert len(done["path"]) > 2 and len(done["outline"]) > 2
    at_start = next(message for message in heard["foreground"] if message["frame"] >= began["frame"])
    assert any(each["confirmed"] for each in at_start["objects"])
    assert (daemon.state_dir / "clips" / began["clip"]).is_file()
