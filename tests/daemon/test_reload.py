import os
import queue
import socket
import threading
import time
from contextlib import suppress

import pytest

from tests.support.broker import DEADLINE, Listener, Mosquitto, free_port, wait_until
from tests.support.daemon import assert_whole_history

STATUS, EVENT, MOTION = (f"pidetect/porch/{kind}" for kind in ("status", "event", "motion"))
AVAILABILITY, ZONE = "pidetect/porch/availability", "pidetect/porch/zone/all/motion"
WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]]


def test_zones_come_and_go_without_disturbing_the_detector(broker, listener, start):
    daemon = start(broker, scene="moving")
    listener.wait_for(MOTION, "ON")
    daemon.reload({"scene.zones.all": WHOLE})
    listener.wait_for(ZONE, "ON")
    listener.wait_for(STATUS, lambda status: status["zones"] == {"all": WHOLE})
    daemon.reload({"scene.zones.all": None})
    listener.wait_for(EVENT, lambda event: event.get("reason") == "zone_removed")
    assert listener.latest(ZONE) == ""
    assert listener.values(MOTION) == ["OFF", "ON"]


def test_a_zone_that_was_removed_while_stopped_is_cleared(broker, listener, start):
    listener.publish(ZONE, "ON", retain=True)
    start(broker)
    listener.wait_for(ZONE, "")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"detector.mdoe": "pbas"}, "detector.mode"),
        ({"scene.zones.path": [[0, 0], [640, 0], [640, 480]]}, "scene.zones"),
        ({"mqtt.ca_file": "/nowhere/ca.pem"}, "mqtt.ca_file"),
    ],
)
def test_a_bad_file_is_refused_and_the_old_settings_stay(broker, listener, start, change, words):
    daemon = start(broker, {"detector.mode": "lfbbm+"})
    listener.wait_for(AVAILABILITY)
    daemon.reload({"detector.mode": "pbas", **change})
    daemon.wait_for_log("Keeping the old settings")
    assert words in daemon.log
    frames = daemon.status()["frames"]
    assert daemon.wait_for_status(lambda status: status["frames"] > frames + 2)["mode"] == "lfbbm+"
    daemon.reload(dict.fromkeys(change))
    listener.wait_for(STATUS, lambda status: status["mode"] == "pbas")
    assert listener.values(AVAILABILITY) == ["online"]


def test_the_camera_the_broker_and_the_name_can_all_change(broker, listener, start, tmp_path):
    daemon = start(broker)
    listener.wait_for(AVAILABILITY)
    daemon.reload({"camera.source": "/nowhere/clip.mp4"})
    listener.wait_for(STATUS, lambda status: status["health"] == "stalled")
    daemon.reload({"camera.source": "mock", "camera.width": 128, "camera.height": 96})
    listener.wait_for(STATUS, lambda status: (status["health"], status["width"]) == ("ok", 128))
    with Mosquitto(tmp_path / "other") as other, Listener(other) as there:
        daemon.reload({"mqtt.port": other.port})
        there.wait_for(AVAILABILITY, "online")
        listener.wait_for(AVAILABILITY, "offline")
        daemon.reload({"name": "shed", "camera.source": "/nowhere/clip.mp4"})
        there.wait_for("pidetect/shed/availability", "online")
        assert there.latest(AVAILABILITY) == "offline"
        assert daemon.stop() == 0


class Systemd:
    """The socket that a service notifies."""

    def __init__(self, watchdog_seconds):
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        name = f"pidetect-test-{os.urandom(6).hex()}"
        self._socket.bind(f"\0{name}")
        self.env = {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": str(int(watchdog_seconds * 1e6))}
        # Read at once, since a daemon blocks when ten notices wait in the socket.
        self._notices = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def hears(self, start, timeout=DEADLINE):
        """The next notice that starts so, or None."""
        deadline = time.monotonic() + timeout
        with suppress(queue.Empty):
            while (left := deadline - time.monotonic()) > 0:
                if (notice := self._notices.get(timeout=left)).startswith(start):
                    return notice
        return None

    def close(self):
        self._socket.sendto(b"", self._socket.getsockname())
        self._reader.join()
        self._socket.close()

    def _read(self):
        while notice := self._socket.recv(4096):
            self._notices.put(notice.decode())


@pytest.fixture
def systemd():
    pytest.importorskip("systemd.daemon")
    systemd = Systemd(watchdog_seconds=1)
    yield systemd
    systemd.close()


def test_systemd_hears_of_readiness_reloads_progress_and_the_stop(broker, start, systemd):
    daemon = start(broker, env=systemd.env)
    assert systemd.hears("READY=1")
    assert systemd.hears("STATUS=porch: ok")
    daemon.reload()
    assert "\nMONOTONIC_USEC=" in systemd.hears("RELOADING=1")
    assert systemd.hears("READY=1")
    assert systemd.hears("WATCHDOG=1")

    daemon.order(camera="hung")
    assert "delivers no frames" in systemd.hears("STATUS=porch: stalled")
    assert not systemd.hears("WATCHDOG=1", timeout=1)
    daemon.process.terminate()
    assert systemd.hears("STOPPING=1")
    assert daemon.wait() == 0


def test_a_service_waits_for_its_camera(broker, listener, start, systemd):
    daemon = start(broker, env=systemd.env, camera="missing")
    assert systemd.hears("READY=1")
    assert listener.wait_for(STATUS)["health"] == "stalled"
    assert systemd.hears("WATCHDOG=1")
    assert systemd.hears("WATCHDOG=1")
    daemon.order(camera="ok")
    wait_until(lambda: listener.latest(STATUS)["health"] == "ok")


def test_descriptors_can_be_turned_on_and_off(broker, listener, start):
    daemon = start(broker, {"camera.width": 640, "camera.height": 480}, scene="busy", period=0.005)
    listener.wait_for(AVAILABILITY)
    daemon.reload({"publish.descriptors": True})
    assert listener.wait_for("pidetect/porch/view")["camera"] == "porch"
    daemon.reload({"publish.descriptors": False})
    daemon.wait_for_log("Reloaded", times=2)
    assert daemon.stop() == 0


def test_events_that_wait_at_a_renaming_are_sent_under_the_new_name(broker, listener, start):
    daemon = start(broker, {"mqtt.port": free_port()}, scene="moving")
    first = daemon.wait_for_status(lambda status: status["queued_events"])
    daemon.order(scene="still")
    daemon.reload({"name": "shed", "mqtt.port": broker.port})
    listener.wait_for("pidetect/shed/event", lambda event: event["type"] == "end")
    events = listener.values("pidetect/shed/event")
    assert {(event["camera"], event["id"].partition("-")[0]) for event in events} == {("shed", first["run"])}
    assert_whole_history(events)
