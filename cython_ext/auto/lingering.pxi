# Foreground that stays: ghosts, objects whose time is up, and things that have begun to move for good.

cdef enum:
    GHOST_LESSONS = 2  # of stillness, before a blob is tested
    GHOST_EDGE_PERCENT = 70
    RETURNED_PERCENT = 80
    FEWEST_EDGES = 6
    CHURN_LESSONS = 20  # of change, after which foreground is learned like water


cdef struct Outline:
    int32_t cells, returned  # those that show their former background again
    int32_t edges  # sides of its cells that face background
    int32_t joins  # sides that face moving foreground
    int32_t seen, expected  # the contrast across the edges


cdef inline bint is_ghost(Outline outline) noexcept nogil:
    """A ghost's outline is an edge in the background but none in the frame. An object's is the reverse.

    But where that test once erred, it would err again when the true background came back.
    """
    if 100 * outline.returned > RETURNED_PERCENT * outline.cells:
        return True
    cdef bint is_clear = outline.edges >= FEWEST_EDGES and outline.edges >= outline.joins
    return is_clear and 100 * <int64_t>outline.seen < GHOST_EDGE_PERCENT * <int64_t>outline.expected


@cython.final
cdef class Lingering:
    cdef Cells cells
    cdef Runs runs
    cdef Outline* outlines
    cdef uint8_t* earlier  # the luma's surprise at the last lesson
    cdef uint8_t* calm  # lessons as foreground without a change
    cdef uint8_t* churn  # lessons as foreground with a change, less the others
    cdef uint32_t* held  # lessons as foreground
    cdef uint8_t* still

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height):
        cdef Cells cells = cells_for(width, height)
        self.cells = cells
        self.runs = new_runs(memory, cells.width, cells.height)
        self.outlines = <Outline*>memory.unset(cells.size // 4 * sizeof(Outline))
        self.earlier, self.calm = new_layer(memory, cells), new_layer(memory, cells)
        self.churn, self.still = new_layer(memory, cells), new_layer(memory, cells)
        self.held = <uint32_t*>memory.zeroed(cells.size * sizeof(uint32_t))

    cdef void review(
        self, const uint8_t* foreground, const uint8_t* surprise, const uint8_t* threshold
    ) noexcept nogil:
        cdef Py_ssize_t i, at
        cdef vec where, now, is_same, calm, churn, one = v_all(1)
        for i in range(self.cells.vectors):
            at = i * LANES
            where, now = v_load(foreground + at), v_load(surprise + at)
            is_same = v_at_least(v_load(threshold + at), v_distance(now, v_load(self.earlier + at)))
            calm = v_and(v_add_sat(v_load(self.calm + at), one), v_and(where, is_same))
            churn = v_load(self.churn + at)
            churn = v_select(v_and_not(where, is_same), v_add_sat(churn, one), v_sub_sat(churn, one))
            v_store(self.earlier + at, now)
            v_store(self.calm + at, calm)
            v_store(self.churn + at, churn)
            v_store(self.still + at, v_at_least(calm, v_all(GHOST_LESSONS)))

    cdef void release_churning(self, uint8_t* busy) noexcept nogil:
        cdef Py_ssize_t i, at
        for i in range(self.cells.vectors):
            at = i * LANES
            store_where(busy + at, v_at_least(v_load(self.churn + at), v_all(CHURN_LESSONS)), v_all(0))

    cdef void absorb_overdue(
        self, const uint8_t* foreground, Colours seen, Backdrop backdrop, uint32_t added, uint32_t allowed
    ) noexcept nogil:
        cdef uint32_t* held = self.held
        cdef uint32_t longest = 0
        cdef Py_ssize_t at
        for at in range(self.cells.size):
            held[at] = (held[at] + added) & <uint32_t><int8_t>foreground[at]
            longest = max(longest, held[at])
        if longest >= allowed:
            for at in range(self.cells.size):
                if held[at] >= allowed:
                    backdrop.absorb(seen, at)
                    held[at] = 0

    cdef void absorb_ghosts(self, const uint8_t* foreground, Colours seen, Backdrop backdrop) noexcept nogil:
        find_runs(as_plane(self.cells, self.still), &self.runs)
        memset(self.outlines, 0, number_blobs(self.runs) * sizeof(Outline))
        cdef Py_ssize_t i, at, start
        cdef Run run
        for i in range(self.runs.count):
            self.trace(self.runs.at[i], foreground, seen, backdrop)
        for i in range(self.runs.count):
            run = self.runs.at[i]
            if is_ghost(self.outlines[run.link]):
                start = cell_at(self.cells, run.start, run.y)
                for at in range(start, start + run.stop - run.start):
                    backdrop.absorb(seen, at)

    cdef void trace(self, Run run, const uint8_t* foreground, Colours seen, Backdrop backdrop) noexcept nogil:
        cdef Outline* outline = self.outlines + run.link
        cdef Py_ssize_t at, start = cell_at(self.cells, run.start, run.y), stop = start + run.stop - run.start
        cdef Py_ssize_t down = self.cells.stride
        if run.start > 0:
            cross_edge(outline, start, -1, foreground, seen, backdrop)
        if run.stop < self.cells.width:
            cross_edge(outline, stop - 1, 1, foreground, seen, backdrop)
        outline.cells += stop - start
        for at in range(start, stop):
            outline.returned += backdrop.has_returned(seen.layers[0], at)
            if run.y > 0 and not self.still[at - down]:
                cross_edge(outline, at, -down, foreground, seen, backdrop)
            if run.y < self.cells.height - 1 and not self.still[at + down]:
                cross_edge(outline, at, down, foreground, seen, backdrop)


cdef inline void cross_edge(
    Outline* outline, Py_ssize_t at, int outward, const uint8_t* foreground, Colours seen, Backdrop backdrop
) noexcept nogil:
    cdef Py_ssize_t channel, inner = at - outward, outer = at + 2 * outward
    if foreground[at + outward]:
        outline.joins += 1
        return
    outline.edges += 1
    for channel in range(backdrop.channels):
        outline.seen += abs(seen.layers[channel][inner] - seen.layers[channel][outer])
        outline.expected += abs(backdrop.lit.layers[channel][inner] - backdrop.lit.layers[channel][outer])
