# One frame's foreground: its connected blobs of cells, and the colours that the frame has there.

cdef enum:
    MOST_BLOBS = 48  # only the largest are kept, which bounds the work on a mask full of noise
    LEAST_CONFIDENCE = 128  # of a foreground cell
    CHANGED_LEVELS = 8  # a cell that differs by so many grey levels from the last frame has changed


cdef struct Colour:
    int32_t y, u, v


cdef inline uint64_t bit(Py_ssize_t blob) noexcept nogil:
    """A set of blobs has one bit for each."""
    return <uint64_t>1 << blob


cdef inline bint is_among(Py_ssize_t blob, uint64_t blobs) noexcept nogil:
    return blob >= 0 and blobs >> blob & 1


cdef inline Rect rect_of(Run run, double cell) noexcept nogil:
    return Rect(Span(run.start * cell, run.stop * cell), Span(run.y * cell, (run.y + 1) * cell))


cdef int by_size(const void* a, const void* b) noexcept nogil:
    """Orders pairs of a blob's cells and number: the largest first, and then by number."""
    cdef const int32_t* first = <const int32_t*>a
    cdef const int32_t* second = <const int32_t*>b
    return second[0] - first[0] if first[0] != second[0] else first[1] - second[1]


@cython.final
cdef class Blobs:
    cdef Memory memory
    cdef Py_ssize_t width, height, cell  # in pixels
    cdef Rect extent  # what both the frame and the cells cover
    cdef Plane confidence, change  # the detector's. Without a `change`, its data is NULL.
    cdef Plane planes[3]  # the frame's
    cdef Py_ssize_t channels  # 1 for grey, 3 for BGR, and 0 for Y, U and V in planes of their own
    cdef Plane labels  # for each cell, 1 + the number of its blob, or 0
    cdef Runs runs  # of the blobs that are kept, each with its blob's number as its link
    cdef int32_t* sizes  # pairs of a blob's cells and its number
    cdef int32_t* ranks  # for each blob in row order, its place by size, or -1 if it is not kept
    cdef Rect* boxes  # of the blobs that are kept, the largest first
    cdef int32_t areas[MOST_BLOBS]  # in cells
    cdef Py_ssize_t count
    cdef bint is_empty  # there is no foreground at all, even in blobs too small to keep

    def __cinit__(
        self, Py_ssize_t width, Py_ssize_t height, Py_ssize_t cell, Py_ssize_t across, Py_ssize_t down
    ):
        check_size(width, height)
        check_size(across, down)
        self.width, self.height, self.cell = width, height, cell
        self.extent = Rect(Span(0, min(width, across * cell)), Span(0, min(height, down * cell)))
        self.memory = Memory()
        self.labels = new_plane(self.memory, across, down)
        self.boxes = <Rect*>self.memory.unset(MOST_BLOBS * sizeof(Rect))
        self.runs = new_runs(self.memory, across, down)
        cdef Py_ssize_t most_blobs = ((across + 1) // 2) * ((down + 1) // 2)
        self.sizes = <int32_t*>self.memory.unset(2 * most_blobs * sizeof(int32_t))
        self.ranks = <int32_t*>self.memory.unset(most_blobs * sizeof(int32_t))

    cdef object read(self, confidence, change, planes, double least_cells):
        """Finds the blobs of at least `least_cells`. The caller holds what it returns while it uses them."""
        confidence = packed(confidence)
        self.confidence = sized_plane_of(confidence, self.labels.width, self.labels.height)
        if self.count:
            memset(self.labels.data, 0, self.labels.stride * self.labels.height)
        self.find_runs()
        self.is_empty, self.count = self.runs.count == 0, 0
        if self.is_empty:
            return None
        self.change.data = NULL
        if change is not None:
            change = packed(change)
            self.change = sized_plane_of(change, self.labels.width, self.labels.height)
        planes = [packed(plane) for plane in planes]
        self.channels = 0 if len(planes) == 3 else 3 if planes[0].ndim == 3 else 1
        self.planes[0] = sized_plane_of(planes[0], self.width, self.height, max(self.channels, 1))
        if not self.channels:
            self.planes[1], self.planes[2] = plane_of(planes[1]), plane_of(planes[2])
        self.keep_largest(number_blobs(self.runs), least_cells)
        return confidence, change, planes

    cdef void find_runs(self) noexcept nogil:
        cdef Py_ssize_t x, y, start, width = self.confidence.width
        cdef const uint8_t* row
        cdef uint64_t lanes
        self.runs.count = 0
        for y in range(self.confidence.height):
            row, x = row_of(self.confidence, y), 0
            while x < width:
                lanes = v_lanes(v_at_least(load_some(row + x, width - x), v_all(LEAST_CONFIDENCE)))
                if not lanes:
                    x += LANES
                    continue
                start = x = x + first_lane(lanes)
                while x < width and row[x] >= LEAST_CONFIDENCE:
                    x += 1
                add_run(&self.runs, start, x, y)

    cdef void keep_largest(self, Py_ssize_t found, double least_cells) noexcept nogil:
        cdef Py_ssize_t i, kept = 0
        cdef Run run
        for i in range(found):
            self.sizes[2 * i], self.sizes[2 * i + 1], self.ranks[i] = 0, i, -1
        for i in range(self.runs.count):
            self.sizes[2 * self.runs.at[i].link] += self.runs.at[i].stop - self.runs.at[i].start
        qsort(self.sizes, found, 2 * sizeof(int32_t), by_size)
        while self.count < min(found, <Py_ssize_t>MOST_BLOBS) and self.sizes[2 * self.count] >= least_cells:
            self.ranks[self.sizes[2 * self.count + 1]] = self.count
            self.boxes[self.count] = NO_RECT
            self.areas[self.count] = self.sizes[2 * self.count]
            self.count += 1
        for i in range(self.runs.count):
            run = self.runs.at[i]
            run.link = self.ranks[run.link]
            if run.link >= 0:
                memset(row_of(self.labels, run.y) + run.start, run.link + 1, run.stop - run.start)
                self.boxes[run.link] = union_of(self.boxes[run.link], rect_of(run, self.cell))
                self.runs.at[kept] = run
                kept += 1
        self.runs.count = kept

    cdef Rect box_of(self, uint64_t blobs) noexcept nogil:
        cdef Rect box = NO_RECT
        cdef Py_ssize_t blob
        for blob in range(self.count):
            if is_among(blob, blobs):
                box = union_of(box, self.boxes[blob])
        return box

    cdef inline bint has_changed(self, Py_ssize_t x, Py_ssize_t y) noexcept nogil:
        return self.change.data != NULL and row_of(self.change, y)[x] >= CHANGED_LEVELS

    cdef inline int blob_at(self, Py_ssize_t x, Py_ssize_t y) noexcept nogil:
        """The blob in a cell, or -1."""
        if 0 <= x < self.labels.width and 0 <= y < self.labels.height:
            return row_of(self.labels, y)[x] - 1
        return -1

    cdef inline Colour colour_at(self, Py_ssize_t x, Py_ssize_t y) noexcept nogil:
        """At the centre of a cell of a blob. U and V are about zero."""
        x = min(x * self.cell + self.cell // 2, self.width - 1)
        y = min(y * self.cell + self.cell // 2, self.height - 1)
        cdef const uint8_t* row = row_of(self.planes[0], y)
        cdef int32_t luma
        if self.channels == 1:
            return Colour(row[x], 0, 0)
        if self.channels == 3:  # near enough to YUV for telling colours apart
            luma = (row[3 * x] + 5 * row[3 * x + 1] + 2 * row[3 * x + 2]) // 8
            return Colour(luma, 9 * (row[3 * x] - luma) // 16, 11 * (row[3 * x + 2] - luma) // 16)
        return Colour(row[x], chroma_at(self.planes[1], x, y), chroma_at(self.planes[2], x, y))


cdef inline int32_t chroma_at(Plane plane, Py_ssize_t x, Py_ssize_t y) noexcept nogil:
    return row_of(plane, min(y // 2, plane.height - 1))[min(x // 2, plane.width - 1)] - 128
