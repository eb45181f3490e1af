import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from pidetect.frame import Frame
from pidetect.node.clips import keeper as keeper_module
from pidetect.node.clips.keeper import ClipKeeper
from pidetect.node.clips.writer import TimedClip
from pidetect.settings.load import Sources
from tests.support.broker import DEADLINE, wait_until

FPS = 10
NOISE = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)


@pytest.fixture(autouse=True)
def _wait_for_the_writer(monkeypatch):
    monkeypatch.setattr(keeper_module, "CLOSING_SECONDS", DEADLINE)


def numbered(index, jitter=0.0):
    """Its grey level is twice its index."""
    return Frame(index, 1e9 + index / FPS, index / FPS + jitter, (np.full((48, 64), 2 * index, np.uint8),))


def noisy(index):
    return Frame(index, 1e9 + index / FPS, index / FPS, (np.roll(NOISE, index, 0),))


def numbers_in(path):
    video = cv2.VideoCapture(str(path))
    assert video.get(cv2.CAP_PROP_FPS) == FPS
    numbers = []
    while (picture := video.read()[1]) is not None:
        numbers.append(picture.mean() / 2)
    return pytest.approx(numbers, abs=0.9)


def keep(frames, moving, *overrides):
    settings = Sources(overrides=("clips.enabled=true", "name=porch", *overrides)).load()
    keeper = ClipKeeper(settings)
    for frame in frames:
        keeper.offer(frame, SimpleNamespace(motion=frame.index in moving, events=[]))
    return keeper, settings.state_dir / "clips"


def test_each_event_gets_a_clip_with_its_lead_in():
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
    monkeypatch.setattr(keeper_module, "SILENCE_SECONDS", 0.1)
    keeper, folder = keep(map(numbered, range(5)), [4])
    wait_until(
        lambda: [path for path in folder.glob("*") if b"idx1" in path.read_bytes()], "the clip's index"
    )
    keeper.close()
    assert list(range(5)) == numbers_in(*folder.iterdir())


def test_endless_motion_keeps_the_newest_clips_within_the_cap():
    keeper, folder = keep([], [])
    folder.mkdir(parents=True)
    (folder / "mine.avi").write_bytes(b"x" * 2_000_000)
    keeper, _ = keep(map(noisy, range(600)), range(600), "clips.max_megabytes=2")
    keeper.close()
    kept = sorted(folder.glob("*_porch*.avi"))
    assert 1_000_000 < sum(path.stat().st_size for path in kept) <= 2_000_000
    assert not any(".40_" in path.name for path in kept), "the first, from 1e9 s, is the first to go"
    assert (keeper.problem, (folder / "mine.avi").exists()) == (None, True)


def test_the_lead_in_has_bounded_memory(monkeypatch):
    monkeypatch.setattr(keeper_module, "MAX_LEAD_IN_BYTES", 48 * 64 * 3)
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
    assert ("MB free" in keeper.problem, list(folder.iterdir())) == (True, [])


def test_dropped_frames_keep_their_time(tmp_path):
    with TimedClip(tmp_path / "clip.avi") as clip:
        for index in (0, 1, 4, 5, 10, 11, 20):
            clip.write(numbered(index))
    assert [0, 1, 1, 1, 4, *[5] * 5, 10, *[11] * 9, 20] == numbers_in(tmp_path / "clip.avi")


def test_jitter_neither_repeats_nor_loses_a_frame(tmp_path):
    with TimedClip(tmp_path / "clip.avi") as clip:
        for index in range(40):
            clip.write(numbered(index, jitter=(0, 0.03, -0.03, 0.02, -0.02)[index % 5]))
    assert list(range(40)) == numbers_in(tmp_path / "clip.avi")
