# The `auto` mode, one frame from start to finish. docs/accuracy.md says what each step is worth.

include "pace.pxi"
include "cells.pxi"
include "patches.pxi"
include "shrink.pxi"
include "shake.pxi"
include "trust.pxi"
include "tone.pxi"
include "light.pxi"
include "backdrop.pxi"
include "small_pbas.pxi"
include "sieve.pxi"
include "lingering.pxi"
include "enlarge.pxi"
include "view.pxi"

cdef enum:
    WARM_UP_MILLISECONDS = 1000
    LESSON_MILLISECONDS = 95  # just under three frames at 30 fps
    GROWN_UP_MILLISECONDS = 60000
    STEADY_PERCENT = 75  # of the keypoints in place, which proves that the camera has not moved
    FEWEST_STEADY = 30

    ENOUGH_EVIDENCE = 100  # once blurred
    ENOUGH_TO_STAY = 80
    LEAST_OWN_EVIDENCE = 60
    KEYPOINT_EVIDENCE = 100
    SURE_COVER = 200
    FIRST_STEP = 48

    X_KEYWIT = 1
    X_TEXWIT = 1
    X_DC0 = 4
    X_DV0 = 32
    X_RING1 = 0
    X_NOVEL = 112
    X_SHUF = 25
    X_CHURNUP = 1
    X_JOINS = 100
    X_KEV = 20
    X_TONE = 1
    X_CLOSE = 1
    X_LIGHT = 1
    X_SHAKE = 1
    X_TINT = 1
    X_TINTY = 2
    X_DARK = 6
    X_DARKS = 3
    X_THIN = 35
    X_AGAIN = 40
    X_SMOOTH = 1
    X_TEX = 35
    X_TEXD = 4
    X_TEXE = 4
    X_TEXN = 0
    X_TEXB = 2


