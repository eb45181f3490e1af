"""The Events, Activity and Objects views."""

import csv
import re
import threading
import time
from itertools import count

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from pidetect.mqtt.messages import encode
from pidetect.mqtt.visit_image import Caption, with_caption
from tests.support.broker import wait_until
from tests.support.browser import pixel
from tests.support.coordinator import announce, episode, send_events, send_tracks, track
from tests.support.photographs import pattern, view_of

NIGHT = 1704150000  # 2 January 2024, 00:00 in Paris
HOUR = 3600
LAYOUT = {"width": 400, "height": 300, "zones": {"path": [[0, 0.9], [1, 0.9], [1, 1]]}}
LAYOUT |= {"lines": {"gate": [[0.5, 1], [0.5, 0]]}}
TEAL = pytest.approx([0x2D, 0xD4, 0xBF], abs=4)


def rows_of(page):
    return page.locator("#episodes .episode")


def choose(page, label, option):
    page.get_by_role("combobox", name=label).select_option(label=option)


def send_visit(client, start):
    """A square walks from left to right along the middle, and is seen best at the left."""
    send_events(
        client, episode(1, start, 12, clip="03.00.00_porch.mp4", objects=[{"id": 1, "box": [0, 0, 9, 9]}])
    )
    walk = {"path": [[start, 80, 150], [start + 10, 320, 150]], "width": 400, "height": 300}
    outline = [[40, 70], [120, 70], [120, 150], [40, 150]]
    tracks = [
        track(1, type="enter", zone="path", time=start + 1),
        track(2, type="cross", line="gate", direction="right", time=start + 5),
        track(3, type="leave", zone="path", duration=7, time=start + 8),
        track(4, time=start + 10, duration=10, outline=outline, **walk),
    ]
    send_tracks(client, tracks)


def test_an_episode_has_a_thumbnail_a_replay_and_counts(page, coordinator, client):
    announce(client, **LAYOUT)
    send_visit(client, NIGHT + 3 * HOUR)
    page.goto(f"{coordinator.address}#events")
    row = rows_of(page)
    expect(row).to_have_text("porch03:00:00Motion12 s1 object · entered path · crossed gate")
    wait_until(lambda: pixel(row, 0.2, 0.4)[3] > 50, "the outline")
    assert pixel(row, 0.2, 0.4)[:3] == TEAL

    row.click()
    page.reload()
    replay = page.get_by_role("dialog")
    expect(replay).to_contain_text("03.00.00_porch.mp4 on porch")
    story = ["Set it off", "Entered path", "Crossed gate →", "Left path after 7 s", "Last seen"]
    expect(replay.get_by_role("listitem")).to_contain_text(story)
    expect(replay.get_by_role("button", name="Pause")).to_be_visible()
    replay.get_by_role("button", name="Left path").click()
    wait_until(lambda: pixel(replay, 0.68, 0.4)[3] > 50, "the outline, carried along")
    assert pixel(replay, 0.2, 0.4)[3] == 0
    replay.get_by_role("button", name="Close").click()
    expect(page).to_have_url(re.compile("#events$"))

    page.get_by_role("navigation").get_by_role("link", name="Activity").click()
    expect(page.get_by_role("cell")).to_have_text(
        ["path", "1", "7 s", "gate", re.compile("←. 0"), re.compile("→. 1")]
    )
    heat = page.locator("#heat")
    wait_until(lambda: pixel(heat, 0.42, 0.51)[3] > 100, "the heat map")
    assert pixel(heat, 0.42, 0.3)[3] == 0
    choose(page, "Time", "Last hour")
    expect(page.get_by_text("No paths in this period")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("cell").nth(1)).to_have_text("1")


def test_a_photo_is_shown_if_the_camera_sends_one(page, coordinator, client):
    send_events(client, episode(1, NIGHT, 5))
    page.goto(f"{coordinator.address}#events")
    expect(rows_of(page)).to_contain_text("No track")
    jpeg = cv2.imencode(".jpg", np.zeros((48, 64), np.uint8))[1].tobytes()
    caption = Caption(v=1, camera="porch", episode="p1", time=NIGHT, kind="photo")
    client.publish("pidetect/porch/image", with_caption(jpeg, caption), retain=True)
    expect(rows_of(page).locator("img")).to_have_js_property("naturalWidth", 64)
    rows_of(page).click()
    expect(page.get_by_role("dialog").locator("img")).to_have_js_property("naturalWidth", 64)


