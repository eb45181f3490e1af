# Measures camera shake: the offset at which the frame's detail best matches the background's.

cdef enum:
    LEAST_REACH = 10  # cells
    WIDTHS_PER_REACH = 16  # the search reaches at least this part of the width
    MISMATCH_CAP = 10  # so that objects, which match nowhere, have little say
    SHAKE_GAIN = 8  # the percentage by which an offset must match better than none
    SHARP_DIP_PERCENT = 85  # of the mismatch a cell away; below this there is no need to search
    FINE_ROWS = 2  # the step between the rows that are compared near the best offset
    VECTORS_PER_SUM = 16  # so many capped mismatches add up within a byte


cdef inline int shake_reach(Cells cells) noexcept nogil:
    """In cells, an even number."""
    return max(cells.width // WIDTHS_PER_REACH // 2 * 2, <Py_ssize_t>LEAST_REACH)


cdef int32_t mismatch(
    Cells cells, const uint8_t* seen, const uint8_t* known, Point offset, Py_ssize_t row_step
) noexcept nogil:
    cdef Py_ssize_t border = shake_reach(cells) + 1, y = border, i, at
    cdef Py_ssize_t vectors = (cells.width - 2 * border) // WIDEST_VECTOR * (WIDEST_VECTOR // LANES)
    cdef int32_t total = 0
    cdef vec row, gap
    seen += offset.y * cells.stride + offset.x
    while y < cells.height - border:
        row, at = v_all(0), cell_at(cells, (cells.width - vectors * LANES) // 2, y)
        for i in range(vectors):
            gap = v_distance(v_load(seen + at + i * LANES), v_load(known + at + i * LANES))
            row = v_add(row, v_min(gap, v_all(MISMATCH_CAP)))
            if i % VECTORS_PER_SUM == VECTORS_PER_SUM - 1:
                total += v_sum(row)
                row = v_all(0)
        total += v_sum(row)
        y += row_step
    return total


cdef Point best_offset(
    Cells cells, const uint8_t* seen, const uint8_t* known, Point centre, int steps, int step, int row_step
) noexcept nogil:
    """The best of the offsets up to so many steps from the centre, which wins a tie."""
    cdef Point best = centre, offset
    cdef int32_t x, y, cost, least = mismatch(cells, seen, known, centre, row_step)
    for y in range(-steps, steps + 1):
        for x in range(-steps, steps + 1):
            offset = Point(centre.x + x * step, centre.y + y * step)
            if max(abs(offset.x), abs(offset.y)) <= shake_reach(cells):
                cost = mismatch(cells, seen, known, offset, row_step)
                if cost < least:
                    best, least = offset, cost
    return best


cdef inline int32_t tip_of_v(int32_t before, int32_t least, int32_t after, Py_ssize_t shift) noexcept nogil:
    """In pixels, where the tip lies of a V through three mismatches that are a cell apart."""
    cdef int32_t slope = max(max(before, after) - least, 1), lean = min(abs(before - after), slope)
    cdef int32_t pixels = ((lean << shift) + slope) // (2 * slope)
    return pixels if before > after else -pixels


cdef struct Dip:
    int32_t least, left, right, up, down  # the mismatch at an offset, and a cell away from it


cdef Dip dip_at(Cells cells, const uint8_t* seen, const uint8_t* known, Point at) noexcept nogil:
    return Dip(
        mismatch(cells, seen, known, at, FINE_ROWS),
        mismatch(cells, seen, known, Point(at.x - 1, at.y), FINE_ROWS),
        mismatch(cells, seen, known, Point(at.x + 1, at.y), FINE_ROWS),
        mismatch(cells, seen, known, Point(at.x, at.y - 1), FINE_ROWS),
        mismatch(cells, seen, known, Point(at.x, at.y + 1), FINE_ROWS),
    )


cdef Point measure_shake(Cells cells, const uint8_t* seen, const uint8_t* known) noexcept nogil:
    """In pixels, how far the detail that is `seen` lies from where it is `known`."""
    cdef Point best = Point(0, 0)
    cdef Dip dip = dip_at(cells, seen, known, best)
    cdef int32_t unmoved = dip.least, steps = shake_reach(cells) // 2
    if 100 * unmoved > SHARP_DIP_PERCENT * min(dip.left, dip.right, dip.up, dip.down):
        best = best_offset(cells, seen, known, best, steps, 2, steps + 1)
        best = best_offset(cells, seen, known, best, 1, 1, FINE_ROWS)
        dip = dip_at(cells, seen, known, best)
    cdef int32_t at_tip = dip.least - max(abs(dip.left - dip.right), abs(dip.up - dip.down)) // 2
    if 100 * at_tip >= (100 - SHAKE_GAIN) * unmoved:
        return Point(0, 0)
    return Point(
        best.x * (1 << cells.shift) + tip_of_v(dip.left, dip.least, dip.right, cells.shift),
        best.y * (1 << cells.shift) + tip_of_v(dip.up, dip.least, dip.down, cells.shift),
    )
