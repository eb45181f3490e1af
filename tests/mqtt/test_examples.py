import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.broker import Listener, Mosquitto, wait_until
from tests.support.coordinator import event, foreground

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("events.sh", "2024-01-02T06:40:01Z\tporch\tstart\tpath"),
        ("plain_paho.py", "porch: 2 keypoints, 400 pixels"),
        ("centres.py", "porch: around 30, 20, covering 13%"),
    ],
)
def test_an_example_prints_what_a_camera_sends(tmp_path, name, expected):
    output = tmp_path / "output"
    with Mosquitto(tmp_path) as broker, Listener(broker) as camera, output.open("w") as file:
        # Retained, so that it does not matter when the example subscribes.
        camera.publish("pidetect/porch/event", event(zone="path"), retain=True)
        camera.publish("pidetect/porch/foreground", foreground(), retain=True)
        command = (
            [sys.executable, EXAMPLES / name, broker.host, str(broker.port)]
            if name.endswith(".py")
            else [EXAMPLES / name, "-h", broker.host, "-p", str(broker.port)]
        )
        with subprocess.Popen(command, stdout=file, process_group=0) as example:
            try:
                wait_until(lambda: output.read_text().endswith("\n"), "the example's output")
            finally:
                os.killpg(example.pid, signal.SIGTERM)
    assert output.read_text() == f"{expected}\n"
