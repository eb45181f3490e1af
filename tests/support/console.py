"""The commands that people type over SSH, and a real daemon on the mock camera for them to talk to."""

import subprocess
import sys
from contextlib import contextmanager

from click.testing import CliRunner

from pidetect.admin.client import LocalDaemons
from pidetect.cli.main import main
from tests.support.broker import DEADLINE, free_port, wait_until

PIDETECT = (sys.executable, "-m", "pidetect")


def pidetect(*words, exits=0, stdin=None):
    """Runs a command in this process, which is quick, and returns click's result."""
    result = CliRunner().invoke(main, [str(word) for word in words], input=stdin, catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result


def mock_config(path, port=None, more=""):
    """Without a port, no broker answers."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f'name = "porch"\n{more}\n'
        '[camera]\nsource = "mock"\nwidth = 160\n\n'
        f'[mqtt]\nhost = "127.0.0.1"\nport = {port or free_port()}\n'
    )
    return path


@contextmanager
def running(*options, env=None):
    """`pidetect run`, once it has handled a frame. Yields its process and the client's handle on it."""
    with subprocess.Popen([*PIDETECT, "run", *map(str, options)], env=env) as process:

        def found():
            assert process.poll() is None
            daemons = [each for each in LocalDaemons.find().daemons if each.info.pid == process.pid]
            return daemons and daemons[0].status().width and daemons[0]

        try:
            yield process, wait_until(found, "the daemon's first frame")
        finally:
            process.kill()
            process.wait(DEADLINE)
