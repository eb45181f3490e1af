"""The folder of event clips: their names, and the cap on their total size."""

import os
import re
import shutil
import time
from collections import deque
from itertools import count
from pathlib import Path
from zlib import crc32

from pidetect.errors import PidetectError
from pidetect.settings.places import state_file
from pidetect.settings.schema import Settings

MEGABYTE = 1_000_000
KEPT_FREE_MEGABYTES = 50
"""Clips must never fill the card that the outbox is on."""
CLIPS_THAT_FIT = 4
"""One clip may take a quarter of the cap, so that a long one does not push out all the others."""
REMEMBERED_NAMES = 64
"""More clips than can be waiting for the writer."""
PATTERN = "[0-9][0-9][0-9][0-9]-??-??T??.??.??_*"
SUFFIXES = (".mp4", ".avi")
"""Version 0.1 wrote AVI."""


def clips_folder(settings: Settings) -> Path:
    return settings.state_dir / "clips"


def clips_of(settings: Settings) -> list[Path]:
    """This camera's, newest first. Cameras that one user starts by hand share the folder."""
    name = re.escape(state_file(Path(), "{}", settings.name).name)
    own = (
        path for path in _clips_in(clips_folder(settings)) if re.fullmatch(rf"[^_]+_{name}(_\d+)?", path.stem)
    )
    return sorted(own, reverse=True)


def _clips_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob(PATTERN) if path.suffix in SUFFIXES]


class ClipNames:
    """Names clips by local time. A name is never given twice, even before its file exists."""

    def __init__(self) -> None:
        self._given: deque[Path] = deque(maxlen=REMEMBERED_NAMES)

    def new_path(self, settings: Settings, event_time: float) -> Path:
        stamp = time.strftime("%Y-%m-%dT%H.%M.%S", time.localtime(event_time))
        patterns = (f"{stamp}_{{}}{f'_{number}' if number > 1 else ''}.mp4" for number in count(1))
        paths = (state_file(clips_folder(settings), pattern, settings.name) for pattern in patterns)
        path = next(path for path in paths if path not in self._given and not os.path.lexists(path))
        self._given.append(path)
        return path


class ClipQuota:
    """Makes room for one new clip. Files that are not named like clips are neither counted nor removed."""

    def __init__(self, new_clip: Path, max_megabytes: int) -> None:
        new_clip.parent.mkdir(0o770, parents=True, exist_ok=True)
        self._new_clip = new_clip
        self._cap = max_megabytes * MEGABYTE
        found = [(path.stat(), path) for path in _clips_in(new_clip.parent)]
        found.sort(key=lambda each: each[0].st_mtime_ns)
        self._older = deque((path, stat.st_size) for stat, path in found)
        self._older_bytes = sum(size for _, size in self._older)

    def make_room(self) -> bool:
        """Removes the oldest clips as the new one grows. Returns whether it may grow further."""
        size = self._new_clip.stat().st_size if self._new_clip.exists() else 0
        while self._older and self._older_bytes + size > self._cap:
            self._remove_oldest()
        if size > self._cap:
            self._new_clip.unlink()
            raise PidetectError("clips.max_megabytes is too small for frames of this size")
        _check_free_space(self._new_clip.parent)
        return size < self._cap / CLIPS_THAT_FIT

    def _remove_oldest(self) -> None:
        path, size = self._older.popleft()
        path.unlink(missing_ok=True)
        self._older_bytes -= size


def move_clips(clips: list[Path], folder: Path) -> None:
    """Each keeps its time, and appears only when it is whole. Raises OSError or PidetectError."""
    folder.mkdir(0o770, parents=True, exist_ok=True)
    for clip in clips:
        _check_free_space(folder, clip.stat().st_size)
        draft = folder / f".moving-{crc32(os.fsencode(clip.name))}"
        shutil.copy2(clip, draft)
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(folder / clip.name)
        clip.unlink()


def _check_free_space(folder: Path, needed_bytes: int = 0) -> None:
    if shutil.disk_usage(folder).free - needed_bytes < KEPT_FREE_MEGABYTES * MEGABYTE:
        raise PidetectError(f"the disk has under {KEPT_FREE_MEGABYTES} MB free")
