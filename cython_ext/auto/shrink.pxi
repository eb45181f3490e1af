# From a frame in any layout to the Y, U and V of each cell.

cdef enum:
    # BT.601's U for each level by which blue exceeds the luma, and V for red, in 128ths.
    U_PER_BLUE = 72
    V_PER_RED = 91


cdef inline vec mean_of_rows(const uint8_t** rows, Py_ssize_t x, Py_ssize_t count) noexcept nogil:
    cdef vec upper = v_average(load_some(rows[0] + x, count), load_some(rows[1] + x, count))
    return v_average(upper, v_average(load_some(rows[2] + x, count), load_some(rows[3] + x, count)))


cdef inline void merge_rows(
    const uint8_t* top, Py_ssize_t stride, Py_ssize_t shift, Py_ssize_t length, uint8_t* merged
) noexcept nogil:
    """The mean of 1 << shift rows, from four at even steps among them. It reads no more than `length`."""
    cdef const uint8_t* rows[4]
    cdef Py_ssize_t i
    for i in range(4):
        rows[i] = top + (i << shift >> 2) * stride
    for i in range(length // LANES):
        v_store(merged + i * LANES, mean_of_rows(rows, i * LANES, LANES))
    if length % LANES:
        i = max(length - LANES, 0)  # overlapping the vector before, if there is one
        v_store(merged + i, mean_of_rows(rows, i, length))


cdef inline vec mean_of_pairs(const uint8_t* row) noexcept nogil:
    cdef pair halves = v_unzip(v_load(row), v_load(row + LANES))
    return v_average(halves.first, halves.second)


cdef inline void merge_columns(
    uint8_t* row, Py_ssize_t shift, Py_ssize_t count, uint8_t* merged
) noexcept nogil:
    """The means of `count` groups of 1 << shift bytes. It spoils the row."""
    cdef Py_ssize_t i
    cdef vec means
    while shift > 1:
        shift -= 1
        for i in range(((count << shift) + LANES - 1) // LANES):
            v_store(row + i * LANES, mean_of_pairs(row + 2 * i * LANES))
    for i in range((count + LANES - 1) // LANES):
        means = mean_of_pairs(row + 2 * i * LANES) if shift else v_load(row + i * LANES)
        store_some(merged + i * LANES, means, count - i * LANES)


cdef inline void pick_blue_and_red(
    const uint8_t* row, Py_ssize_t count, uint8_t* blue, uint8_t* red
) noexcept nogil:
    cdef Py_ssize_t i
    cdef triple bgr
    for i in range((count + LANES - 1) // LANES):
        bgr = v_load_triples(row + 3 * i * LANES)
        v_store(blue + i * LANES, bgr.first)
        v_store(red + i * LANES, bgr.third)


cdef void colour_difference(
    Cells cells, const uint8_t* primary, const uint8_t* luma, uint8_t factor, uint8_t* difference
) noexcept nogil:
    cdef Py_ssize_t i
    cdef wide plus, minus
    for i in range(cells.vectors):
        plus = w_add(v_times(v_load(primary + i * LANES), factor), w_all(NEUTRAL * 128 + 64))
        minus = v_times(v_load(luma + i * LANES), factor)
        v_store(difference + i * LANES, w_narrow(w_shift_right(w_sub_sat(plus, minus), 7)))


@cython.final
cdef class Shrinker:
    """A cell shows the pixels that lie `offset` further on in the frame, which undoes camera shake."""

    cdef Cells cells
    cdef Py_ssize_t width, height
    cdef Plane rows
    cdef uint8_t* blue
    cdef uint8_t* red

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height):
        self.cells, self.width, self.height = cells_for(width, height), width, height
        self.rows = new_plane(memory, CHANNELS * (width + 2 * WIDEST_VECTOR), CHANNELS)
        self.blue, self.red = new_layer(memory, self.cells), new_layer(memory, self.cells)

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
        cdef Py_ssize_t i, y, shift = self.cells.shift - halved, count = box.right - box.left
        cdef const uint8_t* source
        for y in range(box.top, box.bottom):
            if shift < 0:  # the plane has fewer samples than there are cells
                double_row(plane, offset.y + y, self.rows.data, self.width)
                memcpy(layer + cell_at(self.cells, box.left, y), self.rows.data + offset.x + box.left, count)
                continue
            for i in range(1 << min(shift, 2)):  # the next cells' rows
                fetch_row(plane, (offset.y >> halved) + (y + 1 << shift) + (i << max(shift - 2, 0)))
            source = row_of(plane, (offset.y >> halved) + (y << shift))
            source += (offset.x >> halved) + (box.left << shift)
            merge_rows(source, plane.stride, shift, count << shift, self.rows.data)
            merge_columns(self.rows.data, shift, count, layer + cell_at(self.cells, box.left, y))
        repeat_edges(self.cells, layer)

    cdef void shrink_blue_and_red(self, Plane bgr, Point offset) noexcept nogil:
        cdef Box box = self.seen(offset)
        cdef Py_ssize_t y, at, shift = self.cells.shift, count = box.right - box.left
        cdef const uint8_t* source
        for y in range(box.top, box.bottom):
            at = cell_at(self.cells, box.left, y)
            source = row_of(bgr, offset.y + (y << shift)) + CHANNELS * (offset.x + (box.left << shift))
            merge_rows(source, bgr.stride, shift, CHANNELS * count << shift, self.rows.data)
            pick_blue_and_red(self.rows.data, count << shift, row_of(self.rows, 1), row_of(self.rows, 2))
            merge_columns(row_of(self.rows, 1), shift, count, self.blue + at)
            merge_columns(row_of(self.rows, 2), shift, count, self.red + at)
        repeat_edges(self.cells, self.blue)
        repeat_edges(self.cells, self.red)

    cdef void shrink_colour(self, Picture picture, Point offset, Colours colours) noexcept nogil:
        """Adds U and V to the luma, which is already shrunk."""
        if picture.is_bgr:
            self.shrink_blue_and_red(picture.first, offset)
            colour_difference(self.cells, self.blue, colours.layers[0], U_PER_BLUE, colours.layers[1])
            colour_difference(self.cells, self.red, colours.layers[0], V_PER_RED, colours.layers[2])
        elif picture.is_yuv:
            self.shrink(picture.u, True, offset, colours.layers[1])
            self.shrink(picture.v, True, offset, colours.layers[2])
