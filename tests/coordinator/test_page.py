import base64
import re
import time

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.broker import wait_until
from tests.support.browser import chromium
from tests.support.coordinator import Coordinator, event, foreground, send_events, status

PATH = [[0.1, 0.6], [0.9, 0.6], [0.9, 0.9]]
PIXEL = """(canvas, [x, y]) =>
    [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""
DECODE = """async (masks) => {
    const { strips } = await import("./mask.js");
    return masks.map((mask) => [...strips(mask)]);
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context(locale="en-GB", timezone_id="UTC") as context:
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        yield page
    assert errors == []


def announce(client, name="porch", **fields):
    client.publish(f"pidetect/{name}/status", status(name, **fields), retain=True)
    client.publish(f"pidetect/{name}/availability", "online", retain=True)


def test_the_grid_draws_each_layer_and_follows_the_cameras_health(page, coordinator, client):
    page.goto(coordinator.address)
    expect(page.get_by_text("No cameras yet")).to_be_visible()
    announce(client, zones={"path": PATH}, width=64, height=48)
    announce(client, "shed", health="degraded", problems=["the card is full"])
    client.publish("pidetect/porch/foreground", foreground(objects=[{"id": 1, "box": [48, 8, 8, 8]}]))

    porch = page.get_by_role("article", name="porch")

    def pixel(x, y):
        return porch.locator("canvas").evaluate(PIXEL, [x / 64, y / 48])

    wait_until(lambda: pixel(30, 20)[3], "the mask")
    assert pixel(30, 20)[:3] == pytest.approx([0x2D, 0xD4, 0xBF], abs=3)
    assert pixel(21.5, 12.5) == [0xFF, 0x5C, 0x77, 255]
    assert pixel(48, 12)[:3] == pytest.approx([0xFF, 0xD1, 0x66], abs=3)
    assert pixel(54, 34)[3] > 0  # the zone
    assert pixel(10, 20)[3] == 0

    page.get_by_label("Needs attention").check()
    expect(page.get_by_role("article")).to_have_text([re.compile("shed.*Degraded.*The card is full")])
    client.publish("pidetect/porch/availability", "offline")
    expect(porch).to_contain_text("Offline")
    porch.get_by_role("button", name="Details").click()
    expect(page.get_by_role("dialog")).to_contain_text("64 \N{MULTIPLICATION SIGN} 48")


def test_the_timeline_joins_filters_and_pages(page, coordinator, client):
    announce(client)
    send_events(client, [event(seq, "shed", type="scene_change", time=seq) for seq in range(1, 121)])
    send_events(client, [event(1, zone="path"), event(4, type="end", zone="path", episode="p1", duration=3)])
    coordinator.wait_for_events(122)
    page.goto(coordinator.address)
    rows = page.locator(".episode")
    expect(rows).to_have_count(99)
    expect(rows.first).to_have_text("06:40:01porchMotion in path3 s")
    expect(page.get_by_text("2 events missing: seq 2\N{EN DASH}3")).to_be_visible()

    page.get_by_role("button", name="Show older events").click()
    expect(rows).to_have_count(121)
    send_events(client, [event(5)])
    page.get_by_role("button", name="Show new events").click()
    page.get_by_role("button", name="Events of porch").click()
    expect(rows).to_have_count(2)
    page.get_by_role("combobox", name="Zone").select_option("Whole frame")
    expect(rows).to_have_text(["06:40:05porchMotion"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 2

    page.get_by_role("combobox", name="Time").select_option("between")
    page.get_by_label("Until").fill("2024-01-02T06:40")
    expect(page.get_by_text("No event matches")).to_be_visible()


def test_zones_are_drawn_by_pointer_and_keyboard_and_sent(page, coordinator, client):
    def answer(number, **fields):
        request = wait_until(lambda: client.values("pidetect/porch/request")[number:])[0]
        client.publish("pidetect/porch/response", {"v": 1, "camera": "porch", "id": request["id"], **fields})
        return request

    announce(client, zones={"path": PATH}, ignore=[PATH], remote=["zones", "snapshot"])
    announce(client, "shed")
    page.goto(coordinator.address)
    page.get_by_role("button", name="Zones of porch").press("Enter")
    expect(page.get_by_role("button", name="Zones of shed")).to_have_count(0)
    jpeg = cv2.imencode(".jpg", np.zeros((36, 64), np.uint8))[1]
    answer(0, ok=True, image=base64.b64encode(jpeg).decode())
    expect(page.locator("#snapshot")).to_have_js_property("naturalWidth", 64)

    page.get_by_role("button", name="Corner 1", exact=True).hover()
    page.mouse.down()
    page.mouse.move(0, 0)  # beyond the picture
    page.mouse.up()
    page.get_by_role("button", name="Add a zone").press("Enter")
    page.keyboard.type("front door")
    page.get_by_role("button", name="Add a corner after corner 1").press("Enter")
    page.keyboard.press("Shift+ArrowUp")
    page.get_by_role("button", name="Corner 4", exact=True).press("Delete")

    page.get_by_role("button", name="Save").press("Enter")
    answer(1, ok=False, error="the card is full")
    expect(page.get_by_role("status")).to_have_text("porch refused: the card is full")
    page.get_by_role("button", name="Save").press("Enter")
    assert answer(2, ok=True)["settings"] == {
        "scene.zones": {
            "path": [[0, 0], *PATH[1:]],
            "front door": [[0.3, 0.3], [0.5, 0.25], [0.7, 0.3], [0.3, 0.7]],
        },
        "scene.ignore": [PATH],
    }
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_hostile_text_stays_text_and_fits_a_phone(page, coordinator, client):
    markup = "<img src=x onerror=window.broken=1>" + "W" * 29
    page.set_viewport_size({"width": 340, "height": 700})
    for name in (markup, "__proto__"):
        announce(client, name, mode=markup, health=markup, problems=[markup * 7], zones={name: PATH})
        send_events(client, [event(1, name, zone=name, type="end", reason=markup, duration=1e12, time=0)])
    page.goto(coordinator.address)
    expect(page.get_by_role("heading", name=markup)).to_be_visible()
    expect(page.locator(".episode")).to_have_count(2)
    assert page.locator("main img").count() == 0
    assert page.evaluate("[window.broken, document.documentElement.scrollWidth]") == [None, 340]


def test_fields_that_are_null_are_left_blank(page, coordinator, client):
    announce(client, **dict.fromkeys(["mode", "reason", "fps", "dropped", "frame_ms", "version"]))
    send_events(client, [event(seq, type="scene_change", episode=None) for seq in (1, 2)])
    page.goto(coordinator.address)
    expect(page.locator(".episode")).to_have_count(2)
    page.get_by_role("button", name="Details").click()
    expect(page.get_by_role("dialog")).to_contain_text("Online")
    assert coordinator.get("health")["rejected"] == 0
    assert "null" not in page.locator("body").inner_text()


def test_the_pages_mask_decoder_agrees_with_pycocotools_and_survives_noise(page, coordinator):
    random = np.random.default_rng(1)
    masks = [random.random(random.integers(1, 60, 2)) < share for share in np.linspace(0, 1, 50) ** 3]
    noise = [
        {"size": [30, 40], "counts": "".join(map(chr, random.integers(40, 120, size)))} for size in range(500)
    ]
    noise.append({"size": [30, 40], "counts": "o" * 5000 + "0"})
    page.goto(coordinator.address)

    for mask, strips in zip(
        masks, page.evaluate(DECODE, [foreground(mask=mask)["mask"] for mask in masks]), strict=True
    ):
        drawn = np.zeros_like(mask)
        for x, top, bottom in strips:
            drawn[top:bottom, x] = True
        assert np.array_equal(drawn, mask)
    strips = [strip for each in page.evaluate(DECODE, noise) for strip in each]
    assert strips
    assert all(0 <= x < 40 and 0 <= top < bottom <= 30 for x, top, bottom in strips)


def test_it_works_behind_a_password_and_recovers_from_a_restart(page, broker, client, tmp_path):
    announce(client)
    with Coordinator(broker, tmp_path, "coordinator.password=secret") as coordinator:
        page.goto(coordinator.address.replace("//", "//me:secret@"))
        expect(page.get_by_text("1 of 1 online")).to_be_visible()
        assert coordinator.stop() == 0
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")

        send_events(client, [event(1, time=time.time())])
        coordinator.settings.append(f"coordinator.port={coordinator.address.split(':')[-1].strip('/')}")
        coordinator.start()
        expect(page.locator(".episode")).to_have_count(1)
        expect(page.get_by_role("alert")).to_be_empty()
