# Patches: squares of cells, over which the light and the keypoints' steadiness are measured.

cdef enum:
    PATCH = 8  # cells along a side
    PATCH_ROWS = PATCH // 2  # sums take every other row
    PATCH_SAMPLES = PATCH * PATCH_ROWS
    LONGEST_ROW = MOST_CELLS + 2 * WIDEST_VECTOR
    MOST_PATCHES = (MOST_CELLS // PATCH) * (MOST_CELLS // PATCH)


cdef int32_t* new_patch_values(Memory memory, Cells cells, int32_t value=0) except NULL:
    cdef int32_t* values = <int32_t*>memory.unset(cells.patches * sizeof(int32_t))
    cdef Py_ssize_t patch
    for patch in range(cells.patches):
        values[patch] = value
    return values


cdef inline void add_up_columns(const uint16_t* columns, int32_t* sums, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t patch, x
    cdef int32_t total
    for patch in range(count):
        total = 0
        for x in range(PATCH):
            total += columns[patch * PATCH + x]
        sums[patch] = total


cdef inline void sum_patches_where(
    Cells cells, const uint8_t* layer, const uint8_t* where, int32_t* sums
) noexcept nogil:
    cdef uint16_t[LONGEST_ROW] columns
    cdef Py_ssize_t row, i, y, at
    cdef wide total
    for row in range(cells.down):
        for i in range((cells.across * PATCH + LANES - 1) // LANES):
            total = w_all(0)
            for y in range(PATCH_ROWS):
                at = cell_at(cells, i * LANES, row * PATCH + 2 * y)
                total = w_add(total, v_widen(v_and(v_load(layer + at), v_load(where + at))))
            w_store(&columns[i * LANES], total)
        add_up_columns(columns, sums + row * cells.across, cells.across)


cdef void sum_patches(Cells cells, const uint8_t* layer, int32_t* sums) noexcept nogil:
    sum_patches_where(cells, layer, layer, sums)


cdef inline void find_neighbours(Cells cells, int32_t patch, int32_t* neighbours) noexcept nogil:
    """Left, right, above and below. At an edge the patch stands in for the one that is missing."""
    cdef int32_t across = cells.across, x = patch % across
    neighbours[0], neighbours[1] = patch - (x > 0), patch + (x < across - 1)
    neighbours[2] = patch - across if patch >= across else patch
    neighbours[3] = patch + across if patch + across < cells.patches else patch


cdef inline int32_t middle_of(int32_t a, int32_t b, int32_t c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef void drop_outliers(Cells cells, const int32_t* values, int32_t* result) noexcept nogil:
    """The median of three, across and then down."""
    cdef int32_t[MOST_PATCHES] level
    cdef Py_ssize_t i, across = cells.across, count = cells.patches
    for i in range(1, count - 1):
        level[i] = middle_of(values[i - 1], values[i], values[i + 1])
    for i in range(cells.down):
        level[i * across], level[(i + 1) * across - 1] = values[i * across], values[(i + 1) * across - 1]
    memcpy(result, level, count * sizeof(int32_t))
    for i in range(across, count - across):
        result[i] = middle_of(level[i - across], level[i], level[i + across])


cdef inline void interpolate_row(const int32_t* values, Py_ssize_t count, uint16_t* row) noexcept nogil:
    cdef Py_ssize_t patch
    cdef uint16_t x, left, right
    for patch in range(count + 1):
        left, right = values[max(patch - 1, 0)], values[min(patch, count - 1)]
        for x in range(PATCH):
            row[x] = <uint16_t>(left * (2 * PATCH - 1 - 2 * x) + right * (2 * x + 1) + PATCH) >> 4
        row += PATCH


cdef void interpolate(Cells cells, const int32_t* values, uint16_t* layer) noexcept nogil:
    """Spreads values below 4096 from the centres of the patches over every cell."""
    cdef uint16_t[2][LONGEST_ROW] rows
    cdef uint16_t* upper = rows[0]
    cdef uint16_t* lower = rows[1]
    cdef Py_ssize_t row, y, i
    cdef wide total
    interpolate_row(values, cells.across, lower)
    for row in range(cells.down + 1):
        upper, lower = lower, upper
        interpolate_row(values + min(row, cells.down - 1) * cells.across, cells.across, lower)
        for y in range(PATCH):
            for i in range((cells.stride + LANES - 1) // LANES):  # the next row mends any excess
                total = w_times(w_load(upper + i * LANES), 2 * PATCH - 1 - 2 * y)
                total = w_add(total, w_times(w_load(lower + i * LANES), 2 * y + 1))
                w_store(layer + i * LANES, w_shift_right(w_add(total, w_all(PATCH)), 4))
            layer += cells.stride
