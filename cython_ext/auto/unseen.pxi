# The cells that the models must do without: ignored areas, and what shake has moved out of the frame.

@cython.final
cdef class Unseen:
    cdef Cells cells
    cdef uint8_t* ignored  # 255 in ignored areas, as they lie in the frame
    cdef uint8_t* layer  # 255 for all that is unseen at `offset`, and in the margin
    cdef Point offset  # in pixels, of the frame from the background
    cdef bint has_ignored
    cdef View view

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height):
        self.cells = cells_for(width, height)
        self.ignored, self.layer = new_layer(memory, self.cells), new_layer(memory, self.cells)
        self.view = View(new_patch_values(memory, self.cells), self.cells.patches)

    cdef void ignore(self, Plane flags) noexcept nogil:
        cdef Cells cells = self.cells
        cdef Py_ssize_t x, y, patch
        memset(self.view.hidden, 0, cells.patches * sizeof(int32_t))
        for y in range(cells.height):
            for x in range(cells.width):
                self.ignored[cell_at(cells, x, y)] = 255 if row_of(flags, y)[x] else 0
                self.view.hidden[y // PATCH * cells.across + x // PATCH] |= row_of(flags, y)[x]
        repeat_edges(cells, self.ignored)  # shake can bring the pixels past the last whole cell into view
        self.view.patches = 0
        for patch in range(cells.patches):
            self.view.patches += not self.view.hidden[patch]
        self.has_ignored = self.view.patches < cells.patches

    cdef void move_to(self, Point offset, Box in_frame) noexcept nogil:
        """A cell is unseen if it shows an ignored area now, or does so when the camera is at rest."""
        cdef Cells cells = self.cells
        cdef Py_ssize_t half = 1 << cells.shift >> 1, x, y, at
        cdef Py_ssize_t moved = (offset.y + half >> cells.shift) * cells.stride
        moved += offset.x + half >> cells.shift
        self.offset = offset
        memset(self.layer, 255, cells.size)
        for y in range(in_frame.top, in_frame.bottom):
            at = cell_at(cells, 0, y)
            for x in range(in_frame.left, in_frame.right):
                self.layer[at + x] = self.ignored[at + x] | self.ignored[at + x + moved]

    cdef inline bint is_partial(self) noexcept nogil:
        return self.has_ignored or self.offset.x or self.offset.y

    cdef Points drop_ignored(self, Points keypoints) noexcept nogil:
        """Takes the keypoints in ignored areas off the list, in place."""
        cdef Cells cells = self.cells
        cdef Py_ssize_t i, x, y, kept = 0
        if not self.has_ignored:
            return keypoints
        for i in range(keypoints.count):
            x = min(<Py_ssize_t>keypoints.at[i].x >> cells.shift, cells.width - 1)
            y = min(<Py_ssize_t>keypoints.at[i].y >> cells.shift, cells.height - 1)
            keypoints.at[kept] = keypoints.at[i]
            kept += not self.ignored[cell_at(cells, x, y)]
        return Points(keypoints.at, kept)

    cdef void copy_to_frame(self, uint8_t* layer, Plane target) noexcept nogil:
        """Copies a layer out as it lies in the frame, with 0 in the ignored areas."""
        cdef Py_ssize_t x, y, width = target.width
        move_cells(self.cells, as_plane(self.cells, layer), self.offset, target)
        for y in range(target.height if self.has_ignored else 0):
            row, ignored = row_of(target, y), self.ignored + cell_at(self.cells, 0, y)
            for x in range(width):
                row[x] &= ~ignored[x]
