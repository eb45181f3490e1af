# The `auto` mode: one frame through the models and the network, and then the models' update.

include "cells.pxi"
include "rates.pxi"
include "patches.pxi"
include "shrink.pxi"
include "shake.pxi"
include "keypoints.pxi"
include "misfit.pxi"
include "light.pxi"
include "view.pxi"
include "unseen.pxi"
include "background.pxi"
include "small_pbas.pxi"
include "history.pxi"
include "outliers.pxi"
include "stationary.pxi"
include "convolution.pxi"
include "inputs.pxi"
include "network.pxi"

cdef enum:
    WARM_UP_MILLISECONDS = 1000  # the median of this time is the first background
    QUIET_AGE = 2000  # milliseconds; a younger model skips no frame, so that its background is soon confirmed
    GROWN_UP_MILLISECONDS = 60000  # past this age, no rate depends on it
    STEADY_PERCENT = 75  # of the keypoints in place, which proves that the camera has not moved
    FEWEST_STEADY = 30  # keypoints, for that proof
    SAME_VIEW_PERCENT = 20  # of the usual steady keypoints in place, which proves that the view is the same
    FEWEST_FOR_SAME_VIEW = 15  # keypoints, for that proof
    DOUBTFUL_CONFIDENCE = 80  # odds of about 1 to 4; from here up, a cell is not learned
    CLEARED_CONFIDENCE = 32  # odds of 1 to 20; an outlier below this is surely no object
    STALE_PERIODS = 3  # of stillness, after which such an outlier shows that the mean is wrong
    UPDATES_PER_UNEXPLAINED = 8  # PBAS takes what no small shift explains in only one update of so many


