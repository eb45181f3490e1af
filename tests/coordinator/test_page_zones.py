"""The zone editor, with the test playing the camera."""

import base64

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.broker import wait_until
from tests.support.coordinator import announce

PATH = [[0.1, 0.6], [0.9, 0.6], [0.9, 0.9]]
SMALL = [[0.48, 0.28], [0.52, 0.28], [0.52, 0.32], [0.48, 0.32]]
NEW = [[0.25, 0.25], [0.75, 0.25], [0.75, 0.75], [0.25, 0.75]]


@pytest.fixture
def answer(client):
    """Answers the next request, and returns it."""
    answered = []

    def respond(**fields):
        request = wait_until(lambda: client.values("pidetect/porch/request")[len(answered) :])[0]
        answered.append(request)
        client.publish("pidetect/porch/response", {"v": 1, "camera": "porch", "id": request["id"], **fields})
        return request

    return respond


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def open_editor(page):
    button(page, "Zones of porch").press("Enter")
    expect(button(page, "Save")).to_be_enabled()


def drag(page, element, right, down):
    """With a finger, on a screen that has touch."""
    box = element.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    if not page.evaluate("navigator.maxTouchPoints"):
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + right, y + down)
        page.mouse.up()
        return
    screen = page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1), ("touchEnd", None)):
        points = [] if share is None else [{"x": x + right * share, "y": y + down * share}]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def test_shapes_are_drawn_by_pointer_and_keyboard_and_sent(page, coordinator, client, answer):
    announce(client, zones={"bell": SMALL}, ignore=[PATH], remote=["zones", "snapshot"], scene_revision="r1")
    page.goto(coordinator.address)
    open_editor(page)
    jpeg = cv2.imencode(".jpg", np.zeros((36, 64), np.uint8))[1]
    answer(ok=True, image=base64.b64encode(jpeg).decode())
    expect(page.locator("#drawing")).to_have_css("aspect-ratio", "1.77778 / 1")

    drag(page, page.locator("polygon.zone"), page.locator("#drawing").bounding_box()["width"] / 4, 0)
    page.get_by_label("Least height").fill("20")
    button(page, "Add a zone").press("Enter")
    page.keyboard.type("front door")
    button(page, "Add a corner after corner 1").press("Enter")
    page.keyboard.press("Shift+ArrowUp")
    button(page, "Corner 4").press("Delete")
    button(page, "Add a line").press("Enter")
    page.keyboard.type("gate")
    button(page, "Move the whole shape").press("ArrowLeft")
    expect(page.locator("#shapes .label")).to_contain_text(
        ["bell", "ignored", "front door", "gate · right is →"]
    )

    button(page, "Save").click()
    request = answer(ok=True, scene_revision="r2")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert request["if_revision"] == "r1"
    bell = request["settings"]["scene.zones"].pop("bell")
    assert np.array(bell) == pytest.approx(np.add(SMALL, (0.25, 0)), abs=0.01)
    assert request["settings"] == {
        "scene.zones": {"front door": [[0.25, 0.25], [0.5, 0.2], [0.75, 0.25], [0.25, 0.75]]},
        "scene.zone_heights": {"bell": [0.2, 1]},
        "scene.lines": {"gate": [[0.49, 0.8], [0.49, 0.2]]},
    }


def test_faults_are_told_on_their_row_and_edits_are_not_dropped_unasked(page, coordinator, client, answer):
    announce(client, zones={"path": PATH}, remote=["zones"])
    announce(client, "shed", zones={"lawn": PATH})
    page.goto(coordinator.address)
    button(page, "Zones of shed").click()
    expect(page.get_by_role("dialog")).to_contain_text("config set remote.zones true")
    expect(page.get_by_label("Zone name")).to_be_disabled()
    page.keyboard.press("Escape")

    open_editor(page)
    button(page, "Add a zone").click()
    row = page.locator("#shape-list li").last
    for name, fault in [("", "Give it a name."), ("a/b", "cannot have /"), ("path", "Another zone has")]:
        row.get_by_label("Zone name").fill(name)
        button(page, "Save").click()
        expect(row.get_by_role("alert")).to_contain_text(fault)
    row.get_by_label("Zone name").fill("path 2")
    button(page, "Save").click()
    answer(ok=False, error="scene.zones.path 2 encloses nothing")
    expect(row.get_by_role("alert")).to_have_text("It encloses nothing.")

    replies = ["dismiss", "dismiss", "accept"]
    page.on("dialog", lambda question: getattr(question, replies.pop(0))())
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    expect(row).to_be_visible()
    button(page, "Cancel").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert replies == []


def test_two_editors_keep_each_others_work(page, coordinator, client, answer):
    announce(client, zones={"path": PATH}, remote=["zones"])
    other = page.context.new_page()
    for each in page, other:
        each.goto(coordinator.address)
        open_editor(each)
    button(other, "Add an area to ignore").click()
    button(other, "Add a zone").click()
    button(other, "Save").click()
    answer(ok=True)  # The camera's status is not sent again.
    expect(other.get_by_role("dialog")).to_have_count(0)
    open_editor(other)
    expect(other.locator("#shape-list li")).to_have_count(3)

    button(page, "Remove").click()
    button(page, "Add a zone").click()
    page.keyboard.type("lawn")
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_contain_text("Their changes are now shown with yours")
    expect(button(page, "Ignored area")).to_be_visible()
    button(page, "Save").click()
    assert answer(ok=True)["settings"] == {"scene.zones": {"zone1": NEW, "lawn": NEW}}


def test_a_save_that_is_cancelled_or_times_out_says_that_it_may_still_apply(
    page, coordinator, client, answer
):
    announce(client, remote=["zones"])
    page.goto(coordinator.address)
    open_editor(page)
    button(page, "Add a zone").click()
    page.route("**/api/zones*", lambda put: put.fulfill(status=504, json={"error": "no answer"}), times=1)
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_contain_text("may still apply")

    button(page, "Save").click()
    expect(page.get_by_role("status")).to_have_text("Saving…")
    button(page, "Cancel").click()
    expect(page.locator("#notice")).to_contain_text("may still apply")
    answer(ok=True)
    expect(page.locator("#notice")).to_contain_text("The zones of porch were saved.")
