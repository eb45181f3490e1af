# From the confidence of each cell to the rows of a full-size mask, by bilinear interpolation and a threshold.

cdef enum:
    FOREGROUND_CONFIDENCE = 128  # the top bit, so one AND tests it
    NO_EDGE = 0xFFFF  # ends a list of edges, and is past any of them


cdef inline Py_ssize_t crossing(const uint8_t* row, Py_ssize_t x, Py_ssize_t shift) noexcept nogil:
    """The first pixel past the place, between cells x - 1 and x, where the threshold is passed."""
    cdef int32_t rise = abs(row[x] - row[x - 1]), needed = abs(2 * (FOREGROUND_CONFIDENCE - row[x - 1]) - 1)
    return (x << shift) + ((needed << shift) + rise) // (2 * rise) - (1 << shift >> 1) if shift else x


@cython.final
cdef class MaskRows:
    """Finds the edges of a mask one row at a time, so that encoding it paints no pixel."""

    cdef Memory memory
    cdef object owner  # of the confidence's memory
    cdef Plane confidence
    cdef Py_ssize_t shift, width, height
    cdef uint8_t* has_foreground  # for each row of cells
    cdef uint8_t* blended  # a row of cells, interpolated down
    cdef uint8_t* covered  # the same, after the threshold

    def __cinit__(self, confidence, Py_ssize_t cell, Py_ssize_t height, Py_ssize_t width):
        check_size(width, height)
        if cell < 1 or cell & (cell - 1):
            raise ValueError("a cell's side must be a power of two")
        self.owner, self.shift, self.width, self.height = packed(confidence), lowest_bit(cell), width, height
        self.confidence = sized_plane_of(self.owner, max(width // cell, 1), max(height // cell, 1))
        self.memory = Memory()
        self.has_foreground = <uint8_t*>self.memory.unset(height)
        self.blended, self.covered = <uint8_t*>self.memory.unset(width), <uint8_t*>self.memory.unset(width)
        cdef Py_ssize_t y
        for y in range(self.confidence.height):
            self.has_foreground[y] = any_foreground(row_of(self.confidence, y), self.confidence.width)

    cdef bint blend(self, Py_ssize_t y) noexcept nogil:
        """Interpolates the cells at the height of pixel row y. False, and no work, if none is foreground."""
        cdef Py_ssize_t place = clamp(((16 * y + 8) >> self.shift) - 8, 0, 16 * (self.confidence.height - 1))
        cdef Py_ssize_t above = place // 16, below = (place + 15) // 16, x = 0, count = self.confidence.width
        cdef wide total
        if not (self.has_foreground[above] or self.has_foreground[below]):
            return False
        upper, lower = row_of(self.confidence, above), row_of(self.confidence, below)
        while x < count:
            total = v_times(load_some(upper + x, count - x), 16 - place % 16)
            total = w_add(total, v_times(load_some(lower + x, count - x), place % 16))
            v_store(self.blended + x, w_narrow(w_shift_right(total, 4)))
            v_store(self.covered + x, v_and(v_load(self.blended + x), v_all(FOREGROUND_CONFIDENCE)))
            x += LANES
        return True

    cdef uint16_t* new_edges(self) except NULL:
        return <uint16_t*>self.memory.unset((self.confidence.width + 2) * sizeof(uint16_t))

    cdef void find_edges(self, Py_ssize_t y, uint16_t* edges) noexcept nogil:
        """Lists the x of each start and stop of the foreground in row y, in order, and then NO_EDGE."""
        cdef Py_ssize_t i, count = 0, pairs = self.confidence.width - 1
        cdef bint starts_covered
        if self.blend(y):
            edges[0], starts_covered = 0, self.covered[0] != 0
            count = list_changes(self.covered, self.covered + 1, pairs, edges + starts_covered)
            count += starts_covered
            for i in range(starts_covered, count):
                edges[i] = crossing(self.blended, edges[i] + 1, self.shift)
            edges[count] = self.width
            count += count % 2
        edges[count] = NO_EDGE


cdef inline bint any_foreground(const uint8_t* confidence, Py_ssize_t count) noexcept nogil:
    cdef vec found = v_all(0)
    cdef Py_ssize_t i
    for i in range((count + LANES - 1) // LANES):
        found = v_or(found, load_some(confidence + i * LANES, count - i * LANES))
    return v_any(v_and(found, v_all(FOREGROUND_CONFIDENCE)))


cdef inline bint is_covered(Plane confidence, Py_ssize_t shift, Point pixel) noexcept nogil:
    """Whether one pixel is in the mask. One exactly on its outline is not."""
    cdef Py_ssize_t down = clamp(((16 * pixel.y + 8) >> shift) - 8, 0, 16 * (confidence.height - 1))
    cdef Py_ssize_t across = clamp(((32 * pixel.x + 16) >> shift) - 16, 0, 32 * (confidence.width - 1))
    upper, lower = row_of(confidence, down // 16), row_of(confidence, (down + 15) // 16)
    cdef int32_t left = upper[across // 32] * (16 - down % 16) + lower[across // 32] * (down % 16)
    cdef Py_ssize_t x = (across + 31) // 32
    cdef int32_t right = upper[x] * (16 - down % 16) + lower[x] * (down % 16)
    return (left >> 4) * (32 - across % 32) + (right >> 4) * (across % 32) > 32 * FOREGROUND_CONFIDENCE - 16


def enlarge(confidence, cell, height, width):
    """The mask: 255 where the confidence, interpolated between the cells' centres, is 128 or more."""
    cdef MaskRows rows = MaskRows(confidence, cell, height, width)
    mask = np.zeros((height, width), np.uint8)
    cdef Plane target = plane_of(mask)
    cdef uint16_t* edges = rows.new_edges()
    cdef const uint16_t* run
    cdef Py_ssize_t y
    with nogil:
        for y in range(target.height):
            rows.find_edges(y, edges)
            run = edges
            while run[0] != NO_EDGE:
                memset(row_of(target, y) + run[0], 255, run[1] - run[0])
                run += 2
    return mask
