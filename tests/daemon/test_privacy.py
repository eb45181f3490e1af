"""A camera shows nothing that it was told to hide, and says so when it has to hide everything."""

import subprocess
from itertools import islice

import pytest

from pidetect.admin.client import find_daemon
from pidetect.errors import MessageError
from pidetect.node.control.packed import PackedFrame
from pidetect.node.control.protocol import Command
from pidetect.settings.load import Sources
from tests.support.console import PIDETECT, pidetect

STATUS, EVENT, FOREGROUND, REQUEST, RESPONSE = (
    f"pidetect/porch/{kind}" for kind in ("status", "event", "foreground", "request", "response")
)
TOP = [[0, 0], [1, 0], [1, 0.1]]


def test_lost_ignored_areas_stop_the_foreground_until_they_are_set_again(broker, listener, start):
    daemon = start(broker, {"remote.zones": True})
    listener.wait_for(STATUS)
    listener.publish(REQUEST, {"action": "set", "settings": {"scene.ignore": [TOP]}})
    listener.wait_for(RESPONSE)
    daemon.kill()
    (daemon.state_dir / "remote-changes-porch.json").write_text("")
    daemon.order(scene="moving")
    daemon.start()

    status = daemon.wait_for_status(lambda status: status["frames"] > 120)
    assert status["health"] == "degraded"
    assert not listener.values(EVENT)
    assert not any(each["keypoints"] or each["objects"] for each in listener.values(FOREGROUND))
    remedy = "pidetect config set scene.ignore"
    assert remedy in pidetect("status").stdout
    assert pidetect("doctor", "--config", daemon.config, exits=1).stdout.count(remedy) == 1

    pidetect("config", "set", "--config", daemon.config, "scene.ignore", [TOP])
    listener.wait_for(EVENT)
    assert daemon.status()["health"] == "ok"


def test_a_new_state_folder_keeps_waiting_events_the_pause_and_the_ignored_areas(
    broker, listener, start, tmp_path
):
    daemon = start(broker, {"remote.zones": True})
    first = listener.wait_for(STATUS)
    listener.publish(REQUEST, {"action": "set", "settings": {"scene.ignore": [TOP]}})
    listener.wait_for(RESPONSE)
    broker.stop()
    daemon.order(scene="moving")
    daemon.wait_for_status(lambda status: status["queued_events"])
    pidetect("pause")

    pidetect("config", "set", "--config", daemon.config, "state_dir", tmp_path / "disk")
    second = daemon.wait_for_status(
        lambda status: status["run"] != first["run"] and status["queued_events"] >= 2
    )
    assert (second["health"], second["frames"], second["ignore"]) == ("paused", 0, [TOP])
    assert not list(daemon.state_dir.glob("*porch*"))


def test_a_paused_camera_films_nothing(broker, listener, start, tmp_path):
    daemon = start(broker)
    listener.wait_for(STATUS)
    recording = find_daemon(Sources()).stream(Command.FRAMES, PackedFrame)
    next(recording)
    pidetect("pause")
    with pytest.raises(MessageError, match="paused"):
        list(islice(recording, 1000))

    daemon.kill()
    daemon.start()
    daemon.wait_for_status(lambda status: status["paused"])
    assert "pidetect resume" in pidetect("snapshot", tmp_path / "no.jpg", exits=1).stderr
    assert (
        subprocess.run([*PIDETECT, "record", "1", tmp_path / "no.mp4"], capture_output=True).returncode == 1
    )
    assert not list(tmp_path.glob("*no.*"))
    assert "pidetect resume" in pidetect("doctor", "--config", daemon.config).stdout
    pidetect("resume")
    pidetect("snapshot", tmp_path / "yes.jpg")
