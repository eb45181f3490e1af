# The small picture that `auto` works on. It has about as many cells whatever the frame's size, so that
# sizes counted in cells scale with the frame.
#
# A layer holds one value for each cell, inside a margin. Loops run over a whole layer as one long row,
# and a cell's neighbours are at fixed offsets.

cdef enum:
    MOST_CELLS = 256  # along the longer side
    MARGIN = 4
    CHANNELS = 3  # Y, U and V


cdef struct Cells:
    Py_ssize_t shift  # a cell is 1 << shift pixels wide
    Py_ssize_t width, height
    Py_ssize_t stride, size, vectors  # of a layer, with its margin
    Py_ssize_t origin  # the place of the top left cell
    Py_ssize_t across, down, patches  # patches are squares of PATCH cells


cdef struct Box:
    Py_ssize_t left, top, right, bottom  # right and bottom lie just outside


cdef struct Colours:
    uint8_t* layers[CHANNELS]


cdef Cells cells_for(Py_ssize_t width, Py_ssize_t height) noexcept:
    cdef Cells cells
    cells.shift = 1
    while max(width, height) >> cells.shift > MOST_CELLS:
        cells.shift += 1
    cells.width, cells.height = max(width >> cells.shift, 1), max(height >> cells.shift, 1)
    cells.across, cells.down = (cells.width + PATCH - 1) // PATCH, (cells.height + PATCH - 1) // PATCH
    cells.patches = cells.across * cells.down
    cells.stride = cells.across * PATCH + 2 * MARGIN
    cells.size = cells.stride * (cells.down * PATCH + 2 * MARGIN)
    cells.vectors = cells.size // LANES
    cells.origin = MARGIN * cells.stride + MARGIN
    return cells


cdef uint8_t* new_layer(Memory memory, Cells cells) except NULL:
    """Zeros, with enough to spare at each end for the margin's own neighbours to be read."""
    cdef Py_ssize_t spare = round_up(cells.origin, CACHE_LINE)
    return <uint8_t*>memory.zeroed(cells.size + 2 * spare) + spare


cdef uint16_t* new_wide_layer(Memory memory, Cells cells) except NULL:
    return <uint16_t*>memory.zeroed(cells.size * sizeof(uint16_t))


cdef Colours new_colours(Memory memory, Cells cells) except *:
    cdef Colours colours
    cdef int channel
    for channel in range(CHANNELS):
        colours.layers[channel] = new_layer(memory, cells)
        memset(colours.layers[channel], NEUTRAL, cells.size)
    return colours


cdef inline Py_ssize_t cell_at(Cells cells, Py_ssize_t x, Py_ssize_t y) noexcept nogil:
    return cells.origin + y * cells.stride + x


cdef inline Plane as_plane(Cells cells, uint8_t* layer) noexcept nogil:
    return Plane(layer + cells.origin, cells.stride, cells.width, cells.height)


cdef void fill_box(Cells cells, uint8_t* layer, Box box, uint8_t value) noexcept nogil:
    cdef Py_ssize_t y
    for y in range(box.top, box.bottom):
        memset(layer + cell_at(cells, box.left, y), value, box.right - box.left)


