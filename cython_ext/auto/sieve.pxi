# Sifts the blobs of the first mask. Leaves, ripples and shake only move the background's own colours about,
# while an object brings colours that were not there. Rain makes thin streaks, never twice in one place.

cdef enum:
    SMALLEST_BLOB = 6  # cells
    STRANGE_EXCESS = 10  # levels
    STRONG_EVIDENCE = 128
    NOVEL_EVIDENCE = FAINT_EVIDENCE + STEP_EVIDENCE
    # A blob needs so many novel cells, and these percentages of its calm and its restless cells.
    FEWEST_NOVEL = 3
    NOVEL_CALM_PERCENT = 3
    NOVEL_RESTLESS_PERCENT = 10
    KNOWN_NOVEL_PERCENT = 35  # of that, for a blob that was already foreground

    STREAK_WIDTH = 50  # in tenths of a cell
    # What a thin blob must have in common with the last frame's. Rain soon makes its patches restless.
    CALM_OVERLAP_PERCENT = 25
    RESTLESS_OVERLAP_PERCENT = 60


cdef struct Tally:
    int32_t runs
    int32_t novel, restless  # cells
    int32_t known, repeated  # cells that were foreground in the last frame, and that were in its first mask


cdef inline pair widened(pair bounds, const uint8_t* middle, Py_ssize_t stride, int reach) noexcept nogil:
    """The least and the most, once the middle and the eight cells at this reach are counted."""
    cdef Py_ssize_t x, y
    cdef vec level
    for y in range(-1, 2):
        for x in range(-1, 2):
            level = v_load(middle + (y * stride + x) * reach)
            bounds = pair(v_min(bounds.first, level), v_max(bounds.second, level))
    return bounds


cdef inline vec excess(Backdrop backdrop, int channel, Py_ssize_t at, vec restless) noexcept nogil:
    """How far a level lies outside the range of the background nearby. Restless things reach further."""
    cdef const uint8_t* lit = backdrop.lit.layers[channel] + at
    cdef vec level = signed_sum(v_load(lit), v_load(backdrop.surprise.layers[channel] + at))
    cdef pair near = widened(pair(v_all(255), v_all(0)), lit, backdrop.cells.stride, 2), far
    if v_any(restless):
        far = widened(near, lit, backdrop.cells.stride, MARGIN)
        near = pair(v_select(restless, far.first, near.first), v_select(restless, far.second, near.second))
    return v_or(v_sub_sat(near.first, level), v_sub_sat(level, near.second))


cdef void find_novel(
    Backdrop backdrop, Thresholds thresholds, const uint8_t* restless, uint8_t* evidence
) noexcept nogil:
    """Turns the evidence into a mask of the cells whose colour is not in the background nearby."""
    cdef Py_ssize_t i, at
    cdef vec strong, where, novelty, chroma = v_all(0)
    for i in range(backdrop.cells.vectors):
        at = i * LANES
        strong = v_at_least(v_load(evidence + at), v_all(STRONG_EVIDENCE))
        if v_any(strong):
            where = v_load(restless + at)
            if backdrop.channels > 1:
                chroma = v_add_sat(excess(backdrop, 1, at, where), excess(backdrop, 2, at, where))
            novelty = joint_evidence(excess(backdrop, 0, at, where), chroma, thresholds, at)
            strong = v_and(strong, v_at_least(novelty, v_all(NOVEL_EVIDENCE)))
        v_store(evidence + at, strong)


cdef void mark_strange(Backdrop backdrop, uint8_t* mask) noexcept nogil:
    """Adds the cells whose brightness is not in the background nearby, however restless they are."""
    cdef Py_ssize_t i
    cdef vec strange
    for i in range(backdrop.cells.vectors):
        strange = v_at_least(excess(backdrop, 0, i * LANES, v_all(0)), v_all(STRANGE_EXCESS))
        v_store(mask + i * LANES, v_or(v_load(mask + i * LANES), strange))


cdef bint is_object(int32_t area, Tally tally) noexcept nogil:
    cdef int32_t needed = 100 * FEWEST_NOVEL + NOVEL_CALM_PERCENT * (area - tally.restless)
    needed += NOVEL_RESTLESS_PERCENT * tally.restless
    if 2 * tally.known > area:
        needed = needed * KNOWN_NOVEL_PERCENT // 100
    cdef bint is_thin = 10 * area < STREAK_WIDTH * tally.runs
    cdef int overlap = RESTLESS_OVERLAP_PERCENT if 2 * tally.restless > area else CALM_OVERLAP_PERCENT
    cdef bint is_streak = is_thin and 100 * tally.repeated < overlap * area
    return area >= SMALLEST_BLOB and 100 * tally.novel >= needed and not is_streak


@cython.final
cdef class Sieve:
    cdef Cells cells
    cdef Runs runs
    cdef Blob* blobs
    cdef Tally* tallies
    cdef uint8_t* unsifted  # the last frame's first mask

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height):
        self.cells = cells_for(width, height)
        self.runs = new_runs(memory, self.cells.width, self.cells.height)
        self.blobs = <Blob*>memory.unset(self.cells.size // 4 * sizeof(Blob))
        self.tallies = <Tally*>memory.unset(self.cells.size // 4 * sizeof(Tally))
        self.unsifted = new_layer(memory, self.cells)

    cdef void sift(
        self, uint8_t* mask, const uint8_t* novel, const uint8_t* restless, const uint8_t* known
    ) noexcept nogil:
        """Clears the blobs that are not objects."""
        find_runs(as_plane(self.cells, mask), &self.runs)
        cdef Py_ssize_t i, at, start
        cdef Run run
        cdef Tally tally
        memset(self.tallies, 0, number_blobs(self.runs) * sizeof(Tally))
        measure_blobs(self.runs, self.blobs)
        for i in range(self.runs.count):
            run = self.runs.at[i]
            tally, start = self.tallies[run.link], cell_at(self.cells, run.start, run.y)
            tally.runs += 1
            for at in range(start, start + run.stop - run.start):
                tally.novel += novel[at] & 1
                tally.restless += restless[at] & 1
                tally.known += known[at] & 1
                tally.repeated += self.unsifted[at] & 1
            self.tallies[run.link] = tally
        memcpy(self.unsifted, mask, self.cells.size)
        for i in range(self.runs.count):
            run = self.runs.at[i]
            if not is_object(self.blobs[run.link].area, self.tallies[run.link]):
                memset(mask + cell_at(self.cells, run.start, run.y), 0, run.stop - run.start)
