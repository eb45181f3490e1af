# PBAS on the cells. As in the paper, what counts is the distance to the second nearest sample, and the
# threshold follows the usual distance. But the samples are of the residual, not of the level, so that they
# hold in any light.

cdef enum:
    LUMA_SAMPLES = 12
    CHROMA_SAMPLES = 4  # colour varies less, and more of them score no better
    GROUP = WIDEST_VECTOR  # cells whose samples lie together, and are replaced together
    SAMPLE_MILLISECONDS = 20000  # the mean life of a sample
    # The threshold rises faster than it falls, so it stays high between gusts of wind.
    RISE_MILLISECONDS = 2000
    FALL_MILLISECONDS = 10000
    OUTLIER_SPREADS = 4  # a warm-up sample this many median deviations from the median showed an object
    NOISE_SAMPLE_STEP = 37  # cells between those that the noise is measured on; prime, so no column repeats
    R_PER_USUAL = 3  # the paper's R_scale
    FIRST_USUAL_PER_SPREAD = 20  # the usual distance for a median deviation of 1, with FINE_BITS
    R_HEADROOM = 7  # levels; a distance counts as no more than this above the threshold
    R_PER_NOISE = 2  # the threshold is at least so many times the frame's median distance
    # The least thresholds, in levels, for a picture of full contrast. They shrink with a faint one's.
    LUMA_FLOOR = 6
    CHROMA_FLOOR = 5
    FULL_CONTRAST = 24  # levels of mean deviation among the patches
    LEAST_CONTRAST = 8


cdef struct Samples:
    uint8_t* levels  # by group, then sample, then cell
    int count, collected