cdef void repeat_edges(Cells cells, uint8_t* layer) noexcept nogil:
    """Fills the margin with the nearest cells."""
    cdef Py_ssize_t y, stride = cells.stride
    cdef uint8_t* row
    for y in range(cells.height):
        row = layer + cell_at(cells, 0, y)
        memset(row - MARGIN, row[0], MARGIN)
        memset(row + cells.width, row[cells.width - 1], 2 * MARGIN)  # the next row mends any excess
        memset(row + cells.across * PATCH, row[cells.width - 1], MARGIN)
    for y in range(MARGIN):
        memcpy(layer + y * stride, layer + MARGIN * stride, stride)
    for y in range(MARGIN + cells.height, cells.size // stride):
        memcpy(layer + y * stride, layer + (y - 1) * stride, stride)


cdef inline vec signed_difference(vec a, vec b) noexcept nogil:
    """NEUTRAL + a - b, within a byte."""
    return v_sub_sat(v_add_sat(v_all(NEUTRAL), v_sub_sat(a, b)), v_sub_sat(b, a))


cdef inline vec signed_sum(vec a, vec difference) noexcept nogil:
    """a + difference - NEUTRAL, within a byte."""
    cdef vec neutral = v_all(NEUTRAL)
    return v_sub_sat(v_add_sat(a, v_sub_sat(difference, neutral)), v_sub_sat(neutral, difference))


cdef inline vec weighted_three(const uint8_t* middle, Py_ssize_t step) noexcept nogil:
    return v_average(v_average(v_load(middle - step), v_load(middle + step)), v_load(middle))


cdef void blur(Cells cells, const uint8_t* layer, uint8_t* blurred, uint8_t* spare) noexcept nogil:
    """With weights 1, 2, 1 each way."""
    cdef Py_ssize_t i
    for i in range(cells.vectors):
        v_store(spare + i * LANES, weighted_three(layer + i * LANES, cells.stride))
    for i in range(cells.vectors):
        v_store(blurred + i * LANES, weighted_three(spare + i * LANES, 1))


cdef inline vec any_of_five(const uint8_t* middle, Py_ssize_t step, vec flip) noexcept nogil:
    cdef vec found = v_all(0)
    cdef Py_ssize_t i
    for i in range(-2, 3):
        found = v_or(found, v_xor(v_load(middle + i * step), flip))
    return v_xor(found, flip)


cdef inline void spread_by_two(
    Cells cells, const uint8_t* mask, uint8_t value, uint8_t* result, uint8_t* spare
) noexcept nogil:
    """Gives `value` to all within two cells of one that has it: 255 dilates the mask, and 0 erodes it."""
    cdef vec flip = v_all(255 - value)
    cdef Py_ssize_t i
    for i in range(cells.vectors):
        v_store(spare + i * LANES, any_of_five(mask + i * LANES, cells.stride, flip))
    for i in range(cells.vectors):
        v_store(result + i * LANES, any_of_five(spare + i * LANES, 1, flip))


cdef inline vec detail_at(const uint8_t* middle, Py_ssize_t stride) noexcept nogil:
    """How much brighter a cell is than its surroundings, from NEUTRAL. Smooth shading has no detail."""
    cdef vec beside = v_average(v_load(middle - 2), v_load(middle + 2))
    cdef vec over = v_average(v_load(middle - 2 * stride), v_load(middle + 2 * stride))
    return signed_difference(v_load(middle), v_average(beside, over))


cdef void find_detail(Cells cells, const uint8_t* layer, uint8_t* detail) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(cells.vectors):
        v_store(detail + i * LANES, detail_at(layer + i * LANES, cells.stride))


cdef void select_cells(
    Cells cells, const uint8_t* where, const uint8_t* there, const uint8_t* elsewhere, uint8_t* result
) noexcept nogil:
    cdef Py_ssize_t i, at
    for i in range(cells.vectors):
        at = i * LANES
        v_store(result + at, v_select(v_load(where + at), v_load(there + at), v_load(elsewhere + at)))


cdef int32_t median_of(const int32_t* counts, int32_t total) noexcept nogil:
    """The middle value of a histogram, in 16ths, as if each bin were spread evenly about its value."""
    cdef int32_t value = 0, left = total
    while left > 2 * counts[value]:
        left -= 2 * counts[value]
        value += 1
    return 16 * value - 8 + 8 * left // max(counts[value], 1)


cdef void to_frame(Cells cells, const uint8_t* layer, Point offset, Plane target) noexcept nogil:
    """Copies a layer out, moved by `offset` pixels, to the nearest cell."""
    cdef Py_ssize_t half = 1 << cells.shift >> 1, y
    cdef Py_ssize_t dx = (offset.x + half) >> cells.shift, dy = (offset.y + half) >> cells.shift
    for y in range(cells.height):
        memset(row_of(target, y), 0, cells.width)
        if 0 <= y - dy < cells.height and abs(dx) < cells.width:
            source = layer + cell_at(cells, max(-dx, 0), y - dy)
            memcpy(row_of(target, y) + max(dx, 0), source, cells.width - abs(dx))
