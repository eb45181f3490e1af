import pytest

from tests.support.broker import Listener
from tests.support.coordinator import Coordinator


@pytest.fixture
def client(broker):
    """Plays the cameras."""
    with Listener(broker, "+/+/request") as connected:
        yield connected


@pytest.fixture
def coordinator(broker, tmp_path):
    with Coordinator(broker, tmp_path) as running:
        yield running
