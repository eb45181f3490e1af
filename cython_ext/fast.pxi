# FAST-9/16 corners with 3x3 suppression (Rosten and Drummond, 2006), the same ones as OpenCV's.
#
# Each row is sifted a vector at a time, by cheap tests first. A sieve writes the vectors that survive it
# to a list, without a branch, for on real pictures a branch would be guessed wrong too often.

cdef enum:
    RING_RADIUS = 3
    ROWS_AHEAD = 6
    NARROWEST_ROW = LANES + 2 * RING_RADIUS


cdef struct Ring:
    # The rows that the ring crosses, from three above its centre to three below.
    const uint8_t* up3
    const uint8_t* up2
    const uint8_t* up1
    const uint8_t* level
    const uint8_t* down1
    const uint8_t* down2
    const uint8_t* down3


cdef struct ScoreRow:
    uint8_t* scores  # by how much each pixel passes the threshold; 0 if it is no corner
    int32_t* starts  # the x of each vector that holds a corner
    Py_ssize_t count


cdef inline Ring ring_at(Plane grey, Py_ssize_t y) noexcept nogil:
    cdef const uint8_t* row = row_of(grey, y)
    cdef Py_ssize_t down = grey.stride
    return Ring(row - 3 * down, row - 2 * down, row - down, row, row + down, row + 2 * down, row + 3 * down)


cdef inline vec contrast(vec bright, vec dark, vec centre, vec threshold) noexcept nogil:
    """By how much more than the threshold `bright` is above the centre, or `dark` is below it."""
    return v_sub_sat(v_max(v_sub_sat(bright, centre), v_sub_sat(centre, dark)), threshold)


cdef inline pair cross_bounds(vec a, vec opposite_a, vec b, vec opposite_b) noexcept nogil:
    """The brightest and the darkest that an arc can be, since it holds one of any two opposite pixels."""
    return pair(
        v_min(v_max(a, opposite_a), v_max(b, opposite_b)), v_max(v_min(a, opposite_a), v_min(b, opposite_b))
    )


cdef inline pair upright_bounds(Ring ring, Py_ssize_t x) noexcept nogil:
    return cross_bounds(
        v_load(ring.up3 + x), v_load(ring.down3 + x), v_load(ring.level + x - 3), v_load(ring.level + x + 3)
    )


cdef inline bint passes_upright(Ring ring, Py_ssize_t x, vec threshold) noexcept nogil:
    cdef pair bounds = upright_bounds(ring, x)
    return v_any(contrast(bounds.first, bounds.second, v_load(ring.level + x), threshold))


cdef inline bint passes_both_crosses(Ring ring, Py_ssize_t x, vec threshold) noexcept nogil:
    cdef pair upright = upright_bounds(ring, x)
    cdef pair slanted = cross_bounds(
        v_load(ring.up2 + x - 2), v_load(ring.down2 + x + 2),
        v_load(ring.up2 + x + 2), v_load(ring.down2 + x - 2),
    )
    cdef vec bright = v_min(upright.first, slanted.first), dark = v_max(upright.second, slanted.second)
    return v_any(contrast(bright, dark, v_load(ring.level + x), threshold))


cdef inline void load_ring(Ring ring, Py_ssize_t x, vec* pixels) noexcept nogil:
    pixels[0], pixels[8] = v_load(ring.up3 + x), v_load(ring.down3 + x)
    pixels[1], pixels[9] = v_load(ring.up3 + x + 1), v_load(ring.down3 + x - 1)
    pixels[2], pixels[10] = v_load(ring.up2 + x + 2), v_load(ring.down2 + x - 2)
    pixels[3], pixels[11] = v_load(ring.up1 + x + 3), v_load(ring.down1 + x - 3)
    pixels[4], pixels[12] = v_load(ring.level + x + 3), v_load(ring.level + x - 3)
    pixels[5], pixels[13] = v_load(ring.down1 + x + 3), v_load(ring.up1 + x - 3)
    pixels[6], pixels[14] = v_load(ring.down2 + x + 2), v_load(ring.up2 + x - 2)
    pixels[7], pixels[15] = v_load(ring.down3 + x + 1), v_load(ring.up3 + x - 1)


cdef inline vec brightest_arc(const vec* pixels) noexcept nogil:
    """The greatest, over the 16 arcs of nine pixels, of the least pixel in the arc."""
    cdef vec[8] twos
    cdef vec best = v_all(0), shared, early, late
    cdef int i, k
    for i in range(8):
        twos[i] = v_min(pixels[2 * i + 1], pixels[(2 * i + 2) & 15])
    # The four arcs that start at pixels 2k to 2k + 3 share six pixels, and each two of them share eight.
    for i in range(4):
        k = 2 * i
        shared = v_min(v_min(twos[k + 1], twos[(k + 2) & 7]), twos[(k + 3) & 7])
        early = v_min(twos[k], v_max(pixels[2 * k], pixels[(2 * k + 9) & 15]))
        late = v_min(twos[(k + 4) & 7], v_max(pixels[2 * k + 2], pixels[(2 * k + 11) & 15]))
        best = v_max(best, v_min(shared, v_max(early, late)))
    return best


cdef inline vec corner_scores(Ring ring, Py_ssize_t x, vec threshold) noexcept nogil:
    cdef vec[16] pixels
    cdef vec centre = v_load(ring.level + x), brightest_pair = v_all(0)
    cdef int i
    load_ring(ring, x, pixels)
    # A bright arc holds two opposite pixels, which a dark arc rules out. So each lane can be a corner of
    # only one kind, and inverting the lanes of the dark kind halves the search.
    for i in range(8):
        brightest_pair = v_max(brightest_pair, v_min(pixels[i], pixels[i + 8]))
    cdef vec invert = v_at_least(centre, brightest_pair)
    for i in range(16):
        pixels[i] = v_xor(pixels[i], invert)
    return v_sub_sat(brightest_arc(pixels), v_add_sat(v_xor(centre, invert), threshold))


