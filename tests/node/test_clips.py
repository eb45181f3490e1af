import shutil
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from pidetect.camera.sources import open_recording
from pidetect.camera.writer import ClipWriter
from pidetect.frame import Frame
from pidetect.node.clips import keeper as keeper_module
from pidetect.node.clips import worker
from pidetect.node.clips.keeper import ClipKeeper
from pidetect.settings.camera import CameraSettings
from pidetect.settings.load import Sources, changed
from tests.support.broker import DEADLINE, wait_until

FPS = 10
NOISE = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)


LEFT_HALF = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]


@pytest.fixture(autouse=True)
def _wait_for_the_writer(monkeypatch):
    monkeypatch.setattr(worker, "DRAINING_SECONDS", DEADLINE)


def numbered(index):
    """Its grey level is twice its index."""
    return Frame(index, 1e9 + index / FPS, index / FPS, (np.full((48, 64), 2 * index, np.uint8),))


def noisy(index):
    return Frame(index, 1e9 + index / FPS, index / FPS, (np.roll(NOISE, index * index),))


def frames_in(path):
    return list(open_recording(CameraSettings(source=str(path))))


def numbers_in(path):
    return pytest.approx([frame.grey().mean() / 2 for frame in frames_in(path)], abs=0.9)


def seen(motion, **zones):
    return SimpleNamespace(motion=motion, events=[], zones=zones)


def settings_with(*overrides):
    return Sources(overrides=("clips.enabled=true", "name=porch", *overrides)).load()


def keep(frames, moving, *overrides):
    settings = settings_with(*overrides)
    keeper = ClipKeeper(settings)
    for frame in frames:
        keeper.offer(frame, seen(frame.index in moving))
    return keeper, settings.state_dir / "clips"


def test_each_event_gets_a_clip_with_its_pre_roll():
    times = ("clips.before_seconds=1.05", "clips.after_seconds=0.55")
    keeper, folder = keep(map(numbered, range(120)), [*range(30, 40), 44, 90], *times)
    keeper.close()
    first, second = sorted(folder.iterdir())
    assert list(range(20, 50)) == numbers_in(first)
    assert list(range(80, 96)) == numbers_in(second)


def test_nothing_is_written_when_it_is_off_or_nothing_moves():
    for moving, enabled in ([5], "false"), ([], "true"):
        keeper, folder = keep(map(numbered, range(20)), moving, f"clips.enabled={enabled}")
        keeper.close()
        assert not folder.parent.exists()


def test_a_clip_is_finished_when_frames_stop(monkeypatch):
    monkeypatch.setattr(worker, "SILENCE_SECONDS", 0.1)
    keeper, folder = keep(map(numbered, range(5)), [4])
    wait_until(
        lambda: [path for path in folder.glob("*") if b"mfra" in path.read_bytes()], "the clip's index"
    )
    keeper.close()
    assert list(range(5)) == numbers_in(*folder.iterdir())


def test_endless_motion_keeps_the_newest_clips_within_the_cap():
    keeper, folder = keep([], [])
    folder.mkdir(parents=True)
    (folder / "mine.avi").write_bytes(b"x" * 2_000_000)
    (folder / "2001-01-01T00.00.00_porch.avi").write_bytes(b"x" * 500_000)
    keeper, _ = keep(map(noisy, range(600)), range(600), "clips.max_megabytes=2")
    keeper.close()
    kept = sorted(folder.glob("*_porch*"))
    assert 1_000_000 < sum(path.stat().st_size for path in kept) <= 2_000_000
    assert {path.suffix for path in kept} == {".mp4"}
    assert not any(".40_" in path.name for path in kept), "the first, from 1e9 s, is the first to go"
    assert (keeper.problem, (folder / "mine.avi").exists()) == (None, True)


def test_the_pre_roll_has_bounded_memory(monkeypatch):
    monkeypatch.setattr(keeper_module, "MAX_PRE_ROLL_BYTES", 48 * 64 * 3)
    keeper, folder = keep(map(numbered, range(21)), [20])
    keeper.close()
    assert numbers_in(*folder.iterdir()) == [18, 19, 20]


def test_a_bad_folder_or_a_full_disk_is_reported(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    keeper, _ = keep(map(numbered, range(20)), [5], f"state_dir={tmp_path / 'file'}")
    keeper.close()
    assert keeper.problem == "event clips are not being saved: Not a directory"

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    keeper, folder = keep(map(numbered, range(20)), [5])
    keeper.close()
    assert ("MB free" in keeper.problem, keeper.clip_name, list(folder.iterdir())) == (True, None, [])


@pytest.mark.parametrize("name", ["porch", "🐈" * 64, "{0} %d"])
def test_a_clips_name_is_known_while_it_is_recorded(name):
    keeper, folder = keep([], [], f"name={name}", "clips.after_seconds=0", "clips.before_seconds=0")
    names = {}
    for index in range(8):
        keeper.offer(numbered(index), seen(index in (1, 2, 5)))
        names.setdefault(keeper.clip_name, []).append(index)
    keeper.close()
    assert names.pop(None) == [0, 3, 4, 6, 7]
    assert names == {path.name: numbers_in(path) for path in folder.iterdir()}


def test_clips_can_be_limited_to_zones():
    zones = [f"scene.zones.{name}={LEFT_HALF}" for name in ("door", "road")]
    keeper, folder = keep([], [], *zones, 'clips.zones=["door"]', "clips.before_seconds=0.25")
    for index in range(60):
        keeper.offer(numbered(index), seen(True, road=True, door=index == 30))
    keeper.close()
    assert (list(range(28, 51)), None) == (numbers_in(*folder.iterdir()), keeper.problem)
    assert "'dor', which is in clips.zones but not" in keep([], [], 'clips.zones=["dor"]')[0].problem


@pytest.mark.parametrize("set_at", [0, 105])
def test_ignored_areas_are_black_even_if_set_just_before_the_event(set_at):
    keeper, folder = keep([], [])
    for index in range(100, 110):
        if index >= set_at:
            keeper.configure(changed(settings_with(), {"scene.ignore": [LEFT_HALF]}))
        keeper.offer(numbered(index), seen(index == 108))
    keeper.close()
    frames = frames_in(*folder.iterdir())
    assert max(frame.grey()[:, :32].max() for frame in frames) <= 4
    assert min(frame.grey()[:, 40:].min() for frame in frames) > 190


def test_a_stop_with_the_writer_behind_drops_the_backlog_and_finishes_the_file(monkeypatch):
    write, stopping = ClipWriter.write, threading.Event()
    monkeypatch.setattr(ClipWriter, "write", lambda *arguments: stopping.wait() and write(*arguments))
    monkeypatch.setattr(worker, "DRAINING_SECONDS", 0)
    monkeypatch.setattr(worker, "FINISHING_SECONDS", 0)
    keeper, folder = keep(map(numbered, range(100)), range(100))
    wait_until(folder.exists)
    keeper.close()
    stopping.set()
    wait_until(lambda: "clips" not in [thread.name for thread in threading.enumerate()])
    assert numbers_in(*folder.iterdir()) == [0]


def test_a_process_that_exits_with_the_writer_behind_does_not_abort():
    program = (
        "from tests.node.test_clips import *\n"
        "worker.DRAINING_SECONDS = worker.FINISHING_SECONDS = 0\n"
        "picture = np.tile(NOISE, (6, 8))\n"
        "frames = (Frame(n, n / 10, n / 10, (np.roll(picture, n * n),)) for n in range(80))\n"
        "keeper, folder = keep(frames, [49])\n"
        "wait_until(lambda: any(folder.glob('*'))); keeper.close()"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0
