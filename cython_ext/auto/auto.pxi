# The `auto` mode, one frame from start to finish. docs/accuracy.md says what each step is worth.

include "pace.pxi"
include "cells.pxi"
include "patches.pxi"
include "shrink.pxi"
include "shake.pxi"
include "trust.pxi"
include "tone.pxi"
include "misfit.pxi"
include "light.pxi"
include "backdrop.pxi"
include "small_pbas.pxi"
include "evidence.pxi"
include "sieve.pxi"
include "lingering.pxi"
include "view.pxi"

cdef enum:
    WARM_UP_MILLISECONDS = 1000
    LESSONS_PER_STRANGE = 8
    GROWN_UP_MILLISECONDS = 60000
    STEADY_PERCENT = 75  # of the keypoints in place, which proves that the camera has not moved
    FEWEST_STEADY = 30
    SURE_COVER = 200  # of the blurred foreground, well inside an outline


cdef struct Steps:
    # Each can be left out, to measure its worth.
    bint lfbbm, pbas, shake, light, tone, shading, sieve, closing, ghosts, wariness


@cython.final
cdef class Auto:
    cdef Memory memory
    cdef Cells cells
    cdef Py_ssize_t width, height
    cdef int channels
    cdef public Steps steps
    cdef Fast fast
    cdef Shrinker shrinker
    cdef Trust trust
    cdef Light light
    cdef Backdrop backdrop
    cdef SmallPbas pbas
    cdef Sieve sieve
    cdef Lingering lingering

    cdef Plane grey
    cdef Colours seen
    cdef Thresholds thresholds
    cdef uint8_t* seen_detail
    cdef uint8_t* known_detail
    cdef uint8_t* unseen  # the margin, and what shake has moved out of the frame
    cdef uint8_t* evidence
    cdef uint8_t* foreground
    cdef uint8_t* earlier  # the foreground of the last frame
    cdef uint8_t* busy  # in or near the foreground, or unseen: nothing is learned there
    cdef uint8_t* blurred  # of whatever is in hand; in the end, of the foreground
    cdef uint8_t* spare
    cdef uint8_t* last
    cdef readonly int cell

    cdef Point offset
    cdef bint has_begun
    cdef readonly bint is_warm
    cdef Pace pace
    cdef int32_t since_lesson
    cdef uint32_t lessons

    def __cinit__(self, Py_ssize_t width, Py_ssize_t height, bint colour):
        self.fast = Fast(width, height)
        cdef Memory memory = Memory()
        cdef Cells cells = cells_for(width, height)
        self.memory, self.cells, self.width, self.height = memory, cells, width, height
        self.channels = CHANNELS if colour else 1
        self.steps = dict.fromkeys(self.steps, True)
        self.shrinker = Shrinker(memory, width, height)
        self.trust = Trust(memory, width, height, self.fast.capacity)
        self.light = Light(memory, width, height)
        self.backdrop = Backdrop(memory, width, height, self.channels)
        self.pbas = SmallPbas(memory, width, height, self.channels)
        self.sieve = Sieve(memory, width, height)
        self.lingering = Lingering(memory, width, height)
        self.grey, self.seen = new_plane(memory, width, height), new_colours(memory, cells)
        self.thresholds = Thresholds(new_layer(memory, cells), new_layer(memory, cells))
        self.seen_detail, self.known_detail = new_layer(memory, cells), new_layer(memory, cells)
        self.unseen, self.busy = new_layer(memory, cells), new_layer(memory, cells)
        self.evidence, self.blurred = new_layer(memory, cells), new_layer(memory, cells)
        self.foreground, self.earlier = new_layer(memory, cells), new_layer(memory, cells)
        self.spare, self.last = new_layer(memory, cells), new_layer(memory, cells)
        self.cell = 1 << cells.shift
        self.move_to(Point(0, 0))

    def apply(self, planes, uint8_t threshold, double sensitivity):
        """A frame's keypoints, which of them are foreground, and its cells' confidence and change."""
        planes = packed_planes(planes)
        cdef Picture picture = picture_of(planes, self.width, self.height)
        confidence, change = np.empty((2, self.cells.height, self.cells.width), np.uint8)
        cdef Plane target = plane_of(confidence)
        cdef Py_ssize_t i
        cdef Points keypoints
        with nogil:
            keypoints = self.look(picture, threshold)
            self.explain_light()
            self.gather_evidence(<int>(USUAL_CAUTION / sensitivity + 0.5))
            self.segment()
            to_frame(self.cells, self.blurred, self.offset, target)
        for i in range(self.cells.size):
            self.spare[i], self.last[i] = abs(self.last[i] - self.seen.layers[0][i]), self.seen.layers[0][i]
        to_frame(self.cells, self.spare, self.offset, plane_of(change))
        mask = enlarge(confidence, self.cell, self.height, self.width)
        target = plane_of(mask)
        flags = np.empty(keypoints.count, np.bool_)
        self.label(keypoints, target, <uint8_t*>data_of(flags))
        return points_array(keypoints), flags, confidence, change

    def learn(self, uint16_t milliseconds, double still_seconds):
        """Learns from the last frame, which came so long after the one before."""
        with nogil:
            self.advance(milliseconds, <uint32_t>(1000 * still_seconds / LESSON_MILLISECONDS))

    def signs(self):
        """The fields of `Signs`, for the last frame."""
        cdef Cells cells = self.cells
        cdef Sums sums = self.light.seen
        seen, known = sums.channels[0], self.light.known.channels[0]
        cdef int32_t[MOST_PATCHES] covered
        sum_patches(cells, self.foreground, covered)
        cdef int percent = 100 * mean_of_patches(cells, covered) // (255 * PATCH_SAMPLES)
        cdef int32_t likeness_across = likeness(cells, seen, known, 1, percent)
        return (
            min(likeness_across, likeness(cells, seen, known, cells.across, percent)),
            colourfulness(cells, sums),
            mean_of_patches(cells, seen) // PATCH_SAMPLES,
            percent,
            100 * self.trust.restless_patches // cells.patches,
            self.trust.trusted_keypoints,
            self.offset.x >> cells.shift,
            self.offset.y >> cells.shift,
        )

    cdef void move_to(self, Point offset) noexcept nogil:
        self.offset = offset
        memset(self.unseen, 255, self.cells.size)
        fill_box(self.cells, self.unseen, self.shrinker.seen(offset), 0)

    cdef Points look(self, Picture picture, uint8_t threshold) noexcept nogil:
        """Finds the keypoints and fills the cells, allowing for shake."""
        cdef Plane grey = self.grey if picture.is_bgr else picture.first
        if picture.is_bgr:
            bgr_to_grey(picture.first, grey)
        cdef Points keypoints = self.fast.find(grey, threshold)
        cdef Point offset = Point(0, 0)
        cdef Py_ssize_t in_place = self.look_from(offset, grey, keypoints)
        cdef bint is_steady = in_place >= FEWEST_STEADY and 100 * in_place >= STEADY_PERCENT * keypoints.count
        if self.steps.shake and self.has_begun and not is_steady:
            find_detail(self.cells, self.backdrop.lit.layers[0], self.known_detail)
            offset = measure_shake(self.cells, self.seen_detail, self.known_detail)
        if offset.x or offset.y:
            self.look_from(offset, grey, keypoints)
        if offset.x != self.offset.x or offset.y != self.offset.y:
            self.move_to(offset)
        self.shrinker.shrink_colour(picture, offset, self.seen)
        if not self.has_begun:
            self.backdrop.start_from(self.seen)
            self.has_begun = True
        return keypoints

    cdef Py_ssize_t look_from(self, Point offset, Plane grey, Points keypoints) noexcept nogil:
        """Returns how many keypoints are then in place."""
        self.shrinker.shrink(grey, False, offset, self.seen.layers[0])
        find_detail(self.cells, self.seen.layers[0], self.seen_detail)
        return self.trust.locate(keypoints, offset)

    cdef void explain_light(self) noexcept nogil:
        cdef Colours toned = self.backdrop.toned()
        self.light.measure(self.seen, toned, self.channels)
        if self.steps.light:
            find_detail(self.cells, toned.layers[0], self.known_detail)
            self.light.fit(self.seen_detail, self.known_detail, self.trust)
        self.backdrop.relight(self.seen, toned, self.light.lighting)
        if self.steps.tone:
            self.backdrop.retone(self.seen, self.busy, self.light.mean_gain())

    cdef void gather_evidence(self, int caution) noexcept nogil:
        cdef Cells cells = self.cells
        cdef int channel, contrast = FULL_CONTRAST
        if self.trust.restless_patches:  # blur fades flicker, which is fine-grained, but not objects
            for channel in range(self.channels):
                surprise = self.backdrop.surprise.layers[channel]
                blur(cells, surprise, self.blurred, self.spare)
                select_cells(cells, self.trust.restless, self.blurred, surprise, surprise)
        if self.is_warm:
            contrast = contrast_of(cells, self.light.seen.channels[0])
        self.pbas.measure(self.backdrop.surprise, self.busy)
        set_thresholds(self.thresholds, self.pbas, self.backdrop, self.seen.layers[0], contrast, caution)
        weigh(self.pbas, self.thresholds, self.evidence)
        if self.steps.shading:
            lit = self.backdrop.lit.layers[0]
            excuse_shading(cells, self.seen_detail, lit, self.evidence, self.blurred, self.spare)

    cdef void segment(self) noexcept nogil:
        cdef Cells cells = self.cells
        self.foreground, self.earlier = self.earlier, self.foreground
        blur(cells, self.evidence, self.blurred, self.spare)
        find_candidates(cells, self.evidence, self.blurred, self.earlier, self.unseen, self.foreground)
        if self.steps.sieve:
            find_novel(self.backdrop, self.thresholds, self.trust.restless, self.evidence)
            self.sieve.sift(self.foreground, self.evidence, self.trust.restless, self.earlier)
        spread_by_two(cells, self.foreground, 255, self.busy, self.spare)
        if self.steps.closing:
            spread_by_two(cells, self.busy, 0, self.foreground, self.spare)
        select_cells(cells, self.unseen, self.unseen, self.busy, self.busy)
        blur(cells, self.foreground, self.blurred, self.spare)

    cdef void label(self, Points keypoints, Plane mask, uint8_t* foreground) noexcept nogil:
        """Along an outline the mask is a guess, so there a keypoint is foreground only if LFBBM+ agrees."""
        cdef Py_ssize_t i
        read_at(mask, keypoints, foreground)
        for i in range(keypoints.count):
            if foreground[i] and self.blurred[self.trust.spots[i].cell] < SURE_COVER:
                foreground[i] = self.trust.is_new(i)

    cdef void advance(self, int32_t milliseconds, uint32_t still_lessons) noexcept nogil:
        self.pace.age = min(self.pace.age + milliseconds, <int32_t>GROWN_UP_MILLISECONDS)
        if not self.is_warm:
            self.warm_up()
            return
        self.since_lesson += milliseconds
        cdef uint32_t due = self.since_lesson // LESSON_MILLISECONDS
        if due:
            self.since_lesson %= LESSON_MILLISECONDS
            self.pace.elapsed = due * LESSON_MILLISECONDS
            self.absorb_lingerers(due, still_lessons)
            self.take_lesson()

    cdef void warm_up(self) noexcept nogil:
        cdef int percent = min(100 * self.pace.age // WARM_UP_MILLISECONDS, 100)
        self.is_warm = percent == 100
        if self.steps.lfbbm:
            self.trust.learn(self.unseen)
        if self.steps.pbas:
            self.pbas.collect(self.backdrop.surprise, self.unseen, percent)
        if self.is_warm:
            self.pbas.settle(self.backdrop)
            self.trust.review(self.unseen, Pace(self.pace.age if self.steps.lfbbm else 0, 0))
            memset(self.foreground, 0, self.cells.size)  # what was found so far proves nothing

    cdef void absorb_lingerers(self, uint32_t due, uint32_t still_lessons) noexcept nogil:
        self.lingering.review(self.foreground, self.backdrop.surprise.layers[0], self.thresholds.luma)
        if self.steps.ghosts:
            self.lingering.absorb_ghosts(self.foreground, self.seen, self.backdrop)
        self.lingering.absorb_overdue(self.foreground, self.seen, self.backdrop, due, still_lessons)

    cdef void take_lesson(self) noexcept nogil:
        self.light.misfit.learn(self.busy, self.pace)
        if self.steps.lfbbm:
            self.trust.review(self.busy, self.pace)
            self.trust.learn(self.foreground)
        # What a shift of the background cannot explain may be an object that was missed. Learned at full
        # speed, it would hide the next one too, and a busy lane would end up as restless as a tree.
        self.lessons += 1
        if self.steps.wariness and self.lessons % LESSONS_PER_STRANGE:
            mark_strange(self.backdrop, self.busy)
        self.lingering.release_churning(self.busy)
        self.backdrop.learn(self.seen, self.busy, self.pace)
        if self.steps.pbas:
            self.pbas.learn(self.backdrop.surprise, self.busy, self.pace)
