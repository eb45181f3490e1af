"""The folder of event clips, which never holds more than its cap."""

import shutil
import time
from collections import deque
from itertools import count

from pidetect.errors import PidetectError
from pidetect.settings.schema import Settings

MEGABYTE = 1_000_000
KEPT_FREE_MEGABYTES = 50
"""Clips must never fill the card that the outbox is on."""
CLIPS_THAT_FIT = 4
# Motion JPEG in AVI can be played even if the power was cut while it was being written.
PATTERN = "[0-9][0-9][0-9][0-9]-??-??T??.??.??_*.avi"


class ClipFolder:
    """Makes room for one new clip. Files that it did not name are neither counted nor removed."""

    def __init__(self, settings: Settings, event_time: float) -> None:
        folder = settings.state_dir / "clips"
        folder.mkdir(0o770, parents=True, exist_ok=True)
        self._cap = settings.clips.max_megabytes * MEGABYTE
        found = sorted(
            ((path.stat(), path) for path in folder.glob(PATTERN)), key=lambda it: it[0].st_mtime_ns
        )
        self._older = deque((path, stat.st_size) for stat, path in found)
        self._older_bytes = sum(size for _, size in self._older)
        stem = f"{time.strftime('%Y-%m-%dT%H.%M.%S', time.localtime(event_time))}_{settings.name}"
        names = (folder / f"{stem}{f'_{number}' if number > 1 else ''}.avi" for number in count(1))
        self.new_clip = next(path for path in names if not path.exists())

    def make_room(self) -> bool:
        """Removes the oldest clips as the new one grows. Returns whether it may grow further."""
        size = self.new_clip.stat().st_size if self.new_clip.exists() else 0
        while self._older and self._older_bytes + size > self._cap:
            self._remove_oldest()
        if size > self._cap:
            self.new_clip.unlink()
            raise PidetectError("clips.max_megabytes is too small for frames of this size")
        if shutil.disk_usage(self.new_clip.parent).free < KEPT_FREE_MEGABYTES * MEGABYTE:
            raise PidetectError(f"the disk has under {KEPT_FREE_MEGABYTES} MB free")
        return size < self._cap / CLIPS_THAT_FIT

    def _remove_oldest(self) -> None:
        path, size = self._older.popleft()
        path.unlink(missing_ok=True)
        self._older_bytes -= size
