"""Follows blobs from frame to frame."""

from itertools import count

from pidetect.scene.blobs import Blob
from pidetect.scene.boxes import overlap
from pidetect.scene.track import Track

GAP_SECONDS = 1.0


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._ids = count(1)

    def clear(self) -> None:
        self._tracks = []

    def update(self, blobs: list[Blob], clock: float) -> list[Track]:
        """The tracks that are seen in this frame."""
        free = [track for track in self._tracks if 0 <= clock - track.seen <= GAP_SECONDS]
        seen = []
        for blob in blobs:
            track = next((track for track in free if overlap(track.expected(clock), blob.box)), None)
            if track:
                free.remove(track)
                track.update(blob, clock)
            seen.append(track or Track(next(self._ids), blob, clock))
        self._tracks = seen + free
        return seen
