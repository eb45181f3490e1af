"""The Cameras view, and what the whole page does when it is cut off."""

import re
import signal
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.broker import wait_until
from tests.support.browser import pixel
from tests.support.coordinator import Coordinator, announce, event, foreground, send_events

PATH = [[0.1, 0.6], [0.9, 0.6], [0.9, 0.9]]
DECODE = """async (masks) => {
    const { strips } = await import("./mask.js");
    return masks.map((mask) => [...strips(mask)]);
}"""


def test_the_grid_draws_each_layer_and_filters_by_motion_and_trouble(page, coordinator, client):
    page.goto(coordinator.address)
    expect(page.get_by_text("No cameras yet")).to_be_visible()
    header = page.get_by_role("banner").bounding_box()
    announce(client, zones={"path": PATH}, width=64, height=48)
    announce(client, "shed", health="degraded", problems=["the card is full"])
    client.publish("pidetect/porch/motion", "ON")
    client.publish("pidetect/porch/foreground", foreground(objects=[{"id": 1, "box": [48, 8, 8, 8]}]))

    porch = page.get_by_role("article", name="porch")
    wait_until(lambda: pixel(porch, 30 / 64, 20 / 48)[3], "the mask")
    assert pixel(porch, 30 / 64, 20 / 48)[:3] == pytest.approx([0x2D, 0xD4, 0xBF], abs=3)
    assert pixel(porch, 21.5 / 64, 12.5 / 48) == [0xFF, 0x5C, 0x77, 255]
    assert pixel(porch, 48 / 64, 12 / 48)[:3] == pytest.approx([0xFF, 0xD1, 0x66], abs=3)
    assert pixel(porch, 54 / 64, 34 / 48)[3] > 0  # the zone
    assert pixel(porch, 10 / 64, 20 / 48)[3] == 0

    expect(page.locator("#summary a")).to_have_text(["2 of 2 online", "1 needs attention", "1 in motion"])
    assert page.get_by_role("banner").bounding_box() == header
    page.get_by_label("In motion").check()
    expect(page.get_by_role("article")).to_have_text([re.compile("^porch")])
    page.get_by_role("link", name="1 needs attention").click()
    page.reload()
    expect(page.get_by_label("Needs attention")).to_be_checked()
    expect(page.get_by_role("article")).to_have_text([re.compile("shed.*Degraded.*The card is full")])


def test_details_give_a_camera_that_is_not_running_its_problems_and_no_rate(page, coordinator, client):
    figures = {"reason": "keypoints stay in place", "fps": 9.6}
    announce(client, **figures)
    page.goto(coordinator.address)
    page.get_by_role("link", name="Details of porch").click()
    details = page.get_by_role("dialog")
    expect(details).to_contain_text("9.6 fps")
    for health in ("stalled", "paused", "ok"):
        announce(client, health=health, problems=[f"a problem while {health}"], **figures)
        if health == "ok":
            client.publish("pidetect/porch/availability", "offline")
        expect(details).to_contain_text("Offline" if health == "ok" else health.title())
        expect(details).to_contain_text(f"A problem while {health}")
        assert not re.search("fps|Because", page.locator("body").inner_text())
    page.go_back()
    expect(details).to_have_count(0)


def test_a_warning_of_missing_events_can_be_dismissed_until_more_go_missing(page, coordinator, client):
    announce(client)
    send_events(client, [event(1), event(4)])
    page.goto(coordinator.address)
    expect(page.get_by_text("2 events missing: seq 2\N{EN DASH}3")).to_be_visible()
    page.get_by_role("button", name="Dismiss").click()
    page.reload()
    expect(page.locator("#summary")).to_have_text("1 of 1 online")
    send_events(client, [event(6)])
    expect(page.get_by_text("1 event missing: seq 5")).to_be_visible()


@pytest.mark.parametrize("fault", ["a frozen coordinator", "a dead broker"])
def test_everything_is_marked_stale_when_it_is(fault, page, broker, coordinator, client):
    for name in map("camera{}".format, range(18)):
        announce(client, name)
        client.publish(f"pidetect/{name}/motion", "ON", retain=True)
    page.goto(coordinator.address)
    expect(page.locator("#summary")).to_contain_text("18 in motion")
    if fault == "a dead broker":
        broker.stop()
    else:
        coordinator.process.send_signal(signal.SIGSTOP)
    page.get_by_role("article").last.scroll_into_view_if_needed()

    expect(page.locator("#summary")).to_have_text("Out of date")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_role("article").last).to_contain_text("Out of date")
    assert not re.search("Online|fps", page.locator("#grid").inner_text())
    if fault == "a frozen coordinator":
        coordinator.process.send_signal(signal.SIGCONT)
        expect(page.locator("#summary")).to_contain_text("18 of 18 online")


def test_hostile_and_long_names_stay_whole_text(page, coordinator, client):
    markup = "<img src=x onerror=window.broken=1>" + "W" * 29
    for name in (markup, "__proto__"):
        areas = {"zones": {name: PATH}, "lines": {name: PATH[:2]}}
        announce(client, name, mode=markup, health=markup, problems=[markup * 7], **areas)
        ending = {"type": "end", "reason": markup, "clip": markup, "duration": 1e12, "time": 0}
        send_events(client, [event(1, name, zone=name, **ending)])
    cut = """(all) => all.filter((each) => each.checkVisibility() && each.scrollWidth > each.clientWidth + 1)
        .map((each) => each.outerHTML)"""
    for view, ready in (("cameras", "article"), ("activity", "td"), ("events", ".lane")):
        page.goto(f"{coordinator.address}#{view}")
        expect(page.locator(f"[data-view={view}] {ready}").first).to_be_visible()
        assert page.locator("main, h3, td, #lanes > a, .episode p").evaluate_all(cut) == []
    page.locator("#episodes .episode").first.click()
    expect(page.get_by_role("dialog").locator("code")).to_have_text(markup)
    assert page.locator("img[src=x]").count() == 0


def test_fields_that_are_null_are_left_blank(page, coordinator, client):
    announce(client, **dict.fromkeys(["mode", "reason", "fps", "dropped", "frame_ms", "version"]))
    send_events(client, [event(seq, type="scene_change", episode=None) for seq in (1, 2)])
    page.goto(f"{coordinator.address}#cameras?details=porch")
    expect(page.locator(".episode")).to_have_count(2)
    expect(page.get_by_role("dialog")).to_contain_text("Online")
    assert coordinator.get("health")["rejected"] == 0
    assert not re.search("null|undefined|false|NaN", page.locator("body").inner_text())


def test_the_pages_mask_decoder_agrees_with_pycocotools_and_survives_noise(browser, coordinator):
    random = np.random.default_rng(1)
    masks = [random.random(random.integers(1, 60, 2)) < share for share in np.linspace(0, 1, 50) ** 3]
    noise = [
        {"size": [30, 40], "counts": "".join(map(chr, random.integers(40, 120, size)))} for size in range(500)
    ]
    noise.append({"size": [30, 40], "counts": "o" * 5000 + "0"})
    page = browser.new_page()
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
        expect(page.get_by_role("alert")).to_have_count(0)
