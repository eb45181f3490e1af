"""Retakes demo.png, in a checkout with the test tools: `python -m docs.retake_demo [DEMO'S OPTIONS]`."""

import subprocess
import sys
from pathlib import Path

from tests.support.broker import wait_until
from tests.support.browser import chromium
from tests.support.coordinator import fetch

PICTURE = Path(__file__).with_name("demo.png")
WINDOW = {"width": 1360, "height": 960}
EVENTS = 30
"""Enough to fill the list of the latest episodes."""
PATIENCE_SECONDS = 120

command = [sys.executable, "-m", "pidetect", "demo", *sys.argv[1:]]
with chromium() as browser, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
    try:
        address = demo.stdout.readline().split()[-1]
        page = browser.new_page(viewport=WINDOW, color_scheme="dark", locale="en-GB")
        page.goto(address)
        wait_until(lambda: len(fetch(address, "/api/events").json) >= EVENTS, timeout=PATIENCE_SECONDS)
        # The last camera to see a visitor starts two seconds after the first, in a 4.5 s crossing.
        wait_until(lambda: page.locator(".tile.moving").count() < 3)
        wait_until(lambda: page.locator(".tile.moving").count() == 3)
        page.screenshot(path=PICTURE)
    finally:
        demo.terminate()
