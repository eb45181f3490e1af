# PBAS on the cells. As in the paper, a cell is background if two of its samples are near enough, and its
# threshold follows its usual distance from them. But the samples are of the surprise, not of the level,
# so that they hold in any light, and the answer is a measure of evidence, not yes or no.

cdef enum:
    SMALL_SAMPLES = 12
    GROUP = WIDEST_VECTOR  # cells whose samples lie together, and are replaced together
    SAMPLE_MILLISECONDS = 15000
    # A cell's usual distance rises sooner than it falls, so that a lull does not undo what a gust taught.
    RISE_MILLISECONDS = 2000
    FALL_MILLISECONDS = 15000
    OUTLIER_SPREADS = 4
    NOISE_SAMPLE_STEP = 37

    # The parts of a threshold, in levels.
    LUMA_FLOOR = 12
    CHROMA_FLOOR = 7
    PER_USUAL_DISTANCE = 12  # in quarters
    PER_NOISE = 8  # in quarters
    RELIGHT_DOUBT_SHIFT = 3  # this part of a correction for light may be wrong
    SHADOW_SHIFT = 4  # a faint shadow takes this part of the light
    WASHED_OUT = 230  # above this level, colours clip


cdef struct Thresholds:
    uint8_t* luma
    uint8_t* chroma


cdef inline vec evidence_of(vec distance, vec threshold) noexcept nogil:
    """About 64 for each half of the threshold that the distance reaches."""
    cdef vec step = v_average(threshold, v_all(0)), reached = step, evidence = v_all(0)
    cdef int i
    for i in range(4):
        evidence = v_add_sat(evidence, v_and(v_at_least(distance, reached), v_all(FIRST_STEP if i == 0 else 64)))
        reached = v_add_sat(threshold, step if i == 1 else threshold if i == 2 else v_all(0))
    return evidence


cdef inline void keep_two_least(pair* least, vec distance) noexcept nogil:
    least.second = v_min(least.second, v_max(least.first, distance))
    least.first = v_min(least.first, distance)


