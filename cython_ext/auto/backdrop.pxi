# The backdrop: the mean picture of the background, and how it should look in the present light.

cdef enum:
    FINE_BITS = 7  # below a level, in running means
    BACKDROP_MILLISECONDS = 8000


cdef void relight_luma(
    Py_ssize_t size, const uint8_t* base, const uint16_t* gain, const uint8_t* seen, uint8_t* lit
) noexcept nogil:
    cdef Py_ssize_t at
    cdef uint16_t level
    cdef uint8_t least
    for at in range(size):
        level = (<uint32_t><uint16_t>(base[at] << 8) * <uint16_t>(2 * gain[at])) >> 16
        least = seen[at] if base[at] >= CLIPPED else 0  # what was clipped may be any brighter than it seemed
        lit[at] = max(<uint8_t>min(<uint16_t>(level + 1) >> 1, 255), least)


cdef void relight_chroma(
    Py_ssize_t size, const uint8_t* base, const uint16_t* gain, const uint16_t* cast, const uint8_t* luma, uint8_t* lit
) noexcept nogil:
    cdef Py_ssize_t at
    cdef int16_t level
    for at in range(size):
        level = <int16_t>((base[at] - NEUTRAL) * <int16_t>(gain[at] >> 3)) >> 1
        level = <int16_t>(level + (<int16_t>((<int16_t>(cast[at] - NO_CAST) >> 2) * cast_weight(luma[at])) >> 3) + NO_CAST + 8) >> 4
        lit[at] = min(max(level, <int16_t>0), <int16_t>255)


cdef inline uint16_t stepped(uint16_t mean, uint8_t level, int16_t rate) noexcept nogil:
    """A running mean, with FINE_BITS, after one more level."""
    return mean + ((<int16_t>((level << FINE_BITS) - mean) * rate + WHOLE_RATE // 2) >> RATE_BITS)


cdef inline uint8_t rounded(uint16_t mean) noexcept nogil:
    return <uint16_t>(mean + (1 << FINE_BITS - 1)) >> FINE_BITS


cdef void follow(
    Py_ssize_t size, uint16_t* mean, const uint8_t* target, int16_t rate, uint8_t* base
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(size):
        mean[at] = stepped(mean[at], target[at], rate)
        base[at] = rounded(mean[at])


@cython.final
cdef class Backdrop:
    cdef Cells cells
    cdef int channels
    cdef uint16_t* means[CHANNELS]
    cdef Colours base  # the means, rounded
    cdef Colours lit  # what is expected in this frame
    cdef Colours surprise  # what is seen less what is expected, from NEUTRAL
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
        self.spare = new_layer(memory, cells)

    cdef void start_from(self, Colours seen) noexcept nogil:
        cdef int channel
        for channel in range(self.channels):
            follow(self.cells.size, self.means[channel], seen.layers[channel], WHOLE_RATE, self.base.layers[channel])

    cdef Colours toned(self) noexcept nogil:
        """The base through the tone curve, valid until the next lesson."""
        cdef Colours toned = self.base
        toned.layers[0] = <uint8_t*>apply_tone(&self.tone, self.cells, self.base.layers[0], self.spare)
        return toned

    cdef void relight(self, Colours seen, Colours toned, Lighting lighting) noexcept nogil:
        cdef int channel
        interpolate(self.cells, lighting.gain, self.gain)
        relight_luma(self.cells.size, toned.layers[0], self.gain, seen.layers[0], self.lit.layers[0])
        self.compare(seen, 0)
        for channel in range(1, self.channels):
            interpolate(self.cells, lighting.u_cast if channel == 1 else lighting.v_cast, self.cast)
            relight_chroma(self.cells.size, self.base.layers[channel], self.gain, self.cast, self.lit.layers[0], self.lit.layers[channel])
            self.compare(seen, channel)

    cdef void retone(self, Colours seen, const uint8_t* busy, int32_t gain) noexcept nogil:
        if refit_tone(&self.tone, self.cells, self.base.layers[0], self.surprise.layers[0], busy, gain):
            relight_luma(self.cells.size, self.toned().layers[0], self.gain, seen.layers[0], self.lit.layers[0])
            self.compare(seen, 0)

    cdef void compare(self, Colours seen, int channel) noexcept nogil:
        cdef const uint8_t* levels = seen.layers[channel]
        cdef const uint8_t* lit = self.lit.layers[channel]
        cdef uint8_t* surprise = self.surprise.layers[channel]
        cdef Py_ssize_t i
        for i in range(self.cells.vectors):
            v_store(surprise + i * LANES, signed_difference(v_load(levels + i * LANES), v_load(lit + i * LANES)))

    cdef void learn(self, Colours seen, const uint8_t* busy, Pace pace) noexcept nogil:
        """Moves towards what is seen or, behind objects, towards what would be seen in this light."""
        cdef int16_t rate = rate_for(pace, BACKDROP_MILLISECONDS, 1)
        cdef Py_ssize_t i, at, channel
        cdef uint8_t* target = self.spare
        for channel in range(self.channels):
            levels, lit = seen.layers[channel], self.lit.layers[channel]
            for i in range(self.cells.vectors):
                at = i * LANES
                v_store(target + at, v_select(v_load(busy + at), v_load(lit + at), v_load(levels + at)))
            follow(self.cells.size, self.means[channel], target, rate, self.base.layers[channel])

    cdef inline void shift_cell(self, Py_ssize_t at, int channel, int32_t levels) noexcept nogil:
        """Changes the background so that the cell is expected to be so many levels higher."""
        cdef int32_t change = levels * (UNIT_GAIN << FINE_BITS) // max(<int32_t>self.gain[at], 1)
        self.means[channel][at] = clamp(self.means[channel][at] + change, 0, 255 << FINE_BITS)
        self.base.layers[channel][at] = rounded(self.means[channel][at])

    cdef void absorb(self, Colours seen, Py_ssize_t at) noexcept nogil:
        """Takes what is seen in a cell for its background."""
        cdef int channel
        for channel in range(self.channels):
            self.shift_cell(at, channel, seen.layers[channel][at] - self.lit.layers[channel][at])
