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
