# Sifts the blobs of the first mask. Leaves, ripples and shake only move the background's own colours
# about, while an object brings colours that were not there.

cdef enum:
    SMALLEST_BLOB = 6  # cells
    # A blob needs so many novel cells, and these percentages of its calm and its restless cells.
    FEWEST_NOVEL = 3
    NOVEL_CALM_PERCENT = 3
    NOVEL_RESTLESS_PERCENT = 13
    KNOWN_NOVEL_PERCENT = 30  # of that, for a blob that was already foreground
    STRONG_EVIDENCE = 128

    SHUFFLE_PERCENT = 45
    KNOWN_SHUFFLE_PERCENT = 36
    SHUFFLE_MARGIN = 3
    SHUFFLE_SAMPLES = 512


cdef struct Tally:
    int32_t novel, restless, known, runs, again


cdef inline pair widened_range(pair bounds, const uint8_t* middle, Py_ssize_t stride, Py_ssize_t reach) noexcept nogil:
    """The least and the most, once the eight cells at this reach are counted."""
    cdef Py_ssize_t x, y
    cdef vec level
    for y in range(-1, 2):
        for x in range(-1, 2):
            level = v_load(middle + (y * stride + x) * reach)
            bounds = pair(v_min(bounds.first, level), v_max(bounds.second, level))
    return bounds


cdef inline vec excess(vec surprise, const uint8_t* lit, Py_ssize_t stride, vec restless) noexcept nogil:
    """How far a level lies outside the range of the background nearby. Restless things reach further."""
    cdef pair near = widened_range(pair(v_all(255), v_all(0)), lit, stride, 2), far
    cdef vec level = v_sub_sat(v_add_sat(v_load(lit), v_sub_sat(surprise, v_all(NEUTRAL))), v_sub_sat(v_all(NEUTRAL), surprise))
    if X_RING1:
        near = widened_range(near, lit, stride, 1)
    if v_any(restless):
        far = widened_range(near, lit, stride, MARGIN)
        near = pair(v_select(restless, far.first, near.first), v_select(restless, far.second, near.second))
    return v_or(v_sub_sat(near.first, level), v_sub_sat(level, near.second))


cdef void find_novel(
    Cells cells, Colours seen, Backdrop backdrop, Thresholds thresholds, const uint8_t* restless, uint8_t* evidence
) noexcept nogil:
    """Turns the evidence into a mask of the cells whose colour is not in the background nearby."""
    cdef Py_ssize_t i, at, channel
    cdef vec strong, where, luma, chroma, novelty
    for i in range(cells.vectors):
        at = i * LANES
        strong = v_at_least(v_load(evidence + at), v_all(STRONG_EVIDENCE))
        if v_any(strong):
            where, chroma = v_load(restless + at), v_all(0)
            luma = excess(v_load(backdrop.surprise.layers[0] + at), backdrop.lit.layers[0] + at, cells.stride, where)
            for channel in range(1, backdrop.channels):
                novelty = excess(v_load(backdrop.surprise.layers[channel] + at), backdrop.lit.layers[channel] + at, cells.stride, where)
                chroma = v_add_sat(chroma, novelty)
            novelty = v_add_sat(
                evidence_of(luma, v_load(thresholds.luma + at)), evidence_of(chroma, v_load(thresholds.chroma + at))
            )
            strong = v_and(strong, v_at_least(novelty, v_all(X_NOVEL)))
        v_store(evidence + at, strong)


cdef bint is_shuffled(Cells cells, Colours seen, Backdrop backdrop, Blob blob, int percent) noexcept nogil:
    """Whether the histograms around a blob changed far less than its cells did, by earth mover's distance."""
    cdef int32_t[256] surplus
    cdef Py_ssize_t left = max(blob.x - SHUFFLE_MARGIN, 0), top = max(blob.y - SHUFFLE_MARGIN, 0)
    cdef Py_ssize_t right = min(blob.x + blob.width + SHUFFLE_MARGIN, cells.width)
    cdef Py_ssize_t bottom = min(blob.y + blob.height + SHUFFLE_MARGIN, cells.height)
    cdef Py_ssize_t step = 1 + (right - left) * (bottom - top) // SHUFFLE_SAMPLES, channel, x, y, at
    cdef int32_t changed = 0, moved = 0, carried
    for channel in range(backdrop.channels):
        levels, lit = seen.layers[channel], backdrop.lit.layers[channel]
        memset(surplus, 0, sizeof(surplus))
        for y in range(top, bottom):
            x = left + y % step
            while x < right:
                at = cell_at(cells, x, y)
                surplus[levels[at]] += 1
                surplus[lit[at]] -= 1
                changed += abs(levels[at] - lit[at])
                x += step
        carried = 0
        for x in range(256):
            carried += surplus[x]
            moved += abs(carried)
    return 100 * moved < percent * changed


