# A mask as horizontal runs, and the 8-connected blobs that they form.

cdef struct Run:
    uint16_t start, stop, y
    int32_t link  # an earlier run of the same blob, or itself; after `number_blobs`, the blob's number


cdef struct Runs:
    Run* at  # in row order
    Py_ssize_t count


cdef Runs new_runs(Memory memory, Py_ssize_t width, Py_ssize_t height) except *:
    """An empty list with room for any mask of this size."""
    return Runs(<Run*>memory.unset(<int64_t>((width + 1) // 2) * height * sizeof(Run)), 0)


cdef inline void add_run(Runs* runs, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t y) noexcept nogil:
    runs.at[runs.count] = Run(start, stop, y, runs.count)
    runs.count += 1


cdef inline Py_ssize_t list_changes(
    const uint8_t* row, const uint8_t* other, Py_ssize_t width, uint16_t* columns
) noexcept nogil:
    """Lists the columns where one row is set and the other is not, and returns how many there are."""
    cdef Py_ssize_t x = 0, count = 0
    cdef uint64_t lanes
    cdef vec zero = v_all(0), clear
    if memcmp(row, other, width) == 0:
        return 0
    while x < width:
        clear = v_equal(load_some(row + x, width - x), zero)
        lanes = v_lanes(v_xor(clear, v_equal(load_some(other + x, width - x), zero)))
        while lanes:
            columns[count] = x + first_lane(lanes)
            count += 1
            lanes &= lanes - 1
        x += LANES
    return count


cdef void find_runs(Plane mask, Runs* runs) noexcept nogil:
    cdef uint16_t[LARGEST_SIDE + 2] edges  # the column before each start and each stop
    cdef Py_ssize_t y, i, count
    cdef const uint8_t* row
    runs.count = 0
    edges[0] = 0xFFFF  # the column before the first
    for y in range(mask.height):
        row = row_of(mask, y)
        count = 1 + list_changes(row, row + 1, mask.width - 1, &edges[1])
        edges[count] = mask.width - 1
        for i in range(row[0] == 0, count, 2):
            add_run(runs, <uint16_t>(edges[i] + 1), edges[i + 1] + 1, y)


cdef inline int32_t first_run_of_blob(Run* runs, int32_t i) noexcept nogil:
    while runs[i].link != i:
        runs[i].link = runs[runs[i].link].link
        i = runs[i].link
    return i


cdef void link_touching(Runs runs) noexcept nogil:
    cdef Run* at = runs.at
    cdef int32_t i, other, mine, theirs, above = 0
    for i in range(runs.count):
        while at[above].y + 1 < at[i].y or (at[above].y < at[i].y and at[above].stop < at[i].start):
            above += 1
        other, mine = above, i
        while at[other].y < at[i].y and at[other].start <= at[i].stop:
            theirs = first_run_of_blob(at, other)
            at[max(mine, theirs)].link = min(mine, theirs)
            mine = min(mine, theirs)
            other += 1


cdef Py_ssize_t number_blobs(Runs runs) noexcept nogil:
    """Sets each run's link to the number of its blob, in row order, and returns how many there are."""
    cdef Py_ssize_t i, count = 0
    link_touching(runs)
    for i in range(runs.count):
        if runs.at[i].link == i:
            runs.at[i].link = count
            count += 1
        else:
            runs.at[i].link = runs.at[runs.at[i].link].link
    return count