@cython.final
cdef class Auto:
    cdef Memory memory
    cdef Cells cells
    cdef Py_ssize_t width, height
    cdef int channels
    cdef Fast fast
    cdef Shrinker shrinker
    cdef Unseen unseen
    cdef KeypointBackground keypoints
    cdef Light light
    cdef BackgroundModel background
    cdef SmallPbas pbas
    cdef History history
    cdef Outliers outliers
    cdef Network network
    cdef Stationary stationary

    cdef Plane grey  # of a BGR frame
    cdef Colours seen  # the frame's cells, with the shake undone
    cdef uint8_t* seen_detail
    cdef uint8_t* known_detail
    cdef Sources sources
    # Each of these is 0 or 255:
    cdef uint8_t* foreground
    cdef uint8_t* doubtful  # foreground, or not far from it
    cdef uint8_t* frozen  # near a doubtful cell, or unseen: the mean is not learned there
    cdef uint8_t* occluded  # the frozen cells but for those that may be background that moves
    cdef uint8_t* stale  # where the mean background is wrong
    cdef uint8_t* unsampled  # where PBAS does not learn
    cdef uint8_t* half_dilated

    cdef bint has_begun, has_doubtful
    cdef readonly bint is_warm, was_quiet
    cdef readonly int cell
    cdef Update update
    cdef int32_t since_update  # milliseconds
    cdef uint32_t updates

    def __cinit__(self, Py_ssize_t width, Py_ssize_t height, bint colour, dict layers not None):
        self.fast = Fast(width, height)
        cdef Memory memory = Memory()
        cdef Cells cells = cells_for(width, height)
        self.memory, self.cells, self.width, self.height = memory, cells, width, height
        self.channels, self.cell = CHANNELS if colour else 1, 1 << cells.shift
        self.shrinker, self.unseen = Shrinker(memory, width, height), Unseen(memory, width, height)
        self.keypoints = KeypointBackground(memory, width, height, self.fast.capacity)
        self.light = Light(memory, width, height)
        self.background = BackgroundModel(memory, width, height, self.channels)
        self.pbas = SmallPbas(memory, width, height, self.channels)
        self.history = History(memory, width, height, self.channels)
        self.outliers, self.stationary = Outliers(memory, width, height), Stationary(memory, width, height)
        self.network = Network(memory, width, height, layers)
        self.grey, self.seen = new_plane(memory, width, height), new_colours(memory, cells)
        self.seen_detail, self.known_detail = new_layer(memory, cells), new_layer(memory, cells)
        self.foreground, self.doubtful = new_layer(memory, cells), new_layer(memory, cells)
        self.frozen, self.stale = new_layer(memory, cells), new_layer(memory, cells)
        self.unsampled, self.half_dilated = new_layer(memory, cells), new_layer(memory, cells)
        self.occluded = new_layer(memory, cells)
        self.sources = sources_of(self.seen, self.background, self.pbas, self.history, self.keypoints)
        self.sources.outliers = self.outliers.weak
        self.move_to(Point(0, 0))

    def ignore(self, flags):
        """Hides the cells that are not 0 in an array with one byte for each."""
        self.unseen.ignore(sized_plane_of(flags, self.cells.width, self.cells.height))
        self.move_to(Point(0, 0))

    def is_quiet(self, tuple planes):
        """Whether a frame is no different from the last that the models saw, which was empty.

        A frame with another layout is not quiet.
        """
        cdef Picture picture
        cdef bint is_quiet
        if not self.is_at_rest():
            return False
        try:
            picture = picture_of(planes, self.width, self.height)
        except ValueError:
            return False
        if (picture.is_bgr or picture.is_yuv) != (self.channels > 1):
            return False
        with nogil:
            self.shrink(picture, self.grey_of(picture))
            is_quiet = not self.differs_from_last()
        return is_quiet

    def apply(self, planes, uint8_t threshold, double sensitivity, bint may_skip):
        """A frame's keypoints, which of them are foreground, and its cells' confidence and change.

        If `may_skip`, the models do not see a frame that `is_quiet`.
        """
        planes = packed_planes(planes)
        cdef Picture picture = picture_of(planes, self.width, self.height)
        cdef Plane grey
        cdef Points keypoints
        self.sources.sensitivity = math.lround(USUAL_SENSITIVITY * sensitivity)
        with nogil:
            may_skip = may_skip and self.is_at_rest()
            if self.unseen.offset.x or self.unseen.offset.y:
                self.move_to(Point(0, 0))
            grey = self.grey_of(picture)
            # FAST goes first, since its work hides the wait for a frame that is not in the cache.
            keypoints = self.unseen.drop_ignored(self.fast.find(grey, threshold))
            self.shrink(picture, grey)
            self.was_quiet = may_skip and not self.differs_from_last()
            if not self.was_quiet:
                self.undo_shake(picture, grey, keypoints)
                self.compare_with_models()
                self.segment()
        return self.result(keypoints)

    def learn(self, uint16_t milliseconds, double still_seconds):
        """Learns from the last frame that was not quiet, which came so long after the one before."""
        with nogil:
            self.advance(milliseconds, <uint32_t>(1000 * still_seconds / UPDATE_MILLISECONDS))

    def stats(self):
        """The fields of `FrameStats`, for the last frame that was not quiet."""
        cdef Cells cells = self.cells
        cdef View view = self.unseen.view
        seen, known = self.light.seen.channels[0], self.light.known.channels[0]
        cdef int32_t percent = percent_in_view(cells, view, self.foreground) if self.has_doubtful else 0
        cdef int32_t alike = 100, steady = self.keypoints.steady_keypoints
        cdef int32_t needed = SAME_VIEW_PERCENT * self.keypoints.usual_steady_keypoints // 100
        if steady < max(needed, <int32_t>FEWEST_FOR_SAME_VIEW):
            alike = similarity(cells, view, seen, known, 1, percent)
            alike = min(alike, similarity(cells, view, seen, known, cells.across, percent))
        return (
            alike,
            percent,
            colourfulness(cells, view, self.light.seen),
            mean_in_view(cells, view, seen) // PATCH_SAMPLES,
            100 * self.keypoints.dynamic_patches // max(view.patches, 1),
            steady,
            self.unseen.offset.x >> cells.shift,
            self.unseen.offset.y >> cells.shift,
        )

    def inspect(self):
        """Before `learn`: the last frame's inputs by tile, active tiles, confidence and shake."""
        cdef Tiles* tiles = &self.network.tiles
        is_active = np.frombuffer((<char*>tiles.is_active)[:tiles.count], np.bool_).reshape(-1, tiles.across)
        confidence = np.empty((self.cells.height, self.cells.width), np.uint8)
        cdef Plane source = as_plane(self.cells, self.network.confidence)
        move_cells(self.cells, source, Point(0, 0), plane_of(confidence))
        cdef Point offset = self.unseen.offset
        return self.network.all_inputs(&self.sources), is_active, confidence, (offset.x, offset.y)

    cdef void move_to(self, Point offset) noexcept nogil:
        self.unseen.move_to(offset, self.shrinker.seen(offset))

    cdef void shrink(self, Picture picture, Plane grey) noexcept nogil:
        self.shrinker.shrink(grey, False, self.unseen.offset, self.seen.layers[0])
        self.shrinker.shrink_colour(picture, self.unseen.offset, self.seen)

    cdef Plane grey_of(self, Picture picture) noexcept nogil:
        if not picture.is_bgr:
            return picture.first
        bgr_to_grey(picture.first, self.grey)
        return self.grey

    cdef inline bint is_at_rest(self) noexcept nogil:
        """Whether the last frame that the models saw was empty, and in place."""
        if self.has_doubtful or self.outliers.has_gross or self.unseen.offset.x or self.unseen.offset.y:
            return False
        return self.update.age >= QUIET_AGE

    cdef bint differs_from_last(self) noexcept nogil:
        last, sensitivity = self.history.last, self.sources.sensitivity
        luma, sums, noise = self.seen.layers[0], self.light.seen.channels[0], self.pbas.noise[0]
        if any_patch_differs(self.cells, self.unseen.view, luma, sums, noise, sensitivity):
            return True
        return self.outliers.from_frame(self.seen, last, self.pbas, self.unseen.layer, sensitivity)

    cdef void undo_shake(self, Picture picture, Plane grey, Points keypoints) noexcept nogil:
        """Leaves `seen`, `seen_detail` and the keypoints in hand lined up with the background."""
        cdef Py_ssize_t in_place = self.line_up(keypoints)
        if not self.has_begun:
            self.background.start_from(self.seen)
            self.history.start_from(self.seen)
            self.has_begun = True
        elif in_place < FEWEST_STEADY or 100 * in_place < STEADY_PERCENT * keypoints.count:
            find_detail(self.cells, self.background.lit.layers[0], self.known_detail)
            offset = measure_shake(self.cells, self.seen_detail, self.known_detail)
            if offset.x or offset.y:
                self.move_to(offset)
                self.shrink(picture, grey)
                self.line_up(keypoints)

    cdef Py_ssize_t line_up(self, Points keypoints) noexcept nogil:
        """Returns how many keypoints are in place at the present offset."""
        if self.unseen.is_partial():
            self.background.fill_unseen(self.seen, self.unseen.layer)
        find_detail(self.cells, self.seen.layers[0], self.seen_detail)
        return self.keypoints.locate(keypoints, self.unseen.offset)

    cdef void compare_with_models(self) noexcept nogil:
        """Brings all the layers of `sources` up to date."""
        cdef Colours mean = self.background.base
        self.keypoints.draw()
        self.light.measure(self.seen, mean, self.channels, self.unseen.layer)
        find_detail(self.cells, mean.layers[0], self.known_detail)
        self.light.fit(self.seen_detail, self.known_detail, self.keypoints)
        self.background.relight(self.seen, self.light.lighting)
        if self.unseen.is_partial():
            self.background.fill_unseen(self.seen, self.unseen.layer)
        self.pbas.measure(self.background.residual, self.frozen)
        self.pbas.set_thresholds(contrast_of(self.cells, self.unseen.view, self.light.seen.channels[0]))
        self.history.advance(self.seen)

    cdef void segment(self) noexcept nogil:
        """Fills the network's confidence, `foreground` and `doubtful`."""
        cdef Py_ssize_t i, at
        cdef vec confidence, most = v_all(0)
        self.outliers.from_background(self.pbas, self.unseen.layer, self.sources.sensitivity)
        self.outliers.find_tiles(self.foreground, &self.network.tiles)
        significant = self.outliers.significant
        self.sources.outlier_percent = percent_in_view(self.cells, self.unseen.view, significant)
        self.network.run(&self.sources)
        for i in range(self.cells.vectors):
            at = i * LANES
            confidence = v_and_not(v_load(self.network.confidence + at), v_load(self.unseen.layer + at))
            v_store(self.foreground + at, v_at_least(confidence, v_all(FOREGROUND_CONFIDENCE)))
            v_store(self.doubtful + at, v_at_least(confidence, v_all(DOUBTFUL_CONFIDENCE)))
            most = v_max(most, confidence)
        self.has_doubtful = v_any(v_at_least(most, v_all(DOUBTFUL_CONFIDENCE)))

    cdef tuple result(self, Points keypoints):
        """A keypoint is foreground if it is in the mask."""
        shape = self.cells.height, self.cells.width
        confidence, change = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
        flags = np.zeros(keypoints.count, np.bool_)
        cdef Plane covered = plane_of(confidence)
        cdef uint8_t* foreground = <uint8_t*>data_of(flags)
        cdef Py_ssize_t i
        if not self.was_quiet:
            self.unseen.copy_to_frame(self.network.confidence, covered)
            self.unseen.copy_to_frame(self.history.change, plane_of(change))
            for i in range(keypoints.count if self.has_doubtful else 0):
                if self.doubtful[self.keypoints.locations[i].cell]:
                    foreground[i] = is_covered(covered, self.cells.shift, keypoints.at[i])
        return points_array(keypoints), flags, confidence, change

    cdef void advance(self, int32_t milliseconds, uint32_t still_periods) noexcept nogil:
        self.update.age = min(self.update.age + milliseconds, <int32_t>GROWN_UP_MILLISECONDS)
        self.since_update += milliseconds
        self.update.elapsed = self.since_update - self.since_update % UPDATE_MILLISECONDS
        self.since_update %= UPDATE_MILLISECONDS
        if not self.is_warm:
            self.warm_up()
        elif self.update.elapsed:
            self.update_models(still_periods)

    cdef void warm_up(self) noexcept nogil:
        """Learns everywhere, for the foreground of so young a model proves nothing."""
        cdef int percent = min(100 * self.update.age // WARM_UP_MILLISECONDS, 100)
        unseen = self.unseen.layer
        self.is_warm = percent == 100
        self.keypoints.learn(unseen)
        self.pbas.collect(self.background.residual, unseen, percent)
        if self.update.elapsed:
            self.history.follow_stillness(self.pbas.threshold[0], self.network.confidence, self.update)
            self.history.follow_rates(self.outliers.weak, self.frozen, self.update)
            self.history.take_snapshot(self.update)
        if self.is_warm:
            self.pbas.settle(self.background)
            self.keypoints.review(unseen, self.unseen.view.hidden, Update(self.update.age, 0))

    cdef void update_models(self, uint32_t still_periods) noexcept nogil:
        cdef Update update = self.update
        self.history.follow_stillness(self.pbas.threshold[0], self.network.confidence, update)
        self.choose_cells_to_learn()
        self.history.follow_rates(self.outliers.weak, self.occluded, update)
        self.history.take_snapshot(update)
        self.stationary.review(self.foreground, self.outliers.significant, self.history.stillness, update)
        if self.has_doubtful:
            self.stationary.absorb_ghosts(self.foreground, self.history.stillness, self.seen, self.background)
        self.stationary.absorb_overdue(self.doubtful, self.seen, self.background, update, still_periods)
        self.light.misfit.learn(self.frozen, update)
        self.keypoints.review(self.occluded, self.unseen.view.hidden, update)
        self.keypoints.learn(self.occluded)
        self.background.keep_former(self.outliers.weak, self.history.flips, self.frozen)
        self.background.grow_older(self.outliers.weak, self.stale, update)
        self.background.learn(self.seen, self.light.median_gain(), self.frozen, self.stale, update)
        self.pbas.learn(self.background.residual, self.unsampled, update)

    cdef void choose_cells_to_learn(self) noexcept nogil:
        """Fills `frozen`, `occluded`, `stale` and `unsampled`."""
        cdef Py_ssize_t i, at
        cdef vec churning, frozen, occluded, is_still_outlier, stale, unexplained, confidence
        seen, expected = self.seen.layers[0], self.background.lit.layers[0]
        # What no shift of the background explains may be a missed object. Learned at the full rate, it would
        # hide the next one too, and a busy lane would end up with the thresholds of a tree.
        self.updates += 1
        cdef vec is_conservative = v_all(255 if self.updates % UPDATES_PER_UNEXPLAINED else 0)
        dilate(self.cells, self.doubtful, self.frozen, self.half_dilated)
        for i in range(self.cells.vectors):
            at = i * LANES
            churning = self.stationary.is_churning(at)
            frozen = v_and_not(v_load(self.frozen + at), churning)
            is_still_outlier = v_at_least(v_load(self.history.stillness + at), v_all(STALE_PERIODS))
            is_still_outlier = v_and(is_still_outlier, v_load(self.outliers.weak + at))
            unexplained = outside_range(v_load(seen + at), expected + at, self.cells.stride)
            unexplained = v_and_not(greater(unexplained, v_load(self.pbas.threshold[0] + at)), churning)
            # If nothing were learned under foreground, a bush that was once mistaken would stay so.
            occluded = v_or(v_or(unexplained, is_still_outlier), self.pbas.has_other_colour(at))
            occluded = v_or(v_and(occluded, frozen), v_load(self.unseen.layer + at))
            frozen = v_or(frozen, occluded)
            stale = v_and_not(is_still_outlier, frozen)
            confidence = v_load(self.network.confidence + at)
            stale = v_and(stale, v_at_least(v_all(CLEARED_CONFIDENCE), confidence))
            stale = v_and(stale, greater(v_all(FOREGROUND_CONFIDENCE), v_load(self.history.arrival + at)))
            v_store(self.frozen + at, frozen)
            v_store(self.occluded + at, occluded)
            v_store(self.stale + at, stale)
            v_store(self.unsampled + at, v_or(v_or(occluded, stale), v_and(unexplained, is_conservative)))
