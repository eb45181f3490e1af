# Running means whose rates go by the clock, so that the models learn alike at any frame rate.

cdef enum:
    UPDATE_MILLISECONDS = 200  # the models learn from one frame in this time
    RATE_BITS = 12
    WHOLE_RATE = 1 << RATE_BITS
    FINE_BITS = 7  # below a level, in running means


cdef struct Update:
    int32_t elapsed  # milliseconds since the last update
    int32_t age  # of the model, in milliseconds


cdef struct Mean:
    uint16_t* fine  # with FINE_BITS
    uint8_t* level  # the same, rounded


cdef inline int32_t rate_for(Update update, int32_t memory, int32_t haste) noexcept nogil:
    """The weight of one update in a mean over `memory` ms, or over a `haste`th of a young model's life."""
    return (update.elapsed << RATE_BITS) // (min(memory, update.age // haste) + update.elapsed + 1)


cdef inline uint8_t periods_in(Update update) noexcept nogil:
    """How many of the shortest times between updates have passed since the last one."""
    return min(update.elapsed // UPDATE_MILLISECONDS, 255)


cdef inline int32_t approached(int32_t value, int32_t target, int32_t rate) noexcept nogil:
    return value + ((<int64_t>(target - value) * rate + WHOLE_RATE // 2) >> RATE_BITS)


cdef inline uint16_t stepped(uint16_t mean, uint8_t level, int16_t rate) noexcept nogil:
    """A running mean, with FINE_BITS, after one more level."""
    return mean + ((<int16_t>((level << FINE_BITS) - mean) * rate + WHOLE_RATE // 2) >> RATE_BITS)


cdef inline uint8_t rounded(uint16_t mean) noexcept nogil:
    return <uint16_t>(mean + (1 << FINE_BITS - 1)) >> FINE_BITS


cdef Mean new_mean(Memory memory, Cells cells) except *:
    return Mean(new_wide_layer(memory, cells), new_layer(memory, cells))


cdef void follow(
    Cells cells, Mean mean, const uint8_t* target, int16_t rate, const uint8_t* where, int16_t rate_there
) noexcept nogil:
    """Moves each cell's mean towards the target, at one rate in `where` and at another elsewhere."""
    cdef Py_ssize_t at
    cdef uint16_t fine
    for at in range(cells.size):
        mean.fine[at] = fine = stepped(mean.fine[at], target[at], rate_there if where[at] else rate)
        mean.level[at] = rounded(fine)
