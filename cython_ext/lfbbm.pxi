# LFBBM+ (Carrara, Amato, Falchi and Gennaro) and its forerunner LFBBM (Dehghani and Sutherland, 2014):
# a keypoint is background if keypoints have often been seen in the same place, in the same company.

cdef enum:
    DOMINANT_SLOTS = 16  # the dominant events that LFBBM keeps for each block

cdef uint64_t FIRST_COLUMN = 0x0101010101010101ULL


cdef class KeypointModel:
    """What the two methods share: events, the analysis of neighbouring blocks, and the way in from Python."""

    cdef Memory memory
    cdef BlockEvents events
    cdef Py_ssize_t width, height
    cdef uint32_t now  # frames learned
    cdef uint8_t min_count  # the paper's T
    cdef uint8_t min_neighbours  # T_FG
    cdef uint8_t fill_neighbours  # T_BG
    cdef uint8_t* active  # for each block, 1 if it holds foreground
    cdef uint8_t* needed  # for each block, what a keypoint's flag must reach to be foreground: 0, 1 or 2

    def __cinit__(
        self, width, height, *, block, slots, min_count, min_neighbours, fill_neighbours, **_own_parameters
    ):
        self.events = BlockEvents(width, height, block, slots)
        self.memory = Memory()
        self.width, self.height = width, height
        self.min_count, self.min_neighbours, self.fill_neighbours = min_count, min_neighbours, fill_neighbours
        cdef Grid grid = self.events.grid
        self.active = <uint8_t*>self.memory.zeroed(grid.size + 2 * grid.stride) + grid.stride
        self.needed = <uint8_t*>self.memory.unset(grid.size)

    cdef void learn(self, Points points) noexcept nogil:
        """Takes in one frame's keypoints."""

    cdef void classify(self, Points points, uint8_t* foreground) noexcept nogil:
        """Flags, with 1, each keypoint that the model does not know."""

    cdef void consult_neighbours(self, Points points, uint8_t* foreground) noexcept nogil:
        """Clears the flags of blocks with few foreground neighbours, and sets those of blocks with many."""
        cdef Grid grid = self.events.grid
        cdef uint8_t* active = self.active
        cdef uint8_t* needed = self.needed
        cdef Py_ssize_t i, block = 0
        cdef vec around, bars_passed, enough = v_all(self.min_neighbours), many = v_all(self.fill_neighbours)
        memset(active, 0, grid.size)
        for i in range(points.count):
            active[block_of(grid, points.at[i])] |= foreground[i]
        while block < grid.size:
            around = sum_of_neighbours(active + block, grid.stride)
            bars_passed = v_add(v_at_least(around, enough), v_at_least(around, many))  # as 0, -1 or -2
            v_store(needed + block, v_add(v_all(2), bars_passed))
            block += LANES
        for i in range(points.count):
            foreground[i] = foreground[i] >= needed[block_of(grid, points.at[i])]

    def apply(self, keypoints, bint learning):
        """Learns from one frame's keypoints, if asked to, and returns which of them are foreground."""
        cdef Points points = points_of(keypoints, self.width, self.height)
        flags = np.empty(points.count, np.bool_)
        cdef uint8_t* foreground = <uint8_t*>data_of(flags)
        with nogil:
            if learning:
                self.learn(points)
            self.classify(points, foreground)
            self.consult_neighbours(points, foreground)
        return flags


cdef inline vec sum_of_three(const uint8_t* middle) noexcept nogil:
    return v_add(v_add(v_load(middle - 1), v_load(middle + 1)), v_load(middle))


cdef inline vec sum_of_neighbours(const uint8_t* middle, Py_ssize_t stride) noexcept nogil:
    cdef vec beside = v_add(v_load(middle - 1), v_load(middle + 1))
    return v_add(beside, v_add(sum_of_three(middle - stride), sum_of_three(middle + stride)))


