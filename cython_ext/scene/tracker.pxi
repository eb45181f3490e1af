# Follows objects from frame to frame, through gaps, splits and merges.
#
# Distances are in sides: the side of a square as large as the track's box.

from libc.math cimport INFINITY, exp, fabs, floor, hypot, log, lround, pow, sqrt

include "rect.pxi"
include "blobs.pxi"
include "appearance.pxi"
include "silhouette.pxi"
include "track.pxi"
include "occlusion.pxi"

cdef enum:
    MOST_TRACKS = 48

cdef double GAP_SECONDS = 1.5  # how long an established track lasts unseen
cdef double LEAST_GAP = 0.3  # seconds. Others last as long as they were seen, and always to the next frame.
cdef double LEAST_GAP_FRAMES = 2.5  # so that a track outlasts one missed frame, within GAP_SECONDS
cdef double SEARCH_MARGIN = 0.5  # how far from its predicted place a track is looked for
cdef double SEARCH_SPEED = 2  # sides a second, added to that
cdef double FIRST_SEARCH_SPEED = 25  # the same while its velocity is unknown: a small bird in flight
cdef double LIKE_SIZE = 3  # a blob that lies elsewhere is the same thing only within this factor of its area
cdef double DISTANCE_COST = 0.5  # of a pairing, for each side; a perfect IoU or template fit each saves 1
cdef double SIZE_COST = 0.3  # for each factor of e between the boxes' areas
cdef double SENIORITY = 0.3  # what an established track saves
cdef double WITHIN = 0.45  # a box is in another if this share of it is
cdef double PIECE_SHARE = 0.3  # the smallest blob that is looked at, as a share of the smallest object
cdef double PIECE_GAP = 0.3  # how far above or below a body a piece of it may be
cdef double STICK_OUT = 0.15  # the share by which a piece may make its body taller than it has been
cdef double AHEAD_SECONDS = 0.15  # how far ahead of it, at its own speed
cdef double MERGE_CREDIT = 8  # a merge may last so many times as long as the track has had blobs of its own
cdef double SPLIT_SECONDS = 0.25  # a notch that lasts this long divides two objects
cdef double SPLIT_SPEED = 0.1  # sides a second. Any slower, a notch may be a post that it stands behind.
cdef double NOTCH_DRIFT = 0.15  # one that moves by this share of the width is a post that the object passes


cdef struct Pairing:
    double cost
    int32_t track, blob


cdef int by_cost(const void* a, const void* b) noexcept nogil:
    cdef const Pairing* first = <const Pairing*>a
    cdef const Pairing* second = <const Pairing*>b
    if first.cost != second.cost:
        return -1 if first.cost < second.cost else 1
    return (first.track - second.track) * MOST_BLOBS + first.blob - second.blob


cdef inline bint is_stacked(Rect piece, Rect body) noexcept nogil:
    """Whether a piece is right above or below a body. Separate things more often stand side by side."""
    cdef double narrower = min(length(piece.x), length(body.x))
    return (
        shared_length(piece.x, body.x) > WITHIN * narrower
        and -shared_length(piece.y, body.y) < PIECE_GAP * side_of(body)
    )


