# Whether a patch has edges that no change of light explains. Misfit and texture are sums of squared detail.

cdef enum:
    # These three add up to the misfit that a patch may have.
    MISFIT_FLOOR = 3 * PATCH_SAMPLES
    MISFIT_PER_USUAL = 2
    TEXTURE_PER_MISFIT = 10
    FIRST_USUAL_MISFIT = 8 * PATCH_SAMPLES  # generous, until the patch's own is learned
    MISFIT_MILLISECONDS = 3000  # the time constant of the usual misfit


cdef inline uint16_t square_of(int16_t detail) noexcept nogil:
    cdef int16_t most = 127  # so that the squares of a patch's column add up within 16 bits
    detail = min(max(detail, <int16_t>-most), most)
    return detail * detail


cdef void compare_detail(
    Cells cells,
    const uint8_t* seen,
    const uint8_t* known,
    const int32_t* gain,
    int32_t* misfit,
    int32_t* texture,
) noexcept nogil:
    """For each patch, the detail that its gain does not explain, and the detail that it should have."""
    cdef int16_t[LONGEST_ROW] gains
    cdef uint16_t[LONGEST_ROW] misfits, textures
    cdef Py_ssize_t row, x, y, at, length = cells.across * PATCH
    cdef int16_t expected
    for row in range(cells.down):
        for x in range(cells.across):
            for y in range(PATCH):
                gains[x * PATCH + y] = gain[row * cells.across + x] >> 3
        memset(misfits, 0, sizeof(misfits))
        memset(textures, 0, sizeof(textures))
        for y in range(PATCH_ROWS):
            at = cell_at(cells, 0, row * PATCH + 2 * y)
            for x in range(length):
                expected = <int16_t>((known[at + x] - NEUTRAL) * gains[x] + 16) >> 5
                misfits[x] += square_of(seen[at + x] - NEUTRAL - expected)
                textures[x] += square_of(expected)
        add_up_columns(misfits, misfit + row * cells.across, cells.across)
        add_up_columns(textures, texture + row * cells.across, cells.across)


@cython.final
cdef class Misfit:
    cdef Cells cells
    cdef int32_t* misfit
    cdef int32_t* texture
    cdef int32_t* usual  # the misfit when no object is there: that of noise, leaves or water

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height):
        self.cells = cells_for(width, height)
        self.misfit, self.texture = new_patch_values(memory, self.cells), new_patch_values(memory, self.cells)
        self.usual = new_patch_values(memory, self.cells, FIRST_USUAL_MISFIT)

    cdef void measure(self, const uint8_t* seen, const uint8_t* known, const int32_t* gain) noexcept nogil:
        compare_detail(self.cells, seen, known, gain, self.misfit, self.texture)

    cdef inline bint is_tolerable(self, Py_ssize_t patch, int64_t gain) noexcept nogil:
        gain = max(gain, <int64_t>UNIT_GAIN)  # noise grows with the gain, but does not shrink with it
        cdef int64_t usual = self.usual[patch] * gain * gain // (UNIT_GAIN * UNIT_GAIN)
        cdef int64_t allowed = MISFIT_FLOOR + self.texture[patch] // TEXTURE_PER_MISFIT
        return self.misfit[patch] <= allowed + MISFIT_PER_USUAL * usual

    cdef void learn(self, const uint8_t* frozen, Update update) noexcept nogil:
        cdef int32_t[MOST_PATCHES] covered
        cdef int32_t usual, rate = rate_for(update, MISFIT_MILLISECONDS, 4)
        cdef Py_ssize_t patch
        sum_patches(self.cells, frozen, covered)
        for patch in range(self.cells.patches):
            if not covered[patch]:
                usual = self.usual[patch]  # the cap keeps a missed object from raising it far
                self.usual[patch] = approached(usual, min(self.misfit[patch], 3 * usual + MISFIT_FLOOR), rate)
