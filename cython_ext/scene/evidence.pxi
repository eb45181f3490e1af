# Decides whether a track is motion, by evidence that builds up along it.
#
# Two sums must each reach 1. Presence grows with time, and movement with how far the track has gone and
# how much of it changes. Both grow faster the larger it is and the surer the detector is of it. So something
# large and certain is motion at once, and something small or doubtful must last.
#
# Distances are in sides. The constants were set on the cases and clips of benchmarks/events.py.

cdef double LARGEST_SIZE = 4  # anything larger counts as this large
cdef double SURE = 0.92  # the mean confidence that counts in full; the threshold's 0.5 counts for nothing
cdef double SMALL_POWER = 0.5  # a speck's certainty is its share of the way from 0.5 to SURE, to this power
cdef double LARGE_POWER = 3.5  # what that gains by size 1; the remains of shadows are large, at 0.65
cdef double DIM_SIZE = 0.4  # up to here, movement counts as a speck's, so a dim animal is found if it lasts
cdef double DIM_CHANGE = 0.3  # a larger one gets this share of that if all of it changes, unlike a shadow
cdef double PLAIN_TRUST = 0.25  # the weight of the papers' modes, which call every speck certain
cdef double LOOMING = 0.72  # the confidence from which the largest tracks count while the view is in doubt

cdef double TRAVEL_GAIN = 10  # the evidence in going one side, at size 1; it scales with the object's length
cdef double FULL_SPEED = 2  # sides a second, as a walker goes; more proves nothing, as near things are fast
cdef double JITTER = 0.12  # the first so many sides of travel count for nothing
cdef double GROWTH_CREDIT = 0.3  # the share of a box's growth that is travel, for what comes straight on
cdef double CHANGE_GAIN = 7  # the evidence in a second for which all of size 1 changes; it scales with area
cdef double CHANGE_SECONDS = 2  # the time constant of that evidence, so that a rare flicker never adds up
cdef double QUICKEST_SECONDS = 0.22  # evidence builds no faster, so a flash is not motion

cdef double PRESENCE_SECONDS = 0.35  # how long something certain of size 1 or more must last
cdef double ENTRY_SECONDS = 0.24  # the same if it came in at the border; dust and insects appear from nowhere
cdef double LONGEST_WAIT_SECONDS = 2  # for anything; flakes, insects and beams seldom stay longer
cdef double LIVELY = 0.4  # a large object's time counts in full while this share of it changes
cdef double LIFELESS = 0.3  # and for this much while it stands still, as a damaged frame's smear does
cdef double LIVELY_SECONDS = 1.0 / 15  # less change is asked of frames that are closer together than this

cdef double SURGE = 4  # a track whose area grows so many times in one frame was taken over by something else
cdef double TENTATIVE = 0.3  # the evidence from which a track is worth carrying through merges and gaps
cdef double RENEWAL = 0.5  # the evidence with which a track that is motion shows that it has moved again
cdef double REST_SECONDS = 0.5  # a track that has just moved is not looked at again for so long
cdef double REMNANT_SHARE = 0.45  # with less of the area that it moved with, it is on a thing left behind
cdef double REMNANT_SECONDS = 1.5  # for how long such a track counts after its last move
cdef double AREA_SIDES = 1.5  # the area that it moved with fades by a factor of e over this distance
cdef double AREA_FADE = 0.93  # and by this with each move, so someone who sits down is no remnant for long


cdef inline double gone_along(Span before, Span now) noexcept nogil:
    """A ghost that only shrinks has gone nowhere."""
    cdef double shift = fabs(middle(now) - middle(before)), growth = length(now) - length(before)
    return shift + GROWTH_CREDIT * growth if growth > 0 else max(shift + growth / 2, 0)


