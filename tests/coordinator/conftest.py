import pytest

from tests.support.broker import Listener
from tests.support.browser import chromium
from tests.support.coordinator import Coordinator

SCREENS = {
    "desktop": {"viewport": {"width": 1360, "height": 860}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture
def client(broker):
    """Plays the cameras."""
    with Listener(broker, "+/+/request") as connected:
        yield connected


@pytest.fixture
def coordinator(broker, tmp_path):
    with Coordinator(broker, tmp_path) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(params=SCREENS)
def page(browser, request):
    """In Paris, an hour ahead of UTC in winter. No script may fail, and nothing may stick out sideways."""
    screen = SCREENS[request.param]
    with browser.new_context(locale="en-GB", timezone_id="Europe/Paris", **screen) as context:
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["viewport"]["width"]
    assert errors == []
