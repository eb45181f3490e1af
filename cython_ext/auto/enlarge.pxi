# From the blurred mask of the cells to a mask of the frame's size, with outlines between the cells.

cdef enum:
    HALF_COVER = 128


cdef inline Py_ssize_t crossing(const uint8_t* cover, Py_ssize_t x, Py_ssize_t shift) noexcept nogil:
    """The first pixel past the place, between cells x - 1 and x, where the cover passes a half."""
    cdef int32_t rise = abs(cover[x] - cover[x - 1]), needed = abs(2 * (HALF_COVER - cover[x - 1]) - 1)
    return (x << shift) - (1 << shift - 1) + ((needed << shift) + rise) // (2 * rise)


cdef void enlarge(Cells cells, const uint8_t* cover, Point offset, Plane mask) noexcept nogil:
    """Sets the pixels of a clear mask where the cover, interpolated and moved by `offset`, is over a half."""
    cdef uint8_t[LONGEST_ROW] blended, covered
    cdef uint16_t[LONGEST_ROW] edges
    cdef Py_ssize_t y, i, count, start, stop, place, shift = cells.shift, vectors = (cells.width + LANES - 1) // LANES
    cdef const uint8_t* upper
    cdef uint8_t lower_weight
    cdef vec level, found
    for y in range(mask.height):
        place = clamp(((2 * (y - offset.y) + 1) << 3 >> shift) - 8, 0, 16 * (cells.height - 1))  # in 16ths of a cell
        upper, lower_weight = cover + cell_at(cells, 0, place >> 4), place & 15
        found = v_all(0)
        for i in range(vectors):
            found = v_or(found, v_or(v_load(upper + i * LANES), v_load(upper + cells.stride + i * LANES)))
        if not v_any(v_and(found, v_all(HALF_COVER))):
            continue
        for i in range(vectors):
            level = w_narrow(w_shift_right(w_add(
                v_times(v_load(upper + i * LANES), 16 - lower_weight),
                v_times(v_load(upper + cells.stride + i * LANES), lower_weight),
            ), 4))
            v_store(&blended[i * LANES], level)
            v_store(&covered[i * LANES], v_and(level, v_all(HALF_COVER)))
        memset(&covered[cells.width], covered[cells.width - 1], WIDEST_VECTOR)
        count = list_changes(covered, &covered[1], round_up(cells.width - 1, WIDEST_VECTOR), edges)
        start = 0
        for i in range(count + 1):
            stop = clamp(crossing(blended, edges[i] + 1, shift) + offset.x, 0, mask.width) if i < count else mask.width
            if (covered[0] != 0) != i % 2:
                memset(row_of(mask, y) + start, 255, stop - start)
            start = stop
