# The mean picture of the background, and how it should look in the present light.

cdef enum:
    WORTH_REMEMBERING = 8  # levels by which an absorbed cell must differ for its former level to be kept
    CONFIRMED_PERIODS = 2  # a background that was seen for less may be someone who was there at the start
    BACKGROUND_MILLISECONDS = 8000  # the time constant of the mean
    CORRECTION_MILLISECONDS = 600  # the same where the mean is known to be wrong


cdef inline vec relit_luma(vec base, wide gain, vec seen) noexcept nogil:
    cdef wide level = v_widen(base)
    cdef wide part = w_shift_right(w_add(w_product(level, w_and(gain, w_all(255))), w_all(128)), 8)
    cdef vec lit = w_narrow(w_add(w_product(level, w_shift_right(gain, 8)), part))
    return v_max(lit, v_and(seen, v_at_least(base, v_all(CLIPPED))))  # it may be any brighter than it seemed


cdef inline wide signed_product(wide number, wide factor, int shift) noexcept nogil:
    """Shifted right, and raised by 32768 >> shift, so that it is never negative."""
    return w_shift_right(w_add(w_product(number, factor), w_all(32768)), shift)


cdef inline vec within_gamut(vec chroma, vec luma) noexcept nogil:
    """Near white, red, green and blue clip one by one, and the colour fades."""
    cdef vec room = v_sub(v_all(255), luma), twice = v_add_sat(room, room)
    cdef vec most = v_add_sat(v_all(NEUTRAL), v_sub(room, v_shift_right(room, 2)))
    return v_min(v_max(chroma, v_sub_sat(v_all(NEUTRAL), v_add_sat(twice, twice))), most)