@cython.final
cdef class Evidence:
    """One track's. Its movement counts from nothing again each time that it is found to have moved."""

    cdef Track track
    cdef double moved  # when it last did so, while it is motion
    cdef double moving_area  # the area that it, or what it broke away from, has lately moved with
    cdef double presence  # it has lasted long enough at 1
    cdef double last_area, wait
    cdef bint is_looming  # large and certain when the view was last clear, so it may be what has filled it
    cdef Rect origin
    cdef double jitter, furthest  # from its origin, in pixels
    cdef double travel, change, backlog

    def __cinit__(self, Track track not None, Evidence parent, bint is_entering):
        """Each half of a divided track goes on as its `parent` was."""
        self.track, self.moved, self.last_area = track, -INFINITY, INFINITY
        self.wait = ENTRY_SECONDS if is_entering else PRESENCE_SECONDS
        if parent is not None:
            self.moved = parent.moved if track.is_established else -INFINITY
            self.moving_area, self.presence = parent.moving_area, parent.presence
        self.restart(JITTER * side_of(track.within_picture(track.place)))

    def update(self, MotionFilter now not None):
        """Takes in this frame's sighting, and says whether the track is motion."""
        cdef Track track = self.track
        cdef double area = track.area, clock = track.seen
        if clock - self.moved < REST_SECONDS:
            self.moving_area = max(self.moving_area, area)
            return True
        if area > SURGE * self.last_area and self.moved == -INFINITY:
            self.presence = track.steadiness = 0
            self.restart(JITTER * sqrt(area))
        self.last_area = area
        cdef double advance = self.advance()
        cdef bint counts = (now.settled or self.is_looming) and area >= now.min_area and area > 0
        if not now.settled and not self.is_looming:
            self.restart(self.jitter)
        if counts:
            self.add(now, advance)
            if self.is_enough(now):
                self.count_move()
        cdef bint is_remnant = area < REMNANT_SHARE * self.moving_area and not track.is_merged
        if clock - self.moved <= (REMNANT_SECONDS if is_remnant else now.still_seconds):
            return True
        self.moved = -INFINITY
        # With frames so far apart, a flurry would be motion before it had been seen to move.
        if counts and (advance or (track.born == clock and now.interval > QUICKEST_SECONDS)):
            now.candidates.append(area)
        return False

    cdef void restart(self, double jitter) noexcept:
        self.origin, self.jitter = self.track.within_picture(self.track.silhouette.box), jitter
        self.furthest = self.travel = self.change = self.backlog = 0

    cdef void count_move(self) noexcept:
        cdef double sides = self.furthest / side_of(self.track.within_picture(self.track.place))
        self.moving_area = max(self.track.area, AREA_FADE * exp(-sides / AREA_SIDES) * self.moving_area)
        self.moved = self.track.seen
        self.restart(0)

    cdef double advance(self) noexcept:
        """By how many sides it has gone further than before. Swaying and flicker soon go no further."""
        cdef Rect box = self.track.within_picture(self.track.silhouette.box)
        if area_of(box) < REMNANT_SHARE * area_of(self.origin):
            self.restart(JITTER * side_of(box))  # it began as something else, such as a ghost
            return 0
        cdef double gone = hypot(gone_along(self.origin.x, box.x), gone_along(self.origin.y, box.y))
        cdef double before = max(self.furthest, self.jitter)
        self.furthest = max(self.furthest, gone)
        return max(gone - before, 0) / side_of(box)

    cdef void add(self, MotionFilter now, double advance) noexcept:
        cdef Track track = self.track
        cdef double size = min(track.area / now.unit_area, LARGEST_SIZE)
        cdef double distinctness = now.distinctness(track), certainty = 1, weight = 1, sureness, leniency
        if now.settled:
            sureness = min((track.confidence - 0.5) / (SURE - 0.5), 1)
            # A small object is all edge, so less confidence is asked of it than of a large one.
            certainty = pow(sureness, SMALL_POWER + LARGE_POWER * min(sqrt(size), 1))
            leniency = max(pow(min(DIM_SIZE / size, 1), 2), DIM_CHANGE * track.change)
            weight = max(certainty, leniency * pow(sureness, SMALL_POWER)) * now.course(track) * distinctness
            weight *= PLAIN_TRUST if now.is_plain else 1
            self.is_looming = size == LARGEST_SIZE and track.confidence >= LOOMING and not now.is_plain
        cdef double lively = LIVELY * min(now.interval / LIVELY_SECONDS, 1)
        if size > 1 and track.change < lively and not now.is_plain:
            certainty *= max(track.change / lively, LIFELESS)
        cdef double pace = max(certainty * min(size, 1) / self.wait, 1 / LONGEST_WAIT_SECONDS)
        self.presence += distinctness * pace * now.interval
        cdef bint has_jumped = advance > JITTER and track.change < advance * LIVELY and not now.is_plain
        if has_jumped and (size > 1 or track.is_merged):
            advance = 0  # the picture has not: the mask has gained a piece, or the template has slipped
        self.add_movement(weight, size, advance, now.interval)

    cdef void add_movement(self, double weight, double size, double advance, double interval) noexcept:
        cdef double elapsed = min(interval, QUICKEST_SECONDS), most = elapsed / QUICKEST_SECONDS
        cdef double changing = min(interval, CHANGE_SECONDS / 2)  # as it may have been since the last frame
        # Slow things advance a cell at a time, so a step is spread over the next frames. A leap is lost.
        cdef double rate = TRAVEL_GAIN * weight * sqrt(size), step = FULL_SPEED * elapsed
        cdef double backlog = min(self.backlog + advance, step + JITTER)
        step = min(backlog, step, most / rate) if rate else backlog
        cdef double travel = rate * step
        cdef double change = min(CHANGE_GAIN * weight * size * self.track.change * changing, most - travel)
        self.travel += travel
        self.backlog = backlog - step
        self.change += change - self.change * changing / CHANGE_SECONDS
        if self.travel + self.change >= TENTATIVE:
            self.track.is_established = True

    cdef bint is_enough(self, MotionFilter now) noexcept:
        cdef double age = self.track.seen - self.track.born
        cdef double needed = 1 if self.moved == -INFINITY else RENEWAL
        cdef bint has_moved = self.presence >= 1 and self.travel + self.change >= needed
        cdef bint meets_settings = age >= now.confirm_seconds and self.furthest >= now.min_travel
        return meets_settings and (has_moved or age >= now.lasting_seconds)
