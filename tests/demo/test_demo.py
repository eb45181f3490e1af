import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from jsonschema import validate

import pidetect
from pidetect.mqtt.schemas import schema_files
from tests.support.broker import DEADLINE, Listener, wait_until
from tests.support.coordinator import fetch


@contextmanager
def demo(machine, *settings):
    """Asked for ports that are in use. Whatever it starts stays in its process group."""
    with socket.create_server(("127.0.0.1", 0)) as taken, (machine / "output").open("w") as output:
        ports = [f"{key}={taken.getsockname()[1]}" for key in ("mqtt.port", "coordinator.port")]
        options = [part for setting in (*ports, *settings) for part in ("--set", setting)]
        command = [sys.executable, "-m", "pidetect", "demo", *options]
        with subprocess.Popen(command, stdout=output, stderr=output, process_group=0) as process:
            try:
                yield process
                with pytest.raises(ProcessLookupError):
                    os.killpg(process.pid, 0)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    assert [path for folder in ("tmp", "state", "login") for path in (machine / folder).iterdir()] == []
    assert "Traceback" not in (machine / "output").read_text()


def printed(machine, pattern):
    return wait_until(lambda: re.search(pattern, (machine / "output").read_text()), pattern)


def test_it_shows_the_whole_product_and_leaves_nothing_behind(machine):
    with demo(machine, "camera.width=320", "camera.fps=10") as process:
        page = printed(machine, r"The page is at (\S+)")[1]
        broker = SimpleNamespace(host="127.0.0.1", port=int(printed(machine, r"broker is at \S+:(\d+)")[1]))
        with Listener(broker, "pidetect/#") as subscriber:
            printed(machine, r"[1-9]\d* keypoints, mask")
            wait_until(lambda: len({each["camera"] for each in fetch(page, "/api/events").json}) == 3)
            wait_until(lambda: fetch(page, "/api/objects").json)

            assert fetch(page, "/api/snapshot?camera=market", "POST").body.startswith(b"\xff\xd8")
            areas = {"zones": {"corner": [[0, 0], [0.5, 0], [0, 0.5]]}, "ignore": []}
            assert fetch(page, "/api/zones?camera=market", "PUT", areas).status == 204
            wait_until(
                lambda: any(each["zones"] == areas["zones"] for each in fetch(page, "/api/cameras").json)
            )

            with Listener(broker, "pidetect/+/status") as late:
                wait_until(lambda: len(late.heard) >= 3)
                assert late.heard == late.messages("pidetect/+/status")

            with pidetect.subscribe(broker.host, broker.port, timeout=DEADLINE) as messages:
                assert next(messages).mask.shape == (240, 320)

            assert fetch(page, "/api/health").json["rejected"] == 0
            for name, schema in schema_files().items():
                kind = Path(name).stem
                if not kind.startswith("fetch"):  # those share the topics of requests and responses
                    message = subscriber.wait_for(f"pidetect/+/{kind}", lambda each: "cursor" not in each)
                    validate(message, json.loads(schema))
        os.killpg(process.pid, signal.SIGINT)  # as a terminal sends Ctrl-C
        assert process.wait(DEADLINE) == 0


def test_sigterm_during_start_up_leaves_nothing_behind(machine):
    with demo(machine) as process:
        wait_until(lambda: list((machine / "tmp").glob("*/*/log")))
        process.terminate()
        assert process.wait(DEADLINE) == 0
