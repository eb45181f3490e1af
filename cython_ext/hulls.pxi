# Fills the convex hull of each blob: exactly the pixels whose centres lie in or on it.

cdef void straighten(int32_t* edge, Py_ssize_t top, Py_ssize_t bottom, int32_t* corners) noexcept nogil:
    """Raises each row's `edge`, from top to bottom inclusive, to the last pixel inside their convex hull."""
    cdef Py_ssize_t count = 0, i
    cdef int32_t y, a, b
    for y in range(top, bottom + 1):
        while count > 1:
            a, b = corners[count - 2], corners[count - 1]
            if (edge[b] - edge[a]) * (y - a) > (edge[y] - edge[a]) * (b - a):
                break
            count -= 1
        corners[count] = y
        count += 1
    for i in range(1, count):
        a, b = corners[i - 1], corners[i]
        for y in range(a + 1, b):
            edge[y] = (edge[a] * (b - y) + edge[b] * (y - a)) // (b - a)


@cython.final
cdef class Hulls:
    cdef Memory memory
    cdef int32_t* first_runs  # for each blob
    cdef int32_t* from_left  # for each row of one blob, how far it reaches from the left border
    cdef int32_t* from_right
    cdef int32_t* corners

    def __cinit__(self, Py_ssize_t width, Py_ssize_t height):
        self.memory = Memory()
        cdef Py_ssize_t most_blobs = ((width + 1) // 2) * ((height + 1) // 2)
        self.first_runs = <int32_t*>self.memory.unset(most_blobs * sizeof(int32_t))
        self.from_left = <int32_t*>self.memory.unset(height * sizeof(int32_t))
        self.from_right = <int32_t*>self.memory.unset(height * sizeof(int32_t))
        self.corners = <int32_t*>self.memory.unset(height * sizeof(int32_t))

    cdef void fill(self, Runs runs, Plane mask) noexcept nogil:
        cdef Py_ssize_t count = number_blobs(runs), i, blob
        for blob in range(count):
            self.first_runs[blob] = -1
        for i in range(runs.count - 1, -1, -1):  # links now chain the runs of each blob, from the top
            blob = runs.at[i].link
            runs.at[i].link = self.first_runs[blob]
            self.first_runs[blob] = i
        for blob in range(count):
            self.fill_one(runs.at, self.first_runs[blob], mask)

    cdef void fill_one(self, const Run* runs, Py_ssize_t i, Plane mask) noexcept nogil:
        cdef Py_ssize_t top = runs[i].y, bottom = -1, y, start
        while i >= 0:
            if runs[i].y > bottom:
                bottom = runs[i].y
                self.from_right[bottom] = mask.width - runs[i].start
            self.from_left[bottom] = runs[i].stop
            i = runs[i].link
        straighten(self.from_left, top, bottom, self.corners)
        straighten(self.from_right, top, bottom, self.corners)
        for y in range(top, bottom + 1):
            start = mask.width - self.from_right[y]
            memset(row_of(mask, y) + start, 255, self.from_left[y] - start)
