# Where one object has been: the steps of its feet, and its last stop. Distances are in sides.

cdef double LEAST_STEP = 0.2  # a third of a stride, so that someone at a zone's edge does not keep entering
cdef double STATIONARY_RADIUS = 0.6  # an object that keeps within this distance of one place has stayed put
cdef double PAUSE_SECONDS = 1  # after so long without a step, the path gets a point for the pause's end

cdef enum:
    PATH_POINTS = 36
    MOST_STEPS = 256  # a longer trail is simplified to PATH_POINTS, so that a track's memory is bounded


@cython.final
@cython.no_gc
cdef class Step:
    cdef readonly object at  # a FrameTime
    cdef readonly tuple box
    cdef readonly double clock, side
    cdef double x, y, height

    @property
    def feet(self):
        """The middle of the box's bottom edge, as x + yj."""
        return complex(self.x, self.y)


cdef Step step_at(now, tuple box):
    cdef Step step = Step.__new__(Step)
    cdef double left, top, width
    left, top, width, step.height = box
    step.at, step.box, step.clock, step.side = now, box, now.clock, sqrt(width * step.height)
    step.x, step.y = left + width / 2, top + step.height - 0.5
    return step


cdef inline double stride_between(Step a, Step b) noexcept:
    return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y))


cdef list fewer_steps(list steps):
    cdef Step step
    steps = list({step.clock: step for step in steps}.values())
    return [steps[i] for i in simplified([(step.clock, step.x, step.y) for step in steps], PATH_POINTS)]


@cython.final
cdef class Trail:
    cdef readonly Step latest
    cdef readonly double stayed  # the seconds since it came to where it is
    cdef public bint is_still  # the caller's word that it has told of this stop
    cdef Step stop
    cdef list taken, waiting  # the steps, by whether `take_steps` has given them
    cdef Step last  # of those

    def __cinit__(self, now, tuple box not None):
        self.latest = self.stop = self.last = step_at(now, box)
        self.taken, self.waiting = [], [self.latest]

    def record(self, now, tuple box not None):
        cdef Step step = step_at(now, box), last = self.last
        if stride_between(step, last) + fabs(step.height - last.height) > LEAST_STEP * step.side:
            if step.clock - last.clock > PAUSE_SECONDS:
                self.add(step_at(self.latest.at, last.box))
            self.add(step)
            if stride_between(step, self.stop) > STATIONARY_RADIUS * step.side:
                self.stop, self.is_still = step, False
        self.latest, self.stayed = step, step.clock - self.stop.clock

    def mark(self):
        """Makes a step of where it is now."""
        self.add(self.latest)

    def take_steps(self):
        """Those since the last call."""
        steps, self.waiting = self.waiting, []
        self.taken += steps
        return steps

    def path(self):
        """Up to PATH_POINTS steps, from the first sighting to the latest."""
        return fewer_steps([*self.taken, *self.waiting, self.latest])

    cdef int add(self, Step step) except -1:
        self.waiting.append(step)
        self.last = step
        if len(self.taken) + len(self.waiting) > MOST_STEPS:
            self.taken, self.waiting = fewer_steps(self.taken), fewer_steps(self.waiting)
        return 0