def test_a_period_lists_and_exports_the_episodes_that_overlap_it(page, coordinator, client):
    announce(client)
    client.publish("pidetect/porch/motion", "ON")
    events = [
        *episode(1, NIGHT - 60, 5),
        *episode(2, NIGHT + 160 * 60, 45 * 60),
        *episode(3, NIGHT + 23.9 * HOUR, 5),
    ]
    send_events(client, [*events, *episode(4, NIGHT + 24 * HOUR, 5), episode(5, time.time(), 0)[0]])
    page.goto(f"{coordinator.address}#events")
    rows = rows_of(page)
    expect(rows).to_have_count(5)
    expect(rows.first).to_contain_text("Ongoing")

    choose(page, "Time", "Between…")
    page.get_by_role("textbox", name="From").fill("2024-01-02")
    page.get_by_role("textbox", name="Until").fill("2024-01-02")
    expect(rows).to_contain_text(["23:54:00", "02:40:00"])
    expect(rows).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    exported = [
        (row["start"], row["end"]) for row in csv.DictReader(download.value.path().read_text().splitlines())
    ]
    assert exported == [
        ("2024-01-02 23:54:00", "2024-01-02 23:54:05"),
        ("2024-01-02 02:40:00", "2024-01-02 03:25:00"),
    ]

    page.get_by_role("textbox", name="Time of the last day").fill("03:10")
    expect(rows).to_have_text([re.compile("02:40:00Motion45 min")])
    page.get_by_role("textbox", name="Time of the first day").fill("02:50")
    page.reload()
    expect(page.get_by_role("textbox", name="Time of the first day")).to_have_value("02:50")
    expect(rows).to_have_text([re.compile("02:40:00Motion45 min")])
    page.get_by_role("textbox", name="Time of the first day").fill("04:00")
    expect(page.get_by_text("The period ends before it begins.")).to_be_visible()


def test_the_lanes_show_the_whole_day_of_every_camera_and_the_list_holds_still(page, coordinator, client):
    now, names = time.time(), [f"raspberrypi-{number:02}" for number in range(1, 16)]
    for name in names:  # None is announced, as if all were retired.
        send_events(
            client, [each for n in range(1, 5) for each in episode(n, now - (28 - 5 * n) * HOUR, 9, name)]
        )
    coordinator.wait_for_health(stored_events=120)
    page.goto(f"{coordinator.address}#events?period=86400")
    expect(page.locator("#lanes > a")).to_have_text(names)
    expect(page.locator(".lane a")).to_have_count(60)
    rows, news = rows_of(page), page.get_by_role("button", name="Show new events")
    page.get_by_role("button", name="Show older events").click()
    expect(rows).to_have_count(60)

    send_events(client, episode(5, now - 60, 9, names[0]))
    expect(news).to_be_visible()
    expect(rows).to_have_count(60)
    news.click()
    expect(rows.first).to_contain_text(names[0])

    choose(page, "Camera", names[1])
    expect(rows).to_have_count(4)
    rows.first.click()  # It is being read.
    send_events(client, episode(6, now - 30, 9, names[0]))
    coordinator.wait_for_health(stored_events=124)
    for number in (7, 8):  # The second refresh begins once the first has been shown.
        with page.expect_response("**/api/lanes*"):
            send_events(client, episode(number, now - 20 + number, 0.5, names[0]))
    expect(news).to_be_hidden()


def test_a_slow_link_and_a_busy_fleet_still_give_the_chosen_cameras_rows(page, coordinator, client):
    def keep_busy():
        for number in count(1):
            send_events(client, episode(number, time.time(), 0.1))
            if finished.wait(0.4):
                return

    send_events(client, episode(1, NIGHT, 5, "shed"))
    page.goto(f"{coordinator.address}#events?camera=porch")
    conditions = {"offline": False, "latency": 700, "downloadThroughput": -1, "uploadThroughput": -1}
    expect(page.get_by_text("No event matches.")).to_be_visible()
    link = page.context.new_cdp_session(page)
    link.send("Network.enable")
    link.send("Network.emulateNetworkConditions", conditions)
    finished = threading.Event()
    sender = threading.Thread(target=keep_busy)
    sender.start()
    try:
        expect(rows_of(page).first).to_contain_text("porch")
        choose(page, "Camera", "shed")
        assert not re.search(
            "porch|No event", "".join(page.locator("#episodes, #no-events").all_inner_texts())
        )
        expect(rows_of(page)).to_have_text([re.compile("shed")])
    finally:
        finished.set()
        sender.join()


def test_an_object_can_be_named_and_leads_to_its_episodes_and_back(page, coordinator, client):
    def see(seed, camera, when):
        client.publish(f"pidetect/{camera}/view", encode(view_of(pattern(seed), camera, when)))

    page.goto(f"{coordinator.address}#objects")
    expect(page.get_by_text("None yet. A camera describes")).to_be_visible()
    send_events(client, episode(1, NIGHT, 12))
    for seed, camera, when in [
        (1, "porch", NIGHT + 4),
        *((1, "<b>gate", NIGHT - 60 * n) for n in range(1, 7)),
    ]:
        see(seed, camera, when)
    cards = page.locator(".object")
    expect(cards).to_contain_text(["7 sightings"])
    expect(cards.locator(".chip")).to_have_text(["<b>gate", "porch"])
    wait_until(lambda: pixel(cards, 0.5, 0.5)[3], "the outline")
    see(2, "porch", NIGHT + HOUR)
    expect(page.get_by_role("button", name="Show the latest first")).to_be_visible()
    expect(cards).to_have_count(1)
    page.get_by_role("button", name="Show the latest first").click()
    expect(cards.get_by_role("heading")).to_have_text(["Object 8", "Object 1"])

    cards.last.click()
    expect(page.locator("#sightings li")).to_have_count(7)
    page.get_by_role("textbox", name="Name").fill(" <i>The van ")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="<i>The van")).to_be_visible()
    page.get_by_role("navigation").get_by_role("link", name="Events").click()
    rows_of(page).filter(has_text="<i>The van").click()
    page.get_by_role("dialog").get_by_role("link", name="<i>The van").click()
    page.locator("#object-episodes .episode").click()
    expect(page.get_by_role("dialog")).to_contain_text("00:00:00")
