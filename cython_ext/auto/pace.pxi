# Learning by the clock, so that it is the same at any frame rate.

cdef enum:
    LESSON_MILLISECONDS = 200  # the model learns from one frame in this time
    RATE_BITS = 12
    WHOLE_RATE = 1 << RATE_BITS


cdef struct Pace:
    int32_t elapsed  # milliseconds since the last lesson
    int32_t age  # of the model, in milliseconds


cdef inline int32_t rate_for(Pace pace, int32_t memory, int32_t haste) noexcept nogil:
    """The weight of one lesson in a mean over `memory` ms, or over a `haste`th of a young model's life."""
    return (pace.elapsed << RATE_BITS) // (min(memory, pace.age // haste) + pace.elapsed + 1)


cdef inline int32_t approached(int32_t value, int32_t target, int32_t rate) noexcept nogil:
    return value + ((<int64_t>(target - value) * rate + WHOLE_RATE // 2) >> RATE_BITS)
