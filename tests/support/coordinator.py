"""`pidetect coordinator` as a process, and messages with the fields of the contract and no others."""

import http.client
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from pycocotools import mask as coco

from tests.support.broker import DEADLINE, wait_until


def event(seq=1, camera="porch", **changes):
    fields = {"v": 1, "camera": camera, "id": f"e{seq}", "seq": seq, "type": "start", "frame": 10 * seq}
    return fields | {"time": 1704177600.125 + seq, "zone": None, "episode": f"p{seq}"} | changes


def episode(number, start, duration, camera="porch", zone=None, **on_the_start):
    """Its start and its end. Episodes numbered from 1 leave no gap in `seq`."""
    common = {"camera": camera, "zone": zone, "episode": f"p{number}"}
    ending = {"type": "end", "time": start + duration, "duration": duration, "reason": "quiet"}
    return [
        event(2 * number - 1, **common, time=start, **on_the_start),
        event(2 * number, **common, **ending),
    ]


def track(seq=1, camera="porch", **changes):
    fields = {"v": 1, "camera": camera, "id": f"t{seq}", "seq": seq, "type": "done", "episode": "p1"}
    return fields | {"time": 1704177600.125 + seq, "object": 1, "box": [20, 10, 20, 20]} | changes


def status(camera="porch", **changes):
    fields = {"v": 1, "camera": camera, "time": time.time(), "health": "ok", "mode": "pbas", "reason": ""}
    figures = {"fps": 15, "dropped": 0, "frame_ms": 2.5, "temperature": None, "version": "1.0"}
    return fields | figures | changes


def foreground(seq=0, camera="porch", mask=None, **changes):
    if mask is None:
        mask = np.zeros((48, 64), np.uint8)
        mask[10:30, 20:40] = 255
    height, width = mask.shape
    counts = coco.encode(np.asfortranarray(mask > 0, np.uint8))["counts"].decode()
    fields = {"v": 1, "camera": camera, "run": "9f2c", "seq": seq, "frame": seq, "time": time.time()}
    picture = {"width": width, "height": height, "mask": {"size": [height, width], "counts": counts}}
    return fields | picture | {"mode": "pbas", "keypoints": [[21, 12], [38, 28]], "objects": []} | changes


def send_events(client, events, prefix="pidetect"):
    """Returns once the broker has them all."""
    for each in events:
        client.publish(f"{prefix}/{each['camera']}/event", each)


def send_tracks(client, tracks):
    for each in tracks:
        client.publish(f"pidetect/{each['camera']}/track", each)


def announce(client, name="porch", **fields):
    client.publish(f"pidetect/{name}/status", status(name, **fields), retain=True)
    client.publish(f"pidetect/{name}/availability", "online", retain=True)


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def fetch(address, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=DEADLINE)
    try:
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())
    finally:
        connection.close()


class Coordinator:
    """Runs within `with`, on a free loopback port. Each of `settings` is a `key=value`."""

    def __init__(self, broker, folder, *settings):
        self.state_dir = Path(folder) / "state"
        self.settings = list(settings)
        self.process = None
        self._broker = broker
        self._log = Path(folder) / "coordinator.log"
        self._log.parent.mkdir(exist_ok=True)

    @property
    def command(self):
        settings = [f"state_dir={self.state_dir}", "coordinator.port=0", *self.settings]
        options = [part for setting in settings for part in ("--set", setting)]
        return [sys.executable, "-m", "pidetect", "coordinator", *self._broker.arguments, *options]

    @property
    def log(self):
        return self._log.read_text()

    def start(self, prefix=()):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [*prefix, *self.command], stdout=subprocess.PIPE, stderr=log, text=True
            )
        with self.process.stdout as output:
            greeting = output.readline()
        assert greeting, f"the coordinator did not start:\n{self.log}"
        self.address = greeting.split()[-1]

    def run(self):
        """For a start that should fail."""
        return subprocess.run(self.command, capture_output=True, text=True, timeout=DEADLINE)

    def stop(self):
        self.process.terminate()
        return self.process.wait(DEADLINE)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def fetch(self, path, method="GET", body=None, **headers):
        return fetch(self.address, path, method, body, **headers)

    def get(self, path):
        answer = self.fetch(f"/api/{path}")
        assert answer.status == 200, answer.body
        return answer.json

    def cameras(self):
        return {camera["camera"]: camera for camera in self.get("cameras")}

    def wait_for_camera(self, name="porch", **fields):
        def found():
            camera = self.cameras().get(name, {})
            return camera if fields.items() <= camera.items() else None

        return wait_until(found, f"{name} with {fields}")

    def wait_for_health(self, **fields):
        wait_until(lambda: fields.items() <= self.get("health").items(), f"health with {fields}")

    def wait_for_events(self, count):
        wait_until(lambda: len(self.get("events?limit=1000")) >= count, f"{count} events")
        return self.get("events?limit=1000")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()
        assert "Traceback" not in self.log, self.log
