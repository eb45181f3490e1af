# The events of LFBBM and LFBBM+: which pixels of a block hold keypoints in one frame, and how often.

cdef enum:
    LARGEST_BLOCK = 8  # so that an event is a 64-bit word, with eight bits to a row


cdef struct Event:
    uint64_t positions
    uint32_t count
    uint32_t seen  # the frame of its last occurrence


cdef struct Place:
    # Where a row or a column of pixels falls. A pixel's block and bit are the sums of its row's and column's.
    int32_t block, bit


cdef struct Grid:
    Place* columns
    Place* rows
    Py_ssize_t side  # of a block, in pixels
    Py_ssize_t stride, size  # in blocks, with an empty block before and after each row


cdef inline Py_ssize_t block_of(Grid grid, Point point) noexcept nogil:
    return grid.rows[point.y].block + grid.columns[point.x].block


cdef inline uint64_t bit_of(Grid grid, Point point) noexcept nogil:
    return <uint64_t>1 << (grid.rows[point.y].bit + grid.columns[point.x].bit)


cdef Grid new_grid(Memory memory, Py_ssize_t width, Py_ssize_t height, Py_ssize_t side) except *:
    if not 0 < side <= LARGEST_BLOCK:
        raise ValueError("a block must be 1 to 8 pixels wide")
    cdef Grid grid
    cdef Py_ssize_t i
    grid.side = side
    grid.stride = (width + side - 1) // side + 1
    grid.size = grid.stride * ((height + side - 1) // side)
    grid.columns = <Place*>memory.unset(width * sizeof(Place))
    grid.rows = <Place*>memory.unset(height * sizeof(Place))
    for i in range(width):
        grid.columns[i] = Place(i // side, i % side)
    for i in range(height):
        grid.rows[i] = Place(i // side * grid.stride, i % side * LARGEST_BLOCK)
    return grid


cdef inline uint32_t count_event(
    Event* slot, Py_ssize_t step, Py_ssize_t slots, uint64_t positions, uint32_t now, uint32_t expired
) noexcept nogil:
    """Counts an occurrence in a block's list, and returns the event's count.

    The list is kept with the latest first. So the usual event is found at once, ageing costs nothing, for
    the list simply ends at the first event last seen at or before `expired`, and a full list drops its oldest.
    """
    cdef Event* front = slot
    cdef Event moved = slot[0], displaced
    while moved.positions != positions and moved.seen > expired and slots > 1:
        slot += step
        slots -= 1
        displaced = slot[0]
        slot[0] = moved
        moved = displaced
    cdef uint32_t count = moved.count + 1 if moved.positions == positions and moved.seen > expired else 1
    front[0] = Event(positions, count, now)
    return count


@cython.final
cdef class BlockEvents:
    """Up to `slots` events for each block, and the events of the frame in hand."""

    cdef Memory memory
    cdef Grid grid
    cdef Py_ssize_t slots
    cdef Event* events  # all the blocks' first slots, then all the second, so the deep ones are seldom touched
    cdef uint64_t* current  # for each block, its event in this frame
    cdef uint32_t* counts  # for each block in `occupied`, that event's count
    cdef int32_t* occupied  # the blocks that hold keypoints in this frame
    cdef Py_ssize_t occupied_count

    def __cinit__(self, Py_ssize_t width, Py_ssize_t height, Py_ssize_t side, Py_ssize_t slots):
        check_size(width, height)
        if slots < 1:
            raise ValueError("a block needs a slot for at least one event")
        self.memory = Memory()
        self.grid = new_grid(self.memory, width, height, side)
        self.slots = slots
        self.events = <Event*>self.memory.zeroed(<int64_t>slots * self.grid.size * sizeof(Event))
        self.current = <uint64_t*>self.memory.zeroed(self.grid.size * sizeof(uint64_t))
        self.counts = <uint32_t*>self.memory.unset(self.grid.size * sizeof(uint32_t))
        self.occupied = <int32_t*>self.memory.unset((self.grid.size + 1) * sizeof(int32_t))

    cdef void gather(self, Points points) noexcept nogil:
        """Makes these keypoints the frame in hand."""
        cdef Grid grid = self.grid
        cdef uint64_t* current = self.current
        cdef int32_t* occupied = self.occupied
        cdef Py_ssize_t i, block, count = 0
        cdef uint64_t before
        for i in range(self.occupied_count):
            current[occupied[i]] = 0
        for i in range(points.count):
            block = block_of(grid, points.at[i])
            before = current[block]
            current[block] = before | bit_of(grid, points.at[i])
            occupied[count] = block
            count += before == 0
        self.occupied_count = count

    cdef void count(self, uint32_t now, uint32_t expired) noexcept nogil:
        """Counts the events of the frame in hand. Those last seen at or before `expired` start again."""
        cdef Py_ssize_t i, block, step = self.grid.size, slots = self.slots
        for i in range(self.occupied_count):
            block = self.occupied[i]
            self.counts[block] = count_event(self.events + block, step, slots, self.current[block], now, expired)
