from contextlib import ExitStack
from itertools import count

import pytest

from tests.support.broker import Listener, Mosquitto
from tests.support.daemon import RiggedDaemon

# A detector that learns would in time learn the rigged street's repeats, sooner or later with the load.
PLAIN = {"detector.mode": "framediff"}


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def listener(broker):
    with Listener(broker) as listener:
        yield listener


@pytest.fixture
def start(tmp_path):
    """Starts a daemon named porch, given something with a port. It is killed after the test."""
    numbers = count()
    with ExitStack() as daemons:

        def start(broker, settings=None, **orders):
            folder = tmp_path / f"daemon-{next(numbers)}"
            return daemons.enter_context(
                RiggedDaemon(folder, broker.port, PLAIN | (settings or {}), **orders)
            )

        yield start
