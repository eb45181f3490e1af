import pytest
from click.testing import CliRunner

from pidetect.cli.main import main
from tests.support.recordings import shots_of


@pytest.fixture(scope="session")
def walker():
    return shots_of("walker")


@pytest.fixture
def pidetect():
    """Runs the command, checks its exit code, and returns what it printed."""

    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    return run
