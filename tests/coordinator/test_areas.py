"""Saving zones through the API, to a real daemon."""

import pytest

from tests.support.daemon import RiggedDaemon

PATH = [[0.1, 0.6], [0.9, 0.6], [0.9, 0.9]]
SKY = [[0, 0], [1, 0], [1, 0.2]]


@pytest.fixture
def save(broker, coordinator, tmp_path):
    with RiggedDaemon(tmp_path / "porch", broker.port, {"remote.zones": True}):
        coordinator.wait_for_camera(availability="online", remote=["zones"])
        yield lambda areas: coordinator.fetch("/api/zones?camera=porch", "PUT", areas)


def test_a_save_is_read_back_at_once_and_a_stale_one_changes_nothing(coordinator, save):
    empty = coordinator.get("zones?camera=porch")
    first = {"zones": {"path": PATH}, "ignore": [SKY], "lines": {"gate": PATH[:2]}}
    first["zone_heights"] = {"path": [0.2, 1]}
    assert save(empty | first).status == 204
    saved = coordinator.get("zones?camera=porch")
    assert saved.items() >= first.items()

    stale = save(empty | {"zones": {"lawn": PATH}})
    assert (stale.status, stale.json["code"]) == (409, "conflict")
    flat = save(saved | {"lines": {"gate": [PATH[0]] * 2}})
    assert (flat.status, "scene.lines.gate" in flat.json["error"]) == (409, True)
    assert coordinator.get("zones?camera=porch") == saved

    assert save(saved | {"zones": {"lawn": PATH}, "zone_heights": {}}).status == 204
    coordinator.wait_for_camera(zones={"lawn": PATH}, ignore=[SKY], lines=first["lines"])
    assert save({"zones": {}, "ignore": []}).status == 204
    assert save(coordinator.get("zones?camera=porch") | {"ignore": [SKY]}).status == 204
