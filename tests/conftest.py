import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from pidetect.settings import places

settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("repeatable")

SET_BY_SYSTEMD = (
    "CREDENTIALS_DIRECTORY",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "NOTIFY_SOCKET",
    "RUNTIME_DIRECTORY",
    "STATE_DIRECTORY",
    "WATCHDOG_USEC",
)


LAST_SKIPPED = "pidetect/last-skipped"


def pytest_addoption(parser):
    parser.addoption(
        "--last-skipped", action="store_true", help="run only the tests that the last run skipped"
    )


def pytest_terminal_summary(terminalreporter, config):
    if not hasattr(config, "workerinput") and hasattr(config, "cache"):
        config.cache.set(
            LAST_SKIPPED, [report.nodeid for report in terminalreporter.stats.get("skipped", [])]
        )


def pytest_collection_modifyitems(config, items):
    if config.getoption("last_skipped"):
        # A skipped file stands for all of its tests, and an empty list of parameters for any parameters.
        skipped = tuple(name.partition("NOTSET")[0] for name in config.cache.get(LAST_SKIPPED, []))
        items[:] = [item for item in items if item.nodeid.startswith(skipped)]


@pytest.fixture(scope="session")
def data():
    """The folder of labelled videos."""
    folder = os.environ.get("PIDETECT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set PIDETECT_DATA to a folder of labelled videos in CDnet's layout")
    return Path(folder)


@pytest.fixture
def broker(tmp_path):
    from tests.support.broker import Mosquitto  # Not at the top: the kernels' tests run on ARM without paho.

    with Mosquitto(tmp_path) as running:
        yield running


def move_into(root, patch):
    """Hides this machine's own config, state and daemons from a test and the commands that it starts."""
    for variable in SET_BY_SYSTEMD:
        patch.delenv(variable, raising=False)
    for variable, folder in {"XDG_STATE_HOME": "state", "XDG_RUNTIME_DIR": "login", "TMPDIR": "tmp"}.items():
        (root / folder).mkdir(mode=0o700)
        patch.setenv(variable, str(root / folder))
    patch.setenv(places.ROOT_VARIABLE, str(root))


@pytest.fixture(scope="session", autouse=True)
def _machine_for_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        move_into(tmp_path_factory.mktemp("m"), patch)
        yield


@pytest.fixture(autouse=True)
def machine(tmp_path_factory, monkeypatch):
    """The folder that stands in for `/` in `/etc/pidetect`, `/var/lib/pidetect` and `/run/pidetect`."""
    root = tmp_path_factory.mktemp("m")
    move_into(root, monkeypatch)
    return root
