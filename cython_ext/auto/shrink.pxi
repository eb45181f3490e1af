# From a frame in any layout to the Y, U and V of each cell.

cdef enum:
    # BT.601's weights for the colour differences, in 256ths. Each has 128 of its own colour.
    GREEN_IN_U = 85
    RED_IN_U = 43
    BLUE_IN_V = 21
    GREEN_IN_V = 107


cdef inline vec mean_of_rows(const uint8_t** rows, Py_ssize_t x) noexcept nogil:
    return v_average(
        v_average(v_load(rows[0] + x), v_load(rows[1] + x)), v_average(v_load(rows[2] + x), v_load(rows[3] + x))
    )


cdef inline void merge_rows(
    const uint8_t* top, Py_ssize_t stride, Py_ssize_t shift, Py_ssize_t length, uint8_t* merged
) noexcept nogil:
    """The mean of 1 << shift rows, from four at even steps among them. It reads no more than `length`."""
    cdef const uint8_t* rows[4]
    cdef Py_ssize_t i
    for i in range(4):
        rows[i] = top + (i << shift >> 2) * stride
    for i in range(length // LANES):
        v_store(merged + i * LANES, mean_of_rows(rows, i * LANES))
    if length >= LANES:
        v_store(merged + length - LANES, mean_of_rows(rows, length - LANES))
    else:
        for i in range(length):
            merged[i] = (((rows[0][i] + rows[1][i] + 1) >> 1) + ((rows[2][i] + rows[3][i] + 1) >> 1) + 1) >> 1


cdef inline void merge_columns(uint8_t* row, Py_ssize_t shift, Py_ssize_t count, uint8_t* merged) noexcept nogil:
    """The means of `count` groups of 1 << shift bytes. It spoils the row."""
    cdef Py_ssize_t i
    cdef pair halves
    while shift:
        shift -= 1
        for i in range(((count << shift) + LANES - 1) // LANES):
            halves = v_unzip(v_load(row + 2 * i * LANES), v_load(row + (2 * i + 1) * LANES))
            v_store(row + i * LANES, v_average(halves.first, halves.second))
    memcpy(merged, row, count)


cdef inline vec colour_difference(vec own, wide others) noexcept nogil:
    return w_narrow(w_shift_right(w_sub(w_add(v_times(own, 128), w_all(NEUTRAL * 256 + 127)), others), 8))


cdef inline void split_colour(const uint8_t* row, Py_ssize_t count, uint8_t* u, uint8_t* v) noexcept nogil:
    cdef Py_ssize_t i
    cdef triple bgr
    for i in range((count + LANES - 1) // LANES):
        bgr = v_load_triples(row + 3 * i * LANES)
        v_store(u + i * LANES, colour_difference(bgr.first, w_add(v_times(bgr.second, GREEN_IN_U), v_times(bgr.third, RED_IN_U))))
        v_store(v + i * LANES, colour_difference(bgr.third, w_add(v_times(bgr.first, BLUE_IN_V), v_times(bgr.second, GREEN_IN_V))))


@cython.final
cdef class Shrinker:
    """Cell x, y shows the pixels that lie `offset` further on in the frame, which undoes camera shake."""

    cdef Cells cells
    cdef Py_ssize_t width, height
    cdef Plane rows

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height):
        self.cells, self.width, self.height = cells_for(width, height), width, height
        self.rows = new_plane(memory, CHANNELS * (width + 2 * WIDEST_VECTOR), CHANNELS)

    cdef Box seen(self, Point offset) noexcept nogil:
        """The cells whose pixels all lie in the frame."""
        cdef Py_ssize_t shift = self.cells.shift
        return Box(
            max(-(offset.x >> shift), 0),
            max(-(offset.y >> shift), 0),
            min((self.width - offset.x) >> shift, self.cells.width),
            min((self.height - offset.y) >> shift, self.cells.height),
        )

    cdef void shrink(self, Plane plane, bint halved, Point offset, uint8_t* layer) noexcept nogil:
        cdef Box box = self.seen(offset)
        cdef Py_ssize_t y, shift = self.cells.shift - halved, count = box.right - box.left
        cdef const uint8_t* corner = row_of(plane, offset.y >> halved) + (offset.x >> halved) + (box.left << shift)
        for y in range(box.top, box.bottom):
            merge_rows(corner + (y << shift) * plane.stride, plane.stride, shift, count << shift, self.rows.data)
            merge_columns(self.rows.data, shift, count, layer + cell_at(self.cells, box.left, y))
        repeat_edges(self.cells, layer)

    cdef void shrink_bgr(self, Plane bgr, Point offset, uint8_t* u, uint8_t* v) noexcept nogil:
        cdef Box box = self.seen(offset)
        cdef Py_ssize_t y, at, shift = self.cells.shift, count = box.right - box.left, pixels = count << shift
        cdef const uint8_t* corner = row_of(bgr, offset.y) + CHANNELS * (offset.x + (box.left << shift))
        for y in range(box.top, box.bottom):
            at = cell_at(self.cells, box.left, y)
            merge_rows(corner + (y << shift) * bgr.stride, bgr.stride, shift, CHANNELS * pixels, self.rows.data)
            split_colour(self.rows.data, pixels, row_of(self.rows, 1), row_of(self.rows, 2))
            merge_columns(row_of(self.rows, 1), shift, count, u + at)
            merge_columns(row_of(self.rows, 2), shift, count, v + at)
        repeat_edges(self.cells, u)
        repeat_edges(self.cells, v)

    cdef void shrink_colour(self, Picture picture, Point offset, Colours colours) noexcept nogil:
        if picture.is_bgr:
            self.shrink_bgr(picture.first, offset, colours.layers[1], colours.layers[2])
        elif picture.is_yuv:
            self.shrink(picture.u, True, offset, colours.layers[1])
            self.shrink(picture.v, True, offset, colours.layers[2])
