# From the blurred mask of the cells to a mask of the frame's size, with outlines between the cells.

cdef enum:
    HALF_COVER = 128


cdef inline Py_ssize_t crossing(const uint8_t* cover, Py_ssize_t x, Py_ssize_t shift) noexcept nogil:
    """The first pixel past the place, between cells x - 1 and x, where the cover passes a half."""
    cdef int32_t rise = abs(cover[x] - cover[x - 1]), needed = abs(2 * (HALF_COVER - cover[x - 1]) - 1)
    return (x << shift) - (1 << shift - 1) + ((needed << shift) + rise) // (2 * rise)


cdef inline bint blend_rows(
    Cells cells, const uint8_t* upper, uint8_t sixteenths, uint8_t* blended
) noexcept nogil:
    """Interpolates so far towards the row below. It does nothing, and says so, if both are uncovered."""
    cdef const uint8_t* lower = upper + cells.stride
    cdef Py_ssize_t i, vectors = (cells.width + LANES - 1) // LANES
    cdef vec found = v_all(0)
    cdef wide total
    for i in range(vectors):
        found = v_or(found, v_or(v_load(upper + i * LANES), v_load(lower + i * LANES)))
    if not v_any(v_and(found, v_all(HALF_COVER))):
        return False
    for i in range(vectors):
        total = v_times(v_load(upper + i * LANES), 16 - sixteenths)
        total = w_add(total, v_times(v_load(lower + i * LANES), sixteenths))
        v_store(blended + i * LANES, w_narrow(w_shift_right(total, 4)))
    memset(blended + cells.width, blended[cells.width - 1], WIDEST_VECTOR)
    return True


cdef inline void paint_row(
    Cells cells, const uint8_t* cover, Py_ssize_t offset, uint8_t* row, Py_ssize_t width
) noexcept nogil:
    cdef uint8_t[LONGEST_ROW] covered
    cdef uint16_t[LONGEST_ROW] edges
    cdef Py_ssize_t i, start = 0, stop, length = round_up(cells.width - 1, WIDEST_VECTOR)
    for i in range(length // LANES + 1):
        v_store(&covered[i * LANES], v_and(v_load(cover + i * LANES), v_all(HALF_COVER)))
    cdef Py_ssize_t count = list_changes(covered, &covered[1], length, edges)
    for i in range(count + 1):
        stop = clamp(crossing(cover, edges[i] + 1, cells.shift) + offset, 0, width) if i < count else width
        if (covered[0] != 0) != i % 2:
            memset(row + start, 255, stop - start)
        start = stop


cdef void enlarge(Cells cells, const uint8_t* cover, Point offset, Plane mask) noexcept nogil:
    """Sets the pixels of a clear mask where the cover, moved by `offset`, is over a half."""
    cdef uint8_t[LONGEST_ROW] blended
    cdef Py_ssize_t y, place  # in 16ths of a cell
    for y in range(mask.height):
        place = clamp(((16 * (y - offset.y) + 8) >> cells.shift) - 8, 0, 16 * (cells.height - 1))
        if blend_rows(cells, cover + cell_at(cells, 0, place // 16), place % 16, blended):
            paint_row(cells, blended, offset.x, row_of(mask, y), mask.width)
