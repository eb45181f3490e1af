import pytest

from pidetect.kernels import builds


@pytest.fixture(scope="session", params=builds.runnable())
def kernels(request):
    """Each build that this CPU can run, in turn."""
    return builds.load(request.param)
