"""A real Mosquitto on a free loopback port, and a subscriber that records what it hears."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from paho.mqtt.client import CallbackAPIVersion, Client, topic_matches_sub

HOST = "127.0.0.1"
DEADLINE = 40
PORTS_HELD = 100

_held_ports = []


def wait_until(condition, what="the condition", timeout=DEADLINE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return value


def free_port():
    """It stays bound for a long while, so that no parallel test is given it while its server is down.

    It refuses connections until a server listens on it, which needs SO_REUSEADDR, as all of ours set.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    holder.bind((HOST, 0))
    port = holder.getsockname()[1]
    _held_ports.append(holder.detach())
    if len(_held_ports) > PORTS_HELD:
        os.close(_held_ports.pop(0))
    return port


def _program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert found, f"{name} is not installed: apt install mosquitto"
    return found


class Mosquitto:
    """Runs within `with`. `users` maps names to passwords; `config` lines apply to its listener."""

    host = HOST

    def __init__(self, folder, *, config="", users=None, acl=None, persistence=False):
        self.folder = Path(folder) / "mosquitto"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.process = None
        self._config = config
        self._users = users
        self._acl = acl
        self._persistence = persistence

    @property
    def arguments(self):
        """What points a pidetect command at this broker."""
        return ["--set", f"mqtt.host={self.host}", "--set", f"mqtt.port={self.port}"]

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def start(self):
        with (self.folder / "log").open("a") as log:
            command = [_program("mosquitto"), "-c", self._write_config()]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(self._serving, "Mosquitto to serve")

    def stop(self):
        if self.process is not None:
            self.process.terminate()
            self.thaw()
            self.process.wait()
            self.process = None

    def kill(self):
        """It saves nothing, even with `persistence`."""
        self.process.kill()
        self.process.wait()
        self.process = None

    def restart(self):
        """Without `persistence`, it comes back empty."""
        self.stop()
        self.start()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    @contextmanager
    def frozen(self):
        self.freeze()
        try:
            yield
        finally:
            self.thaw()

    def set_acl(self, acl):
        """Change the rules under the clients that are connected. It must have started with some."""
        reloads = self.log.count("Reloading config")
        self._acl = acl
        self._write_config()
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.log.count("Reloading config") > reloads, "Mosquitto to reload")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def _serving(self):
        """It listens before its main loop starts, and in between it loses a SIGTERM for good."""
        assert self.process.poll() is None, f"Mosquitto did not start:\n{self.log}"
        with socket.socket() as probe:
            if probe.connect_ex((self.host, self.port)) != 0:
                return False
            probe.shutdown(socket.SHUT_WR)
            with suppress(ConnectionResetError):
                probe.recv(1)  # returns when the main loop hangs up
        return True

    def _write_config(self):
        lines = [
            f"user {getpass.getuser()}",
            "set_tcp_nodelay true",
            f"persistence {str(self._persistence).lower()}",
            f"persistence_location {self.folder}/",
            f"listener {self.port} {self.host}",
            f"allow_anonymous {str(self._users is None).lower()}",
            self._config,
        ]
        if self._users is not None:
            lines.append(f"password_file {write_passwords(self.folder / 'passwords', self._users)}")
        if self._acl is not None:
            (self.folder / "acl").write_text(f"{self._acl}\n")
            lines.append(f"acl_file {self.folder / 'acl'}")
        path = self.folder / "mosquitto.conf"
        path.write_text("\n".join(lines) + "\n")
        return path


def write_passwords(path, users):
    path.write_text("")
    path.chmod(0o600)
    for name, password in users.items():
        subprocess.run([_program("mosquitto_passwd"), "-b", path, name, password], check=True)
    return path


@dataclass(frozen=True)
class Heard:
    topic: str
    payload: bytes
    qos: int
    retained: bool
    at: float
    """When it arrived, on the monotonic clock."""

    @property
    def value(self):
        """A JSON object as a dict, and anything else as text."""
        return json.loads(self.payload) if self.payload.startswith(b"{") else self.payload.decode()


class Listener:
    """Subscribed from when it is made until `close`, and again after the broker restarts.

    With a `session` name the broker queues for it while it is away.
    """

    def __init__(self, broker, topic="#", *, login=None, session=None, tls=None):
        self.heard = []
        self._subscribed = threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, session or "", clean_session=session is None)
        if login:
            self.client.username_pw_set(*login)
        if tls:
            self.client.tls_set(**tls)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: self._subscribed.set()
        self.client.on_message = self._record
        self.client.reconnect_delay_set(0.05, 0.2)
        self.client.connect(broker.host, broker.port)
        self.client.loop_start()
        assert self._subscribed.wait(DEADLINE), "the listener could not subscribe"

    def messages(self, topic):
        """All so far that match a topic filter."""
        return [each for each in list(self.heard) if topic_matches_sub(topic, each.topic)]

    def values(self, topic):
        return [each.value for each in self.messages(topic)]

    def latest(self, topic):
        return next((each.value for each in reversed(self.messages(topic))), None)

    def wait_for(self, topic, matches=lambda value: True, timeout=DEADLINE):
        """The value of the first message, past or to come, that `matches` accepts or, as text, equals."""
        accepts = matches if callable(matches) else lambda value: value == matches
        checked = 0

        def found():
            nonlocal checked
            fresh = self.heard[checked:]
            checked += len(fresh)
            return [each for each in fresh if topic_matches_sub(topic, each.topic) and accepts(each.value)]

        return wait_until(found, f"a message on {topic}", timeout)[0].value

    def publish(self, topic, payload, *, qos=1, retain=False):
        """Send bytes or text as they are and a dict as JSON, and wait until the broker has it."""
        payload = json.dumps(payload) if isinstance(payload, dict) else payload
        self.client.publish(topic, payload, qos, retain).wait_for_publish(DEADLINE)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def _record(self, client, userdata, message):
        self.heard.append(
            Heard(message.topic, message.payload, message.qos, message.retain, time.monotonic())
        )