cdef inline vec median_of_samples(vec* samples) noexcept nogil:
    """It sorts them."""
    cdef int i, j
    for i in range(1, SMALL_SAMPLES):
        for j in range(i, 0, -1):
            samples[j - 1], samples[j] = v_min(samples[j - 1], samples[j]), v_max(samples[j - 1], samples[j])
    return v_average(samples[SMALL_SAMPLES // 2 - 1], samples[SMALL_SAMPLES // 2])


cdef void follow_distance(
    Py_ssize_t size, uint16_t* usual, const uint8_t* distance, const uint8_t* busy, Pace pace, uint8_t* slack
) noexcept nogil:
    cdef int16_t rise = rate_for(pace, RISE_MILLISECONDS, 3), fall = rate_for(pace, FALL_MILLISECONDS, 1), rate
    cdef uint8_t level
    cdef Py_ssize_t at
    for at in range(size):
        level = min(<uint16_t>distance[at], <uint16_t>(slack[at] + X_DC0))  # a missed object teaches little
        rate = (rise if level << FINE_BITS > usual[at] else fall) & <int16_t><int8_t>~busy[at]
        usual[at] = stepped(usual[at], level, rate)
        slack[at] = min(<uint16_t>((usual[at] >> 4) * PER_USUAL_DISTANCE) >> 5, 255)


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
    cdef Thresholds thresholds

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height, int channels):
        cdef Cells cells = cells_for(width, height)
        self.cells, self.channels = cells, channels
        self.samples = <uint8_t*>memory.unset(cells.size * SMALL_SAMPLES * channels)
        memset(self.samples, NEUTRAL, cells.size * SMALL_SAMPLES * channels)
        cdef int kind
        for kind in range(2):
            self.distance[kind], self.slack[kind] = new_layer(memory, cells), new_layer(memory, cells)
            self.usual[kind] = new_wide_layer(memory, cells)
        self.thresholds = Thresholds(new_layer(memory, cells), new_layer(memory, cells))

    cdef inline uint8_t* sample_at(self, size_t at, int sample, int channel) noexcept nogil:
        return self.samples + ((at // GROUP * SMALL_SAMPLES + sample) * self.channels + channel) * GROUP + at % GROUP

    cdef void measure(self, Colours surprise, const uint8_t* busy) noexcept nogil:
        cdef Py_ssize_t i, at, sample
        cdef const uint8_t* samples
        cdef pair luma, chroma
        cdef vec y, u, v
        for i in range(self.cells.vectors):
            at = i * LANES
            luma = chroma = pair(v_all(255), v_all(255))
            samples, y = self.sample_at(at, 0, 0), v_load(surprise.layers[0] + at)
            for sample in range(SMALL_SAMPLES):
                keep_two_least(&luma, v_distance(y, v_load(samples + sample * self.channels * GROUP)))
            v_store(self.distance[0] + at, luma.second)
            if self.channels > 1:
                u, v = v_load(surprise.layers[1] + at), v_load(surprise.layers[2] + at)
                for sample in range(SMALL_SAMPLES):
                    keep_two_least(
                        &chroma, v_add_sat(v_distance(u, v_load(samples + GROUP)), v_distance(v, v_load(samples + 2 * GROUP)))
                    )
                    samples += CHANNELS * GROUP
                v_store(self.distance[1] + at, chroma.second)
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

    cdef void weigh(self, Colours seen, Backdrop backdrop, int32_t caution, uint8_t* evidence) noexcept nogil:
        """The evidence of an object in each cell, 0 to 255. `caution`, in 16ths, scales the thresholds."""
        cdef vec luma_noise = v_all(min(self.noise[0] * PER_NOISE >> 6, 255))
        cdef vec chroma_noise = v_all(min(self.noise[1] * PER_NOISE >> 6, 255))
        cdef vec level, lit, doubt, shadow, washed_out, luma, chroma, tint
        cdef const uint8_t* lit_levels = backdrop.lit.layers[0]
        cdef const uint8_t* base = backdrop.base.layers[0]
        cdef Py_ssize_t i, at
        for i in range(self.cells.vectors):
            at = i * LANES
            level, lit = v_load(seen.layers[0] + at), v_load(lit_levels + at)
            doubt = v_shift_right(v_distance(lit, v_load(base + at)), RELIGHT_DOUBT_SHIFT)
            shadow = v_and(v_at_least(lit, level), v_shift_right(lit, SHADOW_SHIFT))
            tint = v_add_sat(v_distance(v_load(backdrop.lit.layers[1] + at), v_load(backdrop.base.layers[1] + at)), v_distance(v_load(backdrop.lit.layers[2] + at), v_load(backdrop.base.layers[2] + at)))
            washed_out = v_sub_sat(v_min(level, lit), v_sub(v_all(WASHED_OUT), v_add(doubt, doubt)))
            luma = v_add_sat(v_max(v_load(self.slack[0] + at), luma_noise), v_add(v_add(v_add(doubt, v_shift_right(tint, X_TINTY)), shadow), v_min(v_all(LUMA_FLOOR), v_add(v_all(X_DARK), v_shift_right(lit, X_DARKS)))))
            chroma = v_add(v_add(v_shift_right(tint, X_TINT), washed_out), v_all(CHROMA_FLOOR))
            chroma = v_add_sat(v_max(v_load(self.slack[1] + at), chroma_noise), chroma)
            if caution != 16:
                luma, chroma = scaled(luma, caution, 4), scaled(chroma, caution, 4)
            v_store(self.thresholds.luma + at, luma)
            v_store(self.thresholds.chroma + at, chroma)
            v_store(
                evidence + at,
                v_add_sat(evidence_of(v_load(self.distance[0] + at), luma), evidence_of(v_load(self.distance[1] + at), chroma)),
            )

    cdef void replace(self, Py_ssize_t group, int sample, Colours surprise, const uint8_t* busy) noexcept nogil:
        cdef Py_ssize_t i, at, channel
        cdef uint8_t* old
        for i in range(GROUP // LANES):
            at = group * GROUP + i * LANES
            for channel in range(self.channels):
                old = self.sample_at(at, sample, channel)
                v_store(old, v_select(v_load(busy + at), v_load(old), v_load(surprise.layers[channel] + at)))

    cdef void learn(self, Colours surprise, const uint8_t* busy, Pace pace) noexcept nogil:
        cdef uint64_t chance = SMALL_SAMPLES * rate_for(pace, SAMPLE_MILLISECONDS, 2), draw
        cdef Py_ssize_t group, kind
        for group in range(self.cells.size // GROUP):
            self.draws += 1
            draw = mixed(spaced(self.draws))
            if draw % WHOLE_RATE < chance:
                self.replace(group, (draw >> 32) % SMALL_SAMPLES, surprise, busy)
        for kind in range(min(self.channels, 2)):
            follow_distance(self.cells.size, self.usual[kind], self.distance[kind], busy, pace, self.slack[kind])

    cdef void collect(self, Colours surprise, const uint8_t* unseen, int wanted) noexcept nogil:
        """While warming up: takes samples everywhere, for it is not yet known what moves all the time."""
        cdef Py_ssize_t group
        while self.filled < wanted:
            for group in range(self.cells.size // GROUP):
                self.replace(group, self.filled, surprise, unseen)
            self.filled += 1

    cdef void settle(self, Backdrop backdrop) noexcept nogil:
        """Ends the warm-up: the samples' median is the background, and their outliers were passing objects."""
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
                    self.usual[channel > 0][at + lane] += spreads[lane] * X_DV0
