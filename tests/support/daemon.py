"""A daemon in a process of its own, which a test can direct, signal and measure."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import msgspec

from pidetect.admin.client import DaemonError, LocalDaemons
from tests.support.broker import DEADLINE, wait_until

ROOT = Path(__file__).parents[2]
SMALL = {"camera.source": "/dev/rigged", "camera.width": 160, "camera.height": 120}


class RiggedDaemon:
    """`settings` go into its config file, and `orders` are those of tests/support/rigged.py."""

    def __init__(self, folder, port, settings=None, *, env=None, prefix=(), **orders):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.state_dir = self.folder / "state"
        self.config = self.folder / "config.toml"
        self.process = None
        self._env = env or {}
        self._prefix = prefix
        self._orders = {}
        self._settings = {
            "name": "porch",
            "state_dir": str(self.state_dir),
            "mqtt.host": "127.0.0.1",
            **SMALL,
        }
        self.write_config({"mqtt.port": port, **(settings or {})})
        self.order(**orders)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def write_config(self, changes):
        """A value of None removes its key."""
        self._settings |= changes
        lines = (
            f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
            for key, value in self._settings.items()
            if value is not None
        )
        self.config.write_text("".join(lines))

    def reload(self, changes=None):
        if changes:
            self.write_config(changes)
        self.process.send_signal(signal.SIGHUP)

    def order(self, **orders):
        self._orders |= orders
        draft = self.folder / "orders.new"
        draft.write_text(json.dumps(self._orders))
        draft.replace(self.folder / "orders")

    def start(self):
        command = [*self._prefix, sys.executable, "-m", "tests.support.rigged", self.folder / "orders"]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*command, "run", "--config", self.config], stderr=log, cwd=ROOT, env=os.environ | self._env
            )
        return self

    def stop(self):
        self.process.terminate()
        return self.wait()

    def kill(self):
        self.process.kill()
        self.wait()

    def wait(self):
        return self.process.wait(DEADLINE)

    def wait_for_log(self, text, times=1):
        wait_until(lambda: self.log.count(text) >= times, f"{text!r} in the log")

    def status(self):
        """Asked over the control socket, so it needs no broker. Empty until the daemon answers."""
        daemons = (each for each in LocalDaemons.find().daemons if each.info.pid == self.process.pid)
        try:
            return next((json.loads(msgspec.json.encode(each.status())) for each in daemons), {})
        except DaemonError:  # It was found, and then began to start over.
            return {}

    def wait_for_status(self, matches):
        def matching():
            status = self.status()
            return status if status and matches(status) else None

        return wait_until(matching, "the daemon's status")

    def usage(self):
        """Resident kilobytes, threads and descriptors."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        memory, threads = (int(re.search(rf"{key}:\s+(\d+)", status)[1]) for key in ("VmRSS", "Threads"))
        return memory, threads, len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()
        assert "Traceback" not in self.log, self.log


def first_copies(events):
    """Events arrive at least once. This keeps each one's first arrival."""
    return list({event["id"]: event for event in events}.values())


def assert_whole_history(events):
    """None is missing or out of order, and each episode has one start and then one end."""
    events = first_copies(events)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    episodes = {}
    for event in events:
        if event["type"] != "scene_change":
            episodes.setdefault(event["episode"], []).append(event["type"])
    assert episodes
    assert {tuple(types) for types in episodes.values()} == {("start", "end")}
