import os
from contextlib import closing

import pytest

from pidetect.node.pause import recall_pause, remember_pause
from pidetect.node.state_move import move_state
from pidetect.node.uplink.outbox import Outbox
from pidetect.scene.observation import SceneEvent
from pidetect.settings.load import Sources
from tests.support.broker import wait_until


@pytest.fixture
def start_as(tmp_path):
    def start_as(name, *overrides, config="config.toml"):
        (tmp_path / config).write_text(f'name = "{name}"\nremote.pause = true\n')
        sources = Sources(tmp_path / config, overrides)
        move_state(sources, sources.load())
        return sources.load()

    return start_as


def outbox_of(camera):
    return closing(Outbox(camera.state_dir, camera.name, "a"))


def cut_off_in_an_episode(camera):
    with outbox_of(camera) as outbox:
        outbox.add_events([SceneEvent("start", 1000.0, 0, None, 1)])
        outbox.save()


def waiting(camera):
    with outbox_of(camera) as outbox:
        return [(event.camera, event.id, event.seq, event.type) for event in outbox.events.oldest_waiting(10)]


def test_events_a_pause_and_remote_changes_follow_each_new_name(start_as):
    porch = start_as("porch")
    cut_off_in_an_episode(porch)
    remember_pause(porch, paused=True)
    Sources().change_remotely(porch, {"detector.mode": "pbas"})
    start_as("shed")
    yard = start_as("yard")
    assert waiting(yard) == [("yard", "a-1", 1, "start"), ("yard", "a-e1-end", 2, "end")]
    assert (recall_pause(yard), yard.detector.mode) == (True, "pbas")
    assert waiting(porch) == []


def test_another_camera_in_the_same_state_folder_takes_nothing(start_as):
    porch = start_as("porch")
    cut_off_in_an_episode(porch)
    assert waiting(start_as("shed", config="shed.toml")) == []
    assert waiting(start_as("porch", "name=yard")) == []
    assert len(waiting(porch)) == 2


def test_nothing_is_taken_while_the_old_name_still_runs(start_as):
    porch = start_as("porch")
    cut_off_in_an_episode(porch)
    with outbox_of(porch):
        assert waiting(start_as("shed")) == []
    assert len(waiting(start_as("shed"))) == 2


def test_its_own_clips_follow_to_a_new_folder_even_after_a_failure(tmp_path, caplog):
    def start_in(folder):
        (tmp_path / "config.toml").write_text(f'name = "porch"\nstate_dir = "{tmp_path / folder}"\n')
        sources = Sources(tmp_path / "config.toml")
        move_state(sources, sources.load())
        return tmp_path / folder / "clips"

    own = {
        "2027-01-02T03.14.07_porch.mp4",
        "2027-01-02T03.14.07_porch_2.mp4",
        "2026-12-01T10.00.00_porch.avi",
    }
    others = {"2027-01-02T03.14.07_porch_east.mp4", "keep.mp4"}
    old = start_in("old")
    old.mkdir()
    for name in own | others:
        (old / name).write_text(name)
        os.utime(old / name, (1000, 1000))
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "clips").touch()

    new = start_in("new")
    wait_until(lambda: "Some clips stay" in caplog.text)
    new.unlink()
    start_in("new")
    wait_until(lambda: {path.name for path in old.iterdir()} == others)
    assert {path.name: (path.read_text(), path.stat().st_mtime) for path in new.iterdir()} == {
        name: (name, 1000) for name in own
    }
