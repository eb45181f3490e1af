"""Follows bodies from frame to frame, through brief gaps, splits and merges."""

from itertools import count

from pidetect.scene.blobs import MAX_BLOBS, Blob, together
from pidetect.scene.boxes import Box, are_alike, extent, gap, length, likeness, overlap, pushed_into
from pidetect.scene.track import Sighting, Track

GAP_SECONDS = 1.0
UNCONFIRMED_GAP_SECONDS = 0.3
"""How long a track lasts unseen. Each lasts until the next frame, however late that comes."""
SPLIT_SECONDS = 1.0
MERGE_SECONDS = 2.5
"""After this long, pieces are separate objects, and objects that share a blob are one."""

SEARCH_SPEED = 1.5
FIRST_SEARCH_SPEED = 5.0
"""How fast, in its own lengths a second, a track may stray from where it is expected."""
SEARCH_MARGIN = 0.1
MAX_SEARCH = 1.0
LOOK_AHEAD = 0.35
"""In the same lengths. A piece that turns up just ahead of an object is its front, past a post."""
LIKE_SIZE = 3
"""A body that a track does not overlap is the same thing only if their areas are within this factor."""
SENIORITY = 0.3
"""A confirmed track's lead over others for a body, in shares of overlap."""


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._ids = count(1)
        self._clock = 0.0

    def clear(self) -> None:
        self._tracks = []

    def update(self, bodies: list[Blob], clock: float, picture: Box) -> list[Track]:
        """The tracks that are seen in this frame, oldest first."""
        tracks = [track for track in self._tracks if self._lasts(track, clock, picture)]
        self._clock = clock
        expected = {track: track.expected(clock) for track in tracks}
        matched, spare = _match(expected, bodies, clock)
        spare = [body for body in spare if not _rejoin(body, matched, clock)]
        hidden = _hide(expected, matched, clock) if len(matched) < len(tracks) else {}
        for track, body in matched.items():
            if track not in hidden:
                track.update(body, clock)
        for track, box in hidden.items():
            track.box, track.shown, track.seen = pushed_into(expected[track], box), box, clock
        for track in tracks:
            track.count_frame(clock)
        new = [Track(next(self._ids), body, clock) for body in spare]
        self._tracks = tracks + new
        if len(self._tracks) > 2 * MAX_BLOBS:
            self._tracks = [track for track in self._tracks if track.confirmed or track.seen == clock]
        return [track for track in tracks if track in matched] + new

    def _lasts(self, track: Track, clock: float, picture: Box) -> bool:
        if clock < track.seen:
            return False
        patience = GAP_SECONDS if track.confirmed else UNCONFIRMED_GAP_SECONDS
        # One that has left the picture must not pass its id to whatever comes next.
        return track.seen == self._clock or (
            clock - track.seen <= patience and _mostly_within(track.expected(clock), picture)
        )


def _match(
    expected: dict[Track, Box], bodies: list[Blob], clock: float
) -> tuple[dict[Track, Blob], list[Blob]]:
    """Pair tracks with bodies, the best fits first. Also returns the bodies left over."""
    fits = []
    for track, box in expected.items():
        long = length(box)
        speed = FIRST_SEARCH_SPEED if track.velocity is None else SEARCH_SPEED
        reach = long * min(MAX_SEARCH, SEARCH_MARGIN + speed * (clock - track.seen))
        left, top, right, bottom = box[0] - reach, box[1] - reach, box[2] + reach, box[3] + reach
        for place, (other, area) in enumerate(bodies):
            if other[0] < right and left < other[2] and other[1] < bottom and top < other[3]:
                fit = likeness(box, other)
                if fit or (area < LIKE_SIZE * track.area and track.area < LIKE_SIZE * area):
                    misfit = -fit if fit else gap(box, other) / long
                    fits.append((misfit - SENIORITY * track.confirmed, track.id, place, track))
    fits.sort()
    matched: dict[Track, Blob] = {}
    spare = dict(enumerate(bodies))
    for _, _, place, track in fits:
        if place in spare and track not in matched:
            matched[track] = spare.pop(place)
    return matched, list(spare.values())


def _rejoin(piece: Blob, matched: dict[Track, Blob], clock: float) -> bool:
    """Give a piece back to the object that it has just broken off, if there is one."""
    for track, body in matched.items():
        if track.confirmed and _mostly_within(piece.box, track.swept(clock, LOOK_AHEAD)):
            if clock - track.split.clock > SPLIT_SECONDS + GAP_SECONDS:
                track.split = Sighting(clock, track.box, track.area)
            whole = together(body, piece)
            if clock - track.split.clock <= SPLIT_SECONDS and are_alike(
                whole.box, track.split.box, LOOK_AHEAD
            ):
                matched[track] = whole
                return True
    return False


def _hide(expected: dict[Track, Box], matched: dict[Track, Blob], clock: float) -> dict[Track, Box]:
    """The objects that share a body, with its box. They keep their own sizes and speeds until they part."""
    hidden = {}
    for track, box in expected.items():
        if not track.confirmed or track in matched:
            continue
        host = next((host for host, body in matched.items() if _mostly_within(box, body.box)), None)
        if host:
            if track.hidden_since is None:
                track.hidden_since = clock
            if clock - track.hidden_since <= MERGE_SECONDS:
                hidden[track] = hidden[host] = matched[host].box
    return hidden


def _mostly_within(box: Box, outer: Box) -> bool:
    return 2 * overlap(box, outer) > extent(box)