cdef inline Py_ssize_t sift_row(Ring ring, Py_ssize_t width, vec threshold, int32_t* starts) noexcept nogil:
    """Lists the vectors that may hold a corner. The last overlaps its neighbour, to end with the row."""
    cdef Py_ssize_t x = RING_RADIUS, last = width - RING_RADIUS - LANES, listed = 0, kept = 0, i
    while x < last:
        starts[listed] = x
        listed += passes_upright(ring, x, threshold)
        x += LANES
    starts[listed] = last
    for i in range(listed + 1):
        x = starts[i]
        starts[kept] = x
        kept += passes_both_crosses(ring, x, threshold)
    return kept


cdef inline void score_row(Ring ring, Py_ssize_t width, vec threshold, ScoreRow* row) noexcept nogil:
    cdef uint8_t* scores = row.scores
    cdef int32_t* starts = row.starts
    cdef Py_ssize_t x, i, kept = 0
    cdef vec found
    for i in range(sift_row(ring, width, threshold, starts)):
        x = starts[i]
        found = corner_scores(ring, x, threshold)
        v_store(scores + x, found)
        starts[kept] = x
        kept += v_any(found)
    row.count = kept


cdef inline void clear_row(ScoreRow* row) noexcept nogil:
    cdef ScoreRow old = row[0]
    cdef Py_ssize_t i
    for i in range(old.count):
        v_store(old.scores + old.starts[i], v_all(0))
    row.count = 0


cdef inline vec most_of_three(const uint8_t* middle) noexcept nogil:
    return v_max(v_max(v_load(middle - 1), v_load(middle + 1)), v_load(middle))


cdef inline Point* add_peaks(
    const uint8_t* above, ScoreRow row, const uint8_t* below, int32_t y, Point* found
) noexcept nogil:
    """Adds the corners that score higher than all eight neighbours, and returns the new end of the list."""
    cdef Py_ssize_t i, x
    cdef int32_t column, previous = 0
    cdef uint64_t lanes
    cdef vec rivals
    for i in range(row.count):
        x = row.starts[i]
        rivals = v_max(most_of_three(above + x), most_of_three(below + x))
        rivals = v_max(rivals, v_max(v_load(row.scores + x - 1), v_load(row.scores + x + 1)))
        lanes = v_lanes(v_xor(v_at_least(rivals, v_load(row.scores + x)), v_all(255)))
        while lanes:
            column = x + first_lane(lanes)
            found[0] = Point(column, y)
            found += column > previous  # the overlapping last vector may repeat a corner
            previous = max(previous, column)
            lanes &= lanes - 1
    return found


@cython.final
cdef class Fast:
    """Finds the corners of frames of one size, in memory that it reuses."""

    cdef Memory memory
    cdef Py_ssize_t width, height
    cdef Py_ssize_t capacity  # the most corners that a frame can have
    cdef ScoreRow[3] rows
    cdef Point* found
    cdef Plane widened  # a copy, for frames too narrow for one vector

    def __cinit__(self, Py_ssize_t width, Py_ssize_t height):
        check_size(width, height)
        self.memory = Memory()
        self.width, self.height = width, height
        self.capacity = (width // 2) * (height // 2)
        self.found = <Point*>self.memory.unset((self.capacity + 1) * sizeof(Point))
        cdef int i
        for i in range(3):
            self.rows[i].scores = <uint8_t*>self.memory.zeroed(width + NARROWEST_ROW)
            self.rows[i].starts = <int32_t*>self.memory.unset((width // LANES + 1) * sizeof(int32_t))
        if width < NARROWEST_ROW:
            self.widened = new_plane(self.memory, NARROWEST_ROW, height)

    cdef Points find(self, Plane grey, uint8_t threshold) noexcept nogil:
        """The corners in row order, valid until the next call."""
        cdef ScoreRow above = self.rows[0], level = self.rows[1], below = self.rows[2]
        cdef Point* end = self.found
        cdef Py_ssize_t y
        # OpenCV scores a contrast of 1 as 0, which never wins, so thresholds 0 and 1 are the same.
        cdef vec least = v_all(max(threshold, 1))
        if min(self.width, self.height) <= 2 * RING_RADIUS:
            return Points(self.found, 0)
        if self.width < NARROWEST_ROW:
            for y in range(self.height):
                memcpy(row_of(self.widened, y), row_of(grey, y), self.width)
            grey = self.widened
        for y in range(RING_RADIUS, self.height - RING_RADIUS + 1):
            above, level, below = level, below, above
            clear_row(&below)
            fetch_row(grey, y + ROWS_AHEAD)
            if y < self.height - RING_RADIUS:
                score_row(ring_at(grey, y), grey.width, least, &below)
                v_store(below.scores + self.width - RING_RADIUS, v_all(0))  # what widening added
            end = add_peaks(above.scores, level, below.scores, y - 1, end)
        clear_row(&above)
        clear_row(&level)
        return Points(self.found, end - self.found)

    def detect(self, grey, uint8_t threshold):
        """The corners as a new Nx2 array of x and y."""
        grey = packed(grey)
        cdef Plane plane = sized_plane_of(grey, self.width, self.height)
        cdef Points points
        with nogil:
            points = self.find(plane, threshold)
        return points_array(points)
