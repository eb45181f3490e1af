# How each cell has changed: since the last frame, in the last second, and as a rule.

cdef enum:
    ACTIVITY_MILLISECONDS = 8000  # the time constant of the running means
    ACTIVITY_CAP = 31  # levels; a passing object counts as no larger a change than this
    ACTIVITY_SCALE = 8  # so that the mean of small changes survives rounding
    MOST_STILL_CHANGE = 20  # levels; water is not still, however high its threshold
    ARRIVAL_PERIODS = 2  # of stillness, until which `arrival` follows the confidence
    SNAPSHOTS = 8  # of the luma, objects and all
    SNAPSHOT_PERIODS = 5  # between them, so that something passing is in only one
    RECENT_PERIODS = 4  # after so many update periods, nothing is left of an earlier `recent`


cdef inline vec has_stayed(vec luma, vec recent, vec threshold) noexcept nogil:
    cdef vec allowed = v_min(threshold, v_all(MOST_STILL_CHANGE // 2))
    return v_at_least(v_add(allowed, allowed), v_distance(luma, recent))


@cython.final
cdef class History:
    cdef Cells cells
    cdef int channels
    cdef Colours last  # the frame before
    cdef uint8_t* change  # of the luma since that frame
    cdef uint8_t* recent  # the luma, averaged over about the last half second
    cdef uint8_t* stillness  # the update periods since the luma last left `recent`, up to 255
    cdef uint8_t* arrival  # the confidence when the cell came to rest: a parcel arrived as an object
    cdef uint8_t* capped_change
    cdef uint8_t* snapshots[SNAPSHOTS]
    cdef int newest_snapshot, since_snapshot
    cdef uint8_t* outliers  # PBAS's, at the last update
    cdef uint8_t* flips  # 255 where that differs from the update before
    cdef Mean flip_rate  # everywhere, so that it is known of leaves that were taken for an object
    cdef Mean activity  # of `change`, everywhere
    cdef Mean outlier_rate  # how often PBAS finds an outlier where there is no object

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height, int channels):
        cdef Cells cells = cells_for(width, height)
        self.cells, self.channels, self.last = cells, channels, new_colours(memory, cells)
        self.change, self.capped_change = new_layer(memory, cells), new_layer(memory, cells)
        self.recent, self.stillness = new_layer(memory, cells), new_layer(memory, cells)
        self.arrival, self.flip_rate = new_layer(memory, cells), new_mean(memory, cells)
        self.outliers, self.flips = new_layer(memory, cells), new_layer(memory, cells)
        cdef int i
        for i in range(SNAPSHOTS):
            self.snapshots[i] = new_layer(memory, cells)
        self.activity, self.outlier_rate = new_mean(memory, cells), new_mean(memory, cells)

    cdef void start_from(self, Colours seen) noexcept nogil:
        memcpy(self.last.layers[0], seen.layers[0], self.cells.size)
        memcpy(self.recent, seen.layers[0], self.cells.size)
        cdef int i
        for i in range(SNAPSHOTS):
            memcpy(self.snapshots[i], seen.layers[0], self.cells.size)

    cdef void advance(self, Colours seen) noexcept nogil:
        """Measures the change, and keeps this frame for the next."""
        cdef Py_ssize_t i, at, channel
        luma, last, change = seen.layers[0], self.last.layers[0], self.change
        for i in range(self.cells.vectors):
            at = i * LANES
            v_store(change + at, v_distance(v_load(luma + at), v_load(last + at)))
        for channel in range(self.channels):
            memcpy(self.last.layers[channel], seen.layers[channel], self.cells.size)

    cdef void follow_stillness(
        self, const uint8_t* threshold, const uint8_t* confidence, Update update
    ) noexcept nogil:
        cdef Py_ssize_t i, at, _period
        cdef int periods = periods_in(update)
        cdef vec luma, recent, is_still, stillness, is_arriving
        for i in range(self.cells.vectors):
            at = i * LANES
            luma, recent = v_load(self.last.layers[0] + at), v_load(self.recent + at)
            is_still = has_stayed(luma, recent, v_load(threshold + at))
            stillness = v_and(v_add_sat(v_load(self.stillness + at), v_all(periods)), is_still)
            v_store(self.stillness + at, stillness)
            is_arriving = greater(v_all(ARRIVAL_PERIODS), stillness)
            store_where(self.arrival + at, is_arriving, v_load(confidence + at))
            for _period in range(min(periods, <int>RECENT_PERIODS)):
                recent = v_average(recent, luma)
            v_store(self.recent + at, v_select(is_still, recent, luma))

    cdef void follow_rates(
        self, const uint8_t* outliers, const uint8_t* frozen, Update update
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef int rate = rate_for(update, ACTIVITY_MILLISECONDS, 1)
        cdef vec change, now
        for i in range(self.cells.vectors):
            change = v_min(v_load(self.change + i * LANES), v_all(ACTIVITY_CAP))
            v_store(self.capped_change + i * LANES, w_narrow(v_times(change, ACTIVITY_SCALE)))
            now = v_load(outliers + i * LANES)
            v_store(self.flips + i * LANES, v_xor(now, v_load(self.outliers + i * LANES)))
            v_store(self.outliers + i * LANES, now)
        follow(self.cells, self.flip_rate, self.flips, rate, frozen, rate)
        follow(self.cells, self.activity, self.capped_change, rate, frozen, rate)
        follow(self.cells, self.outlier_rate, outliers, rate, frozen, 0)

    cdef void take_snapshot(self, Update update) noexcept nogil:
        """If one is due. A young model takes them more often, to have them all soon."""
        self.since_snapshot += periods_in(update)
        if self.since_snapshot >= min(update.age // (SNAPSHOTS * UPDATE_MILLISECONDS), <int>SNAPSHOT_PERIODS):
            self.newest_snapshot, self.since_snapshot = (self.newest_snapshot + 1) % SNAPSHOTS, 0
            memcpy(self.snapshots[self.newest_snapshot], self.last.layers[0], self.cells.size)