cdef inline vec relit_chroma(vec base, wide gain, wide cast, vec luma) noexcept nogil:
    """The gain deepens a colour, and a cast tints in proportion to brightness. Both are worked in 16ths."""
    cdef wide colour = signed_product(w_sub(v_widen(base), w_all(NEUTRAL)), w_shift_right(gain, 3), 1)
    cdef wide brightness = v_widen(v_add(v_shift_right(luma, 2), v_all(4)))
    cdef wide tint = signed_product(w_sub(w_shift_right(cast, 2), w_all(NO_CAST // 4)), brightness, 3)
    cdef wide raised = w_all((32768 >> 1) + (32768 >> 3) - NO_CAST - 8)
    return within_gamut(w_narrow(w_shift_right(w_sub_sat(w_add(colour, tint), raised), 4)), luma)


cdef inline vec outside_range(vec level, const uint8_t* expected, Py_ssize_t stride) noexcept nogil:
    """How far a level lies outside the range of the 3x3 cells around `expected`. A small shift gives 0."""
    cdef vec least = v_all(255), most = v_all(0), other
    cdef Py_ssize_t x, y
    for y in range(-1, 2):
        for x in range(-1, 2):
            other = v_load(expected + y * stride + x)
            least, most = v_min(least, other), v_max(most, other)
    return v_or(v_sub_sat(level, most), v_sub_sat(least, level))


@cython.final
cdef class BackgroundModel:
    cdef Cells cells
    cdef int channels
    cdef uint16_t* means[CHANNELS]
    cdef Colours base  # the means, rounded
    cdef Colours lit  # what is expected in this frame
    cdef Colours residual  # what is seen less what is expected, from NEUTRAL
    cdef uint8_t* former  # the luma before the mean was last replaced, or 0
    cdef uint8_t* age  # the update periods in which the frame has matched the mean, up to 255
    cdef uint16_t* gain
    cdef uint16_t* cast
    cdef uint8_t* target  # what one channel's mean moves towards

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height, int channels):
        cdef Cells cells = cells_for(width, height)
        self.cells, self.channels = cells, channels
        cdef int channel
        for channel in range(channels):
            self.means[channel] = new_wide_layer(memory, cells)
        self.base, self.lit = new_colours(memory, cells), new_colours(memory, cells)
        self.residual = new_colours(memory, cells)
        self.gain, self.cast = new_wide_layer(memory, cells), new_wide_layer(memory, cells)
        self.target, self.former = new_layer(memory, cells), new_layer(memory, cells)
        self.age = new_layer(memory, cells)

    cdef inline Mean mean_of(self, int channel) noexcept nogil:
        return Mean(self.means[channel], self.base.layers[channel])

    cdef void start_from(self, Colours seen) noexcept nogil:
        cdef int channel
        for channel in range(self.channels):
            follow(self.cells, self.mean_of(channel), seen.layers[channel], WHOLE_RATE, self.age, WHOLE_RATE)

    cdef void relight(self, Colours seen, Lighting lighting) noexcept nogil:
        interpolate(self.cells, lighting.gain, self.gain)
        self.relight_luma(seen.layers[0], self.base.layers[0])
        if self.channels > 1:
            self.relight_chroma(1, seen.layers[1], lighting.u_cast)
            self.relight_chroma(2, seen.layers[2], lighting.v_cast)

    cdef void fill_unseen(self, Colours seen, const uint8_t* unseen) noexcept nogil:
        """Puts what is expected into the cells that are not seen, so that they show no object."""
        cdef Py_ssize_t channel, i, at
        for channel in range(self.channels):
            level, lit = seen.layers[channel], self.lit.layers[channel]
            residual = self.residual.layers[channel]
            for i in range(self.cells.vectors):
                at = i * LANES
                store_where(level + at, v_load(unseen + at), v_load(lit + at))
                store_where(residual + at, v_load(unseen + at), v_all(NEUTRAL))
            repeat_edges(self.cells, level)

    cdef void relight_luma(self, const uint8_t* seen, const uint8_t* base) noexcept nogil:
        lit, residual, gain = self.lit.layers[0], self.residual.layers[0], self.gain
        cdef Py_ssize_t i, at
        cdef vec level
        for i in range(self.cells.vectors):
            at = i * LANES
            level = relit_luma(v_load(base + at), w_load(gain + at), v_load(seen + at))
            v_store(lit + at, level)
            v_store(residual + at, signed_difference(v_load(seen + at), level))

    cdef void relight_chroma(self, int channel, const uint8_t* seen, const int32_t* casts) noexcept nogil:
        base, luma, gain, cast = self.base.layers[channel], self.lit.layers[0], self.gain, self.cast
        lit, residual = self.lit.layers[channel], self.residual.layers[channel]
        cdef Py_ssize_t i, at
        cdef vec level
        interpolate(self.cells, casts, cast)
        for i in range(self.cells.vectors):
            at = i * LANES
            level = relit_chroma(v_load(base + at), w_load(gain + at), w_load(cast + at), v_load(luma + at))
            v_store(lit + at, level)
            v_store(residual + at, signed_difference(v_load(seen + at), level))

    cdef void learn(
        self, Colours seen, uint16_t common_gain, const uint8_t* frozen, const uint8_t* stale, Update update
    ) noexcept nogil:
        """Moves towards what is seen, quickly where `stale`.

        Behind objects, and where the frame is clipped, it follows only the whole view's light. The local
        light there is a guess, and is often the object's own shadow or glow.
        """
        cdef int16_t rate = rate_for(update, BACKGROUND_MILLISECONDS, 1)
        cdef int16_t correction = rate_for(update, CORRECTION_MILLISECONDS, 1)
        cdef Py_ssize_t channel, i, at
        cdef wide gain = w_all(common_gain)
        cdef vec mean, zero = v_all(0)
        target = self.target
        for channel in range(self.channels):
            level, base = seen.layers[channel], self.base.layers[channel]
            for i in range(self.cells.vectors):
                at = i * LANES
                mean = v_load(base + at)
                if channel:
                    mean = relit_chroma(mean, gain, w_all(NO_CAST), zero)
                else:
                    mean = relit_luma(mean, gain, zero)
                mean = v_select(v_or(v_load(frozen + at), self.is_white(seen, at)), mean, v_load(level + at))
                if not channel:  # taken below CLIPPED, it would be expected far too dark
                    mean = v_max(mean, v_and(v_load(base + at), self.is_washed_out(at)))
                v_store(target + at, mean)
            follow(self.cells, self.mean_of(channel), target, rate, stale, correction)
        if common_gain > UNIT_GAIN:
            self.rise_past_white(seen.layers[0], common_gain, rate)

    cdef void rise_past_white(self, const uint8_t* luma, uint16_t gain, int32_t rate) noexcept nogil:
        """Adds what a target of 255 leaves out, so that the mean clips when its true level would."""
        cdef Py_ssize_t i, at
        cdef int32_t excess
        for i in range(self.cells.vectors):
            if v_any(v_at_least(v_load(luma + i * LANES), v_all(CLIPPED))):
                for at in range(i * LANES, (i + 1) * LANES):
                    excess = self.base.layers[0][at] * gain // UNIT_GAIN - 255
                    if excess > 0 and luma[at] >= CLIPPED:
                        self.move_mean(at, 0, (excess << FINE_BITS) * rate // WHOLE_RATE)

    cdef inline vec is_white(self, Colours seen, Py_ssize_t at) noexcept nogil:
        """Where the frame is clipped, as expected."""
        return v_at_least(v_min(v_load(seen.layers[0] + at), v_load(self.lit.layers[0] + at)), v_all(CLIPPED))

    cdef inline vec is_washed_out(self, Py_ssize_t at) noexcept nogil:
        """Where the mean is clipped, and the frame is at least as bright as this light would make it."""
        cdef vec is_clipped = v_at_least(v_load(self.base.layers[0] + at), v_all(CLIPPED))
        return v_and(is_clipped, v_at_least(v_load(self.residual.layers[0] + at), v_all(NEUTRAL)))

    cdef void keep_former(
        self, const uint8_t* outliers, const uint8_t* flips, const uint8_t* frozen
    ) noexcept nogil:
        """Keeps the mean of each cell that has just become an outlier, and is about to be learned."""
        cdef Py_ssize_t i, at
        cdef vec where
        for i in range(self.cells.vectors):
            at = i * LANES
            where = v_and_not(v_and(v_load(outliers + at), v_load(flips + at)), v_load(frozen + at))
            store_where(self.former + at, where, v_load(self.base.layers[0] + at))

    cdef void grow_older(self, const uint8_t* outliers, const uint8_t* stale, Update update) noexcept nogil:
        """A stale cell starts young again."""
        cdef Py_ssize_t i, at
        cdef vec matches, most, periods = v_all(periods_in(update))
        age = self.age
        for i in range(self.cells.vectors):
            at = i * LANES
            matches = v_and_not(periods, v_load(outliers + at))
            most = v_select(v_load(stale + at), v_all(CONFIRMED_PERIODS), v_all(255))
            v_store(age + at, v_min(v_add_sat(v_load(age + at), matches), most))

    cdef inline void shift_cell(self, Py_ssize_t at, int channel, int32_t levels) noexcept nogil:
        """Changes the background so that the cell is expected to be so many levels higher."""
        self.move_mean(at, channel, levels * (UNIT_GAIN << FINE_BITS) // max(<int32_t>self.gain[at], 1))

    cdef inline void move_mean(self, Py_ssize_t at, int channel, int32_t change) noexcept nogil:
        self.means[channel][at] = clamp(self.means[channel][at] + change, 0, 255 << FINE_BITS)
        self.base.layers[channel][at] = rounded(self.means[channel][at])

    cdef void absorb(self, Colours seen, Py_ssize_t at) noexcept nogil:
        """Takes what is seen in a cell for its background."""
        cdef int channel
        if abs(seen.layers[0][at] - self.lit.layers[0][at]) >= WORTH_REMEMBERING:
            self.former[at] = max(self.base.layers[0][at], 1)
            self.age[at] = min(self.age[at], <uint8_t>CONFIRMED_PERIODS)
        for channel in range(self.channels):
            self.shift_cell(at, channel, seen.layers[channel][at] - self.lit.layers[channel][at])
            self.lit.layers[channel][at] = seen.layers[channel][at]

    cdef inline bint has_returned(self, const uint8_t* luma, Py_ssize_t at) noexcept nogil:
        """Whether a cell looks far more like its former background than like its present one."""
        cdef int32_t former = self.former[at] * self.gain[at] // UNIT_GAIN
        return former and 3 * abs(luma[at] - former) < abs(luma[at] - self.lit.layers[0][at])
