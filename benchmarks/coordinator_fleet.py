"""One core against 500 cameras, through Mosquitto: `python -m benchmarks.coordinator_fleet [SOURCE]...`.

A real daemon first runs on the mock camera, and on any other sources named, to measure its bandwidth.
500 connections then replay the mock's messages, while a browser's stream watches 24 of them.
"""

import http.client
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

from paho.mqtt.client import CallbackAPIVersion, Client

from benchmarks.coordinator_history import walk
from benchmarks.tables import print_row, print_table
from tests.support.broker import Listener, Mosquitto, wait_until
from tests.support.coordinator import Coordinator, event, status

CAMERAS = 500
RATE = 10
SECONDS = 20
EVENT_SECONDS = 10
"""Between two events of one camera. Each comes with an object's three track messages."""
WATCHED = 24
FPS = 15
LISTENING_SECONDS = 30
BURST = 20_000


def record(broker, folder, source):
    """The `foreground` messages that a daemon sends."""
    settings = [f"camera.source={source}", f"camera.fps={FPS}", f"state_dir={folder}", "mqtt.prefix=sample"]
    options = [part for setting in settings for part in ("--set", setting)]
    command = [sys.executable, "-m", "pidetect", "run", *broker.arguments, *options]
    with (
        Listener(broker, "sample/+/foreground") as listener,
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon,
    ):
        listener.wait_for("#")
        time.sleep(LISTENING_SECONDS)
        daemon.terminate()
    return [each for each in listener.heard if each.value["keypoints"] or each.value["objects"]]


def print_bandwidth(recordings):
    print_table(["source", "frames with foreground", "kB a message", f"kB/s in motion, at {FPS} fps"])
    for source, heard in recordings.items():
        size = sum(len(each.topic) + len(each.payload) for each in heard) / len(heard) / 1000
        shape = "{width}x{height}".format(**heard[0].value)
        print_row(f"{source}, {shape}", f"{len(heard)}", f"{size:.1f}", f"{size * FPS:.0f}")


class Fleet:
    """The cameras. Their messages are filled in as text, so that playing them takes little of the machine."""

    def __init__(self, broker, samples):
        varying = ("camera", "seq", "time")
        values = (each.value for each in samples)
        self._tails = [
            json.dumps({key: value[key] for key in value if key not in varying}, separators=(",", ":"))[1:]
            for value in values
        ]
        self.clients = {f"camera{number}": Client(CallbackAPIVersion.VERSION2) for number in range(CAMERAS)}
        for name, client in self.clients.items():
            client.connect(broker.host, broker.port, keepalive=600)
            client.publish(f"pidetect/{name}/status", json.dumps(status(name)))

    def play(self):
        """Returns the numbers of messages and of events, and the seconds that it took."""
        start = time.monotonic()
        events = 0
        for seq in range(SECONDS * RATE):
            time.sleep(max(0, start + seq / RATE - time.monotonic()))
            for number, (name, client) in enumerate(self.clients.items()):
                tail = self._tails[(seq + number) % len(self._tails)]
                head = f'{{"camera":"{name}","seq":{seq},"time":{time.time():.3f},'
                client.publish(f"pidetect/{name}/foreground", head + tail)
                turn, phase = divmod(seq + number, EVENT_SECONDS * RATE)
                if phase == 0:
                    client.publish(f"pidetect/{name}/event", json.dumps(event(turn, name)), qos=1)
                    for index, message in enumerate(walk(random.Random(seq + number))):
                        own = {"camera": name, "id": f"t{turn}-{index}", "time": time.time(), "object": turn}
                        client.publish(f"pidetect/{name}/track", json.dumps(message | own), qos=1)
                    events += 1
        return SECONDS * RATE * CAMERAS, events, time.monotonic() - start


def watch(coordinator, delays):
    connection = http.client.HTTPConnection(urlsplit(coordinator.address).netloc)
    connection.request("GET", "/api/stream?" + "&".join(f"camera=camera{each}" for each in range(WATCHED)))
    for line in connection.getresponse():
        if b'"counts"' in line:
            delays.append(time.time() - json.loads(line.removeprefix(b"data:"))["time"])


def usage(process):
    """Processor seconds so far, and peak memory in MB."""
    ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    peak = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak) / 1000


def print_load(broker, coordinator, samples):
    fleet = Fleet(broker, samples)
    coordinator.wait_for_health(received=CAMERAS)
    delays = []
    threading.Thread(target=watch, args=(coordinator, delays), daemon=True).start()
    before, _ = usage(coordinator.process)
    sent, events, seconds = fleet.play()
    coordinator.wait_for_health(stored_events=events, stored_tracks=3 * events)
    time.sleep(1)
    after, peak = usage(coordinator.process)
    lost = CAMERAS + sent + 4 * events - coordinator.get("health")["received"]
    delays.sort()
    print_table([f"{CAMERAS} cameras for {SECONDS} s", ""])
    print_row("messages a second", f"{sent / seconds:,.0f}")
    print_row("not received a second after the last", lost)
    print_row("events stored", events)
    print_row("share of one core", f"{(after - before) / seconds:.0%}")
    print_row("peak memory", f"{peak:.0f} MB")
    print_row("camera to browser, 99th percentile", f"{1000 * delays[len(delays) * 99 // 100]:.0f} ms")


def print_backlog(broker, coordinator):
    coordinator.stop()
    lines = "".join(f"{json.dumps(event(seq))}\n" for seq in range(BURST))
    publish = ["mosquitto_pub", "-h", broker.host, "-p", str(broker.port), "-q", "1", "-l"]
    subprocess.run([*publish, "-t", "pidetect/porch/event"], input=lines, text=True, check=True)
    coordinator.start()
    start, first = time.monotonic(), coordinator.get("health")["stored_events"]
    wait_until(lambda: coordinator.get("health")["stored_events"] == BURST)
    print_row("events a second, from a backlog", f"{(BURST - first) / (time.monotonic() - start):,.0f}")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(folder, config=f"max_queued_messages {BURST}") as broker,
    ):
        recordings = {source: record(broker, folder, source) for source in ("mock", *sys.argv[1:])}
        print_bandwidth(recordings)

        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(broker.process.pid, cores[1:] or cores)
        os.sched_setaffinity(0, cores[:1])  # which the coordinator inherits
        with Coordinator(broker, folder) as coordinator:
            os.sched_setaffinity(0, cores[1:] or cores)
            print_load(broker, coordinator, recordings["mock"])
            print_backlog(broker, coordinator)


if __name__ == "__main__":
    main()
