# Foreground that stays: ghosts, still objects whose time is up, and background that has begun to move.

cdef enum:
    GHOST_PERIODS = 2  # update periods of stillness, before a blob is tested
    # Of the background's contrast along the outline, the most that a ghost's frame has. The longer that a
    # background has been confirmed, the less likely it is to be wrong.
    NEW_EDGE_PERCENT = 80
    OLD_EDGE_PERCENT = 50
    OLD_PERIODS = 30
    RETURNED_PERCENT = 80  # of a blob's cells that show their former background again
    FEWEST_EDGES = 6  # sides of cells; a shorter outline proves nothing
    REPLACING_PERIODS = 15  # of stillness, after which what is seen replaces an unconfirmed background
    CHURN_PERIODS = 40  # of changing foreground, after which it is learned, as a fountain must be


cdef struct Outline:
    int32_t foreground  # the blob's cells that are in the mask
    int32_t returned  # those of them that show their former background again
    int32_t age  # the sum of their backgrounds' ages, each up to OLD_PERIODS
    int32_t edges  # sides of its cells that face background
    int32_t joins  # sides that face something that moves
    int32_t seen, expected  # the contrast across the edges


cdef inline bint is_ghost(Outline outline) noexcept nogil:
    """A ghost's outline is an edge in the background but none in the frame. An object's is the reverse.

    But where that test once erred, it would err again when the true background came back.
    """
    if not outline.foreground:
        return False
    if 100 * outline.returned > RETURNED_PERCENT * outline.foreground:
        return True
    cdef bint is_clear = outline.edges >= FEWEST_EDGES and outline.edges >= outline.joins
    cdef int64_t age = outline.age // outline.foreground
    cdef int64_t percent = NEW_EDGE_PERCENT - (NEW_EDGE_PERCENT - OLD_EDGE_PERCENT) * age // OLD_PERIODS
    return is_clear and 100 * <int64_t>outline.seen < percent * outline.expected


@cython.final
cdef class Stationary:
    cdef Cells cells
    cdef Runs runs
    cdef Outline* outlines
    cdef uint8_t* churn  # update periods as foreground that changes, less the others
    cdef uint32_t* held  # update periods as foreground
    # Outliers count too, for an outline drawn within an object would have no edge in the frame either.
    cdef uint8_t* differs  # 255 for foreground and outliers
    cdef uint8_t* still  # 255 for those that do not change

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height):
        cdef Cells cells = cells_for(width, height)
        self.cells = cells
        self.runs = new_runs(memory, cells.width, cells.height)
        self.outlines = <Outline*>memory.unset(cells.size // 4 * sizeof(Outline))
        self.churn, self.still = new_layer(memory, cells), new_layer(memory, cells)
        self.differs = new_layer(memory, cells)
        self.held = <uint32_t*>memory.zeroed(cells.size * sizeof(uint32_t))

    cdef void review(
        self, const uint8_t* foreground, const uint8_t* outliers, const uint8_t* stillness, Update update
    ) noexcept nogil:
        cdef Py_ssize_t i, at
        cdef vec where, periods, churn, changes, step = v_all(periods_in(update))
        for i in range(self.cells.vectors):
            at = i * LANES
            where, periods, churn = v_load(foreground + at), v_load(stillness + at), v_load(self.churn + at)
            changes = v_and(where, v_equal(periods, v_all(0)))
            v_store(self.churn + at, v_select(changes, v_add_sat(churn, v_all(1)), v_sub_sat(churn, step)))
            where = v_or(where, v_load(outliers + at))
            v_store(self.differs + at, where)
            v_store(self.still + at, v_and(where, v_at_least(periods, v_all(GHOST_PERIODS))))

    cdef inline vec is_churning(self, Py_ssize_t at) noexcept nogil:
        return v_at_least(v_load(self.churn + at), v_all(CHURN_PERIODS))

    cdef void absorb_overdue(
        self, const uint8_t* foreground, Colours seen, BackgroundModel model, Update update, uint32_t allowed
    ) noexcept nogil:
        cdef uint32_t* held = self.held
        cdef uint32_t longest = 0, added = periods_in(update)
        cdef Py_ssize_t at
        for at in range(self.cells.size):
            held[at] = (held[at] + added) & <uint32_t><int8_t>foreground[at]
            longest = max(longest, held[at])
        if longest >= allowed:
            for at in range(self.cells.size):
                if held[at] >= allowed:
                    model.absorb(seen, at)
                    held[at] = 0

    cdef void absorb_ghosts(
        self, const uint8_t* foreground, const uint8_t* stillness, Colours seen, BackgroundModel model
    ) noexcept nogil:
        find_runs(as_plane(self.cells, self.still), &self.runs)
        memset(self.outlines, 0, number_blobs(self.runs) * sizeof(Outline))
        cdef Py_ssize_t i, at, start
        cdef Run run
        cdef bint whole
        for i in range(self.runs.count):
            self.trace(self.runs.at[i], foreground, seen, model)
        for i in range(self.runs.count):
            run = self.runs.at[i]
            whole, start = is_ghost(self.outlines[run.link]), cell_at(self.cells, run.start, run.y)
            for at in range(start, start + run.stop - run.start):
                if whole or (model.age[at] < CONFIRMED_PERIODS and stillness[at] >= REPLACING_PERIODS):
                    model.absorb(seen, at)

    cdef void trace(
        self, Run run, const uint8_t* foreground, Colours seen, BackgroundModel model
    ) noexcept nogil:
        cdef Outline* outline = self.outlines + run.link
        cdef Py_ssize_t at, start = cell_at(self.cells, run.start, run.y), stop = start + run.stop - run.start
        cdef Py_ssize_t down = self.cells.stride
        if run.start > 0:
            cross_edge(outline, start, -1, self.differs, seen, model)
        if run.stop < self.cells.width:
            cross_edge(outline, stop - 1, 1, self.differs, seen, model)
        for at in range(start, stop):
            if foreground[at]:
                outline.foreground += 1
                outline.age += min(model.age[at], <uint8_t>OLD_PERIODS)
                outline.returned += model.has_returned(seen.layers[0], at)
            if run.y > 0 and not self.still[at - down]:
                cross_edge(outline, at, -down, self.differs, seen, model)
            if run.y < self.cells.height - 1 and not self.still[at + down]:
                cross_edge(outline, at, down, self.differs, seen, model)


cdef inline void cross_edge(
    Outline* outline, Py_ssize_t at, int outward,
    const uint8_t* differs, Colours seen, BackgroundModel model,
) noexcept nogil:
    cdef Py_ssize_t channel, inner = at - outward, outer = at + 2 * outward
    if differs[at + outward]:
        outline.joins += 1
        return
    outline.edges += 1
    for channel in range(model.channels):
        outline.seen += abs(seen.layers[channel][inner] - seen.layers[channel][outer])
        outline.expected += abs(model.lit.layers[channel][inner] - model.lit.layers[channel][outer])
