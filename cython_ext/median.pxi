# The median of a mask of 0 and 255, which is a count of the set pixels in a box.

cdef enum:
    LARGEST_MEDIAN_RADIUS = 7  # so that a count fits a byte


cdef inline void slide_counts(
    uint8_t* counts, const uint8_t* entering, const uint8_t* leaving, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t x = 0
    cdef vec change
    while x < width:
        change = v_sub(load_some(leaving + x, width - x), load_some(entering + x, width - x))  # 255 is -1
        v_store(counts + x, v_add(v_load(counts + x), change))
        x += LANES


cdef inline void box_median(
    Plane source, Plane target, Py_ssize_t radius, Py_ssize_t top, Py_ssize_t bottom
) noexcept nogil:
    """Writes rows `top` up to `bottom` of the target. The border repeats, as in `cv2.medianBlur`."""
    cdef uint8_t[LARGEST_SIDE + 2 * CACHE_LINE] storage
    cdef uint8_t* counts = &storage[CACHE_LINE]  # for each column, the set pixels within the box's rows
    cdef Py_ssize_t x, y, i, width = source.width, last = source.height - 1
    cdef vec total, majority = v_all(2 * radius * (radius + 1) + 1)
    cdef const uint8_t* row
    memset(counts, 0, width + CACHE_LINE)
    for y in range(top - radius - 1, top + radius):
        row = row_of(source, clamp(y, 0, last))
        for x in range(width):
            counts[x] -= row[x]
    for y in range(top, bottom):
        row = row_of(source, min(y + radius, last))
        slide_counts(counts, row, row_of(source, max(y - radius - 1, 0)), width)
        memset(counts - radius, counts[0], radius)
        memset(counts + width, counts[width - 1], radius)
        x = 0
        while x < width:
            total = v_load(counts + x)
            for i in range(1, radius + 1):
                total = v_add(total, v_add(v_load(counts + x - i), v_load(counts + x + i)))
            store_some(row_of(target, y) + x, v_at_least(total, majority), width - x)
            x += LANES


def median(mask, uint8_t radius):
    """The median of a mask of 0 and 255, over squares of side 2 * radius + 1."""
    if radius > LARGEST_MEDIAN_RADIUS:
        raise ValueError("the radius must be at most 7")
    mask = packed(mask)
    cdef Plane source = plane_of(mask)
    smooth = np.empty((source.height, source.width), np.uint8)
    cdef Plane target = plane_of(smooth)
    with nogil:
        box_median(source, target, radius, 0, source.height)
    return smooth
