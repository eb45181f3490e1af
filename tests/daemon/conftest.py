from contextlib import ExitStack
from itertools import count

import pytest

from tests.support.broker import DEADLINE, Listener
from tests.support.daemon import RiggedDaemon

# A detector that learns would in time learn the rigged street's repeats, sooner or later with the load.
PLAIN = {"detector.mode": "framediff"}
# A stop waits for a loaded machine, and a broker that returns is soon found.
LONG_WAITS = {
    "node.daemon.DELIVERY_SECONDS": DEADLINE / 2,
    "node.daemon.OFFLINE_SECONDS": DEADLINE / 4,
    "node.uplink.uplink.LONGEST_RETRY_SECONDS": 0.5,
}


@pytest.fixture
def listener(broker):
    with Listener(broker) as listener:
        yield listener


@pytest.fixture
def start(tmp_path):
    """Starts a daemon named porch, given something with a port. It is killed after the test."""
    numbers = count()
    with ExitStack() as daemons:

        def start(broker, settings=None, *, long_waits=True, constants=None, **orders):
            orders["constants"] = (LONG_WAITS if long_waits else {}) | (constants or {})
            folder = tmp_path / f"daemon-{next(numbers)}"
            return daemons.enter_context(
                RiggedDaemon(folder, broker.port, PLAIN | (settings or {}), **orders)
            )

        yield start