@cython.final
cdef class Tracker:
    """For frames of this `shape`, which the detector divides into a `grid` of cells of `cell` pixels."""

    cdef readonly list ended  # the tracks that the last update gave up
    cdef readonly int64_t next_id
    cdef list tracks
    cdef Blobs seen
    cdef double clock, interval  # this frame's, and the seconds since the last
    cdef uint64_t claimed  # this frame's blobs that have a track
    cdef uint64_t shared  # and those that have several
    cdef Plane owners  # in shared blobs, the label of each cell's track
    cdef Pairing* pairings

    def __cinit__(self, shape, grid, cell, first_id):
        (height, width), (down, across) = shape, grid
        self.seen = Blobs(width, height, cell, across, down)
        self.owners = new_plane(self.seen.memory, across, down)
        self.pairings = <Pairing*>self.seen.memory.unset(MOST_TRACKS * MOST_BLOBS * sizeof(Pairing))
        self.tracks, self.ended, self.next_id = [], [], first_id

    @property
    def has_foreground(self):
        return not self.seen.is_empty

    def update(self, confidence, change, planes, double clock, double min_area):
        """The tracks that are seen in this frame, oldest first. `min_area` is in pixels."""
        cdef double least_cells = min_area / (self.seen.cell * self.seen.cell)
        cdef Track track
        held = self.seen.read(confidence, change, planes, PIECE_SHARE * least_cells)
        self.predict(clock)
        self.match()
        self.join_merges()
        self.gather_pieces()
        self.start_tracks(least_cells)
        if self.shared:
            merged = [track for track in self.tracks if track.blobs & self.shared]
            share_out(merged, self.seen, self.shared, self.owners)
        for track in [track for track in self.tracks if track.blobs]:
            track.silhouette = silhouette_of(self.seen, track.blobs, self.shared, self.owners, track.label)
            track.update(clock)
            if self.is_two(track) and len(self.tracks) < MOST_TRACKS:
                self.split(track)
        del held
        return [track for track in self.tracks if track.blobs]

    cdef int predict(self, double clock) except -1:
        """Moves each track on, and ends those that have been unseen too long or have left the picture."""
        cdef Track track
        cdef double patience, least = max(LEAST_GAP, LEAST_GAP_FRAMES * (clock - self.clock))
        cdef bint is_in_view, is_awaited
        tracks, self.tracks, self.ended = self.tracks, [], []
        for track in tracks:
            track.predict(clock)
            patience = GAP_SECONDS if track.is_established else clip(track.alone, least, GAP_SECONDS)
            is_in_view = share_within(track.predicted, self.seen.extent) >= WITHIN
            is_awaited = track.seen == self.clock or (is_in_view and clock - track.seen <= patience)
            if is_awaited and clock >= self.clock:
                self.tracks.append(track)
            else:
                self.ended.append(track)
        self.clock, self.interval, self.claimed, self.shared = clock, clock - self.clock, 0, 0
        return 0

    cdef double cost(self, Track track, Py_ssize_t blob) noexcept:
        """Of taking a blob for a track, by place and size. It is infinite if that cannot be."""
        cdef Rect box = self.seen.boxes[blob], expected = track.predicted
        cdef double unseen = self.clock - track.seen
        if unseen <= self.interval and iou(track.place, box) > max(iou(expected, box), 1 - 2 * SIZE_NOISE):
            expected = track.place  # it has stopped
        cdef double overlap = iou(expected, box), away = distance(expected, box) / side_of(expected)
        cdef double speed = SEARCH_SPEED if track.seen > track.born else FIRST_SEARCH_SPEED
        speed += (1 - track.inertia()) * track.speed()  # an unsteady track may turn any way
        if overlap == 0 and away > SEARCH_MARGIN + speed * unseen:
            return INFINITY
        cdef double unlike = fabs(log(area_of(box) / area_of(expected)))
        if unlike > log(LIKE_SIZE) and max(share_within(box, expected), share_within(expected, box)) < WITHIN:
            return INFINITY
        return DISTANCE_COST * away + SIZE_COST * unlike - overlap - SENIORITY * track.is_established

    cdef int match(self) except -1:
        """Pairs tracks with blobs, one to one, the cheapest first."""
        cdef Py_ssize_t i, blob, count = 0
        cdef Track track
        cdef double cost
        for i, track in enumerate(self.tracks):
            for blob in range(self.seen.count):
                cost = self.cost(track, blob)
                if cost < INFINITY:
                    cost -= fit_of(&track.look, self.seen, self.seen.boxes[blob], bit(blob), NOTHING_TAKEN)
                    self.pairings[count] = Pairing(cost, i, blob)
                    count += 1
        qsort(self.pairings, count, sizeof(Pairing), by_cost)
        for i in range(count):
            track, blob = self.tracks[self.pairings[i].track], self.pairings[i].blob
            if not track.blobs and not is_among(blob, self.claimed):
                track.blobs = bit(blob)
                self.claimed |= bit(blob)
        return 0

    cdef int join_merges(self) except -1:
        """Moves an established track into another's blob, if more of it should be there than in its own."""
        cdef Track track
        cdef Py_ssize_t blob
        cdef double share, most
        cdef uint64_t established = 0
        for track in self.tracks:
            if track.is_established and track.merged <= MERGE_CREDIT * track.alone:
                most = max(WITHIN, share_within(track.predicted, self.seen.box_of(track.blobs)))
                for blob in range(self.seen.count):
                    share = share_within(track.predicted, self.seen.boxes[blob])
                    if share > most and is_among(blob, self.claimed):
                        if fit_of(&track.look, self.seen, track.predicted, bit(blob), NOTHING_TAKEN) > 0:
                            most, track.blobs = share, bit(blob)
            if track.is_established:
                self.shared |= established & track.blobs
                established |= track.blobs
        self.claimed = established
        for track in self.tracks:
            if not track.is_established:
                track.blobs &= ~established
                self.claimed |= track.blobs
        return 0

    cdef int gather_pieces(self) except -1:
        """Gives each spare blob to the track, if any, that it is a piece of."""
        cdef Track track, best
        cdef Py_ssize_t blob
        cdef double share, most
        for blob in range(self.seen.count):
            if is_among(blob, self.claimed):
                continue
            best, most = None, 0
            for track in self.tracks:
                share = self.claim_on(self.seen.boxes[blob], track) if track.blobs else 0
                if share >= WITHIN and share > most:
                    best, most = track, share
            if best is not None:
                best.blobs |= bit(blob)
                self.claimed |= bit(blob)
        return 0

    cdef double claim_on(self, Rect piece, Track track) noexcept:
        """The share of a piece that is where the track should be, or just ahead of it, past a post."""
        cdef Rect body = self.seen.box_of(track.blobs), both = union_of(piece, body)
        cdef Rect ahead = track.place_after(self.clock - track.seen + AHEAD_SECONDS)
        cdef double share = share_within(piece, union_of(track.predicted, ahead))
        if track.blobs & self.shared:
            return share
        if track.is_established and length(both.y) > max(track.tallest, (1 + STICK_OUT) * length(body.y)):
            return 0  # it is another thing, such as the next car in a lane
        return max(share, WITHIN) if is_stacked(piece, body) else share

    cdef int start_tracks(self, double least_cells) except -1:
        """Makes a track of each spare blob, with its pieces, that is large enough."""
        cdef Track track, other
        cdef Py_ssize_t blob, piece, cells
        cdef uint64_t blobs
        cdef Rect body
        for blob in range(self.seen.count):
            if is_among(blob, self.claimed) or len(self.tracks) == MOST_TRACKS:
                continue
            body = self.seen.boxes[blob]
            blobs, cells = bit(blob), self.seen.areas[blob]
            for piece in range(blob + 1, self.seen.count):
                if not is_among(piece, self.claimed) and is_stacked(self.seen.boxes[piece], body):
                    blobs |= bit(piece)
                    cells += self.seen.areas[piece]
            if cells >= least_cells:
                track = self.new_track(blobs)
                for other in self.tracks:
                    if other.is_established and shared_area(body, other.place) > 0:
                        track.parent = other.id
        return 0

    cdef Track new_track(self, uint64_t blobs):
        cdef Track track = Track()
        track.id, track.foreground, track.blobs = self.next_id, self.seen, blobs
        track.born = track.seen = self.clock
        self.next_id += 1
        self.claimed |= blobs
        self.tracks.append(track)
        return track

    cdef bint is_two(self, Track track) noexcept:
        """Whether its silhouette has by now had a notch in one place for long enough."""
        cdef Silhouette shape = track.silhouette
        cdef bint is_moving = track.speed() > SPLIT_SPEED
        if not (shape.notch and is_moving and track.is_established) or track.hidden > MOST_HIDDEN:
            track.notched = max(track.notched - self.interval, 0)
            return False
        cdef double place = (shape.notch - shape.box.x.low) / length(shape.box.x)
        if fabs(place - track.notch) > NOTCH_DRIFT:
            track.notch, track.notched = place, 0
        else:
            track.notched += self.interval
        return track.notched >= SPLIT_SECONDS and 0 < place < 1

    cdef int split(self, Track track) except -1:
        """Divides a track at its notch. The wider part keeps the id."""
        cdef Rect left = track.silhouette.box, right = left
        left.x.high = right.x.low = track.silhouette.notch
        cdef Track other = self.new_track(track.blobs)
        other.parent, other.is_established, other.born = track.id, True, track.born
        other.velocity_x, other.velocity_y = track.velocity_x, track.velocity_y
        other.steadiness, other.alone, other.silhouette = track.steadiness, track.alone, track.silhouette
        track.is_merged = other.is_merged = True
        if length(left.x) < length(right.x):
            track, other = other, track
        track.restart(left)
        return other.restart(right)