@cython.final
cdef class LfbbmPlus(KeypointModel):
    """Events age, and a background position stands for the square of `zone` pixels around it.

    The background set is kept as the last frame in which each pixel was part of a dominant event. A pixel
    thus leaves the set just when its last such event is discarded, with no work at all.
    """

    cdef uint32_t max_age  # the paper's T_age
    cdef Py_ssize_t zone  # the paper's r
    cdef uint32_t* confirmed  # that last frame, for each pixel, with a margin of half a zone
    cdef Py_ssize_t stride

    def __cinit__(self, width, height, *, max_age, uint8_t zone, **_shared_parameters):
        self.max_age, self.zone = max_age, zone
        self.stride = self.width + zone // 2
        cdef Py_ssize_t margin = zone // 2 * (self.stride + 1), pixels = self.height * self.stride
        self.confirmed = <uint32_t*>self.memory.zeroed((pixels + 2 * margin) * sizeof(uint32_t)) + margin

    cdef inline uint32_t expired(self) noexcept nogil:
        """The latest frame whose events are too old by now."""
        return self.now - self.max_age - 1 if self.now > self.max_age else 0

    cdef void learn(self, Points points) noexcept nogil:
        cdef Grid grid = self.events.grid
        cdef const uint8_t* counts = self.events.counts
        cdef uint32_t* confirmed = self.confirmed
        cdef uint32_t min_count = self.min_count, now
        cdef Py_ssize_t i, stride = self.stride
        if self.now == UINT32_MAX:  # after years
            self.now = 0
            memset(confirmed, 0, self.height * stride * sizeof(uint32_t))
        now = self.now = self.now + 1
        self.events.gather(points)
        self.events.count(now, self.max_age)
        for i in range(points.count):
            if counts[block_of(grid, points.at[i])] >= min_count:
                confirmed[points.at[i].y * stride + points.at[i].x] = now

    cdef void classify(self, Points points, uint8_t* foreground) noexcept nogil:
        cdef const uint32_t* confirmed = self.confirmed
        cdef const uint32_t* pixel
        cdef uint32_t expired = self.expired()
        cdef Py_ssize_t i, stride = self.stride, zone = self.zone
        for i in range(points.count):
            pixel = confirmed + points.at[i].y * stride + points.at[i].x
            foreground[i] = pixel[0] <= expired and latest_around(pixel, stride, zone) <= expired


cdef inline uint32_t latest_around(const uint32_t* pixel, Py_ssize_t stride, Py_ssize_t zone) noexcept nogil:
    cdef uint32_t latest = 0
    cdef Py_ssize_t x, y
    for y in range(-(zone // 2), (zone + 1) // 2):
        for x in range(-(zone // 2), (zone + 1) // 2):
            latest = max(latest, pixel[y * stride + x])
    return latest


@cython.final
cdef class Lfbbm(KeypointModel):
    """Nothing ages, and a rare event is background if it is near one of its block's dominant events.

    Near means that each of its keypoints is at most one pixel from one of the dominant event's.
    """

    cdef uint64_t* background  # for each block, the positions of all its dominant events
    cdef uint64_t* dominant  # for each block, its latest dominant events, each grown by a pixel

    def __cinit__(self, width, height, **_shared_parameters):
        cdef int64_t blocks = self.events.grid.size
        self.background = <uint64_t*>self.memory.zeroed(blocks * sizeof(uint64_t))
        self.dominant = <uint64_t*>self.memory.zeroed(blocks * DOMINANT_SLOTS * sizeof(uint64_t))

    cdef void learn(self, Points points) noexcept nogil:
        cdef Py_ssize_t i, block, slot
        cdef uint64_t* dominant
        self.now += 1
        self.events.gather(points)
        self.events.count(self.now, UINT32_MAX)
        for i in range(self.events.occupied_count):
            block = self.events.occupied[i]
            if self.events.counts[block] == self.min_count:
                self.background[block] |= self.events.current[block]
                dominant = self.dominant + block * DOMINANT_SLOTS
                for slot in range(DOMINANT_SLOTS - 1, 0, -1):
                    dominant[slot] = dominant[slot - 1]
                dominant[0] = grown(self.events.current[block])

    cdef void classify(self, Points points, uint8_t* foreground) noexcept nogil:
        cdef Grid grid = self.events.grid
        cdef Py_ssize_t i, block
        self.events.gather(points)
        for i in range(points.count):
            block = block_of(grid, points.at[i])
            foreground[i] = not (self.background[block] & bit_of(grid, points.at[i]) or self.is_near(block))

    cdef bint is_near(self, Py_ssize_t block) noexcept nogil:
        cdef Py_ssize_t slot
        for slot in range(DOMINANT_SLOTS):
            if not self.events.current[block] & ~self.dominant[block * DOMINANT_SLOTS + slot]:
                return True
        return False


cdef inline uint64_t grown(uint64_t event) noexcept nogil:
    event |= (event << 1 & ~FIRST_COLUMN) | (event & ~FIRST_COLUMN) >> 1
    return event | event << LARGEST_BLOCK | event >> LARGEST_BLOCK