cdef inline uint8_t* sample_at(Samples samples, size_t at, int sample) noexcept nogil:
    return samples.levels + (at // GROUP * samples.count + sample) * GROUP + at % GROUP


cdef inline pair two_least(pair least, vec distance) noexcept nogil:
    return pair(v_min(least.first, distance), v_min(least.second, v_max(least.first, distance)))


cdef inline vec second_nearest_luma(vec y, const uint8_t* samples) noexcept nogil:
    cdef pair nearest = pair(v_all(255), v_all(255))
    cdef Py_ssize_t i
    for i in range(LUMA_SAMPLES):
        nearest = two_least(nearest, v_distance(y, v_load(samples + i * GROUP)))
    return nearest.second


cdef inline vec second_nearest_chroma(vec u, vec v, const uint8_t* us, const uint8_t* vs) noexcept nogil:
    cdef pair nearest = pair(v_all(255), v_all(255))
    cdef vec distance
    cdef Py_ssize_t i
    for i in range(CHROMA_SAMPLES):
        distance = v_add_sat(v_distance(u, v_load(us + i * GROUP)), v_distance(v, v_load(vs + i * GROUP)))
        nearest = two_least(nearest, distance)
    return nearest.second


cdef inline void replace_in_group(
    Samples samples, size_t group, int sample, const uint8_t* residual, const uint8_t* frozen
) noexcept nogil:
    cdef Py_ssize_t i, at
    cdef vec is_free
    for i in range(GROUP // LANES):
        at = group * GROUP + i * LANES
        is_free = v_equal(v_load(frozen + at), v_all(0))
        store_where(sample_at(samples, at, sample), is_free, v_load(residual + at))


cdef inline vec median_by_sorting(vec* values, int count) noexcept nogil:
    cdef int i, j
    for i in range(1, count):
        for j in range(i, 0, -1):
            values[j - 1], values[j] = v_min(values[j - 1], values[j]), v_max(values[j - 1], values[j])
    return v_average(values[count // 2 - 1], values[count // 2])


cdef inline pair centre_samples(Samples samples, Py_ssize_t at) noexcept nogil:
    """Makes them relative to their median, and returns that and their spread around it.

    One stretch of outliers was something that passed, and is dropped. Several are a flicker, and are kept.
    """
    cdef vec[LUMA_SAMPLES] values
    cdef int i
    for i in range(samples.count):
        values[i] = v_load(sample_at(samples, at, i))
    cdef vec level, median = median_by_sorting(values, samples.count)
    for i in range(samples.count):
        values[i] = v_distance(values[i], median)
    cdef vec spread = median_by_sorting(values, samples.count)
    cdef vec most = v_add_sat(w_narrow(v_times(spread, OUTLIER_SPREADS)), v_all(2))
    cdef vec is_outlier, was_outlier = v_all(0), stretches = v_all(0)
    for i in range(samples.count):
        is_outlier = greater(v_distance(v_load(sample_at(samples, at, i)), median), most)
        stretches, was_outlier = v_sub(stretches, v_and_not(is_outlier, was_outlier)), is_outlier
    most = v_or(most, v_at_least(stretches, v_all(2)))
    for i in range(samples.count):
        level = v_load(sample_at(samples, at, i))
        level = v_select(v_at_least(most, v_distance(level, median)), level, median)
        v_store(sample_at(samples, at, i), signed_difference(level, median))
    return pair(median, spread)


cdef inline uint8_t threshold_for(uint16_t usual) noexcept nogil:
    return min(<uint16_t>((usual >> 1) * R_PER_USUAL) >> FINE_BITS - 1, 255)


cdef void follow_distance(
    Cells cells, uint16_t* usual, const uint8_t* distance,
    const uint8_t* frozen, Update update, uint8_t* adaptive,
) noexcept nogil:
    """PBAS's controller of the threshold. The headroom keeps a missed object from raising it far."""
    cdef int16_t rise = rate_for(update, RISE_MILLISECONDS, 3)
    cdef int16_t fall = rate_for(update, FALL_MILLISECONDS, 1)
    cdef int16_t rate
    cdef uint16_t mean
    cdef uint8_t level
    cdef Py_ssize_t at
    for at in range(cells.size):
        level = min(<uint16_t>distance[at], <uint16_t>(adaptive[at] + R_HEADROOM))
        rate = rise if <uint16_t>(level << FINE_BITS) > usual[at] else fall
        usual[at] = mean = stepped(usual[at], level, rate & <int8_t>~frozen[at])
        adaptive[at] = threshold_for(mean)


@cython.final
cdef class SmallPbas:
    cdef Cells cells
    cdef int channels
    cdef Samples[CHANNELS] samples
    cdef uint64_t draws
    # For luma and for chroma:
    cdef uint8_t* distance[2]  # to the second nearest sample
    cdef uint16_t* usual[2]
    cdef uint8_t* adaptive[2]  # what the usual distance adds to the threshold
    cdef uint8_t* threshold[2]
    cdef int32_t noise[2]  # the median distance, in 16ths

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height, int channels):
        cdef Cells cells = cells_for(width, height)
        self.cells, self.channels = cells, channels
        cdef int channel, kind, count
        for channel in range(channels):
            count = CHROMA_SAMPLES if channel else LUMA_SAMPLES
            self.samples[channel] = Samples(<uint8_t*>memory.unset(cells.size * count), count, 0)
            memset(self.samples[channel].levels, NEUTRAL, cells.size * count)
        for kind in range(2):
            self.distance[kind], self.adaptive[kind] = new_layer(memory, cells), new_layer(memory, cells)
            self.usual[kind], self.threshold[kind] = new_wide_layer(memory, cells), new_layer(memory, cells)

    cdef void measure(self, Colours residual, const uint8_t* frozen) noexcept nogil:
        cdef Samples ys = self.samples[0], us = self.samples[1], vs = self.samples[2]
        luma, chroma = self.distance[0], self.distance[1]
        cdef Py_ssize_t i, at
        cdef vec u, v
        for i in range(self.cells.vectors):
            at = i * LANES
            v_store(luma + at, second_nearest_luma(v_load(residual.layers[0] + at), sample_at(ys, at, 0)))
        self.noise[0] = self.median_distance(luma, frozen)
        if self.channels > 1:
            for i in range(self.cells.vectors):
                at = i * LANES
                u, v = v_load(residual.layers[1] + at), v_load(residual.layers[2] + at)
                v_store(chroma + at, second_nearest_chroma(u, v, sample_at(us, at, 0), sample_at(vs, at, 0)))
            self.noise[1] = self.median_distance(chroma, frozen)

    cdef void set_thresholds(self, int contrast) noexcept nogil:
        """The floor, plus the cell's adaptive threshold or, where the noise has just risen, the frame's."""
        cdef Py_ssize_t kind, i
        cdef vec floor, noise
        contrast = clamp(contrast, LEAST_CONTRAST, FULL_CONTRAST)
        for kind in range(min(self.channels, 2)):
            adaptive, threshold = self.adaptive[kind], self.threshold[kind]
            floor = v_all((CHROMA_FLOOR if kind else LUMA_FLOOR) * (contrast + 2) // FULL_CONTRAST)
            noise = v_all(min(self.noise[kind] * R_PER_NOISE // 16, 255))
            for i in range(self.cells.vectors):
                v_store(threshold + i * LANES, v_add_sat(floor, v_max(v_load(adaptive + i * LANES), noise)))

    cdef inline vec has_other_colour(self, Py_ssize_t at) noexcept nogil:
        return greater(v_shift_right(v_load(self.distance[1] + at), 1), v_load(self.threshold[1] + at))

    cdef int32_t median_distance(self, const uint8_t* distance, const uint8_t* frozen) noexcept nogil:
        cdef int32_t[256] counts
        cdef int32_t total = 0
        cdef Py_ssize_t i, at
        memset(counts, 0, sizeof(counts))
        for i in range(self.cells.size // NOISE_SAMPLE_STEP):
            at = i * NOISE_SAMPLE_STEP
            counts[distance[at]] += not frozen[at]
            total += not frozen[at]
        return max(median_of(counts, total), 0)

    cdef void learn(self, Colours residual, const uint8_t* frozen, Update update) noexcept nogil:
        cdef uint64_t chance = LUMA_SAMPLES * rate_for(update, SAMPLE_MILLISECONDS, 2), draw
        cdef Py_ssize_t group, channel, kind
        cdef uint32_t which
        cdef Samples samples
        for group in range(self.cells.size // GROUP):
            self.draws += 1
            draw = mixed(spaced(self.draws))
            if draw % WHOLE_RATE < chance:
                which = draw >> 32
                for channel in range(self.channels):
                    samples = self.samples[channel]
                    replace_in_group(samples, group, which % samples.count, residual.layers[channel], frozen)
        for kind in range(min(self.channels, 2)):
            usual, distance = self.usual[kind], self.distance[kind]
            follow_distance(self.cells, usual, distance, frozen, update, self.adaptive[kind])

    cdef void collect(self, Colours residual, const uint8_t* unseen, int percent) noexcept nogil:
        """While warming up: takes samples everywhere, for it is not yet known what moves all the time."""
        cdef Py_ssize_t group, channel
        cdef Samples* samples
        for channel in range(self.channels):
            samples = &self.samples[channel]
            while samples.collected < samples.count * percent // 100:
                for group in range(self.cells.size // GROUP):
                    replace_in_group(samples[0], group, samples.collected, residual.layers[channel], unseen)
                samples.collected += 1

    cdef void settle(self, BackgroundModel background) noexcept nogil:
        """Ends the warm-up: the samples' median is the background, and their outliers were objects."""
        cdef uint8_t[WIDEST_VECTOR] medians, spreads
        cdef pair found
        cdef Py_ssize_t i, channel, lane
        for channel in range(self.channels):
            for i in range(self.cells.vectors):
                found = centre_samples(self.samples[channel], i * LANES)
                v_store(medians, found.first)
                v_store(spreads, found.second)
                for lane in range(LANES):
                    background.shift_cell(i * LANES + lane, channel, medians[lane] - NEUTRAL)
                    self.usual[channel > 0][i * LANES + lane] += spreads[lane] * FIRST_USUAL_PER_SPREAD
        for channel in range(2):
            for i in range(self.cells.size):
                self.adaptive[channel][i] = threshold_for(self.usual[channel][i])
