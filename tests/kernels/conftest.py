import os

import pytest

from pidetect.kernels import builds


@pytest.fixture(
    scope="session", params=[builds.chosen()] if os.environ.get(builds.VARIABLE) else builds.runnable()
)
def kernels(request):
    """Each build that this CPU can run, in turn, unless the environment asks for one."""
    return builds.load(request.param)