cdef inline int32_t count_set(const uint8_t* mask, Py_ssize_t length) noexcept nogil:
    cdef int32_t count = 0
    cdef Py_ssize_t at
    for at in range(length):
        count += mask[at] & 1
    return count


@cython.final
cdef class Sieve:
    cdef Cells cells
    cdef Runs runs
    cdef Blob* blobs
    cdef Tally* tallies
    cdef uint8_t* before

    def __cinit__(self, Memory memory, Py_ssize_t width, Py_ssize_t height):
        self.cells = cells_for(width, height)
        self.before = new_layer(memory, self.cells)
        self.runs = new_runs(memory, self.cells.width, self.cells.height)
        self.blobs = <Blob*>memory.unset(self.cells.size // 4 * sizeof(Blob))
        self.tallies = <Tally*>memory.unset(self.cells.size // 4 * sizeof(Tally))

    cdef Py_ssize_t tally(
        self, uint8_t* mask, const uint8_t* novel, const uint8_t* restless, const uint8_t* known
    ) noexcept nogil:
        """Finds the blobs, counts what each covers, and returns how many there are."""
        find_runs(as_plane(self.cells, mask), &self.runs)
        cdef Py_ssize_t i, at, length, count = number_blobs(self.runs)
        cdef Run run
        measure_blobs(self.runs, self.blobs)
        memset(self.tallies, 0, count * sizeof(Tally))
        for i in range(self.runs.count):
            run = self.runs.at[i]
            if self.blobs[run.link].area >= SMALLEST_BLOB:
                at, length = cell_at(self.cells, run.start, run.y), run.stop - run.start
                self.tallies[run.link].novel += count_set(novel + at, length)
                self.tallies[run.link].restless += count_set(restless + at, length)
                self.tallies[run.link].runs += 1
                self.tallies[run.link].again += count_set(self.before + at, length)
                self.tallies[run.link].known += count_set(known + at, length)
        memcpy(self.before, mask, self.cells.size)
        return count

    cdef void sift(self, Py_ssize_t count, Colours seen, Backdrop backdrop, uint8_t* mask) noexcept nogil:
        """Clears the tallied blobs that are not objects."""
        cdef Py_ssize_t i
        for i in range(count):
            if not self.is_object(self.blobs[i], self.tallies[i], seen, backdrop):
                self.blobs[i].area = 0
        for i in range(self.runs.count):
            if not self.blobs[self.runs.at[i].link].area:
                fill_run(self.cells, mask, self.runs.at[i], 0)

    cdef bint is_object(self, Blob blob, Tally tally, Colours seen, Backdrop backdrop) noexcept nogil:
        cdef bint is_known = 2 * tally.known > blob.area
        cdef int32_t needed = 100 * FEWEST_NOVEL + NOVEL_CALM_PERCENT * (blob.area - tally.restless)
        needed += NOVEL_RESTLESS_PERCENT * tally.restless
        if is_known:
            needed = needed * KNOWN_NOVEL_PERCENT // 100
        if blob.area < SMALLEST_BLOB or 100 * tally.novel < needed:
            return False
        if 10 * blob.area < X_THIN * tally.runs and 100 * tally.again < X_AGAIN * blob.area:
            return False
        return 100 * tally.restless < X_SHUF * blob.area or not is_shuffled(
            self.cells, seen, backdrop, blob, KNOWN_SHUFFLE_PERCENT if is_known else SHUFFLE_PERCENT
        )
