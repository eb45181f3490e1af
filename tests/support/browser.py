"""Debian's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.broker import DEADLINE


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "chromium is not installed: apt install chromium"
    expect.set_options(timeout=DEADLINE * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


def pixel(picture, x, y):
    """A canvas's red, green, blue and opacity, at a place given as shares of its width and height."""
    read = """(canvas, [x, y]) => canvas.width
        ? [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data]
        : [0, 0, 0, 0]"""
    return picture.locator("canvas").evaluate(read, [x, y])
