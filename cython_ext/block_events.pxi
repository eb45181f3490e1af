# The events of LFBBM and LFBBM+: which pixels of a block hold keypoints in one frame, and how often.
#
# All blocks share one hash table of fixed size. Nothing sweeps it: an event that has aged is simply free to
# be overwritten. Where a bucket is full of live events, a new one takes the place of the rarest.

cdef enum:
    LARGEST_BLOCK = 8  # so that an event is a 64-bit word, with eight bits to a row
    WAYS = 4
    FRAME_BITS = 24
    FRAME_MASK = 0xFFFFFF
    HIGHEST_COUNT = 255


cdef struct Bucket:
    uint32_t[WAYS] tags  # the half of each event's hash that did not choose the bucket
    uint32_t[WAYS] states  # its count, above the low bits of the frame of its last occurrence


cdef struct Place:
    # Where a row or a column of pixels falls. A pixel's block and bit are the sums of its row's and column's.
    int32_t block, bit


cdef struct Grid:
    Place* columns
    Place* rows
    Py_ssize_t side  # of a block, in pixels
    Py_ssize_t stride, size  # in blocks, with an empty block between rows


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


cdef inline uint32_t live_count(uint32_t state, uint32_t now, uint32_t max_age) noexcept nogil:
    return state >> FRAME_BITS if (now - state) & FRAME_MASK <= max_age else 0


cdef inline uint8_t count_event(Bucket* bucket, uint32_t tag, uint32_t now, uint32_t max_age) noexcept nogil:
    """Counts an occurrence, and returns the event's count."""
    cdef uint32_t count, rarest = UINT32_MAX
    cdef int way = 0, other
    for other in range(1, WAYS):
        way = other if bucket.tags[other] == tag else way
    if bucket.tags[way] == tag:
        count = min(live_count(bucket.states[way], now, max_age) + 1, <uint32_t>HIGHEST_COUNT)
    else:
        for other in range(WAYS):  # ties go to each way in turn
            way = (now + other) % WAYS
            rarest = min(rarest, live_count(bucket.states[way], now, max_age) * WAYS + <uint32_t>other)
        way, count = (now + rarest) % WAYS, 1
        bucket.tags[way] = tag
    bucket.states[way] = count << FRAME_BITS | now & FRAME_MASK
    return count


@cython.final
cdef class BlockEvents:
    """The events seen so far, with room for `slots` to a block on average, and those of the frame in hand."""

    cdef Memory memory
    cdef Grid grid
    cdef Bucket* buckets
    cdef uint32_t bucket_count
    cdef int32_t* occupied  # the blocks that hold keypoints in this frame
    cdef Py_ssize_t occupied_count
    cdef uint64_t* current  # for each block, its event in this frame
    cdef uint8_t* counts  # for each occupied block, that event's count
    cdef uint64_t* hashes

    def __cinit__(self, Py_ssize_t width, Py_ssize_t height, Py_ssize_t side, uint16_t slots):
        check_size(width, height)
        self.memory = Memory()
        self.grid = new_grid(self.memory, width, height, side)
        self.bucket_count = min(<int64_t>slots * self.grid.size // WAYS + 1, <int64_t>UINT32_MAX)
        self.buckets = <Bucket*>self.memory.zeroed(<int64_t>self.bucket_count * sizeof(Bucket))
        self.hashes = <uint64_t*>self.memory.unset(self.grid.size * sizeof(uint64_t))
        self.current = <uint64_t*>self.memory.zeroed(self.grid.size * sizeof(uint64_t))
        self.counts = <uint8_t*>self.memory.unset(self.grid.size)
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

    cdef void count(self, uint32_t now, uint32_t max_age) noexcept nogil:
        """Counts the events of the frame in hand. Those last seen over `max_age` frames ago start again."""
        cdef const int32_t* occupied = self.occupied
        cdef uint64_t* hashes = self.hashes
        cdef uint8_t* counts = self.counts
        cdef Bucket* buckets = self.buckets
        cdef uint64_t key, bucket
        cdef Py_ssize_t i
        for i in range(self.occupied_count):  # a pass of its own, so that the waits for memory overlap
            key = mixed(self.current[occupied[i]] + spaced(occupied[i]))
            bucket = (key >> 32) * self.bucket_count >> 32
            hashes[i] = bucket << 32 | <uint32_t>key
            prefetch(buckets + bucket)
        for i in range(self.occupied_count):
            counts[occupied[i]] = count_event(buckets + (hashes[i] >> 32), <uint32_t>hashes[i], now, max_age)
