# What every track is judged against: the settings in pixels, the frame rate and the clutter in view.

cdef double UNIT_SHARE = 0.01  # of the picture, for a size of 1: someone a quarter as tall as the picture
cdef double LASTING_SECONDS = 0.4  # with `min_travel` at 0, anything that lasts this long is motion
cdef double SLOW_FRAME_SECONDS = 0.5  # frames this far apart show no course, and one sighting may be all
cdef double QUICK_FRAME_SECONDS = 0.1  # and frames up to this far apart show it in full
cdef double ERRATIC = 0.25  # a track that is no steadier than this keeps no course at all, as a moth does not
cdef double LARGEST_CLUTTER = 0.15  # the size above which many things are taken for a crowd instead
cdef double CLUTTER_FACTOR = 4  # a track must be so many times the clutter's area to keep half of its weight
cdef double CLUTTER_SECONDS = 5  # the time constant with which clutter is forgotten

cdef enum:
    CLUTTER_COUNT = 5  # so many things that move at once and are not motion are clutter, such as snow


@cython.final
cdef class MotionFilter:
    cdef readonly double min_area
    cdef readonly bint settled
    cdef double unit_area, min_travel, lasting_seconds, confirm_seconds, still_seconds
    cdef double clock, interval  # this frame's, and the seconds since the last
    cdef bint is_plain  # the detector is one of the papers' modes, which give no confidence and no change
    cdef list candidates  # the areas of this frame's tracks that may be moving, but are not motion
    cdef double clutter_area

    def __cinit__(self, settings, double still_seconds, double height, double width):
        self.unit_area, self.min_area = UNIT_SHARE * height * width, settings.min_area * height * width
        self.min_travel = (settings.min_travel or 0) * max(height, width)
        self.lasting_seconds = LASTING_SECONDS if settings.min_travel == 0 else INFINITY
        self.confirm_seconds, self.still_seconds = settings.confirm_seconds, still_seconds
        self.clock, self.candidates = INFINITY, []

    def next_frame(self, result, double clock):
        self.interval, self.clock = max(clock - self.clock, 0), clock
        self.settled, self.is_plain = result.settled, result.change is None
        self.clutter_area *= exp(-self.interval / CLUTTER_SECONDS)
        cdef Py_ssize_t count = len(self.candidates)
        cdef double area
        if count >= CLUTTER_COUNT:
            area = min(sorted(self.candidates)[count - CLUTTER_COUNT], LARGEST_CLUTTER * self.unit_area)
            self.clutter_area = max(self.clutter_area, CLUTTER_FACTOR * area)
        self.candidates = []

    cdef double distinctness(self, Track track) noexcept:
        """From 0 for one of a flurry of its size, to 1 for something that stands out from any clutter."""
        cdef double share = self.clutter_area / track.area
        return 1 / (1 + share * share * share * share)

    cdef double course(self, Track track) noexcept:
        """How well it keeps to its course, from 0 to 1. Frames that are far apart cannot show that."""
        cdef double kept = (track.steadiness - ERRATIC) / (1 - ERRATIC)
        cdef double late = self.interval - QUICK_FRAME_SECONDS
        kept = max(kept, clip(late / (SLOW_FRAME_SECONDS - QUICK_FRAME_SECONDS), 0, 1))
        return kept * sqrt(kept)
