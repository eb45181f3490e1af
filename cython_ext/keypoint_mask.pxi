# The mask of LFBBM+: a disc on each foreground keypoint, an opening, then each blob's convex hull.
#
# Discs and opening work on one bit a pixel. Opening by a square is an erosion down the columns, the
# removal of short runs along the rows, and a dilation back up the columns.

cdef enum:
    WORD_BITS = 64
    LARGEST_RADIUS = 255


cdef inline void set_bits(uint64_t* row, size_t start, size_t stop) noexcept nogil:
    cdef size_t word = start // WORD_BITS, last = (stop - 1) // WORD_BITS
    cdef uint64_t bits = UINT64_MAX << (start % WORD_BITS)
    while word < last:
        row[word] |= bits
        bits = UINT64_MAX
        word += 1
    row[last] |= bits & UINT64_MAX >> (-stop % WORD_BITS)


cdef inline void add_long_runs(
    const uint64_t* row, Py_ssize_t words, Py_ssize_t y, Py_ssize_t shortest, Runs* runs
) noexcept nogil:
    """The row's last bit must be clear."""
    cdef uint64_t edges, carry = 0
    cdef Py_ssize_t word, x, start = -1
    for word in range(words):
        edges = row[word] ^ (row[word] << 1 | carry)
        carry = row[word] >> (WORD_BITS - 1)
        while edges:
            x = word * WORD_BITS + lowest_bit(edges)
            edges &= edges - 1
            if start < 0:
                start = x
                continue
            if x - start >= shortest:
                add_run(runs, start, x, y)
            start = -1


@cython.final
cdef class KeypointMask:
    """Draws masks of one size, with discs of `radius` and an opening by a square of side `opening`."""

    cdef Memory memory
    cdef Hulls hulls
    cdef Runs runs
    cdef Py_ssize_t width, height, radius, opening
    cdef uint64_t* bits  # with `opening` clear rows above and below
    cdef Py_ssize_t words  # in a row
    cdef uint8_t[LARGEST_RADIUS + 1] half_widths  # of a disc, by distance from its middle row

    def __cinit__(self, Py_ssize_t width, Py_ssize_t height, uint8_t radius, uint16_t opening):
        check_size(width, height)
        self.memory = Memory()
        self.hulls = Hulls(width, height)
        self.runs = new_runs(self.memory, width, height)
        self.width, self.height, self.radius, self.opening = width, height, radius, max(opening, 1)
        self.words = width // WORD_BITS + 1
        self.bits = <uint64_t*>self.memory.zeroed((height + 2 * self.opening) * self.words * sizeof(uint64_t))
        self.bits += self.opening * self.words
        cdef int x = radius, y
        for y in range(radius + 1):
            while x * x + y * y > radius * radius:
                x -= 1
            self.half_widths[y] = x

    cdef void draw_disc(self, Point centre) noexcept nogil:
        cdef Py_ssize_t y, half, words = self.words, width = self.width
        for y in range(max(centre.y - self.radius, 0), min(centre.y + self.radius + 1, self.height)):
            half = self.half_widths[max(y - centre.y, centre.y - y)]
            set_bits(self.bits + y * words, max(centre.x - half, 0), min(centre.x + half + 1, width))

    cdef void take_runs(self, Py_ssize_t shortest) noexcept nogil:
        """Moves the bits into `runs`, leaving them clear."""
        cdef Py_ssize_t y
        self.runs.count = 0
        for y in range(self.height):
            add_long_runs(self.bits + y * self.words, self.words, y, shortest, &self.runs)
        memset(self.bits, 0, self.height * self.words * sizeof(uint64_t))

    cdef void open(self) noexcept nogil:
        """Turns the bits into the runs of their opening. Each pass doubles the rows that a bit speaks for."""
        cdef uint64_t* bits = self.bits
        cdef Py_ssize_t total = self.height * self.words, rows = 1, step, i
        while rows < self.opening:
            step = min(rows, self.opening - rows) * self.words
            for i in range(total):
                bits[i] &= bits[i + step]
            rows = min(2 * rows, self.opening)
        self.take_runs(self.opening)
        for i in range(self.runs.count):
            set_bits(bits + self.runs.at[i].y * self.words, self.runs.at[i].start, self.runs.at[i].stop)
        rows = 1
        while rows < self.opening:
            step = min(rows, self.opening - rows) * self.words
            for i in range(total - 1, -1, -1):
                bits[i] |= bits[i - step]
            rows = min(2 * rows, self.opening)
        self.take_runs(1)

    cdef void paint(self, Points points, const uint8_t* foreground, Plane mask) noexcept nogil:
        """Sets the pixels of the hulls, and leaves the others as they are."""
        cdef Py_ssize_t i, discs = 0
        for i in range(points.count):
            if foreground[i]:
                self.draw_disc(points.at[i])
                discs += 1
        if discs:
            self.open()
            self.hulls.fill(self.runs, mask)

    def draw(self, keypoints, foreground):
        """A new mask for the keypoints whose flags are set."""
        cdef Points points = points_of(keypoints, self.width, self.height)
        foreground = np.ascontiguousarray(foreground, np.bool_)
        if foreground.shape != (points.count,):
            raise ValueError("expected one flag for each keypoint")
        cdef const uint8_t* flags = <uint8_t*>data_of(foreground)
        mask = np.zeros((self.height, self.width), np.uint8)
        cdef Plane plane = plane_of(mask)
        with nogil:
            self.paint(points, flags, plane)
        return mask
