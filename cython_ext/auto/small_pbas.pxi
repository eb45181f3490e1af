# PBAS on the cells. As in the paper, a cell is background if two of its samples are near enough, and its
# threshold follows its usual distance from them. But the samples are of the surprise, not of the level,
# so that they hold in any light, and the answer is a measure of evidence, not yes or no.

cdef enum:
    SMALL_SAMPLES = 12
    GROUP = WIDEST_VECTOR  # cells whose samples lie together, and are replaced together
    SAMPLE_MILLISECONDS = 20000
    # A cell's usual distance rises sooner than it falls, so that a lull does not undo what a gust taught.
    RISE_MILLISECONDS = 2000
    FALL_MILLISECONDS = 10000
    OUTLIER_SPREADS = 4
    NOISE_SAMPLE_STEP = 37
    SLACK_PER_USUAL = 3
    FIRST_USUAL_PER_SPREAD = 20  # with FINE_BITS
    SLACK_HEADROOM = 4  # a distance counts as no more than this above the slack


cdef inline vec median_of_samples(vec* samples) noexcept nogil:
    """It sorts them."""
    cdef int i, j
    for i in range(1, SMALL_SAMPLES):
        for j in range(i, 0, -1):
            samples[j - 1], samples[j] = v_min(samples[j - 1], samples[j]), v_max(samples[j - 1], samples[j])
    return v_average(samples[SMALL_SAMPLES // 2 - 1], samples[SMALL_SAMPLES // 2])


cdef void follow_distance(
    Cells cells, uint16_t* usual, const uint8_t* distance, const uint8_t* busy, Pace pace, uint8_t* slack
) noexcept nogil:
    """PBAS's controller of the threshold. An object that was missed teaches it little."""
    cdef int16_t rise = rate_for(pace, RISE_MILLISECONDS, 3), fall = rate_for(pace, FALL_MILLISECONDS, 1)
    cdef int16_t rate
    cdef uint16_t mean
    cdef uint8_t level
    cdef Py_ssize_t at
    for at in range(cells.size):
        level = min(<uint16_t>distance[at], <uint16_t>(slack[at] + SLACK_HEADROOM))
        rate = rise if <uint16_t>(level << FINE_BITS) > usual[at] else fall
        usual[at] = mean = stepped(usual[at], level, rate & <int8_t>~busy[at])
        slack[at] = min(<uint16_t>((mean >> 1) * SLACK_PER_USUAL) >> FINE_BITS - 1, 255)


cdef inline vec second_nearest_luma(vec y, const uint8_t* samples, Py_ssize_t step) noexcept nogil:
    cdef pair nearest = pair(v_all(255), v_all(255))
    cdef Py_ssize_t sample
    for sample in range(SMALL_SAMPLES):
        nearest = two_least(nearest, v_distance(y, v_load(samples + sample * step)))
    return nearest.second


cdef inline vec second_nearest_chroma(vec u, vec v, const uint8_t* samples) noexcept nogil:
    cdef pair nearest = pair(v_all(255), v_all(255))
    cdef vec distance
    cdef Py_ssize_t _sample
    for _sample in range(SMALL_SAMPLES):
        distance = v_add_sat(v_distance(u, v_load(samples)), v_distance(v, v_load(samples + GROUP)))
        nearest = two_least(nearest, distance)
        samples += CHANNELS * GROUP
    return nearest.second


@cython.final
cdef class SmallPbas:
    cdef Cells cells
    cdef int channels
    cdef uint8_t* samples  # by group, then sample, channel and cell
    cdef int filled  # samples taken while warming up
    cdef uint64_t draws
    # For luma and for chroma:
    cdef uint8_t* distance[2]  # to the second nearest sample
    cdef uint16_t* usual[2]
    cdef uint8_t* slack[2]  # what the usual distance adds to the threshold
    cdef int32_t noise[2]  # the median distance, in 16ths

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height, int channels):
        cdef Cells cells = cells_for(width, height)
        self.cells, self.channels = cells, channels
        self.samples = <uint8_t*>memory.unset(cells.size * SMALL_SAMPLES * channels)
        memset(self.samples, NEUTRAL, cells.size * SMALL_SAMPLES * channels)
        cdef int kind
        for kind in range(2):
            self.distance[kind], self.slack[kind] = new_layer(memory, cells), new_layer(memory, cells)
            self.usual[kind] = new_wide_layer(memory, cells)

    cdef inline uint8_t* sample_at(self, size_t at, int sample, int channel) noexcept nogil:
        cdef size_t row = (at // GROUP * SMALL_SAMPLES + sample) * self.channels + channel
        return self.samples + row * GROUP + at % GROUP

    cdef void measure(self, Colours surprise, const uint8_t* busy) noexcept nogil:
        cdef Py_ssize_t i, at, step = self.channels * GROUP
        cdef const uint8_t* samples
        cdef vec y, u, v
        for i in range(self.cells.vectors):
            at = i * LANES
            samples, y = self.sample_at(at, 0, 0), v_load(surprise.layers[0] + at)
            v_store(self.distance[0] + at, second_nearest_luma(y, samples, step))
            if step > GROUP:
                u, v = v_load(surprise.layers[1] + at), v_load(surprise.layers[2] + at)
                v_store(self.distance[1] + at, second_nearest_chroma(u, v, samples + GROUP))
        for i in range(min(self.channels, 2)):
            self.noise[i] = self.median_distance(self.distance[i], busy)

    cdef int32_t median_distance(self, const uint8_t* distance, const uint8_t* busy) noexcept nogil:
        cdef int32_t[256] counts
        cdef int32_t total = 0
        cdef Py_ssize_t i, at
        memset(counts, 0, sizeof(counts))
        for i in range(self.cells.size // NOISE_SAMPLE_STEP):
            at = i * NOISE_SAMPLE_STEP
            counts[distance[at]] += not busy[at]
            total += not busy[at]
        return max(median_of(counts, total), 0)

    cdef void replace(self, size_t group, int sample, Colours surprise, const uint8_t* busy) noexcept nogil:
        cdef Py_ssize_t i, at, channel
        cdef uint8_t* old
        cdef vec is_free
        for i in range(GROUP // LANES):
            at = group * GROUP + i * LANES
            is_free = v_equal(v_load(busy + at), v_all(0))
            for channel in range(self.channels):
                old = self.sample_at(at, sample, channel)
                store_where(old, is_free, v_load(surprise.layers[channel] + at))

    cdef void learn(self, Colours surprise, const uint8_t* busy, Pace pace) noexcept nogil:
        cdef uint64_t chance = SMALL_SAMPLES * rate_for(pace, SAMPLE_MILLISECONDS, 2), draw
        cdef Py_ssize_t group, kind
        for group in range(self.cells.size // GROUP):
            self.draws += 1
            draw = mixed(spaced(self.draws))
            if draw % WHOLE_RATE < chance:
                self.replace(group, (draw >> 32) % SMALL_SAMPLES, surprise, busy)
        for kind in range(min(self.channels, 2)):
            follow_distance(self.cells, self.usual[kind], self.distance[kind], busy, pace, self.slack[kind])

    cdef void collect(self, Colours surprise, const uint8_t* unseen, int wanted) noexcept nogil:
        """While warming up: takes samples everywhere, for it is not yet known what moves all the time."""
        cdef Py_ssize_t group
        while self.filled < wanted:
            for group in range(self.cells.size // GROUP):
                self.replace(group, self.filled, surprise, unseen)
            self.filled += 1

    cdef void settle(self, Backdrop backdrop) noexcept nogil:
        """Ends the warm-up: the samples' median is the background, and their outliers were objects."""
        cdef vec[SMALL_SAMPLES] samples
        cdef uint8_t[WIDEST_VECTOR] medians, spreads
        cdef vec median, spread, most, old
        cdef Py_ssize_t i, at, sample, channel, lane
        for i in range(self.cells.vectors):
            at = i * LANES
            for channel in range(self.channels):
                for sample in range(SMALL_SAMPLES):
                    samples[sample] = v_load(self.sample_at(at, sample, channel))
                median = median_of_samples(samples)
                for sample in range(SMALL_SAMPLES):
                    samples[sample] = v_distance(samples[sample], median)
                spread = median_of_samples(samples)
                most = v_add_sat(w_narrow(v_times(spread, OUTLIER_SPREADS)), v_all(2))
                for sample in range(SMALL_SAMPLES):
                    old = v_load(self.sample_at(at, sample, channel))
                    old = v_select(v_at_least(most, v_distance(old, median)), old, median)
                    v_store(self.sample_at(at, sample, channel), signed_difference(old, median))
                v_store(medians, median)
                v_store(spreads, spread)
                for lane in range(LANES):
                    backdrop.shift_cell(at + lane, channel, medians[lane] - NEUTRAL)
                    self.usual[channel > 0][at + lane] += spreads[lane] * FIRST_USUAL_PER_SPREAD