@cython.final
cdef class Auto:
    cdef Memory memory
    cdef Cells cells
    cdef Py_ssize_t width, height
    cdef int channels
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
    cdef uint8_t* seen_detail
    cdef uint8_t* known_detail
    cdef uint8_t* unseen  # the margin, and what shake has moved out of the frame
    cdef uint8_t* evidence
    cdef uint8_t* cover  # first the evidence, and then the foreground, blurred
    cdef uint8_t* foreground
    cdef uint8_t* earlier  # the foreground of the last frame
    cdef uint8_t* busy  # in or near the foreground, or unseen: nothing is learned there
    cdef uint8_t* spare
    cdef uint8_t* dbg

    cdef Point offset
    cdef bint has_begun
    cdef readonly bint is_warm
    cdef Pace pace
    cdef int32_t since_tick, since_count

    def __cinit__(self, Py_ssize_t width, Py_ssize_t height, bint colour):
        self.fast = Fast(width, height)
        cdef Memory memory = Memory()
        cdef Cells cells = cells_for(width, height)
        self.memory, self.cells, self.width, self.height = memory, cells, width, height
        self.channels = CHANNELS if colour else 1
        self.shrinker = Shrinker(memory, width, height)
        self.trust = Trust(memory, width, height, self.fast.capacity)
        self.light = Light(memory, width, height)
        self.backdrop = Backdrop(memory, width, height, self.channels)
        self.pbas = SmallPbas(memory, width, height, self.channels)
        self.sieve = Sieve(memory, width, height)
        self.lingering = Lingering(memory, width, height)
        self.grey, self.seen = new_plane(memory, width, height), new_colours(memory, cells)
        self.seen_detail, self.known_detail = new_layer(memory, cells), new_layer(memory, cells)
        self.unseen, self.busy = new_layer(memory, cells), new_layer(memory, cells)
        self.evidence, self.cover = new_layer(memory, cells), new_layer(memory, cells)
        self.foreground, self.earlier = new_layer(memory, cells), new_layer(memory, cells)
        self.spare = new_layer(memory, cells)
        self.dbg = new_layer(memory, cells)
        self.move_to(Point(0, 0))

    def apply(self, planes, uint8_t threshold, double sensitivity, double still_seconds, int32_t milliseconds, bint learning):
        cdef uint8_t caution = <uint8_t>(16 / sensitivity + 0.5)
        cdef int32_t still = <int32_t>(1000 * still_seconds / TICK_MILLISECONDS)
        planes = packed_planes(planes)
        cdef Picture picture = picture_of(planes, self.width, self.height)
        mask = np.zeros((self.height, self.width), np.uint8)
        cdef Plane target = plane_of(mask)
        cdef Points keypoints
        with nogil:
            keypoints = self.look(picture, threshold)
            self.explain_light()
            self.segment(caution)
            enlarge(self.cells, self.cover, self.offset, target)
            if learning:
                self.learn(milliseconds, still)
        flags = np.empty(keypoints.count, np.bool_)
        self.label(keypoints, target, <uint8_t*>data_of(flags))
        return points_array(keypoints), flags, mask

    def signs(self):
        cdef Cells cells = self.cells
        seen, known = self.light.sums[0][0], self.light.sums[1][0]
        cdef int32_t[MOST_PATCHES] covered
        cdef int32_t total = 0, level = 0
        cdef Py_ssize_t patch
        sum_patches(cells, self.foreground, self.foreground, covered)
        for patch in range(cells.patches):
            total += covered[patch]
            level += self.light.levels[patch]
        return (
            min(likeness(cells, seen, known, 1), likeness(cells, seen, known, cells.across)),
            colourfulness(cells, self.light.sums[0][1], self.light.sums[0][2]),
            level // (PATCH_SAMPLES * cells.patches),
            100 * total // (255 * PATCH_SAMPLES * cells.patches),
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
        self.look_at(grey, offset)
        cdef Py_ssize_t in_place = self.trust.locate(keypoints, offset)
        if X_SHAKE and self.has_begun and (in_place < FEWEST_STEADY or 100 * in_place < STEADY_PERCENT * keypoints.count):
            find_detail(self.cells, self.backdrop.lit.layers[0], self.known_detail)
            offset = measure_shake(self.cells, self.seen_detail, self.known_detail)
        if offset.x or offset.y:
            self.look_at(grey, offset)
            self.trust.locate(keypoints, offset)
        if offset.x != self.offset.x or offset.y != self.offset.y:
            self.move_to(offset)
        self.shrinker.shrink_colour(picture, offset, self.seen)
        if not self.has_begun:
            self.backdrop.start_from(self.seen)
            self.has_begun = True
        return keypoints

    cdef void look_at(self, Plane grey, Point offset) noexcept nogil:
        self.shrinker.shrink(grey, False, offset, self.seen.layers[0])
        find_detail(self.cells, self.seen.layers[0], self.seen_detail)

    cdef void explain_light(self) noexcept nogil:
        cdef Colours toned = self.backdrop.toned()
        self.light.measure(self.seen, toned, self.channels)
        find_detail(self.cells, toned.layers[0], self.known_detail)
        if X_LIGHT:
            self.light.fit(self.seen_detail, self.known_detail, self.trust)
        self.backdrop.relight(self.seen, toned, self.light.lighting)
        if X_TONE:
            self.backdrop.retone(self.seen, self.busy, self.light.typical_gain)

    cdef void segment(self, uint8_t caution) noexcept nogil:
        cdef Cells cells = self.cells
        self.foreground, self.earlier = self.earlier, self.foreground
        if X_SMOOTH and self.trust.restless_patches:
            self.smooth_restless()
        self.pbas.measure(self.backdrop.surprise, self.busy)
        self.pbas.weigh(self.seen, self.backdrop, caution, self.evidence)
        if X_KEV:
            self.add_new_keypoints()
        if X_TEX:
            self.excuse_shading()
        memcpy(self.dbg, self.evidence, cells.size)
        self.find_candidates()
        find_novel(cells, self.seen, self.backdrop, self.pbas.thresholds, self.trust.restless, self.evidence)
        cdef Py_ssize_t count = self.sieve.tally(self.foreground, self.evidence, self.trust.restless, self.earlier)
        self.sieve.sift(count, self.seen, self.backdrop, self.foreground)
        spread_by_two(cells, self.foreground, 255, self.busy, self.spare)
        if X_CLOSE:
            spread_by_two(cells, self.busy, 0, self.foreground, self.spare)
        cdef Py_ssize_t i
        for i in range(cells.vectors):
            v_store(self.busy + i * LANES, v_or(v_load(self.busy + i * LANES), v_load(self.unseen + i * LANES)))
        blur(cells, self.foreground, self.cover, self.spare)

    cdef void smooth_restless(self) noexcept nogil:
        cdef Py_ssize_t i, at, channel
        for channel in range(self.channels if X_SMOOTH == 1 else 1):
            surprise = self.backdrop.surprise.layers[channel]
            blur(self.cells, surprise, self.cover, self.spare)
            for i in range(self.cells.vectors):
                at = i * LANES
                v_store(surprise + at, v_select(v_load(self.trust.restless + at), v_load(self.cover + at), v_load(surprise + at)))

    cdef void excuse_shading(self) noexcept nogil:
        cdef Py_ssize_t i, at
        cdef vec seen, known, size, gap, agrees, differs, neutral = v_all(NEUTRAL)
        find_detail(self.cells, self.backdrop.lit.layers[0], self.known_detail)
        for i in range(self.cells.vectors):
            at = i * LANES
            seen, known = v_load(self.seen_detail + at), v_load(self.known_detail + at)
            size, gap = v_max(v_distance(known, neutral), v_distance(seen, neutral)), v_distance(seen, known)
            agrees = v_and(v_at_least(size, v_all(X_TEXD)), v_at_least(v_shift_right(size, 1), gap))
            differs = v_at_least(gap, v_max(v_sub(size, v_shift_right(size, 2)), v_all(X_TEXE)))
            v_store(self.cover + at, v_and_not(v_or(agrees, v_all(128 + X_TEXN)), differs))
        for i in range(X_TEXB):
            blur(self.cells, self.cover, self.cover, self.spare)
        for i in range(self.cells.vectors):
            at = i * LANES
            v_store(self.evidence + at, v_and_not(v_load(self.evidence + at), v_at_least(v_load(self.cover + at), v_all(128 + X_TEX))))

    cdef void add_new_keypoints(self) noexcept nogil:
        """Beside an object, a keypoint that LFBBM+ does not know shows a part that matches the background."""
        cdef Py_ssize_t i, side, at
        cdef Py_ssize_t[5] around = [0, -1, 1, -self.cells.stride, self.cells.stride]
        for i in range(self.trust.steadied.count):
            at = self.trust.spots[i].cell
            if self.busy[at] and self.evidence[at] >= X_KEV and self.trust.is_new(i):
                for side in range(5):
                    self.evidence[at + around[side]] = min(self.evidence[at + around[side]] + KEYPOINT_EVIDENCE, 255)

    cdef void find_candidates(self) noexcept nogil:
        cdef Py_ssize_t i, at
        cdef vec enough, own
        blur(self.cells, self.evidence, self.cover, self.spare)
        for i in range(self.cells.vectors):
            at = i * LANES
            enough = v_select(v_load(self.earlier + at), v_all(ENOUGH_TO_STAY), v_all(ENOUGH_EVIDENCE))
            own = v_and_not(v_at_least(v_load(self.evidence + at), v_all(LEAST_OWN_EVIDENCE)), v_load(self.unseen + at))
            v_store(self.foreground + at, v_and(v_at_least(v_load(self.cover + at), enough), own))

    cdef void label(self, Points keypoints, Plane mask, uint8_t* flags) noexcept nogil:
        """Along an outline the mask is a guess, so there a keypoint is foreground only if LFBBM+ agrees."""
        cdef Py_ssize_t i
        cdef uint8_t cover
        for i in range(keypoints.count):
            cover = self.cover[self.trust.spots[i].cell]
            flags[i] = cover and row_of(mask, keypoints.at[i].y)[keypoints.at[i].x] and (
                cover >= SURE_COVER or self.trust.is_new(i)
            )

    cdef void learn(self, int32_t milliseconds, int32_t still) noexcept nogil:
        self.trust.learn(self.foreground if self.is_warm else self.unseen)
        self.pace.age = min(self.pace.age + milliseconds, <int32_t>GROWN_UP_MILLISECONDS)
        if not self.is_warm:
            self.warm_up()
            return
        self.since_tick += milliseconds
        self.pace.elapsed += milliseconds
        if self.since_tick >= TICK_MILLISECONDS:
            self.lingering.tick(self.foreground, self.backdrop.surprise.layers[0], self.pbas.thresholds.luma)
            if GHOST_EDGE_PERCENT:
                self.lingering.absorb_ghosts(self.foreground, self.seen, self.backdrop)
            self.lingering.absorb_overdue(self.foreground, self.seen, self.backdrop, self.since_tick // TICK_MILLISECONDS, still)
            self.since_tick %= TICK_MILLISECONDS
        if self.pace.elapsed >= LESSON_MILLISECONDS:
            self.trust.review(self.busy, self.pace)
            self.lingering.release_churning(self.busy)
            self.light.learn(self.busy, self.pace)
            self.backdrop.learn(self.seen, self.busy, self.pace)
            self.pbas.learn(self.backdrop.surprise, self.busy, self.pace)
            self.pace.elapsed = 0

    cdef void warm_up(self) noexcept nogil:
        cdef int due = min(SMALL_SAMPLES * self.pace.age // WARM_UP_MILLISECONDS, <int>SMALL_SAMPLES)
        self.pbas.collect(self.backdrop.surprise, self.unseen, due)
        if due == SMALL_SAMPLES:
            self.pbas.settle(self.backdrop)
            self.trust.review(self.unseen, Pace(self.pace.age, 0))
            self.is_warm = True
