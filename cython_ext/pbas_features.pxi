# What PBAS sees of a frame: each channel's values and weighted gradient magnitudes, in tiles.
#
# The paper weighs a difference of gradients by alpha over the last frame's mean gradient. To keep a
# multiplication out of the search, gradients are stored already weighted. When the right weight has drifted
# from the one in use, the model's are all scaled to match.

cdef enum:
    TILE = 32  # pixels of a row that are stored together, whatever the vector's size
    MOST_CHANNELS = 3
    WEIGHT_BITS = 6
    RATIO_BITS = 7
    TOLERATED_DRIFT = 8  # one part in this many


cdef struct Sample:  # one cache line
    uint8_t[TILE] value
    uint8_t[TILE] gradient


cdef inline vec blend(const uint8_t* side, const uint8_t* middle, const uint8_t* other_side) noexcept nogil:
    return v_average(v_average(v_load(side), v_load(other_side)), v_load(middle))


cdef inline vec gradient_at(const uint8_t* above, const uint8_t* level, const uint8_t* below) noexcept nogil:
    """A quarter of Sobel's magnitude, taken as the larger component plus half of the smaller."""
    cdef vec left = blend(above - 1, level - 1, below - 1), right = blend(above + 1, level + 1, below + 1)
    cdef vec across = v_distance(left, right)
    cdef vec down = v_distance(blend(above - 1, above, above + 1), blend(below - 1, below, below + 1))
    return v_add_sat(v_max(across, down), v_shift_right(v_min(across, down), 1))


cdef inline vec scaled(vec a, uint8_t factor, int bits) noexcept nogil:
    return w_narrow(w_shift_right(w_add(v_times(a, factor), w_all(1 << (bits - 1))), bits))


cdef inline uint32_t observe_row(
    const uint8_t* above, const uint8_t* level, const uint8_t* below,
    Py_ssize_t width, uint8_t weight, Sample* tiles,
) noexcept nogil:
    """Fills one row's tiles, and returns the sum of its gradients before weighting."""
    cdef uint8_t[LARGEST_SIDE + TILE] gradients
    cdef uint32_t total = 0
    cdef Py_ssize_t x, tile, part
    for x in range((width + LANES - 1) // LANES):
        v_store(&gradients[x * LANES], gradient_at(above + x * LANES, level + x * LANES, below + x * LANES))
    memset(&gradients[width], 0, TILE)
    for tile in range((width + TILE - 1) // TILE):
        memcpy(tiles[tile].value, level + tile * TILE, TILE)
        for part in range(TILE // LANES):
            x = tile * TILE + part * LANES
            total += v_sum(v_load(&gradients[x]))
            v_store(&tiles[tile].gradient[part * LANES], scaled(v_load(&gradients[x]), weight, WEIGHT_BITS))
    return total


@cython.final
cdef class Features:
    cdef Memory memory
    cdef Py_ssize_t width, height, channels
    cdef int64_t alpha  # with WEIGHT_BITS
    cdef Py_ssize_t across  # tiles in a row
    cdef Sample* tiles  # by channel, then row
    cdef uint32_t* gradient_sums  # by channel, then row
    cdef uint8_t[MOST_CHANNELS] weights

    def __cinit__(self, Py_ssize_t width, Py_ssize_t height, bint colour, double alpha):
        check_size(width, height)
        self.memory, self.alpha = Memory(), math.lround(alpha * (1 << WEIGHT_BITS))
        self.width, self.height, self.channels = width, height, MOST_CHANNELS if colour else 1
        self.across = round_up(width, TILE) // TILE
        self.tiles = <Sample*>self.memory.zeroed(self.channels * height * self.across * sizeof(Sample))
        self.gradient_sums = <uint32_t*>self.memory.zeroed(self.channels * height * sizeof(uint32_t))

    cdef Plane new_rows(self, Memory memory) except *:
        """The working rows that `observe` needs, for one thread."""
        return new_plane(memory, self.width + 3 * WIDEST_VECTOR, 3 * MOST_CHANNELS)

    cdef void observe(self, Picture picture, Plane rows, Py_ssize_t top, Py_ssize_t bottom) noexcept nogil:
        cdef Plane above = rows, level = rows, below = rows
        cdef Py_ssize_t y, channel, line
        level.data, below.data = row_of(rows, MOST_CHANNELS), row_of(rows, 2 * MOST_CHANNELS)
        self.read_row(picture, top - 1, level)
        self.read_row(picture, top, below)
        for y in range(top, bottom):
            above, level, below = level, below, above
            self.read_row(picture, y + 1, below)
            for channel in range(self.channels):
                line = channel * self.height + y
                self.gradient_sums[line] = observe_row(
                    row_of(above, channel), row_of(level, channel), row_of(below, channel),
                    self.width, self.weights[channel], self.tiles + line * self.across,
                )

    cdef void read_row(self, Picture picture, Py_ssize_t y, Plane channels) noexcept nogil:
        """The border repeats on all sides."""
        cdef Py_ssize_t channel
        cdef uint8_t* row
        split_row(picture, clamp(y, 0, self.height - 1), channels)
        for channel in range(self.channels):
            row = row_of(channels, channel)
            (row - 1)[0] = row[0]
            memset(row + self.width, row[self.width - 1], TILE)

    cdef uint8_t right_weight(self, Py_ssize_t channel) noexcept nogil:
        """Alpha over the last frame's mean gradient. It stops short of 4, lest a blank wall's noise count."""
        cdef int64_t total = 1
        cdef Py_ssize_t y
        for y in range(self.height):
            total += self.gradient_sums[channel * self.height + y]
        return max(min(self.alpha * self.width * self.height // total, 255), 1) if self.alpha else 0

    cdef void follow_weight(self, Py_ssize_t channel, Sample* samples, Py_ssize_t count) noexcept nogil:
        """If the channel's weight has drifted, moves it, and scales its model's samples to match."""
        cdef Py_ssize_t old = self.weights[channel], new = min(self.right_weight(channel), 2 * old - 1)
        cdef Py_ssize_t i, part
        cdef uint8_t* gradient
        if not old or max(new - old, old - new) * TOLERATED_DRIFT <= old:
            return
        cdef uint8_t ratio = (new << RATIO_BITS) // old
        self.weights[channel] = new
        for i in range(count):
            for part in range(TILE // LANES):
                gradient = &samples[i].gradient[part * LANES]
                v_store(gradient, scaled(v_load(gradient), ratio, RATIO_BITS))
