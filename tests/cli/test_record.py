"""What a real daemon, `record` and `snapshot` write, and what they do when the disk is full."""

import json
import resource
import subprocess

import pytest

from pidetect.camera.sources import open_recording
from pidetect.settings.camera import CameraSettings
from pidetect.settings.load import Sources
from tests.support.broker import DEADLINE, wait_until
from tests.support.console import PIDETECT, mock_config, pidetect, running


@pytest.fixture
def config(tmp_path):
    return mock_config(tmp_path / "config.toml")


def frames_in(path):
    return list(open_recording(CameraSettings(source=str(path))))


def with_room_for(size, *words):
    """Runs a command whose writes fail past that many bytes, as they do on a full disk."""
    finished = subprocess.run(
        [*PIDETECT, *words],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 1
    return finished.stderr


def test_a_full_disk_is_named_and_spoils_no_file(config, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    for name in ("old.jpg", "old.mp4"):
        (folder / name).write_text("precious")
    with running("--config", config):
        for stem in ("new", "old"):
            for *words, path in (
                ["snapshot", folder / f"{stem}.jpg"],
                ["record", "0.2", folder / f"{stem}.mp4"],
            ):
                assert f"cannot write {path}: File too large" in with_room_for(100, *words, path)
        assert {path.name: path.read_text() for path in folder.iterdir()} == dict.fromkeys(
            ("old.jpg", "old.mp4"), "precious"
        )

        assert "the clip ends after" in with_room_for(15_000, "record", "600", folder / "part.mp4")
        assert frames_in(folder / "part.mp4")


def test_an_event_clip_is_finished_on_sigterm_and_hides_the_ignored_area(config):
    settings = ["clips.enabled=true", "scene.ignore=[[[0, 0], [1, 0], [1, 0.08], [0, 0.08]]]"]
    folder = Sources().load().state_dir / "clips"
    with running("--config", config, *(f"--set={each}" for each in settings)) as (process, _):
        wait_until(lambda: any(folder.glob("*.mp4")), "a clip")
        process.terminate()
        assert process.wait(DEADLINE) == 0
    (clip,) = folder.iterdir()
    assert b"mfra" in clip.read_bytes()
    frames = frames_in(clip)
    assert max(frame.grey()[:8].max() for frame in frames) < 16 < frames[0].grey()[16:].mean()
    events = [json.loads(line) for line in pidetect("replay", "--json", clip).stdout.splitlines()]
    assert "scene_change" not in [event["type"] for event in events]
