# The backdrop: the mean picture of the background, and how it should look in the present light.

cdef enum:
    FINE_BITS = 7  # below a level, in running means
    WORTH_REMEMBERING = 8  # levels
    BACKDROP_MILLISECONDS = 8000


cdef inline vec relit_luma(vec base, wide gain, vec seen) noexcept nogil:
    cdef wide level = v_widen(base)
    cdef wide part = w_shift_right(w_add(w_product(level, w_and(gain, w_all(255))), w_all(128)), 8)
    cdef vec lit = w_narrow(w_add(w_product(level, w_shift_right(gain, 8)), part))
    return v_max(lit, v_and(seen, v_at_least(base, v_all(CLIPPED))))  # it may be any brighter than it seemed


cdef inline wide signed_product(wide number, wide factor, int shift) noexcept nogil:
    """Shifted right, and raised by 32768 >> shift, so that it is never negative."""
    return w_shift_right(w_add(w_product(number, factor), w_all(32768)), shift)


cdef inline vec relit_chroma(vec base, wide gain, wide cast, vec luma) noexcept nogil:
    """The gain deepens a colour, and a cast tints in proportion to brightness. Both are worked in 16ths."""
    cdef wide colour = signed_product(w_sub(v_widen(base), w_all(NEUTRAL)), w_shift_right(gain, 3), 1)
    cdef wide brightness = v_widen(v_add(v_shift_right(luma, 2), v_all(4)))
    cdef wide tint = signed_product(w_sub(w_shift_right(cast, 2), w_all(NO_CAST // 4)), brightness, 3)
    cdef wide raised = w_all((32768 >> 1) + (32768 >> 3) - NO_CAST - 8)
    return w_narrow(w_shift_right(w_sub_sat(w_add(colour, tint), raised), 4))


cdef inline uint16_t stepped(uint16_t mean, uint8_t level, int16_t rate) noexcept nogil:
    """A running mean, with FINE_BITS, after one more level."""
    return mean + ((<int16_t>((level << FINE_BITS) - mean) * rate + WHOLE_RATE // 2) >> RATE_BITS)


cdef inline uint8_t rounded(uint16_t mean) noexcept nogil:
    return <uint16_t>(mean + (1 << FINE_BITS - 1)) >> FINE_BITS


@cython.final
cdef class Backdrop:
    cdef Cells cells
    cdef int channels
    cdef uint16_t* means[CHANNELS]
    cdef Colours base  # the means, rounded
    cdef Colours lit  # what is expected in this frame
    cdef Colours surprise  # what is seen less what is expected, from NEUTRAL
    cdef uint8_t* former  # the luma that the last ghost or still object replaced, or 0
    cdef Tone tone
    cdef uint16_t* gain
    cdef uint16_t* cast
    cdef uint8_t* spare

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height, int channels):
        cdef Cells cells = cells_for(width, height)
        self.cells, self.channels = cells, channels
        cdef int channel
        for channel in range(channels):
            self.means[channel] = new_wide_layer(memory, cells)
        self.base, self.lit = new_colours(memory, cells), new_colours(memory, cells)
        self.surprise = new_colours(memory, cells)
        self.gain, self.cast = new_wide_layer(memory, cells), new_wide_layer(memory, cells)
        self.spare, self.former = new_layer(memory, cells), new_layer(memory, cells)

    cdef void start_from(self, Colours seen) noexcept nogil:
        cdef int channel
        for channel in range(self.channels):
            self.follow(channel, seen.layers[channel], WHOLE_RATE)

    cdef void follow(self, int channel, const uint8_t* target, int16_t rate) noexcept nogil:
        cdef uint16_t* mean = self.means[channel]
        cdef uint8_t* base = self.base.layers[channel]
        cdef Py_ssize_t at
        for at in range(self.cells.size):
            mean[at] = stepped(mean[at], target[at], rate)
            base[at] = rounded(mean[at])

    cdef Colours toned(self) noexcept nogil:
        """The base through the tone curve, valid until the next lesson."""
        cdef Colours toned = self.base
        toned.layers[0] = apply_tone(&self.tone, self.cells, self.base.layers[0], self.spare)
        return toned

    cdef void relight(self, Colours seen, Colours toned, Lighting lighting) noexcept nogil:
        interpolate(self.cells, lighting.gain, self.gain)
        self.relight_luma(seen.layers[0], toned.layers[0])
        if self.channels > 1:
            self.relight_chroma(1, seen.layers[1], lighting.u_cast)
            self.relight_chroma(2, seen.layers[2], lighting.v_cast)

    cdef void retone(self, Colours seen, const uint8_t* busy, int32_t gain) noexcept nogil:
        if refit_tone(&self.tone, self.cells, self.base.layers[0], self.surprise.layers[0], busy, gain):
            self.relight_luma(seen.layers[0], self.toned().layers[0])

    cdef void relight_luma(self, const uint8_t* seen, const uint8_t* base) noexcept nogil:
        lit, surprise, gain = self.lit.layers[0], self.surprise.layers[0], self.gain
        cdef Py_ssize_t i, at
        cdef vec level
        for i in range(self.cells.vectors):
            at = i * LANES
            level = relit_luma(v_load(base + at), w_load(gain + at), v_load(seen + at))
            v_store(lit + at, level)
            v_store(surprise + at, signed_difference(v_load(seen + at), level))

    cdef void relight_chroma(self, int channel, const uint8_t* seen, const int32_t* casts) noexcept nogil:
        base, luma, gain, cast = self.base.layers[channel], self.lit.layers[0], self.gain, self.cast
        lit, surprise = self.lit.layers[channel], self.surprise.layers[channel]
        cdef Py_ssize_t i, at
        cdef vec level
        interpolate(self.cells, casts, cast)
        for i in range(self.cells.vectors):
            at = i * LANES
            level = relit_chroma(v_load(base + at), w_load(gain + at), w_load(cast + at), v_load(luma + at))
            v_store(lit + at, level)
            v_store(surprise + at, signed_difference(v_load(seen + at), level))

    cdef void learn(self, Colours seen, const uint8_t* busy, Pace pace) noexcept nogil:
        """Moves towards what is seen or, behind objects, towards what would be seen in this light."""
        cdef int channel
        for channel in range(self.channels):
            select_cells(self.cells, busy, self.lit.layers[channel], seen.layers[channel], self.spare)
            self.follow(channel, self.spare, rate_for(pace, BACKDROP_MILLISECONDS, 1))

    cdef inline void shift_cell(self, Py_ssize_t at, int channel, int32_t levels) noexcept nogil:
        """Changes the background so that the cell is expected to be so many levels higher."""
        cdef int32_t change = levels * (UNIT_GAIN << FINE_BITS) // max(<int32_t>self.gain[at], 1)
        self.means[channel][at] = clamp(self.means[channel][at] + change, 0, 255 << FINE_BITS)
        self.base.layers[channel][at] = rounded(self.means[channel][at])

    cdef void absorb(self, Colours seen, Py_ssize_t at) noexcept nogil:
        """Takes what is seen in a cell for its background."""
        cdef int channel
        if abs(seen.layers[0][at] - self.lit.layers[0][at]) >= WORTH_REMEMBERING:
            self.former[at] = max(self.base.layers[0][at], 1)
        for channel in range(self.channels):
            self.shift_cell(at, channel, seen.layers[channel][at] - self.lit.layers[channel][at])
            self.lit.layers[channel][at] = seen.layers[channel][at]

    cdef inline bint has_returned(self, const uint8_t* luma, Py_ssize_t at) noexcept nogil:
        """Whether a cell looks far more like its former background than like its present one."""
        cdef int32_t former = self.former[at] * self.gain[at] // UNIT_GAIN
        return former and 3 * abs(luma[at] - former) < abs(luma[at] - self.lit.layers[0][at])
