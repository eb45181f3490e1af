# The grid of cells that `auto` works on: the frame, shrunk by a power of two.
#
# A layer holds one value for each cell, inside a margin. Loops run over a whole layer as one long row,
# and a cell's neighbours are at fixed offsets.

cdef enum:
    MOST_CELLS = 512  # along the longer side, which bounds the work for a frame
    SMALL_FRAME = 224  # pixels along the longer side; shrinking such a frame would cost its outlines too much
    MARGIN = 4  # cells; the furthest that any loop reads past a cell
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
    cdef Py_ssize_t longer = max(width, height)
    cells.shift = 0 if longer <= SMALL_FRAME else 1 if longer <= MOST_CELLS else 2
    while longer >> cells.shift > MOST_CELLS:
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


cdef inline vec greater(vec a, vec b) noexcept nogil:
    return v_xor(v_at_least(b, a), v_all(255))


cdef inline vec most_of_five(const uint8_t* middle, Py_ssize_t step) noexcept nogil:
    cdef vec most = v_all(0)
    cdef Py_ssize_t i
    for i in range(-2, 3):
        most = v_max(most, v_load(middle + i * step))
    return most


cdef void dilate(Cells cells, const uint8_t* layer, uint8_t* result, uint8_t* spare) noexcept nogil:
    """The greatest value within two cells."""
    cdef Py_ssize_t i
    for i in range(cells.vectors):
        v_store(spare + i * LANES, most_of_five(layer + i * LANES, cells.stride))
    for i in range(cells.vectors):
        v_store(result + i * LANES, most_of_five(spare + i * LANES, 1))


cdef inline vec detail_at(const uint8_t* middle, Py_ssize_t stride) noexcept nogil:
    """How much brighter a cell is than its surroundings, from NEUTRAL. Smooth shading has no detail."""
    cdef vec beside = v_average(v_load(middle - 2), v_load(middle + 2))
    cdef vec over = v_average(v_load(middle - 2 * stride), v_load(middle + 2 * stride))
    return signed_difference(v_load(middle), v_average(beside, over))


cdef void find_detail(Cells cells, const uint8_t* layer, uint8_t* detail) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(cells.vectors):
        v_store(detail + i * LANES, detail_at(layer + i * LANES, cells.stride))


cdef int32_t median_of(const int32_t* counts, int32_t total) noexcept nogil:
    """The middle value of a histogram, in 16ths, as if each bin were spread evenly about its value."""
    cdef int32_t value = 0, left = total
    while left > 2 * counts[value]:
        left -= 2 * counts[value]
        value += 1
    return 16 * value - 8 + 8 * left // max(counts[value], 1)


cdef inline vec between(vec a, vec b, uint8_t sixteenths) noexcept nogil:
    cdef wide total = w_add(v_times(a, 16 - sixteenths), v_times(b, sixteenths))
    return w_narrow(w_shift_right(w_add(total, w_all(8)), 4))


cdef void move_cells(Cells cells, Plane source, Point offset, Plane target) noexcept nogil:
    """Copies the cells so many pixels further on, with bilinear interpolation and the edges repeated."""
    cdef uint8_t[LONGEST_ROW] padded
    cdef Py_ssize_t x, y, width = cells.width, across = -16 * offset.x >> cells.shift
    cdef Py_ssize_t down = -16 * offset.y >> cells.shift, first = clamp(across >> 4, -width, width)
    cdef Py_ssize_t start = max(-first, 0), stop = min(width - first, width + 1), left
    cdef vec row
    for y in range(cells.height):
        if not (offset.x or offset.y):
            memcpy(row_of(target, y), row_of(source, y), width)
            continue
        upper = row_of(source, clamp(y + (down >> 4), 0, cells.height - 1))
        lower = row_of(source, clamp(y + (down >> 4) + 1, 0, cells.height - 1))
        for x in range((stop - start + LANES - 1) // LANES):
            left = start + x * LANES
            row = between(v_load(upper + first + left), v_load(lower + first + left), down & 15)
            v_store(&padded[left], row)
        memset(padded, padded[start], start)
        memset(&padded[stop], padded[stop - 1], width + 1 - stop)
        for x in range((width + LANES - 1) // LANES):
            row = between(v_load(&padded[x * LANES]), v_load(&padded[x * LANES + 1]), across & 15)
            store_some(row_of(target, y) + x * LANES, row, width - x * LANES)
