"""Ignored areas that were set remotely stay hidden, whatever becomes of their file."""

import json
import shutil
from hashlib import sha256
from pathlib import Path

import pytest

from pidetect.node.pause import recall_pause
from pidetect.node.state_move import move_state
from pidetect.settings.load import Sources
from pidetect.settings.remote_changes import WHOLE_PICTURE, path_for
from tests.support.console import pidetect

AREA = (((0.25, 0.0), (1.0, 0.0), (1.0, 0.75)),)
RELEASED = Path(__file__).parent / "written_by_0.1.0"


@pytest.fixture
def camera(tmp_path):
    (tmp_path / "config.toml").write_text('name = "porch"\n')
    sources = Sources(tmp_path / "config.toml")
    sources.change_remotely(
        sources.load(), {"scene.ignore": AREA, "detector.threshold": 40, "scene.min_area": 0.1}
    )
    return sources


def problem(camera):
    return camera.remote_problem(camera.load())


def test_no_cut_or_flipped_bit_shows_the_area(camera):
    path = path_for(camera.load())
    whole = path.read_bytes()
    cuts = [whole[:length] for length in range(0, len(whole), 7)]
    flips = [whole[:at] + bytes([whole[at] ^ 1 << at % 3]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in cuts + flips:
        path.write_bytes(damaged)
        assert camera.load().scene.ignore == (WHOLE_PICTURE if "unknown" in (problem(camera) or "") else AREA)


def test_another_spoilt_value_is_left_out_alone(camera):
    path = path_for(camera.load())
    path.write_text(path.read_text().replace('threshold":40', 'threshold":4000'))
    settings = camera.load()
    assert (settings.scene.ignore, settings.scene.min_area, settings.detector.threshold) == (AREA, 0.1, 20)
    assert "config unset detector.threshold" in problem(camera)
    pidetect("config", "unset", "detector.threshold", "--config", camera.path)
    assert problem(camera) is None


@pytest.mark.parametrize("damage", [lambda path: path.write_text(""), Path.unlink])
@pytest.mark.parametrize("by_command", [False, True])
def test_only_new_areas_end_it(camera, damage, by_command):
    damage(path_for(camera.load()))
    camera.change_remotely(camera.load(), {"detector.mode": "pbas"})
    pidetect("config", "set", "detector.mode", "mog", "--config", camera.path)
    assert camera.load().scene.ignore == WHOLE_PICTURE
    assert "pidetect config set scene.ignore" in problem(camera)
    if by_command:
        pidetect("config", "set", "scene.ignore", "[]", "--config", camera.path)
    else:
        camera.change_remotely(camera.load(), {"scene.ignore": []})
    assert (camera.load().scene.ignore, problem(camera)) == ((), None)


def test_a_running_camera_stores_its_areas_again_at_the_next_change(camera):
    running = camera.load()
    path_for(running).write_text("")
    camera.change_remotely(running, {"detector.mode": "pbas"})
    assert camera.load().scene.ignore == AREA


def test_a_state_folder_changed_by_hand(camera, tmp_path):
    old = camera.load()
    camera.path.write_text(f'name = "yard"\nstate_dir = "{tmp_path}/disk"\n')
    assert camera.load().scene.ignore == AREA
    move_state(camera, camera.load())
    assert camera.load().scene.ignore == AREA
    assert not path_for(old).exists()

    shutil.move(tmp_path / "disk", tmp_path / "unmounted")
    move_state(camera, camera.load())
    assert camera.load().scene.ignore == WHOLE_PICTURE
    shutil.rmtree(tmp_path / "disk")
    shutil.move(tmp_path / "unmounted", tmp_path / "disk")
    assert camera.load().scene.ignore == AREA


def test_a_state_folder_on_the_command_line_takes_nothing_over_and_shows_nothing(camera, tmp_path):
    moved = Sources(camera.config, (f"state_dir={tmp_path}/disk",))
    move_state(moved, moved.load())
    assert (moved.load().scene.ignore, camera.load().scene.ignore) == (WHOLE_PICTURE, AREA)
    assert Sources(camera.config, ("name=another",)).load().scene.ignore == ()


def test_a_state_folder_that_was_changed_since_version_0_1_ran(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    sources = Sources(tmp_path / "config.toml", state_dir=tmp_path / "state")
    (sources.state_dir / f"last-name-{sha256(bytes(sources.path)).hexdigest()[:16]}").write_text("porch")
    sources.path.write_text(f'name = "yard"\nstate_dir = "{tmp_path}/disk"\n')
    assert sources.load().scene.ignore == AREA


def test_a_second_path_to_the_same_folder_loses_nothing(camera, tmp_path):
    (tmp_path / "link").symlink_to(camera.load().state_dir)
    camera.path.write_text(f'name = "porch"\nstate_dir = "{tmp_path}/link"\n')
    move_state(camera, camera.load())
    assert camera.load().scene.ignore == AREA


def test_what_version_0_1_wrote_opens_whole(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    sources = Sources(tmp_path / "config.toml", state_dir=tmp_path / "state")
    move_state(sources, sources.load())
    shown = json.loads(
        pidetect(
            "config", "show", "--json", "--config", sources.path, "--set", f"state_dir={tmp_path}/state"
        ).stdout
    )
    then = json.loads((RELEASED / "show.json").read_text())
    assert {key: shown[key] for key in then} == then
    assert (problem(sources), recall_pause(sources.load())) == (None, True)
